//! Compares and counts. [`Tally::decide`] is the one place that can say VERIFIED.
//!
//! The tally takes events one at a time, so that answers need not be kept: a candidate may send 4 MiB for each case.

mod assess;
mod entry;
mod preconditions;
mod tally;

use holdout_protocol::answer::{
    Answer, Assertion, AssertionOutcome, MismatchKind, NoAnswer, Observation,
};
use holdout_protocol::error::RunError;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::Secrets;
use serde::Serialize;

pub(crate) use self::assess::Findings;
pub use self::assess::{AssertionResult, Assessment, Failure, assess};
pub use self::entry::Entry;
pub use self::tally::Tally;
use crate::plan::{Case, Plan};

/// The result of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    /// The host compared an answer to every planned case, and each was right.
    Verified,
    /// The candidate gave a well-formed answer that was wrong, or that a required judge failed.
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

/// The result of either check. A suite's exit code never becomes a [`Verdict::Verified`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    Oracle(Verdict),
    SuitePassed,
    SuiteFailed,
}

impl Conclusion {
    pub fn name(self) -> &'static str {
        match self {
            Self::Oracle(verdict) => verdict.name(),
            Self::SuitePassed => "SUITE_PASSED",
            Self::SuiteFailed => "SUITE_FAILED",
        }
    }

    /// 0 for a pass, 1 for a failure, and 2 where there is neither.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Oracle(verdict) => verdict.exit_code(),
            Self::SuitePassed => 0,
            Self::SuiteFailed => 1,
        }
    }
}

/// A conclusion with its ground.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Verified,
    Red,
    /// Cases differ from their references, and none of those has been shown to be steady.
    InDoubt,
    /// The run was sound, but a planned case has no answer.
    Incomplete,
    /// Every case that counts has passed, and a required judged one has neither passed nor failed.
    Withheld,
    Errored(RunError),
    SuiteExited(i64),
}

impl Decision {
    pub fn conclusion(&self) -> Conclusion {
        match self {
            Self::Verified => Conclusion::Oracle(Verdict::Verified),
            Self::Red => Conclusion::Oracle(Verdict::OracleRed),
            Self::InDoubt | Self::Incomplete | Self::Withheld | Self::Errored(_) => {
                Conclusion::Oracle(Verdict::CannotVerify)
            }
            Self::SuiteExited(0) => Conclusion::SuitePassed,
            Self::SuiteExited(_) => Conclusion::SuiteFailed,
        }
    }
}

/// How one case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    NotRun,
    Passed,
    /// Completed, and wrong.
    Failed(MismatchKind),
    Incomplete(NoAnswer),
}

/// For work beside the verdict, such as asking whether a reference agrees with itself.
pub fn passes(case: &Case, runtime: Runtime, answer: Answer) -> bool {
    crate::compare::check(case, runtime, answer, &Secrets::default()).is_ok()
}

/// For the same work: the answer, unless the calls that led to it were wrong.
pub fn answer_if_well_called(
    case: &Case,
    plan: &Plan,
    observation: Observation,
) -> Result<Answer, NoAnswer> {
    if case.expected_calls.is_none() {
        return observation.result;
    }
    let (result, mut outcomes) = (
        observation.result.clone(),
        assess(case, plan, observation).outcomes,
    );
    outcomes.remove(&Assertion::Answer);
    if outcomes
        .values()
        .any(|outcome| matches!(outcome, AssertionOutcome::Failed(_)))
    {
        Err(NoAnswer::Unscripted)
    } else {
        result
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub planned: usize,
    pub completed: usize,
    pub passed: usize,
}

impl FromIterator<Status> for Counts {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Self {
        statuses
            .into_iter()
            .fold(Self::default(), |counts, status| Self {
                planned: counts.planned + 1,
                completed: counts.completed
                    + usize::from(matches!(status, Status::Passed | Status::Failed(_))),
                passed: counts.passed + usize::from(status == Status::Passed),
            })
    }
}

#[cfg(test)]
mod audit_tests;
#[cfg(test)]
mod tally_tests;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
