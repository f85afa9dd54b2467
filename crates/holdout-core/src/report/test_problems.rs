//! The host's words for why split tests did not give a green. They never name a hidden test.

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Visibility;
use holdout_protocol::text::{counted, quoted};

use super::explain::REVEAL;
use crate::changes::Objection;
use crate::plan::Plan;
use crate::verdict::{SplitTest, Status, Tally, Unfit};

/// How many flaky tests are named.
const NAMED: usize = 5;

impl Unfit {
    /// Gives the error that tells the plan's owner of this, for the group at this position.
    pub fn error(self, plan: &Plan, group: usize) -> RunError {
        let tests = tests_in_words(plan, group);
        let (cause, advice) = match self {
            Self::NoTests => (
                format!("The runner found none of {tests}, or skipped all of them."),
                "Check args and exclude in the plan, and that the tests are committed.".to_owned(),
            ),
            Self::HiddenTestsFail(count) => (
                format!("The trusted code does not pass {count} of {tests}, when they run split."),
                format!(
                    "Give the group a reference that passes them, or list them in exclude. {REVEAL}"
                ),
            ),
            Self::TooFewSplit { split, of } => (
                format!(
                    "Too few of {tests} pass split on the trusted code: {split} of {of}."
                ),
                "The report says what stopped the others. Mend that, list them in exclude, or \
                 lower min_split in the plan."
                    .to_owned(),
            ),
            Self::PassesControl => (
                format!(
                    "A stand-in that agrees to everything passes all of {tests}, so they cannot \
                     tell right code from wrong."
                ),
                "Check that code in the plan names what the tests import. Add a test that compares \
                 the result of a call with a value."
                    .to_owned(),
            ),
        };
        RunError::new(Reason::ReferenceUnusable, cause, advice)
    }
}

/// Names a group's tests in a message. The name of a hidden group is not public.
pub fn tests_in_words(plan: &Plan, group: usize) -> String {
    let group = &plan.groups[group];
    match &group.tests {
        Some(tests) if tests.hidden.is_some() => "the hidden tests".to_owned(),
        _ => format!("the tests of {}", quoted(&group.name)),
    }
}

/// Explains a red run in which public tests failed. Gives `None` if none did.
pub(super) fn red(tally: &Tally) -> Option<RunError> {
    let failed = public_tests(tally).filter(|test| test.has_confirmed_failure());
    let count = failed.count();
    if count == 0 {
        return own_tests_failed(tally);
    }
    let advice = if tally.plan().approvals.is_some() {
        "Fix the code, starting with the tests shown here. If a test has to change, change it in \
         this pull request, and a maintainer can approve that."
    } else {
        "Fix the code, starting with the tests shown here. They come from the base, so editing \
         them has no effect. If a test has to change, ask the maintainer to exclude it."
    };
    let is_of_base = |test: &SplitTest| test.found.must_pass.is_empty();
    let which = if public_tests(tally).all(is_of_base) {
        "that the trusted code passes"
    } else {
        "that it has to pass"
    };
    let cause = format!("This change fails {} {which}.", counted(count, "test"));
    Some(RunError::new(Reason::AssertionFailed, cause, advice))
}

fn own_tests_failed(tally: &Tally) -> Option<RunError> {
    let groups = tally.counted_test_groups();
    let count: usize = groups.map(|group| tally.own_failures(group.position)).sum();
    (count > 0).then(|| {
        RunError::new(
            Reason::AssertionFailed,
            format!("This change fails {count} of its own tests."),
            "Fix the code or the tests. They run with no network, so have a test skip itself if it \
             needs one.",
        )
    })
}

/// Explains a run in which all has passed, and only an approval is missing.
pub(super) fn unapproved() -> RunError {
    RunError::new(
        Reason::ApprovalNeeded,
        "All has passed, but this change removes or edits tests, or changes how they run.",
        "Have a maintainer review the files that are listed here, and approve them.",
    )
}

/// Explains a run whose failed tests are all in doubt. Gives `None` if no test failed.
pub(super) fn in_doubt(tally: &Tally) -> Option<RunError> {
    if let Some(cause) = flaky_tests(tally) {
        let advice = "Run again. To end this for good, mend the test on the base, or list it in \
                      exclude in the plan.";
        return Some(RunError::new(Reason::ReferenceUnusable, cause, advice));
    }
    let is_failed = |test: &SplitTest| matches!(test.status(), Status::Failed(_));
    if !tally.counted_tests().any(is_failed) {
        return None;
    }
    Some(if tally.counted_tests().any(SplitTest::is_flaky) {
        RunError::new(
            Reason::ReferenceUnusable,
            "A hidden test is flaky: the trusted code passed it, and failed it when asked again.",
            format!("Run again, and have the test mended or excluded. {REVEAL}"),
        )
    } else {
        RunError::new(
            Reason::BudgetExceeded,
            "A test failed, and time ran out before the trusted code had run it again.",
            "Fix the failure, or raise budget_secs in the plan.",
        )
    })
}

/// Names the public tests that are flaky, in a sentence. Gives `None` if there are none.
pub(super) fn flaky_tests(tally: &Tally) -> Option<String> {
    let flaky: Vec<_> = public_tests(tally).filter(|test| test.is_flaky()).collect();
    if flaky.is_empty() {
        return None;
    }
    let names: Vec<_> = flaky
        .iter()
        .take(NAMED)
        .map(|test| quoted(&test.found.id))
        .collect();
    let more = match flaky.len() - names.len() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    Some(format!(
        "Flaky: {}{more} passed on the trusted code, and failed there when asked again.",
        names.join(", ")
    ))
}

/// Explains a run in which a public test hung. Gives `None` if none did.
pub(super) fn timed_out(tally: &Tally) -> Option<RunError> {
    let hung = public_tests(tally).filter(|test| matches!(test.status(), Status::Incomplete(_)));
    let count = hung.count();
    if count == 0 && tally.objection() == Some(Objection::Unfinished) {
        return Some(RunError::new(
            Reason::BudgetExceeded,
            "The time budget ran out before this change's own tests had run.",
            "Make them quicker, or raise budget_secs in the plan.",
        ));
    }
    (count > 0).then(|| {
        RunError::new(
            Reason::CaseTimedOut,
            format!("{} ran past the time limit.", counted(count, "test")),
            "Look for a hang, or raise case_timeout_secs in the plan.",
        )
    })
}

fn public_tests(tally: &Tally) -> impl Iterator<Item = &SplitTest> {
    tally
        .counted_test_groups()
        .filter(|group| group.visibility == Visibility::Public)
        .flat_map(|group| group.tests())
}
