//! Compares and counts. [`Tally::decide`] is the one place that can say VERIFIED.
//!
//! The tally takes events one at a time, so that answers need not be kept: a candidate may send 4 MiB for each case.

mod compare;
mod judge;
mod matching;
mod normal;
mod tally;

use serde::Serialize;

pub(crate) use judge::{Miss, Wanted};
pub(crate) use tally::{Entry, Failure, Tally};

use crate::fault::Fault;
use crate::question::Lapse;

/// The result of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    /// The host compared an answer to every planned case, and each was right.
    Verified,
    /// The candidate gave a well-formed answer that was wrong.
    OracleRed,
    /// Anything else.
    CannotVerify,
}

impl Verdict {
    /// The name that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Verified => "VERIFIED",
            Self::OracleRed => "ORACLE_RED",
            Self::CannotVerify => "CANNOT_VERIFY",
        }
    }

    /// The exit code of `holdout oracle`.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Verified => 0,
            Self::OracleRed => 1,
            Self::CannotVerify => 2,
        }
    }
}

/// A verdict with its ground.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Decision {
    Verified,
    Red,
    /// The run was sound, but a planned case has no answer.
    Incomplete,
    Faulted(Fault),
}

impl Decision {
    pub(crate) fn verdict(&self) -> Verdict {
        match self {
            Self::Verified => Verdict::Verified,
            Self::Red => Verdict::OracleRed,
            Self::Incomplete | Self::Faulted(_) => Verdict::CannotVerify,
        }
    }
}

/// How one case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    NotRun,
    Passed,
    /// Completed, and wrong.
    Failed(Wrong),
    Incomplete(Lapse),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wrong {
    Result,
    UnexpectedThrow,
    Unwritable,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Counts {
    pub(crate) planned: usize,
    pub(crate) completed: usize,
    pub(crate) passed: usize,
}

impl FromIterator<Status> for Counts {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Self {
        statuses.into_iter().fold(Self::default(), |counts, status| Self {
            planned: counts.planned + 1,
            completed: counts.completed + usize::from(matches!(status, Status::Passed | Status::Failed(_))),
            passed: counts.passed + usize::from(status == Status::Passed),
        })
    }
}

#[cfg(test)]
mod tests;
