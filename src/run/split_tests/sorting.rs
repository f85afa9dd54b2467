//! Runs a suite on trusted code, split and plain side by side. How each test ends there decides how
//! it counts. Nothing is kept from one run to the next.

use std::collections::HashSet;
use std::time::Duration;

use holdout_core::evidence::FoundTest;
use holdout_core::verdict::{Sort, SplitTest};
use holdout_protocol::error::RunError;
use holdout_protocol::split::{TestOutcome, TestResult, Way};
use holdout_protocol::text::quoted;
use holdout_sandbox::split::{Job, Selection, SuiteReport, TestSuite};

use super::group::GroupRun;
use super::refusals::stop_in_words;
use super::sides::{MAX_ROUND_TRIPS, Suites, TrustedSide};

/// How many hidden tests that fail on the trusted code are explained to the plan's owner.
const EXPLAINED_TESTS: usize = 20;

/// A suite's tests, and all that is needed to run them again in the same way.
pub(crate) struct Sorting {
    pub(crate) tests: Vec<SplitTest>,
    /// The job for code that is not trusted. It may ask of the tests only what trusted code asked.
    pub(super) job: Job,
    /// The files that no run of this group collects.
    pub(super) skip_files: Vec<String>,
    reports: Reports,
    /// The limit on round trips under which the tests were sorted.
    pub(super) round_trip_limit: u64,
}

/// What was heard of one version of a suite, run both ways.
#[derive(Default)]
pub(super) struct Reports {
    pub(super) split: SuiteReport,
    pub(super) plain: SuiteReport,
}

impl GroupRun<'_> {
    /// Runs the whole suite on the trusted code, within the plan's budget.
    pub(crate) async fn sort(
        &self,
        trusted: &TrustedSide,
        suites: Suites,
    ) -> Result<Sorting, RunError> {
        let sorting = self.sort_what_collects(trusted, suites).await?;
        let Reports { split, plain } = &sorting.reports;
        self.check_collection(if self.is_hidden() { split } else { plain })?;
        if let Some(fatal) = &split.fatal {
            let title = stop_in_words(fatal.cause, " when it ran split on the trusted code");
            self.log_of_trusted_code(title, fatal.text.clone());
        }
        if self.is_hidden() {
            self.explain_unsplit_tests(&sorting.tests, split);
        }
        Ok(sorting)
    }

    /// Does what [`Self::sort`] does, but accepts files that cannot be collected.
    pub(super) async fn sort_what_collects(
        &self,
        trusted: &TrustedSide,
        suites: Suites,
    ) -> Result<Sorting, RunError> {
        let all = Selection {
            only: None,
            skip_files: self.files_of_other_shards(),
            ..Selection::default()
        };
        let in_time = self
            .run_both_ways(suites, &trusted.job, &all, self.tests.timeout)
            .await?;
        let reports = in_time.ok_or_else(|| self.sorting_ran_out_of_time())?;
        let visibility = self.tests.visibility();
        let found = self.find_tests(&reports.split, &reports.plain).into_iter();
        Ok(Sorting {
            tests: found.map(|test| SplitTest::new(test, visibility)).collect(),
            job: Job {
                permits: Some(reports.split.permits.iter().cloned().collect()),
                max_round_trips: MAX_ROUND_TRIPS,
                ..trusted.job.clone()
            },
            skip_files: all.skip_files,
            round_trip_limit: trusted.job.max_round_trips,
            reports,
        })
    }

    pub(super) fn files_of_other_shards(&self) -> Vec<String> {
        self.files
            .files_to_skip(self.session.run.options.share_of_cases())
    }

    /// Runs tests split and plain, side by side. Gives `None` if the plan's budget runs out.
    pub(super) async fn run_both_ways(
        &self,
        suites: Suites,
        job: &Job,
        selection: &Selection,
        timeout: Duration,
    ) -> Result<Option<Reports>, RunError> {
        let run = async |suite: Option<TestSuite>| -> Result<SuiteReport, RunError> {
            let mut report = SuiteReport::default();
            if let Some(mut suite) = suite {
                suite
                    .run(job, selection.clone(), timeout, &|_| false, &mut report)
                    .await?;
            }
            self.check_setup(&report)?;
            Ok(report)
        };
        let both = async { tokio::try_join!(run(Some(suites.split)), run(suites.plain)) };
        match tokio::time::timeout(self.session.plan().budget, both).await {
            Ok(reports) => reports.map(|(split, plain)| Some(Reports { split, plain })),
            Err(_elapsed) => Ok(None),
        }
    }

    /// Lists every test that either run collected, and every file that neither did.
    pub(super) fn find_tests(&self, split: &SuiteReport, plain: &SuiteReport) -> Vec<FoundTest> {
        let mut found = Vec::new();
        let without_hooks = lost_hooks(split, plain);
        let only_plain = plain
            .tests
            .iter()
            .filter(|test| split.test(&test.id).is_none());
        for test in split.tests.iter().chain(only_plain) {
            let of_split = without_hooks
                .clone()
                .unwrap_or_else(|| split.final_result(&test.id, &test.file));
            let of_plain = plain.final_result(&test.id, &test.file);
            found.push(FoundTest {
                id: test.id.clone(),
                file: test.file.clone(),
                line: test.line,
                is_excluded: test.is_excluded,
                split: of_split.outcome,
                plain: of_plain.outcome,
                reason: self.why_not_split(test.is_excluded, &of_split, &of_plain),
                must_pass: Vec::new(),
            });
        }

        let files_with_tests: HashSet<_> = found.iter().map(|test| test.file.clone()).collect();
        let report = if self.is_hidden() { split } else { plain };
        for (file, result) in &report.uncollected {
            if !files_with_tests.contains(file) {
                found.push(self.entry_for_file(file, result));
            }
        }
        if report.fatal.is_some() && !files_with_tests.contains(FoundTest::WHOLE_SUITE) {
            let result = TestResult::new(TestOutcome::Failed, "the runner stopped");
            found.retain(|test| test.id != FoundTest::WHOLE_SUITE);
            found.push(self.entry_for_file(FoundTest::WHOLE_SUITE, &result));
        }
        found
    }

    /// Makes the entry that stands for a file which gave no tests.
    fn entry_for_file(&self, file: &str, result: &TestResult) -> FoundTest {
        let is_excluded = self.excludes_file(file);
        FoundTest {
            id: file.to_owned(),
            file: file.to_owned(),
            line: None,
            is_excluded,
            split: TestOutcome::Missing,
            // A file is no test, and so can never have passed.
            plain: match result.outcome {
                TestOutcome::Passed => TestOutcome::Missing,
                outcome => outcome,
            },
            reason: self.why_not_split(is_excluded, result, result),
            must_pass: Vec::new(),
        }
    }

    /// Says what stopped a test. Where it does not pass plain either, that is the better reason.
    fn why_not_split(&self, is_excluded: bool, split: &TestResult, plain: &TestResult) -> String {
        if is_excluded {
            return "the plan excludes it".to_owned();
        }
        let (what, result) = match (split.outcome, plain.outcome) {
            (TestOutcome::Passed, _) => return String::new(),
            (_, TestOutcome::Skipped) => ("it is skipped, or expected to fail", plain),
            (_, TestOutcome::Passed | TestOutcome::Missing) => ("it does not pass split", split),
            _ => ("it fails on the trusted code", plain),
        };
        if result.reason.is_empty() || !self.may_quote_trusted_code() {
            what.to_owned()
        } else if matches!(plain.outcome, TestOutcome::Passed | TestOutcome::Skipped) {
            result.reason.clone()
        } else {
            format!("{what}: {}", result.reason)
        }
    }

    fn explain_unsplit_tests(&self, tests: &[SplitTest], split: &SuiteReport) {
        let unsplit = tests
            .iter()
            .filter(|test| test.sort != Sort::Split && !test.found.is_excluded);
        for SplitTest { found, .. } in unsplit.take(EXPLAINED_TESTS) {
            let title = format!(
                "Hidden: {} is of no use, as {}",
                quoted(&found.id),
                found.reason
            );
            let text = split.final_result(&found.id, &found.file).text;
            self.log_of_trusted_code(title, text);
        }
    }
}

/// Gives the result of every split test if a file with hooks for all tests loads only in one process.
/// A pass without those hooks is worth less than it seems.
fn lost_hooks(split: &SuiteReport, plain: &SuiteReport) -> Option<TestResult> {
    // A run that has ended no test has a better reason.
    if split.segments.is_empty() {
        return None;
    }
    let file = plain.hook_files.difference(&split.hook_files).next()?;
    let cause = split.why_uncollected(file);
    let cause = cause.map_or("the runner did not add them", |it| &it.reason);
    let reason = format!("{} has hooks for all tests: {cause}", quoted(file));
    Some(TestResult::new(TestOutcome::Missing, reason))
}

impl Sorting {
    pub(super) fn found(&self) -> Vec<FoundTest> {
        self.tests.iter().map(|test| test.found.clone()).collect()
    }

    /// Lets the code also ask of the tests what trusted code asked in another run.
    pub(super) fn add_permits_of(&mut self, other: &Self) {
        let permits = other.job.permits.iter().flatten().cloned();
        self.job.permits.get_or_insert_default().extend(permits);
    }

    /// Lists the tests that have to be run in this way.
    pub(crate) fn run_in(&self, way: Way) -> impl Iterator<Item = &FoundTest> {
        let tests = self.tests.iter().filter(move |test| test.is_run(way));
        tests.map(|test| &test.found)
    }

    /// Lists the split tests whose own objects the trusted code has written to. Other code could
    /// pass them by writing what they look for.
    pub(crate) fn written_to(&self) -> impl Iterator<Item = &str> {
        let ids = self.run_in(Way::Split).map(|test| test.id.as_str());
        ids.filter(|id| {
            self.reports
                .split
                .test(id)
                .is_some_and(|test| test.was_written_to)
        })
    }

    /// Gives a selection for each pod of the sorting that ran one of the `wanted` tests.
    ///
    /// A test may depend on what ran before it in its process. So each selection has all that ran
    /// before its last wanted test, but for the tests that were stopped for being too slow.
    pub(super) fn selections(&self, way: Way, wanted: &HashSet<&str>) -> Vec<Selection> {
        let report = match way {
            Way::Split => &self.reports.split,
            Way::Plain => &self.reports.plain,
        };
        let mut selections = Vec::new();
        for segment in &report.segments {
            let mut ids = Vec::new();
            let mut needed = 0;
            for test in segment
                .tests
                .iter()
                .map(|&position| &report.tests[position])
            {
                if wanted.contains(test.id.as_str()) {
                    ids.push(test.id.clone());
                    needed = ids.len();
                } else if test.round_trips < self.round_trip_limit {
                    ids.push(test.id.clone());
                }
            }
            ids.truncate(needed);
            if !ids.is_empty() {
                let uncounted = ids.iter().filter(|id| !wanted.contains(id.as_str()));
                selections.push(Selection {
                    uncounted: uncounted.cloned().collect(),
                    only: Some(ids),
                    skip_files: segment.skip_files.clone(),
                    broken_files: segment.broken_files.clone(),
                });
            }
        }
        // An approval may ask for tests that trusted code could not even collect.
        let was_run = |id: &str| report.result(id).is_some();
        let others = self.run_in(way).map(|test| &test.id);
        let others: Vec<_> = others
            .filter(|id| wanted.contains(id.as_str()) && !was_run(id))
            .cloned()
            .collect();
        if !others.is_empty() {
            selections.push(Selection {
                only: Some(others),
                skip_files: self.skip_files.clone(),
                ..Selection::default()
            });
        }
        selections
    }
}
