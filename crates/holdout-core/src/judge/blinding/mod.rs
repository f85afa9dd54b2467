//! Blinds a judge, and checks all that it says. The key to a bundle's labels never leaves this module.

mod bundle;
mod calibration;
mod ruling;
mod transcript;

use holdout_protocol::judge::{JudgeFailure, JudgeResponse};
use serde::Serialize;

pub use self::bundle::Bundle;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Pass,
    Borderline,
    Fail,
}

/// What a judge that passed calibration found wrong with the candidate's output, in one dimension.
pub struct Objection {
    pub dimension: usize,
    pub grade: Grade,
    /// Whether the dimension has a control. Otherwise this is only advice.
    pub gates: bool,
    pub quote: String,
    pub reason: String,
}

/// Why a judge says nothing about the candidate. The list is fixed, as it is shown for hidden cases too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Block {
    #[error("it was not asked: none was given, budget_secs ran out, or the run stopped early")]
    Unheard,
    #[error("{0}")]
    JudgeFailure(JudgeFailure),
    #[error("it could not be cleaned up after")]
    Leftovers,
    #[error("its transcript has an unknown event, or events in a wrong order")]
    Irregular,
    #[error("it used a tool")]
    UsedTool,
    #[error("it did not give exactly one answer")]
    NotOneAnswer,
    #[error("its answer was cut off")]
    Cut,
    #[error("another model answered than the plan names")]
    OtherModel,
    #[error("its answer was for another bundle or configuration")]
    Replayed,
    #[error("its answer does not keep to the schema")]
    Malformed,
    #[error("it did not grade and rank exactly the bundle's labels")]
    WrongLabels,
    #[error("it did not quote text that is in the output")]
    WrongQuote,
    #[error("it failed calibration: it passed a control")]
    PassedControl,
    #[error("it failed calibration: it did not pass the good output")]
    FailedGood,
    #[error("it failed calibration: it ranked a control above an output that passed")]
    Misranked,
}

impl Bundle<'_> {
    /// No objection is a pass.
    pub fn weigh(&self, response: &JudgeResponse) -> Result<Vec<Objection>, Block> {
        ensure(response.leftovers.is_none(), Block::Leftovers)?;
        response
            .mishap
            .map_or(Ok(()), |mishap| Err(Block::JudgeFailure(mishap)))?;
        let message = transcript::message(response, &self.judge.model)?;
        calibration::objections(self, ruling::read(self, &response.setup, &message)?)
    }
}

fn ensure(holds: bool, otherwise: Block) -> Result<(), Block> {
    if holds { Ok(()) } else { Err(otherwise) }
}

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
