//! Tries the split tests on a stand-in that answers every call with an object that agrees to
//! everything. A test that passes there is weak: it takes the code's word.

use std::collections::BTreeSet;
use std::time::Duration;

use holdout_core::evidence::FoundTest;
use holdout_protocol::error::RunError;
use holdout_protocol::split::{TestOutcome, Way};
use holdout_sandbox::split::{Job, ReportedTest, Selection, SuiteReport, TestSuite};

use super::group::GroupRun;
use super::sides::TrustedSide;
use super::sorting::Sorting;

const SAMPLE_TESTS: usize = 20;
const SAMPLE_FILES: usize = 3;
/// The longest that a test gets. One that waits for the stand-in to say no would never end.
const TIMEOUT: Duration = Duration::from_secs(10);

impl GroupRun<'_> {
    /// Tells whether any split test fails on the stand-in. A sample nearly always has one, and only
    /// otherwise are all tests tried.
    pub(super) async fn fails_control(
        &self,
        suite: &mut TestSuite,
        sorting: &Sorting,
    ) -> Result<bool, RunError> {
        if sorting.run_in(Way::Split).next().is_none() {
            return Ok(false);
        }
        let (sample, selection) = sample(sorting);
        let report = self
            .run_control(suite, sorting, selection, &has_not_passed)
            .await?;
        // The sample skips most files, so a test that is missing without a cause shows nothing.
        let is_seen_to_fail = |test: &&FoundTest| match report.result(&test.id) {
            Some(result) => result.outcome != TestOutcome::Passed,
            None => report.why_uncollected(&test.file).is_some(),
        };
        if sample.iter().any(is_seen_to_fail) {
            return Ok(true);
        }
        let report = self
            .run_control(suite, sorting, all(sorting), &has_not_passed)
            .await?;
        Ok(!sorting
            .run_in(Way::Split)
            .all(|test| has_passed(&report, test)))
    }

    /// Lists the IDs of all split tests that pass on the stand-in.
    pub(crate) async fn weak_tests(
        &self,
        trusted: &TrustedSide,
        sorting: &Sorting,
    ) -> Result<Vec<String>, RunError> {
        let mut suite = trusted.split();
        let report = self
            .run_control(&mut suite, sorting, all(sorting), &|_| false)
            .await?;
        let weak = sorting
            .run_in(Way::Split)
            .filter(|test| has_passed(&report, test));
        Ok(weak.map(|test| test.id.clone()).collect())
    }

    async fn run_control(
        &self,
        suite: &mut TestSuite,
        sorting: &Sorting,
        selection: Selection,
        is_last: &(dyn Fn(&ReportedTest) -> bool + Sync),
    ) -> Result<SuiteReport, RunError> {
        // The stand-in is a cheat, so it meets the guard as the candidate would.
        let job = Job {
            is_control: true,
            max_round_trips: sorting.round_trip_limit,
            ..sorting.job.clone()
        };
        let timeout = self.tests.timeout.min(TIMEOUT);
        let mut report = SuiteReport::default();
        let running = suite.run(&job, selection, timeout, is_last, &mut report);
        tokio::time::timeout(self.session.plan().budget, running)
            .await
            .map_err(|_| self.sorting_ran_out_of_time())??;
        self.check_setup(&report)?;
        Ok(report)
    }
}

/// Picks the first split tests of the first files, and selects them without the other files.
fn sample(sorting: &Sorting) -> (Vec<&FoundTest>, Selection) {
    let mut files = BTreeSet::new();
    let mut tests = Vec::new();
    for test in sorting.run_in(Way::Split).take(SAMPLE_TESTS) {
        if files.len() == SAMPLE_FILES && !files.contains(&test.file) {
            break;
        }
        files.insert(&test.file);
        tests.push(test);
    }
    let all_files: BTreeSet<_> = sorting.tests.iter().map(|test| &test.found.file).collect();
    let other_files = all_files.difference(&files).copied();
    let selection = Selection {
        only: Some(tests.iter().map(|test| test.id.clone()).collect()),
        skip_files: sorting
            .skip_files
            .iter()
            .chain(other_files)
            .cloned()
            .collect(),
        ..Selection::default()
    };
    (tests, selection)
}

fn all(sorting: &Sorting) -> Selection {
    let ids = sorting.run_in(Way::Split).map(|test| test.id.clone());
    Selection {
        only: Some(ids.collect()),
        skip_files: sorting.skip_files.clone(),
        ..Selection::default()
    }
}

fn has_not_passed(test: &ReportedTest) -> bool {
    let result = test.result.as_ref();
    result.is_some_and(|result| result.outcome != TestOutcome::Passed)
}

fn has_passed(report: &SuiteReport, test: &FoundTest) -> bool {
    let result = report.result(&test.id);
    result.is_some_and(|result| result.outcome == TestOutcome::Passed)
}
