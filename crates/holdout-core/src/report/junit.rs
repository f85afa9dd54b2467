//! JUnit XML. Each public case is a test. Hidden cases are one test for each sum that may be shown.

use holdout_protocol::text::ForeignText;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::cause::Cause;
use super::judged::JudgedView;
use super::view::{CaseView, PublicView};
use super::{markdown, table};
use crate::verdict::{Counts, Judgement};

/// The name of the report, and of the suite and the class of the tests that are not single cases.
const HOLDOUT: &str = "holdout";

/// Writes one suite for the verdict and the sums, and one for each group's public cases.
pub fn render(view: &PublicView) -> String {
    let mut report = Report::new(HOLDOUT);
    report.set_time(view.elapsed);
    report.add_test_suite(summary_suite(view));
    for cases in view
        .public_cases
        .chunk_by(|left, right| left.group == right.group)
    {
        let mut suite = TestSuite::new(&cases[0].group);
        suite.add_test_cases(cases.iter().map(|case| case_test(view, case)));
        report.add_test_suite(suite);
    }
    if let Some(suite) = unsplit_suite(view) {
        report.add_test_suite(suite);
    }
    // Writing to a string cannot fail, and an empty file would fail its reader.
    report.to_string().unwrap_or_default()
}

fn summary_suite(view: &PublicView) -> TestSuite {
    let mut suite = TestSuite::new(HOLDOUT);
    suite.add_test_case(verdict_test(view));
    if view.shows_all_groups() {
        for group in &view.groups {
            let name = format!("group {}", group.name);
            suite.add_test_case(sum_test(&name, group.counts, group.pending));
        }
    } else if let Some(counts) = view.hidden {
        suite.add_test_case(sum_test("hidden cases", counts, false));
    }
    suite.add_test_cases(view.judged.iter().map(judged_test));
    suite
}

/// Lists the tests that are not split as skipped, each with what stopped it.
fn unsplit_suite(view: &PublicView) -> Option<TestSuite> {
    let not_split = &view.tests.as_ref()?.not_split;
    if not_split.is_empty() {
        return None;
    }
    let mut suite = TestSuite::new("not split");
    for unsplit in not_split {
        let mut status = TestCaseStatus::skipped();
        status.set_message(format!("{}: {}", unsplit.sort.words(), unsplit.reason));
        suite.add_test_case(test(&unsplit.group, &unsplit.id, status));
    }
    Some(suite)
}

/// Makes the verdict a test of its own, so that a run that never started does not read as green.
fn verdict_test(view: &PublicView) -> TestCase {
    let mut status = match view.problem {
        None => TestCaseStatus::success(),
        Some(_) if view.verdict.exit_code() == 1 => wrong_answer(),
        Some(_) => no_answer(),
    };
    let mut description = String::new();
    if let Some(problem) = &view.problem {
        description += &problem.to_string();
    }
    for (title, text) in &view.logs {
        description += &format!("\n\n{title}\n{text}");
    }
    status.set_message(markdown::title(view));
    status.set_description(description);
    test(HOLDOUT, "verdict", status)
}

fn case_test(view: &PublicView, case: &CaseView) -> TestCase {
    let mut status = match case.cause {
        None => TestCaseStatus::success(),
        Some(cause) if case.pending || cause == Cause::NotRun => TestCaseStatus::skipped(),
        Some(cause) if cause.is_completed() => wrong_answer(),
        Some(_) => no_answer(),
    };
    status.set_message(case.cause.map_or("", Cause::words));
    let failure = view
        .failures
        .iter()
        .find(|failure| failure.group == case.group && failure.case == case.label);
    if let Some(failure) = failure {
        let mut description = failure.body(2 * ForeignText::LIMIT);
        if failure.id.is_none()
            && let Some(reproduction) = &failure.reproduction
        {
            description += &format!("\n\nTo run it alone: {}", reproduction.command);
        }
        status.set_description(description);
    }
    test(&case.group, &case.label, status)
}

fn sum_test(name: &str, counts: Counts, is_pending: bool) -> TestCase {
    let mut status = if counts.passed == counts.planned {
        TestCaseStatus::success()
    } else if is_pending {
        TestCaseStatus::skipped()
    } else if counts.passed < counts.completed {
        wrong_answer()
    } else {
        no_answer()
    };
    status.set_message(table::in_words(counts));
    test(HOLDOUT, name, status)
}

fn judged_test(row: &JudgedView) -> TestCase {
    let mut status = match row.result {
        Judgement::Pass => TestCaseStatus::success(),
        _ if !row.required => TestCaseStatus::skipped(),
        Judgement::Fail => wrong_answer(),
        _ => no_answer(),
    };
    status.set_message(row.summary());
    test(HOLDOUT, &format!("model-judged {}", row.name), status)
}

fn wrong_answer() -> TestCaseStatus {
    TestCaseStatus::non_success(NonSuccessKind::Failure)
}

fn no_answer() -> TestCaseStatus {
    TestCaseStatus::non_success(NonSuccessKind::Error)
}

fn test(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut test = TestCase::new(name, status);
    test.set_classname(class);
    test
}
