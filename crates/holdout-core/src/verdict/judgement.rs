//! Turns a judge's grades into a result for each judged case. A required judge can block a run
//! or turn it red. It can never make up for a case that did not pass.

use std::collections::BTreeMap;

use serde::Serialize;

use super::status::Status;
use crate::cases::CaseId;
use crate::judge::blinding::{Block, Grade, Objection};
use crate::judge::rounds::{JudgeResults, Round};

/// How a judged case ended. Of several judgements, the one that is last here stands for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Judgement {
    Pass,
    Borderline,
    /// The judge was not asked or is not believed, so it says nothing about the case.
    Blocked,
    /// The candidate crashed, hung or was not asked.
    Unanswered,
    Fail,
}

/// What became of a judged group, or of its public part alone.
pub struct JudgedGroup<'a> {
    pub cases: Vec<(CaseId, Judgement)>,
    /// Why the judge says nothing about these cases, with the provider's own words.
    pub block: Option<(Block, &'a str)>,
    /// For each case and dimension, the worst of its rounds. Empty where the judge is blocked.
    pub objections: Vec<(CaseId, &'a Objection)>,
}

/// The worst objection for each case and dimension.
type Objections<'a> = BTreeMap<(CaseId, usize), &'a Objection>;

impl<'a> JudgedGroup<'a> {
    /// Judges the given cases of one group, each of which needs `rounds` rounds.
    pub(super) fn of(cases: &[(CaseId, Status)], rounds: usize, results: &'a JudgeResults) -> Self {
        let (objections, block) = match worst_objections(cases, rounds, results) {
            Ok(objections) => (objections, None),
            Err(block) => (Objections::new(), Some(block)),
        };
        let mut judged = Vec::new();
        for &(id, status) in cases {
            let judgement = match (status, worst_gating_grade(&objections, id)) {
                (Status::Failed(_), _) | (_, Some(Grade::Fail)) => Judgement::Fail,
                (Status::NotRun | Status::Incomplete(_), _) => Judgement::Unanswered,
                (Status::Passed, _) if block.is_some() => Judgement::Blocked,
                (Status::Passed, Some(_)) => Judgement::Borderline,
                (Status::Passed, None) => Judgement::Pass,
            };
            judged.push((id, judgement));
        }
        Self {
            cases: judged,
            block,
            objections: objections
                .into_iter()
                .map(|((id, _), objection)| (id, objection))
                .collect(),
        }
    }
}

/// Gathers the objections from every round of every case that gave an output.
///
/// One round that is blocked or missing blocks all of these cases, because a judge that cannot tell
/// good from bad gets some rounds right by luck.
fn worst_objections<'a>(
    cases: &[(CaseId, Status)],
    rounds: usize,
    results: &'a JudgeResults,
) -> Result<Objections<'a>, (Block, &'a str)> {
    let mut worst = Objections::new();
    let mut lacks_round = false;
    for &(id, status) in cases {
        if status != Status::Passed {
            continue;
        }
        for round in 0..rounds {
            match results.round(id, round) {
                None => lacks_round = true,
                Some(Round::Blocked { block, words }) => return Err((*block, words)),
                Some(Round::Believed(objections)) => keep_worst(&mut worst, id, objections),
            }
        }
    }
    if lacks_round {
        return Err((Block::Unheard, ""));
    }
    Ok(worst)
}

fn keep_worst<'a>(worst: &mut Objections<'a>, id: CaseId, objections: &'a [Objection]) {
    for objection in objections {
        let kept = worst.entry((id, objection.dimension)).or_insert(objection);
        if objection.grade > kept.grade {
            *kept = objection;
        }
    }
}

/// Gives the worst grade among the objections to a case that count, and are not only advice.
fn worst_gating_grade(objections: &Objections<'_>, id: CaseId) -> Option<Grade> {
    objections
        .range((id, 0)..=(id, usize::MAX))
        .filter(|(_, objection)| objection.gates)
        .map(|(_, objection)| objection.grade)
        .max()
}
