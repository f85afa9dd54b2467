//! Runs sorted tests again as they ran when they were sorted: on the candidate, on a mutant, or on
//! the trusted code once more.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use holdout_core::evidence::{FoundTest, Role, TestEvent};
use holdout_protocol::error::RunError;
use holdout_protocol::split::{TestOutcome, TestResult, Way};
use holdout_protocol::text::ForeignText;
use holdout_sandbox::split::{ReportedTest, SuiteReport, TestSuite};

use super::group::GroupRun;
use super::sorting::Sorting;

/// How many times as long a test gets as when it was sorted. A test that only just passed then must
/// not fail for a busy machine now.
pub(super) const TIME_FACTOR: u32 = 3;

/// Which tests are run again, and how.
pub(super) struct Replay<'a> {
    pub(super) way: Way,
    pub(super) tests: Vec<&'a FoundTest>,
    pub(super) stops_at_failure: bool,
    /// The time for each test.
    pub(super) timeout: Duration,
}

/// What came of a [`Replay`].
pub(super) struct Replayed<'a> {
    replay: Replay<'a>,
    pub(super) report: SuiteReport,
    pub(super) ending: Ending,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Whole,
    AtFailure,
    OutOfTime,
}

impl GroupRun<'_> {
    /// Plans to run these tests to their end.
    pub(super) fn replay_of<'a>(&self, way: Way, tests: Vec<&'a FoundTest>) -> Replay<'a> {
        Replay {
            way,
            tests,
            stops_at_failure: false,
            timeout: self.tests.timeout * TIME_FACTOR,
        }
    }

    /// Runs the tests within the plan's budget. A way that the group lacks has no suite.
    pub(super) async fn replay<'a>(
        &self,
        suite: Option<TestSuite>,
        sorting: &Sorting,
        replay: Replay<'a>,
    ) -> Result<Replayed<'a>, RunError> {
        let mut report = SuiteReport::default();
        let mut ending = Ending::Whole;
        if let Some(suite) = suite {
            let running = replay.run(suite, sorting, &mut report);
            let in_time = tokio::time::timeout(self.session.plan().budget, running).await;
            ending = in_time.unwrap_or(Ok(Ending::OutOfTime))?;
        }
        Ok(Replayed {
            replay,
            report,
            ending,
        })
    }

    /// Runs the split tests on other code, each within `timeout`. Gives the outcome of the first
    /// that does not pass, or `None` if all do.
    pub(crate) async fn first_failure(
        &self,
        suite: TestSuite,
        sorting: &Sorting,
        timeout: Duration,
    ) -> Result<Option<TestOutcome>, RunError> {
        let replay = Replay {
            stops_at_failure: true,
            timeout,
            ..self.replay_of(Way::Split, sorting.run_in(Way::Split).collect())
        };
        let replayed = self.replay(Some(suite), sorting, replay).await?;
        if replayed.ending == Ending::OutOfTime {
            return Ok(Some(TestOutcome::TimedOut));
        }
        let mut outcomes = replayed.results().map(|(_, result)| result.outcome);
        Ok(outcomes.find(|&outcome| outcome != TestOutcome::Passed))
    }

    /// Hands the results to the journal.
    pub(super) fn emit_results(&self, role: Role, replayed: &Replayed<'_>) {
        let mut explained_reasons = HashSet::new();
        for (test, mut result) in replayed.results() {
            // The tests of a file that was not collected all have one explanation.
            let is_repeat = replayed.report.result(&test.id).is_none()
                && !explained_reasons.insert(result.reason.clone());
            if is_repeat {
                result.text = ForeignText::default();
            }
            if role == Role::Base {
                // Only the outcome is needed, and the text may quote a secret reference.
                result = TestResult::new(result.outcome, "");
            }
            self.emit(TestEvent::Ran {
                role,
                way: replayed.replay.way,
                id: test.id.clone(),
                result,
            });
        }
    }
}

impl Replay<'_> {
    async fn run(
        &self,
        mut suite: TestSuite,
        sorting: &Sorting,
        report: &mut SuiteReport,
    ) -> Result<Ending, RunError> {
        let wanted: HashSet<_> = self.tests.iter().map(|test| test.id.as_str()).collect();
        let is_last = |test: &ReportedTest| {
            let outcome = test.result.as_ref().map(|result| result.outcome);
            let is_failure = match outcome {
                None | Some(TestOutcome::Passed) => false,
                // A plain run may skip a test that is split.
                Some(TestOutcome::Skipped) => self.way == Way::Split,
                Some(_) => true,
            };
            self.stops_at_failure && is_failure && wanted.contains(test.id.as_str())
        };
        for selection in sorting.selections(self.way, &wanted) {
            suite
                .run(&sorting.job, selection, self.timeout, &is_last, report)
                .await?;
            if report.tests.iter().any(is_last) {
                return Ok(Ending::AtFailure);
            }
        }
        Ok(Ending::Whole)
    }
}

impl Replayed<'_> {
    /// Gives the outcome of each test by its ID. A test that is missing because the runner broke
    /// counts as failed, since no change has removed it.
    pub(super) fn outcomes(&self) -> HashMap<String, TestOutcome> {
        let outcome_of = |test: &FoundTest, outcome| {
            let is_broken = self.report.fatal.is_some()
                || self
                    .report
                    .why_uncollected(&test.file)
                    .is_some_and(|it| it.outcome != TestOutcome::Skipped);
            match outcome {
                TestOutcome::Missing if is_broken => TestOutcome::Failed,
                outcome => outcome,
            }
        };
        self.results()
            .map(|(test, result)| (test.id.clone(), outcome_of(test, result.outcome)))
            .collect()
    }

    /// Gives the result of each test. Where the run was cut short, the tests that it did not reach
    /// have none.
    fn results(&self) -> impl Iterator<Item = (&FoundTest, TestResult)> {
        let tests = self.replay.tests.iter();
        tests.filter_map(|&test| self.result(test).map(|result| (test, result)))
    }

    fn result(&self, test: &FoundTest) -> Option<TestResult> {
        if self.ending != Ending::Whole {
            return self.report.result(&test.id).cloned();
        }
        let mut result = self.report.final_result(&test.id, &test.file);
        // A plain run may lack a test for harmless reasons, but not because its file is broken.
        let of_file = self.report.why_uncollected(&test.file);
        if self.replay.way == Way::Plain
            && result.outcome == TestOutcome::Missing
            && of_file.is_some_and(|of_file| of_file.outcome != TestOutcome::Skipped)
        {
            result.outcome = TestOutcome::Failed;
        }
        Some(result)
    }
}
