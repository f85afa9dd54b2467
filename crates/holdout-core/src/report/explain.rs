//! The host's words for why cases did not pass. They come from a fixed list, never from a container.

use holdout_protocol::answer::{Assertion, Malformed, MismatchKind, NoAnswer};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::proof::{CanaryResult, Proof};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::{counted, one_line};
use serde::Serialize;

use super::failure::label;
use crate::cases::CaseId;
use crate::plan::Plan;
use crate::verdict::{Counts, Status};

/// Why one case did not pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    WrongResult,
    UnexpectedThrow,
    WrongCalls,
    UnwritableResult,
    Crashed,
    OutOfMemory,
    TimedOut,
    InvalidAnswer,
    NotLoaded,
    NotRun,
}

impl Cause {
    pub(super) fn of(status: Status) -> Option<Self> {
        Some(match status {
            Status::Passed => return None,
            Status::NotRun | Status::Incomplete(NoAnswer::CutShort) => Self::NotRun,
            Status::Failed(MismatchKind::Calls) => Self::WrongCalls,
            Status::Failed(MismatchKind::Result) => Self::WrongResult,
            Status::Failed(MismatchKind::UnexpectedThrow) | Status::Incomplete(NoAnswer::Threw) => {
                Self::UnexpectedThrow
            }
            Status::Failed(MismatchKind::Unwritable) | Status::Incomplete(NoAnswer::NotJson) => {
                Self::UnwritableResult
            }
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

    pub(super) fn words(self) -> &'static str {
        match self {
            Self::WrongResult => "wrong result",
            Self::WrongCalls => "wrong calls",
            Self::UnexpectedThrow => "unexpected throw",
            Self::UnwritableResult => "unwritable result",
            Self::Crashed => "crashed or exited",
            Self::OutOfMemory => "out of memory",
            Self::TimedOut => "timed out",
            Self::InvalidAnswer => "invalid answer",
            Self::NotLoaded => "not loaded",
            Self::NotRun => "not run",
        }
    }

    pub(super) fn is_completed(self) -> bool {
        self <= Self::UnwritableResult
    }

    pub(super) fn reason(self) -> Reason {
        match self {
            Self::TimedOut => Reason::CaseTimedOut,
            Self::InvalidAnswer => Reason::InvalidResponse,
            _ => Reason::ExecutionFailed,
        }
    }
}

pub(super) const REVEAL: &str = "The plan's owner can see hidden cases with the flag --reveal.";

/// For a run with a base that was not asked, as its result would tell more than `show: verdict` allows.
pub(super) const BASE_NOT_ASKED: &str = "Look for the fault in this change first. The plan hides whether the base fails the same cases.";

/// `instead` is the advice for failures that may not be this change's doing.
pub(super) fn red(
    counts: Option<Counts>,
    has_public_miss: bool,
    instead: Option<String>,
) -> RunError {
    let cause = match counts {
        Some(counts) => format!(
            "{} gave a wrong answer.",
            counted(counts.completed - counts.passed, "case")
        ),
        None => "At least one case gave a wrong answer.".to_owned(),
    };
    if let Some(advice) = instead {
        return RunError::new(Reason::AssertionFailed, cause, format!("{advice} {REVEAL}"));
    }
    let start = if has_public_miss {
        "Fix the code, starting with the public cases shown here."
    } else {
        "Fix the code."
    };
    RunError::new(
        Reason::AssertionFailed,
        cause,
        format!(
            "{start} If the plan looks wrong, stop and ask the maintainer; do not work round it. {REVEAL}"
        ),
    )
}

/// Where the plan hides whether a case or a judge withholds the green.
pub(super) fn concealed() -> RunError {
    let cause = "A case has no answer, or a required judge is blocked or found an output borderline. The plan hides which.";
    RunError::new(Reason::ExecutionFailed, cause, REVEAL)
}

pub(super) fn suite_failed(code: i64) -> RunError {
    let advice = "Fix the code; the suite's output is shown here. Edits to the files that the plan restores have no effect.";
    RunError::new(
        Reason::AssertionFailed,
        format!("The suite exited with code {code}."),
        advice,
    )
}

pub(super) fn on_trust(plan: &Plan, assertions: &[(CaseId, Assertion)]) -> String {
    const LISTED: usize = 50;
    if assertions.is_empty() {
        return String::new();
    }
    let mut assertions = assertions.to_vec();
    assertions.sort_unstable();
    let line = |&(id, assertion): &(CaseId, Assertion)| {
        let what = if assertion == Assertion::Answer {
            "the answer"
        } else {
            "the arguments of its calls"
        };
        format!(
            "  [{id}] {}, {}: {what}\n",
            one_line(&plan.groups[id.group].name),
            label(plan, id)
        )
    };
    let more = assertions
        .get(LISTED..)
        .filter(|more| !more.is_empty())
        .map(|more| format!("  and {} more\n", more.len()));
    let lines: String = assertions
        .iter()
        .take(LISTED)
        .map(line)
        .chain(more)
        .collect();
    format!(
        "Not decided again, as the record has them redacted or omitted. The run's own outcome stands for:\n{lines}"
    )
}

pub(super) fn unproven(proof: &Proof) -> Option<String> {
    let unsupported: Vec<_> = proof.with(CanaryResult::Unsupported).collect();
    let (why, all) = (&unsupported.first()?.detail, proof.canaries.len());
    Some(format!(
        "{} of the sandbox's {all} canaries are unsupported: {why}.",
        unsupported.len()
    ))
}

/// For a `holdout-v1` run in which no case was wrong, but some have no answer.
pub(super) fn unanswered(reason: Reason, counts: Option<Counts>) -> RunError {
    let cases = counts.map_or("at least one case".to_owned(), |counts| {
        counted(counts.planned - counts.completed, "case")
    });
    let (why, advice) = match reason {
        Reason::BuildFailed => ("The build failed", "Fix the build; its log is shown here."),
        Reason::LoadFailed => (
            "Code that the plan calls is missing or does not load",
            "Fix the error shown here. If loading ran out of time, make it quicker or raise case_timeout_secs in the plan.",
        ),
        Reason::BudgetExceeded => (
            "The time budget ran out",
            "Look for slow code, or raise budget_secs in the plan.",
        ),
        Reason::CaseTimedOut => (
            "The code ran past a time limit",
            "Look for a hang, or raise case_timeout_secs in the plan.",
        ),
        Reason::InvalidResponse => (
            "An answer or a call was malformed, late or too large",
            "The code must not write to descriptors that it did not open, or call a tool once its case has returned. \
             A result or a command's output has a limit of 4 MiB, and a case one of 16 MiB for all its results and one \
             of 10,000 calls.",
        ),
        _ => (
            "The code crashed, exited, hung or ran out of memory",
            "Make it return or throw for every input.",
        ),
    };
    let reveal = if matches!(reason, Reason::BuildFailed | Reason::LoadFailed) {
        ""
    } else {
        REVEAL
    };
    RunError::new(
        reason,
        format!("{why}, which left {cases} without an answer."),
        format!("{advice} {reveal}").trim_end(),
    )
}

/// The limit on size that a `holdout-v1` case passed, if that is why it has no answer.
pub(super) fn passed_limit(status: Status, runtime: Runtime) -> Option<&'static str> {
    match status {
        Status::Incomplete(NoAnswer::Invalid(Malformed::TooLarge)) => {
            runtime.capabilities().answer_too_large
        }
        _ => None,
    }
}

/// For a run in which a public case passed `limit`.
pub(super) fn too_large(limit: &str) -> RunError {
    let advice =
        "Make the code give less, or split the case into smaller ones. The limit cannot be raised.";
    RunError::new(Reason::InvalidResponse, format!("{limit}."), advice)
}

/// For the case at which a `node-json-rpc-v1` run stopped.
pub(super) fn stopped(status: Option<Status>) -> RunError {
    let Some(Status::Incomplete(no_answer)) =
        status.filter(|&status| status != Status::Incomplete(NoAnswer::TimedOut))
    else {
        return RunError::new(
            Reason::BudgetExceeded,
            "The time budget ran out before every case had answered.",
            format!("Look for a hang or slow code, or raise budget_secs in the plan. {REVEAL}"),
        );
    };
    const RETURN: &str = "The function must return, and print only to stderr.";
    let (cause, advice) = match no_answer {
        NoAnswer::NotLoaded => (
            "A module that the plan names is missing, fails to load, or lacks the export.",
            "Restore it. Its dependencies must be in the image or the repository.",
        ),
        NoAnswer::Threw => (
            "A call threw, or its promise was rejected.",
            "Fix the code.",
        ),
        NoAnswer::NotJson => (
            "A result holds something that JSON cannot, such as undefined, a function, a bigint, NaN or a cycle.",
            "Return plain JSON values.",
        ),
        NoAnswer::OutOfMemory => (
            "A case ran out of its 2 GiB of memory.",
            "Look for an allocation without end.",
        ),
        NoAnswer::Invalid(Malformed::Missing) => ("The code exited without an answer.", RETURN),
        NoAnswer::Invalid(Malformed::TooLarge) => (
            "A case wrote more than the limit of 1 MiB to stdout.",
            RETURN,
        ),
        NoAnswer::Invalid(Malformed::Syntax) => (
            "A case's stdout was not exactly one well-formed answer.",
            RETURN,
        ),
        NoAnswer::Invalid(Malformed::Envelope) => (
            "An answer had a wrong nonce, protocol or set of keys.",
            RETURN,
        ),
        _ => ("The code crashed, or exited with an error.", RETURN),
    };
    let reason = if let NoAnswer::Invalid(_) = no_answer {
        Reason::InvalidResponse
    } else {
        Reason::ExecutionFailed
    };
    RunError::new(reason, cause, format!("{advice} {REVEAL}"))
}
