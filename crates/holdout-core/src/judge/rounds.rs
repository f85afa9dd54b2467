//! Keeps the candidate's outputs that are to be judged, and what came of each round of judging.

use std::collections::BTreeMap;

use holdout_protocol::judge::JudgeResponse;
use holdout_protocol::text::shortened;

use super::blinding::{Block, Bundle, Objection};
use crate::cases::CaseId;
use crate::evidence::EvidenceFlaw;
use crate::plan::Plan;

/// How much is kept of each quote and each reason that a judge gave.
const WORDS_BYTES: usize = 1000;
/// How much is kept of the transcript of a round that was blocked.
const TRANSCRIPT_BYTES: usize = 8 * WORDS_BYTES;

#[derive(Default)]
pub struct JudgeResults {
    /// The candidate's output in each case. None of them holds a secret.
    outputs: BTreeMap<CaseId, String>,
    /// The key is the case and the number of the round.
    rounds: BTreeMap<(CaseId, usize), Round>,
}

/// What came of asking a judge once about one case.
pub(crate) enum Round {
    /// The response passed every check. With no objection, the output has passed this round.
    Believed(Vec<Objection>),
    Blocked {
        block: Block,
        /// The start of the provider's own words, for the plan's owner.
        words: String,
    },
}

impl JudgeResults {
    /// Makes the bundle for one round. Gives `None` where the candidate gave nothing to judge.
    pub fn bundle<'a>(&self, plan: &'a Plan, id: CaseId, salt: &str) -> Option<Bundle<'a>> {
        let judge = plan.groups[id.group].judge.as_ref()?;
        let case = id.planned(plan);
        let output = self.outputs.get(&id)?;
        Bundle::new(judge, case, output, salt, &plan.secrets)
    }

    /// Tells whether a round of the group is blocked, so that asking for more would be in vain.
    pub fn has_blocked(&self, group: usize) -> bool {
        self.rounds
            .iter()
            .any(|((id, _), round)| id.group == group && matches!(round, Round::Blocked { .. }))
    }

    pub(crate) fn round(&self, id: CaseId, round: usize) -> Option<&Round> {
        self.rounds.get(&(id, round))
    }

    pub(crate) fn add_output(&mut self, id: CaseId, output: String) {
        self.outputs.insert(id, output);
    }

    /// Makes the round's bundle again from its salt, checks the response against it, and keeps the
    /// result. A response about a case that has no output is a flaw.
    pub(crate) fn add_response(
        &mut self,
        plan: &Plan,
        id: CaseId,
        round: usize,
        salt: &str,
        response: &JudgeResponse,
    ) -> Result<(), EvidenceFlaw> {
        let Some(bundle) = self.bundle(plan, id, salt) else {
            return Err(EvidenceFlaw::ForeignCase);
        };
        let result = match bundle.weigh(response) {
            Ok(objections) => Round::Believed(objections.into_iter().map(shorten).collect()),
            Err(block) => Round::Blocked {
                block,
                words: shortened(&response.transcript, TRANSCRIPT_BYTES),
            },
        };
        self.rounds.insert((id, round), result);
        Ok(())
    }
}

fn shorten(objection: Objection) -> Objection {
    Objection {
        quote: shortened(&objection.quote, WORDS_BYTES),
        reason: shortened(&objection.reason, WORDS_BYTES),
        ..objection
    }
}
