//! Runs the pull request's version of the tests in one process with code that has probes in it.

use std::collections::BTreeSet;

use holdout_protocol::error::RunError;
use holdout_protocol::split::TestOutcome;
use holdout_sandbox::snapshot::Tree;
use holdout_sandbox::split::{Selection, SuiteReport, TestSuite};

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
        let mut results = report.tests.iter().flat_map(|test| &test.result);
        let has_run = report.fatal.is_none() && results.any(|it| it.outcome == TestOutcome::Passed);
        Ok(has_run.then_some(report.marks))
    }
}
