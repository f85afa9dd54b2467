//! Runs the pull request's version of the tests in one process with code that has probes in it.

use std::collections::BTreeSet;

use holdout_protocol::error::RunError;
use holdout_protocol::split::{TestOutcome, Way};
use holdout_sandbox::snapshot::Tree;
use holdout_sandbox::split::{ReportedTest, Selection, SuiteReport, TestSuite};

use super::group::GroupRun;

impl GroupRun<'_> {
    /// Gives the numbers of the probes that the tests reach in `code`, or `None` if they do not run
    /// on it.
    pub(in crate::run) async fn marks_of(
        &self,
        code: &Tree,
    ) -> Result<Option<BTreeSet<usize>>, RunError> {
        let with_own_tests = self
            .takes_changes()
            .then(|| self.with_changes(|_| true, false));
        let group = with_own_tests.as_ref().unwrap_or(self);
        let tree = group.files.for_plain_run(code);
        let Ok(prepared) = self.session.prepare_untrusted(&tree).await? else {
            return Ok(None);
        };
        let mut report = SuiteReport::default();
        let job = group.sorting_job(&prepared);
        TestSuite::plain(self.tests.runner, &prepared.workspace)
            .reading_marks()
            .run(
                &job,
                Selection::default(),
                self.tests.timeout,
                &|_| false,
                &mut report,
            )
            .await?;
        let has_passed = |test: &ReportedTest| {
            test.result
                .as_ref()
                .is_some_and(|it| it.outcome == TestOutcome::Passed)
        };
        // A test that the probes break may stop before lines that it ran without them.
        let tally = self.session.journal.tally();
        let is_broken = |test: &ReportedTest| {
            let mut groups = tally
                .counted_test_groups()
                .filter(|it| it.position == self.position);
            !has_passed(test)
                && !test.is_excluded
                && groups.any(|it| {
                    it.index_of(&test.id)
                        .is_some_and(|at| it.tests()[at].found.passes(Way::Plain))
                })
        };
        let has_run = report.fatal.is_none()
            && report.tests.iter().any(has_passed)
            && !report.tests.iter().any(is_broken);
        Ok(has_run.then_some(report.marks))
    }
}
