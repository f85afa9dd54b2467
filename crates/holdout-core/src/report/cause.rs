//! The fixed list of causes for which a case does not pass. A report can count hidden cases by
//! these, so the length of the list bounds what a candidate can signal through it.

use holdout_protocol::answer::{MismatchKind, NoAnswer};
use holdout_protocol::error::Reason;
use serde::Serialize;

use crate::verdict::Status;

/// Why one case did not pass. The order matters: [`Cause::is_completed`] relies on it, and a run's
/// problem names the first cause that occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    WrongResult,
    UnexpectedThrow,
    WrongCalls,
    TestFailed,
    UnwritableResult,
    SideContainerFailed,
    Crashed,
    OutOfMemory,
    TimedOut,
    InvalidAnswer,
    NotLoaded,
    NotRun,
}

impl Cause {
    /// Gives the cause for a status, or `None` for a case that passed.
    pub(super) fn of(status: Status) -> Option<Self> {
        Some(match status {
            Status::Passed => return None,
            Status::NotRun | Status::Incomplete(NoAnswer::CutShort) => Self::NotRun,
            Status::Failed(MismatchKind::Calls) => Self::WrongCalls,
            Status::Failed(MismatchKind::Result | MismatchKind::Response) => Self::WrongResult,
            Status::Failed(MismatchKind::UnexpectedThrow) | Status::Incomplete(NoAnswer::Threw) => {
                Self::UnexpectedThrow
            }
            Status::Failed(MismatchKind::Unwritable) | Status::Incomplete(NoAnswer::NotJson) => {
                Self::UnwritableResult
            }
            Status::Incomplete(NoAnswer::SideContainerFailed) => Self::SideContainerFailed,
            Status::Incomplete(NoAnswer::Crashed) => Self::Crashed,
            Status::Incomplete(NoAnswer::OutOfMemory) => Self::OutOfMemory,
            Status::Incomplete(NoAnswer::TimedOut) => Self::TimedOut,
            Status::Incomplete(
                NoAnswer::Invalid(_)
                | NoAnswer::Breach(_)
                | NoAnswer::TooManyCalls
                | NoAnswer::Unscripted,
            ) => Self::InvalidAnswer,
            Status::Incomplete(NoAnswer::NotLoaded) => Self::NotLoaded,
        })
    }

    /// Gives the cause for the status of a split test, or `None` for one that passed.
    pub(super) fn of_test(status: Status) -> Option<Self> {
        match status {
            Status::Failed(_) => Some(Self::TestFailed),
            _ => Self::of(status),
        }
    }

    pub(super) fn words(self) -> &'static str {
        match self {
            Self::WrongResult => "wrong result",
            Self::WrongCalls => "wrong calls",
            Self::TestFailed => "failed",
            Self::UnexpectedThrow => "unexpected throw",
            Self::UnwritableResult => "unwritable result",
            Self::SideContainerFailed => "side container failed",
            Self::Crashed => "crashed or exited",
            Self::OutOfMemory => "out of memory",
            Self::TimedOut => "timed out",
            Self::InvalidAnswer => "invalid answer",
            Self::NotLoaded => "not loaded",
            Self::NotRun => "not run",
        }
    }

    /// Tells whether the code gave a wrong answer, as against none at all.
    pub(super) fn is_completed(self) -> bool {
        self <= Self::UnwritableResult
    }

    /// Gives the reason of a run that this cause left incomplete.
    pub(super) fn reason(self) -> Reason {
        match self {
            Self::TimedOut => Reason::CaseTimedOut,
            Self::InvalidAnswer => Reason::InvalidResponse,
            _ => Reason::ExecutionFailed,
        }
    }
}
