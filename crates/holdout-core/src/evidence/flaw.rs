//! Names what can be wrong with the evidence of a run. `audit`, `replay` and the record's reader
//! find these flaws, and any one of them ends in CANNOT_VERIFY.

use holdout_protocol::error::{Reason, RunError};
use serde::{Deserialize, Serialize};

/// Why a record bears no verdict. The names are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum EvidenceFlaw {
    #[error("a line is not as the format says")]
    Malformed,
    #[error("it has a key or an event that the format lacks")]
    UnknownKey,
    #[error("it is of a version that this holdout does not know")]
    UnknownVersion,
    #[error("it is of another plan")]
    OtherPlan,
    #[error("a case is missing, though the run did not stop")]
    MissingCase,
    #[error("a case is there twice")]
    RepeatedCase,
    #[error("a case is none of the plan's")]
    ForeignCase,
    #[error("its cases or steps are not in the order of a run")]
    Reordered,
    #[error("a nonce was used twice")]
    ReusedNonce,
    #[error("its times are impossible")]
    ImpossibleTime,
    #[error("two calls of a case have one identity")]
    RepeatedCall,
    #[error("a call's tool was not handed out by its parent")]
    ForeignParent,
    #[error("a call comes after its case's answer")]
    LateCall,
    #[error("a shard is missing, repeated or out of order")]
    WrongShards,
    #[error("it ends too early")]
    Cut,
    #[error("it does not have the digest that its last line gives")]
    Altered,
}

/// How far a record bears a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EvidenceStatus {
    Complete,
    /// The run or the record stops short.
    Incomplete,
    /// The record is of a later version, or is whole but for canaries that could not run.
    Unsupported,
    /// No honest run could have given these events.
    Invalid,
}

impl EvidenceFlaw {
    pub fn evidence_status(self) -> EvidenceStatus {
        match self {
            Self::UnknownVersion => EvidenceStatus::Unsupported,
            Self::Cut => EvidenceStatus::Incomplete,
            _ => EvidenceStatus::Invalid,
        }
    }

    /// Gives the error that tells a user of this flaw, and what to do about it.
    pub fn error(self) -> RunError {
        let advice = match self {
            Self::UnknownVersion => "Use the holdout that wrote it, or a later one.",
            Self::OtherPlan => "Give the plan and the pin that the run had.",
            _ => {
                "Get the record from the run again. If holdout has just made it, report this as a \
                 bug."
            }
        };
        let cause = format!("The run's evidence bears no verdict: {self}.");
        RunError::new(Reason::EvidenceInvalid, cause, advice)
    }
}
