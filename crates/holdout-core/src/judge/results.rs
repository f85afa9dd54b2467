//! What judges have said of the candidate's outputs. It can withhold a green, and never grants one.

use std::collections::BTreeMap;

use holdout_protocol::judge::JudgeResponse;
use holdout_protocol::question::Visibility;
use holdout_protocol::text::shortened;
use serde::Serialize;

use super::blinding::{Block, Bundle, Grade, Objection};
use crate::cases;
use crate::cases::CaseId;
use crate::evidence::EvidenceFlaw;
use crate::plan::Plan;
use crate::verdict::{Status, Tally};

/// How much is kept of each thing that a judge said.
const WORDS_BYTES: usize = 1000;

/// How a judged case ended. Of several, the greatest stands for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Judgement {
    Pass,
    Borderline,
    /// The judge says nothing about it.
    Blocked,
    /// The candidate crashed, hung or was not asked.
    Unanswered,
    Fail,
}

#[derive(Default)]
pub struct JudgeResults {
    /// The candidate's, with no secret in them.
    outputs: BTreeMap<CaseId, String>,
    /// By case and round.
    rounds: BTreeMap<(CaseId, usize), Weighed>,
}

/// A block has the provider's own words with it, for the plan's owner.
type Weighed = Result<Vec<Objection>, (Block, String)>;

/// A judged group, or its public part alone.
pub struct JudgedGroup<'a> {
    pub cases: Vec<(CaseId, Judgement)>,
    pub block: Option<(Block, &'a str)>,
    /// For each case and dimension, the worst of its rounds. Empty where the judge is blocked.
    pub objections: Vec<(CaseId, &'a Objection)>,
}

impl JudgeResults {
    pub fn add(&mut self, id: CaseId, output: String) {
        self.outputs.insert(id, output);
    }

    /// `None` where the candidate gave nothing to judge.
    pub fn bundle<'a>(&self, plan: &'a Plan, id: CaseId, salt: &str) -> Option<Bundle<'a>> {
        let judge = plan.groups[id.group].judge.as_ref()?;
        Bundle::new(
            judge,
            id.planned(plan),
            self.outputs.get(&id)?,
            salt,
            &plan.secrets,
        )
    }

    pub fn add_response(
        &mut self,
        plan: &Plan,
        round: (CaseId, usize),
        salt: &str,
        response: &JudgeResponse,
    ) -> Result<(), EvidenceFlaw> {
        let cut = |text: &str| shortened(text, WORDS_BYTES);
        let brief = |all: Vec<Objection>| {
            all.into_iter()
                .map(|one| Objection {
                    quote: cut(&one.quote),
                    reason: cut(&one.reason),
                    ..one
                })
                .collect()
        };
        let weighed = self
            .bundle(plan, round.0, salt)
            .ok_or(EvidenceFlaw::ForeignCase)?
            .weigh(response);
        let words = |block| (block, shortened(&response.transcript, 8 * WORDS_BYTES));
        self.rounds.insert(round, weighed.map(brief).map_err(words));
        Ok(())
    }

    /// Whether asking about more of the group would be in vain.
    pub fn has_blocked(&self, group: usize) -> bool {
        self.rounds
            .iter()
            .any(|((id, _), weighed)| id.group == group && weighed.is_err())
    }
}

impl Tally {
    /// Only of the cases that are at most as hidden as `sight`. One round that is blocked blocks all of those, as a
    /// judge that cannot tell good from bad gets some rounds right by luck.
    pub fn finding(&self, group: usize, sight: Visibility) -> JudgedGroup<'_> {
        let (plan, judge_results) = (self.plan(), self.judge_results());
        let rounds = plan.groups[group]
            .judge
            .as_ref()
            .map_or(0, |judge| judge.rounds);
        let ids = cases::of_group(plan, group).filter(|id| id.visibility(plan) <= sight);
        let due = ids.clone().filter(|&id| self.status(id) == Status::Passed);
        let due = due.flat_map(|id| {
            (0..rounds).map(move |round| (id, judge_results.rounds.get(&(id, round))))
        });
        let voided = due.clone().find_map(|(_, weighed)| weighed?.as_ref().err());
        let unheard = due
            .clone()
            .any(|(_, weighed)| weighed.is_none())
            .then_some((Block::Unheard, ""));
        let block = voided
            .map(|(block, words)| (*block, words.as_str()))
            .or(unheard);

        let mut worst = BTreeMap::<_, &Objection>::new();
        for (id, weighed) in due.filter(|_| block.is_none()) {
            for objection in weighed.into_iter().flatten().flatten() {
                let kept = worst.entry((id, objection.dimension)).or_insert(objection);
                *kept = std::cmp::max_by_key(objection, *kept, |one| one.grade);
            }
        }
        let judgement = |id| {
            let gating = worst
                .range((id, 0)..=(id, usize::MAX))
                .filter(|(_, objection)| objection.gates);
            match (
                self.status(id),
                gating.map(|(_, objection)| objection.grade).max(),
            ) {
                (Status::Failed(_), _) | (_, Some(Grade::Fail)) => Judgement::Fail,
                (Status::NotRun | Status::Incomplete(_), _) => Judgement::Unanswered,
                _ if block.is_some() => Judgement::Blocked,
                (_, Some(_)) => Judgement::Borderline,
                (_, None) => Judgement::Pass,
            }
        };
        JudgedGroup {
            cases: ids.map(|id| (id, judgement(id))).collect(),
            block,
            objections: worst
                .into_iter()
                .map(|((id, _), objection)| (id, objection))
                .collect(),
        }
    }

    /// Of all required groups together.
    pub fn judgement(&self, sight: Visibility) -> Judgement {
        let required = self.plan().judges().filter(|(_, judge)| judge.required);
        let cases = required.flat_map(|(group, _)| self.finding(group, sight).cases);
        cases
            .map(|(_, judgement)| judgement)
            .max()
            .unwrap_or(Judgement::Pass)
    }
}
