//! What can come of one response of a judge: objections to the candidate's output, or a block.

use holdout_protocol::judge::JudgeFailure;
use serde::Serialize;

/// A judge's grade. A greater one is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Pass,
    Borderline,
    Fail,
}

/// What a judge that passed calibration found wrong with the candidate's output, in one dimension.
pub struct Objection {
    /// The place of the dimension in the plan's list.
    pub dimension: usize,
    pub grade: Grade,
    /// Whether the objection counts, which it does only if its dimension has a control. Otherwise
    /// it is only advice.
    pub gates: bool,
    pub quote: String,
    pub reason: String,
}

/// Why a judge says nothing about the candidate. The list is fixed, because a block is shown for
/// hidden cases too.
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
    #[error("it refused to answer")]
    Refused,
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
