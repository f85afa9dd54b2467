//! Sorts the tests again, where an approval changes the suite or the code.

use std::collections::HashSet;

use holdout_core::changes::{ApprovedTests, FileRole, Scope};
use holdout_core::evidence::FoundTest;
use holdout_core::verdict::SplitTest;
use holdout_protocol::error::RunError;
use holdout_protocol::split::TestOutcome;
use holdout_sandbox::split::{Selection, SuiteReport};

use super::files::text_in;
use super::group::GroupRun;
use super::sides::CandidateSide;
use super::sorting::Sorting;

impl GroupRun<'_> {
    /// Gives this group with the approved changes, or `None` if none of them matters to it.
    pub(super) fn as_approved(&self) -> Option<Self> {
        let changes = &self.session.changes;
        let has_approved_tests = changes
            .files()
            .any(|(file, scope)| file.changes_suite() && scope.is_some());
        let matters = self.takes_changes() && (has_approved_tests || changes.has_approved_code());
        matters.then(|| self.with_changes(|scope| scope.is_some(), true))
    }

    /// Turns the sorting of the approved suite into the list of the tests that count.
    ///
    /// This may run the candidate's code, so all trusted code must have ended.
    pub(super) async fn settle_approved_tests(
        &self,
        sorting: &mut Sorting,
        on_base: &[FoundTest],
        candidate: Option<&mut CandidateSide>,
    ) -> Result<(), RunError> {
        let mut on_trusted = sorting.found();
        self.forget_old_doctests(&mut on_trusted, |scope| {
            scope == Some(Scope::Files) || (scope.is_some() && !self.has_approved_code)
        });
        let discovered = match candidate {
            Some(candidate) if on_trusted.iter().any(FoundTest::is_broken_file) => {
                self.discover(sorting, candidate).await?
            }
            _ => Vec::new(),
        };
        let paths_in = |least: Scope| -> HashSet<_> {
            let files = self.session.changes.files();
            let approved = files.filter(|(_, scope)| *scope >= Some(least));
            approved.map(|(file, _)| file.path.as_str()).collect()
        };
        let approved = paths_in(Scope::Files);
        let with_code = paths_in(Scope::Code);
        let tests = ApprovedTests {
            on_base,
            on_trusted: &on_trusted,
            discovered: &discovered,
            source_of: &|file| text_in(&self.files.tree, file),
            is_approved: &|file| approved.contains(file),
            is_approved_with_code: &|file| with_code.contains(file),
        };
        let visibility = self.tests.visibility();
        let listed = tests.list().into_iter();
        sorting.tests = listed
            .map(|test| SplitTest::new(test, visibility))
            .collect();
        Ok(())
    }

    /// A plain run reads doctests from the code. So where the code is the base's and the tests are
    /// not, its pass is of the old text, and must not excuse a failure of the new one.
    pub(super) fn forget_old_doctests(
        &self,
        tests: &mut [FoundTest],
        has_old_code: impl Fn(Option<Scope>) -> bool,
    ) {
        let files = self.session.changes.files();
        let stale: HashSet<_> = files
            .filter(|(file, scope)| file.has(FileRole::TestInput) && has_old_code(*scope))
            .map(|(file, _)| file.path.as_str())
            .collect();
        for test in tests {
            let is_stale = stale.contains(test.file.as_str()) && test.split != TestOutcome::Passed;
            if is_stale && test.plain == TestOutcome::Passed {
                test.plain = TestOutcome::Missing;
            }
        }
    }

    /// Has the test container collect the tests beside the candidate, and run none. A plain
    /// container has no say, because it is the candidate's.
    async fn discover(
        &self,
        sorting: &Sorting,
        candidate: &mut CandidateSide,
    ) -> Result<Vec<FoundTest>, RunError> {
        self.session.sandbox.finish_removals().await?;
        let none = Selection {
            only: Some(Vec::new()),
            skip_files: sorting.skip_files.clone(),
            ..Selection::default()
        };
        let mut report = SuiteReport::default();
        let suite = &mut candidate.suites.split;
        let collecting = suite.run(
            &sorting.job,
            none,
            self.tests.timeout,
            &|_| false,
            &mut report,
        );
        tokio::time::timeout(self.session.plan().budget, collecting)
            .await
            .map_err(|_| self.sorting_ran_out_of_time())??;
        Ok(self.find_tests(&report, &report))
    }
}
