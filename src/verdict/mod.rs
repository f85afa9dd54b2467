//! Compares and counts. [`Tally::decide`] is the one place that can say VERIFIED.
//!
//! The tally takes events one at a time, so that answers need not be kept: a candidate may send 4 MiB for each case.

mod assess;
mod call_index;
mod call_pairing;
mod calls;
mod check;
mod claims;
mod compare;
mod entry;
mod grounds;
mod instances;
mod judged;
mod matching;
mod normal;
mod number_tree;
mod replay;
mod tally;
mod timeline;

use serde::Serialize;

pub(crate) use assess::{Failure, assess};
pub(crate) use calls::choose_reply;
pub(crate) use check::{Miss, Wanted};
pub(crate) use entry::Entry;
pub(crate) use judged::{Finding, Judgement};
pub(crate) use replay::{Replayed, absorb, replay};
pub(crate) use tally::Tally;
pub(crate) use timeline::Timeline;

use crate::fault::Fault;
use crate::plan::{Case, Plan};
pub(crate) use crate::question::Wrong;
use crate::question::{Answer, Assertion, Lapse, Observation, Outcome, Runtime};
use crate::value::Secrets;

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
pub(crate) enum Conclusion {
    Oracle(Verdict),
    SuitePassed,
    SuiteFailed,
}

impl Conclusion {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Oracle(verdict) => verdict.name(),
            Self::SuitePassed => "SUITE_PASSED",
            Self::SuiteFailed => "SUITE_FAILED",
        }
    }

    /// 0 for a pass, 1 for a failure, and 2 where there is neither.
    pub(crate) fn exit_code(self) -> u8 {
        match self {
            Self::Oracle(verdict) => verdict.exit_code(),
            Self::SuitePassed => 0,
            Self::SuiteFailed => 1,
        }
    }
}

/// A conclusion with its ground.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Decision {
    Verified,
    Red,
    /// Cases differ from their references, and none of those has been shown to be steady.
    InDoubt,
    /// The run was sound, but a planned case has no answer.
    Incomplete,
    /// Every case that counts has passed, and a required judged one has neither passed nor failed.
    Withheld,
    Faulted(Fault),
    SuiteExited(i64),
}

impl Decision {
    pub(crate) fn conclusion(&self) -> Conclusion {
        match self {
            Self::Verified => Conclusion::Oracle(Verdict::Verified),
            Self::Red => Conclusion::Oracle(Verdict::OracleRed),
            Self::InDoubt | Self::Incomplete | Self::Withheld | Self::Faulted(_) => {
                Conclusion::Oracle(Verdict::CannotVerify)
            }
            Self::SuiteExited(0) => Conclusion::SuitePassed,
            Self::SuiteExited(_) => Conclusion::SuiteFailed,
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

/// For work beside the verdict, such as asking whether a reference agrees with itself.
pub(crate) fn passes(case: &Case, runtime: Runtime, answer: Answer) -> bool {
    check::check(case, runtime, answer, &Secrets::default()).is_ok()
}

/// For the same work: the answer, unless the calls that led to it were wrong.
pub(crate) fn answer_if_well_called(case: &Case, plan: &Plan, observation: Observation) -> Result<Answer, Lapse> {
    if case.conduct.is_none() {
        return observation.result;
    }
    let (result, mut outcomes) = (observation.result.clone(), assess(case, plan, observation).outcomes);
    outcomes.remove(&Assertion::Answer);
    if outcomes.values().any(|outcome| matches!(outcome, Outcome::Failed(_))) { Err(Lapse::Unscripted) } else { result }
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
mod audit_tests;
#[cfg(test)]
mod calls_tests;
#[cfg(test)]
mod check_tests;
#[cfg(test)]
mod claims_tests;
#[cfg(test)]
mod compare_tests;
#[cfg(test)]
mod instances_tests;
#[cfg(test)]
pub(crate) mod judged_tests;
#[cfg(test)]
mod replay_tests;
#[cfg(test)]
mod shard_tests;
#[cfg(test)]
mod tally_tests;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
