//! Blinds a judge, and checks all that it says. The key to a bundle's labels never leaves this module.

mod bundle;
mod calibration;
mod ruling;
mod transcript;

pub(crate) use bundle::Bundle;
use serde::Serialize;

use crate::question::{Hearing, Mishap};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Grade {
    Pass,
    Borderline,
    Fail,
}

/// What a judge that passed calibration found wrong with the candidate's output, in one dimension.
pub(crate) struct Objection {
    pub(crate) dimension: usize,
    pub(crate) grade: Grade,
    /// Whether the dimension has a control. Otherwise this is only advice.
    pub(crate) gates: bool,
    pub(crate) quote: String,
    pub(crate) reason: String,
}

/// Why a judge says nothing about the candidate. The list is fixed, as it is shown for hidden cases too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Block {
    #[error("it was not asked: none was given, budget_secs ran out, or the run stopped early")]
    Unheard,
    #[error("{0}")]
    Mishap(Mishap),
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
    pub(crate) fn weigh(&self, hearing: &Hearing) -> Result<Vec<Objection>, Block> {
        ensure(hearing.leftovers.is_none(), Block::Leftovers)?;
        hearing.mishap.map_or(Ok(()), |mishap| Err(Block::Mishap(mishap)))?;
        let message = transcript::message(hearing, &self.judge.model)?;
        calibration::objections(self, ruling::read(self, &hearing.setup, &message)?)
    }
}

fn ensure(holds: bool, otherwise: Block) -> Result<(), Block> {
    if holds { Ok(()) } else { Err(otherwise) }
}

#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
