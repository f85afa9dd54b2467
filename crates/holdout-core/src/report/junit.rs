//! JUnit XML. Public cases are tests; hidden ones are one test for each sum that may be shown.

use holdout_protocol::text::ForeignText;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::explain::Cause;
use super::view::PublicView;
use crate::judge::results::Judgement;
use crate::plan::Show;
use crate::verdict::Counts;

pub fn render(view: &PublicView) -> String {
    let mut report = Report::new("holdout");
    report.set_time(view.elapsed);
    report.add_test_suite(summary(view));
    for cases in view
        .public_cases
        .chunk_by(|left, right| left.group == right.group)
    {
        let mut suite = TestSuite::new(&cases[0].group);
        for case in cases {
            let mut status = match case.cause {
                None => TestCaseStatus::success(),
                Some(cause) if case.pending || cause == Cause::NotRun => TestCaseStatus::skipped(),
                Some(cause) => failed(cause.is_completed()),
            };
            status.set_message(case.cause.map_or("", Cause::words));
            if let Some(failure) = view
                .failures
                .iter()
                .find(|failure| failure.group == case.group && failure.case == case.label)
            {
                status.set_description(failure.body(2 * ForeignText::LIMIT));
            }
            suite.add_test_case(test(&case.group, &case.label, status));
        }
        report.add_test_suite(suite);
    }
    // Writing to a string cannot fail, and an empty file would fail its reader.
    report.to_string().unwrap_or_default()
}

/// The verdict is a test of its own, so that a run that never started does not read as green.
fn summary(view: &PublicView) -> TestSuite {
    let mut status = view
        .problem
        .as_ref()
        .map_or(TestCaseStatus::success(), |_| {
            failed(view.verdict.exit_code() == 1)
        });
    let logs = view
        .logs
        .iter()
        .map(|(title, text)| format!("\n\n{title}\n{text}"));
    status.set_message(super::markdown::title(view));
    status.set_description(
        view.problem
            .iter()
            .map(ToString::to_string)
            .chain(logs)
            .collect::<String>(),
    );
    let mut suite = TestSuite::new("holdout");
    suite.add_test_case(test("holdout", "verdict", status));
    if let Some((_, _, Show::Groups)) = view.setting {
        suite.add_test_cases(view.groups.iter().map(|group| {
            sum(
                &format!("group {}", group.name),
                group.counts,
                group.pending,
            )
        }));
    } else {
        suite.add_test_cases(view.hidden.map(|counts| sum("hidden cases", counts, false)));
    }
    suite.add_test_cases(view.judged.iter().map(|row| {
        let mut status = match row.result {
            Judgement::Pass => TestCaseStatus::success(),
            _ if !row.required => TestCaseStatus::skipped(),
            result => failed(result == Judgement::Fail),
        };
        status.set_message(row.summary());
        test("holdout", &format!("model-judged {}", row.name), status)
    }));
    suite
}

fn sum(
    name: &str,
    Counts {
        planned,
        completed,
        passed,
    }: Counts,
    pending: bool,
) -> TestCase {
    let mut status = match (passed == planned, pending) {
        (true, _) => TestCaseStatus::success(),
        (false, true) => TestCaseStatus::skipped(),
        (false, false) => failed(passed < completed),
    };
    status.set_message(format!(
        "{planned} planned, {completed} completed, {passed} passed"
    ));
    test("holdout", name, status)
}

fn failed(is_completed: bool) -> TestCaseStatus {
    TestCaseStatus::non_success(if is_completed {
        NonSuccessKind::Failure
    } else {
        NonSuccessKind::Error
    })
}

fn test(class: &str, name: &str, status: TestCaseStatus) -> TestCase {
    let mut test = TestCase::new(name, status);
    test.set_classname(class);
    test
}
