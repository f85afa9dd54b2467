//! Picks the cause and the advice for a run that is not green.
//!
//! The choice of a message is public too, so it must tell no more about hidden cases than `show`
//! allows. In all of these functions, `counts` are the run's public counts.

use holdout_protocol::error::{Reason, RunError};

use super::disclosure::Disclosure;
use crate::cases;
use crate::plan::{Protocol, Show};
use crate::report::cause::Cause;
use crate::report::judged::JudgedView;
use crate::report::{explain, judged, references, test_problems};
use crate::verdict::{Counts, Decision, Status};

/// Explains the decision. Gives `None` for a run that passed.
pub(super) fn of(
    run: Disclosure<'_>,
    decision: &Decision,
    counts: Option<Counts>,
    judged: &[JudgedView],
) -> Option<RunError> {
    let mut problem = match decision {
        Decision::Verified | Decision::SuiteExited(0) => return None,
        Decision::SuiteExited(code) => explain::suite_failed(*code),
        Decision::Errored(error) => error.clone(),
        Decision::Red => red(run, counts, judged),
        Decision::InDoubt => {
            test_problems::in_doubt(run.tally).unwrap_or_else(|| references::problem(run.tally))
        }
        Decision::Withheld if hides_required_judge(run, counts) => explain::concealed(),
        Decision::Withheld => judged::problem(judged).unwrap_or_else(explain::concealed),
        Decision::Unapproved => test_problems::unapproved(),
        Decision::Incomplete => incomplete(run, counts),
    };
    if !run.tally.plan().has_hidden_cases() {
        problem.advice = problem.advice.replace(&format!(" {}", explain::REVEAL), "");
    }
    Some(problem)
}

/// Explains a red run. It names a judge only where no compared case is seen to have failed.
fn red(run: Disclosure<'_>, counts: Option<Counts>, judged: &[JudgedView]) -> RunError {
    if let Some(problem) = test_problems::red(run.tally) {
        return problem;
    }
    let has_public_failure = has_public_failure(run);
    let counts_with_wrong_answer = counts.filter(|counts| counts.passed < counts.completed);
    if !has_public_failure
        && counts_with_wrong_answer.is_none()
        && let Some(problem) = judged::problem(judged)
        && problem.reason == Reason::AssertionFailed
    {
        return problem;
    }
    let advice = advice_given_base(run, has_public_failure);
    explain::red(counts_with_wrong_answer, has_public_failure, advice)
}

/// Says what to do about a red run's failures, where they may not be this change's doing.
fn advice_given_base(run: Disclosure<'_>, has_public_failure: bool) -> Option<String> {
    let has_base = run
        .tally
        .binding()
        .is_some_and(|binding| binding.base.is_some());
    // The trusted code has passed every test that counts, so only a case can fail on the base.
    let has_cases = run.tally.counted().next().is_some();
    if has_base && has_cases && run.tally.plan().show == Show::Verdict && !has_public_failure {
        return Some(explain::BASE_NOT_ASKED.to_owned());
    }
    run.base()?.advice()
}

/// Explains a run in which no answer was wrong, but some case has none.
fn incomplete(run: Disclosure<'_>, counts: Option<Counts>) -> RunError {
    let tally = run.tally;
    if tally.plan().protocol == Protocol::JsonRpc {
        // This protocol's report says where the run stopped and for what reason.
        let stopped_at = tally
            .counted()
            .map(|id| tally.status(id))
            .find(|&status| status != Status::Passed);
        return explain::stopped(stopped_at);
    }
    let runtime = tally.plan().setting.runtime;
    if tally.details().build_failed {
        return explain::unanswered(Reason::BuildFailed, counts, runtime);
    }
    if tally.details().load_failed {
        return unanswered_given_base(run, Reason::LoadFailed, counts);
    }
    if tally.details().budget_spent {
        return explain::unanswered(Reason::BudgetExceeded, counts, runtime);
    }
    if let Some(problem) = test_problems::timed_out(tally) {
        return problem;
    }
    if hides_required_judge(run, counts) && !has_public_failure(run) {
        return explain::concealed();
    }

    let first_cause = run.causes(tally.counted()).into_keys().next();
    if first_cause == Some(Cause::InvalidAnswer)
        && let Some(limit) = limit_exceeded_by_public_case(run)
    {
        return explain::too_large(limit);
    }
    if first_cause == Some(Cause::SideContainerFailed) {
        return explain::side_container_failed(counts);
    }
    let reason = first_cause.map_or(Reason::ExecutionFailed, Cause::reason);
    unanswered_given_base(run, reason, counts)
}

/// Explains cases without an answer. Where the base fails them too, the advice says that first.
fn unanswered_given_base(run: Disclosure<'_>, reason: Reason, counts: Option<Counts>) -> RunError {
    let mut error = explain::unanswered(reason, counts, run.tally.plan().setting.runtime);
    if let Some(base) = run.base()
        && let Some(advice) = base.advice()
    {
        error.advice = format!("{advice} {}", error.advice);
    }
    error
}

/// Tells whether a counted public case was asked and did not pass.
fn has_public_failure(run: Disclosure<'_>) -> bool {
    run.tally
        .counted()
        .any(|id| run.is_public(id) && run.tally.did_not_pass(id))
}

/// Tells whether the plan has a required judge whose part in the result must not be told.
fn hides_required_judge(run: Disclosure<'_>, counts: Option<Counts>) -> bool {
    let plan = run.tally.plan();
    for (group, judge) in plan.judges() {
        if !judge.required {
            continue;
        }
        // Where the counts are hidden, naming the judge would tell that the hidden cases passed.
        if counts.is_none() {
            return true;
        }
        if !cases::of_group(plan, group).all(|id| run.may_sum(id, Show::Counts)) {
            return true;
        }
    }
    false
}

fn limit_exceeded_by_public_case(run: Disclosure<'_>) -> Option<&'static str> {
    let runtime = run.tally.plan().setting.runtime;
    run.tally
        .counted()
        .filter(|&id| run.is_public(id))
        .find_map(|id| explain::exceeded_limit(run.tally.status(id), runtime))
}
