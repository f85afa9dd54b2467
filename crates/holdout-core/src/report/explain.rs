//! The host's words for why a run did not pass, and what to do next. They come from a fixed list,
//! never from a container.

use holdout_protocol::answer::{Assertion, Malformed, NoAnswer};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::proof::{CanaryResult, Proof};
use holdout_protocol::question::Visibility;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::{counted, one_line};

use super::naming::label;
use crate::cases::CaseId;
use crate::inspect::scenarios::steps_that_expect_captures;
use crate::plan::Plan;
use crate::verdict::{Counts, Status};

pub(super) const REVEAL: &str = "The plan's owner can see hidden cases with the flag --reveal.";

/// The advice for a run whose base was not asked, because its result would tell more than
/// `show: verdict` allows.
pub(super) const BASE_NOT_ASKED: &str = "Look for the fault in this change first. The plan hides \
                                         whether the base fails the same cases.";

/// Explains a run with a wrong answer. `advice_given_base` replaces the advice to fix the code,
/// where the failures may not be this change's doing.
pub(super) fn red(
    counts: Option<Counts>,
    has_public_failure: bool,
    advice_given_base: Option<String>,
) -> RunError {
    let cause = match counts {
        Some(counts) => format!(
            "{} gave a wrong answer.",
            counted(counts.completed - counts.passed, "case")
        ),
        None => "At least one case gave a wrong answer.".to_owned(),
    };
    if let Some(advice) = advice_given_base {
        return RunError::new(Reason::AssertionFailed, cause, format!("{advice} {REVEAL}"));
    }
    let start = if has_public_failure {
        "Fix the code, starting with the public cases shown here."
    } else {
        "Fix the code."
    };
    let advice = format!(
        "{start} If the plan looks wrong, stop and ask the maintainer; do not work round it. \
         {REVEAL}"
    );
    RunError::new(Reason::AssertionFailed, cause, advice)
}

/// Explains a run whose plan hides whether it is a case or a judge that withholds the green.
pub(super) fn concealed() -> RunError {
    let cause = "A case has no answer, or a required judge is blocked or found an output \
                 borderline. The plan hides which.";
    RunError::new(Reason::ExecutionFailed, cause, REVEAL)
}

pub(super) fn suite_failed(code: i64) -> RunError {
    let cause = format!("The suite exited with code {code}.");
    let advice = "Fix the code; the suite's output is shown here. Edits to the files that the plan \
                  restores have no effect.";
    RunError::new(Reason::AssertionFailed, cause, advice)
}

/// Explains a `holdout-v1` run in which no case was wrong, but some have no answer.
pub(super) fn unanswered(reason: Reason, counts: Option<Counts>, runtime: Runtime) -> RunError {
    let is_service = runtime.sends_requests();
    let (why, advice) = match reason {
        Reason::BuildFailed => ("The build failed", "Fix the build; its log is shown here."),
        Reason::LoadFailed if is_service => (
            "The service did not become ready",
            "Fix the error shown here. If it only starts slowly, raise service.ready_timeout_secs \
             in the plan.",
        ),
        Reason::InvalidResponse if is_service => (
            "A response was broken, was too large, or led away from the service",
            "The service must answer in HTTP/1.1, with at most 4 MiB, and name no other address.",
        ),
        Reason::ExecutionFailed if is_service => (
            "The service or a side container ended, hung or gave no usable response",
            "Make it answer every request.",
        ),
        Reason::LoadFailed => (
            "Code that the plan calls is missing or does not load",
            "Fix the error shown here. If loading ran out of time, make it quicker or raise \
             case_timeout_secs in the plan.",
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
            "The code must not write to descriptors that it did not open, or call a tool once its \
             case has returned. A result or a command's output has a limit of 4 MiB, and a case \
             one of 16 MiB for all its results and one of 10,000 calls.",
        ),
        _ => (
            "The code crashed, exited, hung or ran out of memory",
            "Make it return or throw for every input.",
        ),
    };
    let cause = left_unanswered(why, counts);
    if matches!(reason, Reason::BuildFailed | Reason::LoadFailed) {
        // The log of that failure is public, so there is nothing to reveal.
        RunError::new(reason, cause, advice)
    } else {
        RunError::new(reason, cause, format!("{advice} {REVEAL}"))
    }
}

pub(super) fn side_container_failed(counts: Option<Counts>) -> RunError {
    let cause = left_unanswered("A side container of the service ended", counts);
    let advice = format!("Read its log, and check its limits in the plan. {REVEAL}");
    RunError::new(Reason::ExecutionFailed, cause, advice)
}

fn left_unanswered(why: &str, counts: Option<Counts>) -> String {
    let cases = match counts {
        Some(counts) => counted(counts.planned - counts.completed, "case"),
        None => "at least one case".to_owned(),
    };
    format!("{why}, which left {cases} without an answer.")
}

/// Names the limit on size that a `holdout-v1` case exceeded, if that is why it has no answer.
pub(super) fn exceeded_limit(status: Status, runtime: Runtime) -> Option<&'static str> {
    match status {
        Status::Incomplete(NoAnswer::Invalid(Malformed::TooLarge)) => {
            runtime.capabilities().answer_too_large
        }
        _ => None,
    }
}

/// Explains a run in which a public case exceeded `limit`.
pub(super) fn too_large(limit: &str) -> RunError {
    let advice =
        "Make the code give less, or split the case into smaller ones. The limit cannot be raised.";
    RunError::new(Reason::InvalidResponse, format!("{limit}."), advice)
}

/// Explains a `node-json-rpc-v1` run, from the status of the case at which it stopped.
pub(super) fn stopped(status: Option<Status>) -> RunError {
    match status {
        // In this protocol a case's time limit is the whole budget.
        Some(Status::Incomplete(no_answer)) if no_answer != NoAnswer::TimedOut => {
            stopped_without_answer(no_answer)
        }
        _ => RunError::new(
            Reason::BudgetExceeded,
            "The time budget ran out before every case had answered.",
            format!("Look for a hang or slow code, or raise budget_secs in the plan. {REVEAL}"),
        ),
    }
}

fn stopped_without_answer(no_answer: NoAnswer) -> RunError {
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
            "A result holds something that JSON cannot, such as undefined, a function, a bigint, \
             NaN or a cycle.",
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
    let reason = match no_answer {
        NoAnswer::Invalid(_) => Reason::InvalidResponse,
        _ => Reason::ExecutionFailed,
    };
    RunError::new(reason, cause, format!("{advice} {REVEAL}"))
}

/// Lists the assertions whose outcome was taken from a record. The text names hidden cases, so it
/// is only for the plan's owner. It is empty where there are no such assertions.
pub(super) fn on_trust(plan: &Plan, assertions: &[(CaseId, Assertion)]) -> String {
    const LISTED: usize = 50;
    if assertions.is_empty() {
        return String::new();
    }
    let mut assertions = assertions.to_vec();
    assertions.sort_unstable();

    let mut text = "Not decided again, as the record has them redacted or omitted. The run's own \
                    outcome stands for:\n"
        .to_owned();
    for &(id, assertion) in assertions.iter().take(LISTED) {
        let group = one_line(&plan.groups[id.group].name);
        let what = match assertion {
            Assertion::Answer => "the answer",
            _ => "the arguments of its calls",
        };
        text += &format!("  [{id}] {group}, {}: {what}\n", label(plan, id));
    }
    if assertions.len() > LISTED {
        text += &format!("  and {} more\n", assertions.len() - LISTED);
    }
    text
}

/// Makes the note on canaries that could not run, if there are any.
pub(super) fn unsupported_canaries(proof: &Proof) -> Option<String> {
    let unsupported: Vec<_> = proof.with(CanaryResult::Unsupported).collect();
    let why = &unsupported.first()?.detail;
    Some(format!(
        "{} of the sandbox's {} canaries are unsupported: {why}.",
        unsupported.len(),
        proof.canaries.len()
    ))
}

/// Makes the note on steps whose expected value is in part the service's own word, if there are any.
pub(super) fn expected_captures(plan: &Plan) -> Option<String> {
    let count_in = |visibility| -> usize {
        let cases = plan
            .cases()
            .filter(|it| it.question.visibility == visibility);
        cases.map(steps_that_expect_captures).sum()
    };
    let steps = match (count_in(Visibility::Public), count_in(Visibility::Hidden)) {
        (0, 0) => return None,
        (public, 0) => counted(public, "step"),
        (0, _) => "some hidden steps".to_owned(),
        (public, _) => format!("{} and some hidden ones", counted(public, "public step")),
    };
    Some(format!(
        "In {steps}, a value is expected that was captured from the service itself. Such a check \
         shows only that the service agrees with itself."
    ))
}
