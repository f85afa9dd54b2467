//! Follows the events of one pod. It knows what the pod is doing, and so who is to blame for a hang
//! or a crash.

use std::time::Duration;

use holdout_protocol::runtime::Language;
use holdout_protocol::split::{Runner, TestOutcome, TestResult};
use holdout_protocol::text::ForeignText;

use super::events::{FatalCause, RunnerEvent};
use super::job::Selection;
use super::report::{Fatal, OutOfBounds, ReportedTest, Segment, SuiteReport};

/// The least time that the runner gets to start.
const START_TIMEOUT: Duration = Duration::from_secs(30);
/// The least time that it gets to collect one file, or to get from one test to the next.
const STEP_TIMEOUT: Duration = Duration::from_secs(10);
/// Collecting a file may take as long as this many tests. It can call the code for each of tens of
/// thousands of parameters.
const COLLECTION_FACTOR: u32 = 4;

pub(super) struct SegmentListener<'a> {
    report: &'a mut SuiteReport,
    selection: &'a Selection,
    /// Whether a test that has ended can still fail, through a hook that it shares with others.
    has_late_hooks: bool,
    activity: Activity,
    /// The file that was last collected, until all are. Jest and `node:test` run its tests before
    /// they collect the next.
    open_file: Option<String>,
    has_collected_all: bool,
    /// Whether only the hooks of the whole run are left.
    is_finishing: bool,
    /// The positions of the tests that this pod has ended.
    ended: Vec<usize>,
}

enum Activity {
    Starting,
    Collecting(String),
    /// It holds the test's position in the report.
    Testing(usize),
    Between,
}

/// What the host does after an event.
#[derive(Debug, PartialEq)]
pub(super) enum Next {
    Listen,
    /// Nothing more can run, or nothing more has to.
    Stop,
    /// The pod is of no more use, and another is to run the remaining tests.
    NewPod,
    /// Another pod is to run the tests, and is not to collect this file.
    NewPodWithout(String),
}

/// How a pod failed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mishap {
    Crash,
    /// It holds the time limit that has passed.
    Hang(Duration),
}

impl<'a> SegmentListener<'a> {
    pub(super) fn new(
        report: &'a mut SuiteReport,
        runner: Runner,
        selection: &'a Selection,
    ) -> Self {
        Self {
            report,
            selection,
            has_late_hooks: runner.language() == Language::JavaScript,
            activity: Activity::Starting,
            open_file: None,
            has_collected_all: false,
            is_finishing: false,
            ended: Vec::new(),
        }
    }

    /// Gives the time within which the next event is due. `timeout` is the limit for one test.
    pub(super) fn time_limit(&self, timeout: Duration) -> Duration {
        match self.activity {
            Activity::Starting => timeout.max(START_TIMEOUT),
            Activity::Collecting(_) => (timeout * COLLECTION_FACTOR).max(STEP_TIMEOUT),
            Activity::Between => timeout.max(STEP_TIMEOUT),
            Activity::Testing(_) => timeout,
        }
    }

    /// Gives the test that has ended last.
    pub(super) fn latest(&self) -> Option<&ReportedTest> {
        Some(&self.report.tests[*self.ended.last()?])
    }

    pub(super) fn take(&mut self, event: RunnerEvent) -> Next {
        self.take_within_bounds(event)
            .unwrap_or_else(|OutOfBounds| {
                let text = "The runner named a test that it had not collected, or sent too much.";
                self.give_up(FatalCause::Runner, ForeignText::new(text))
            })
    }

    /// Blames a mishap on the test or the file that was under way. `text` is what explains it.
    pub(super) fn blame(&mut self, mishap: Mishap, text: ForeignText) -> Next {
        let result = TestResult {
            text,
            ..mishap.result()
        };
        match std::mem::replace(&mut self.activity, Activity::Between) {
            Activity::Testing(position) => self.lose_pod_in_test(position, result, mishap),
            Activity::Collecting(file) => self.leave_file_out(file, result, mishap),
            Activity::Between if self.has_late_hooks => {
                let owner = if self.is_finishing {
                    "the whole run"
                } else {
                    "its file"
                };
                let result = TestResult {
                    reason: format!("in a hook or a timer of {owner}, {}", result.reason),
                    ..result
                };
                self.take_passes_back(&result);
                match self.open_file.take() {
                    Some(file) => self.leave_file_out(file, result, mishap),
                    None => self.replace_pod(mishap, result.text),
                }
            }
            Activity::Starting | Activity::Between => self.replace_pod(mishap, result.text),
        }
    }

    /// Tells whether another pod could find a selected test that has not ended.
    pub(super) fn may_have_tests_left(&self) -> bool {
        let is_left = |test: &ReportedTest| test.result.is_none() && !test.is_excluded;
        let may_be_left = |id: &String| {
            let test = self.report.test(id);
            test.map_or(!self.has_collected_all, is_left)
        };
        match &self.selection.only {
            Some(ids) => ids.iter().any(may_be_left),
            None => !self.has_collected_all || self.report.tests.iter().any(is_left),
        }
    }

    /// Adds this pod's segment to the report.
    pub(super) fn finish(self) {
        if !self.ended.is_empty() {
            self.report.segments.push(Segment {
                tests: self.ended,
                skip_files: self.selection.skip_files.clone(),
                broken_files: self.selection.broken_files.clone(),
            });
        }
    }

    fn take_within_bounds(&mut self, event: RunnerEvent) -> Result<Next, OutOfBounds> {
        match event {
            RunnerEvent::Collecting { file } => {
                self.open_file = Some(file.clone());
                self.activity = Activity::Collecting(file);
            }
            RunnerEvent::Uncollected {
                file,
                outcome,
                reason,
                text,
            } => {
                self.activity = Activity::Between;
                let result = explained(outcome.into(), reason, text);
                self.report.add_uncollected(file, result)?;
            }
            RunnerEvent::Test {
                id,
                file,
                line,
                is_excluded,
            } => {
                self.activity = Activity::Between;
                self.report.add_test(ReportedTest {
                    id,
                    file,
                    line,
                    is_excluded,
                    result: None,
                    round_trips: 0,
                    was_written_to: false,
                })?;
            }
            RunnerEvent::RootHooks { file } => self.report.add_hook_file(file)?,
            RunnerEvent::Collected | RunnerEvent::Finishing => {
                self.is_finishing |= matches!(event, RunnerEvent::Finishing);
                self.open_file = None;
                self.has_collected_all = true;
                self.activity = Activity::Between;
            }
            RunnerEvent::Start { id } => self.activity = Activity::Testing(self.position(&id)?),
            RunnerEvent::End {
                id,
                outcome,
                reason,
                text,
                line,
                round_trips,
                was_written_to,
            } => {
                let position = self.position(&id)?;
                let outcome = TestOutcome::from(outcome);
                let result = TestResult {
                    line,
                    ..explained(outcome, reason, text)
                };
                self.activity = Activity::Between;
                self.report.tests[position].round_trips = round_trips;
                self.report.tests[position].was_written_to |= was_written_to;
                if outcome == TestOutcome::Crashed {
                    return Ok(self.lose_pod_in_test(position, result, Mishap::Crash));
                }
                self.end_test(position, result);
            }
            RunnerEvent::Permits { permits } => self.report.add_permits(permits)?,
            RunnerEvent::Fatal { cause, text } => {
                let text = log_of(text);
                return Ok(match cause {
                    FatalCause::Crashed => self.blame(Mishap::Crash, text),
                    _ => self.give_up(cause, text),
                });
            }
            RunnerEvent::Done => return Ok(Next::Stop),
        }
        Ok(Next::Listen)
    }

    fn position(&self, id: &str) -> Result<usize, OutOfBounds> {
        self.report.position(id).ok_or(OutOfBounds)
    }

    fn end_test(&mut self, position: usize, result: TestResult) {
        if self.report.tests[position].result.is_none() {
            self.ended.push(position);
        }
        self.report.end_test(position, result);
    }

    fn lose_pod_in_test(&mut self, position: usize, result: TestResult, mishap: Mishap) -> Next {
        // Ending the pod in a test that does not count would be a free way around the hooks.
        if self.has_late_hooks && !self.is_counted(position) {
            self.take_passes_back(&TestResult {
                reason: format!("in a later test, before its hooks ran, {}", result.reason),
                ..result.clone()
            });
        }
        self.end_test(position, result);
        self.replace_pod(mishap, ForeignText::default())
    }

    /// Gives `result` to the passed tests whose hooks may not have ended.
    fn take_passes_back(&mut self, result: &TestResult) {
        let has_passed = |position: &usize| {
            let result = self.report.tests[*position].result.as_ref();
            self.is_counted(*position) && result.is_some_and(|it| it.outcome == TestOutcome::Passed)
        };
        let mut passed: Vec<_> = self.ended.iter().copied().filter(has_passed).collect();
        let file_of = |position: &usize| &self.report.tests[*position].file;
        let file = self.open_file.as_ref().or(passed.last().map(file_of));
        passed.retain(|position| self.is_finishing || Some(file_of(position)) == file);
        for position in passed {
            self.report.end_test(position, result.clone());
        }
    }

    fn is_counted(&self, position: usize) -> bool {
        let id = &self.report.tests[position].id;
        !self.selection.uncounted.contains(id)
    }

    /// Asks for a new pod that does not collect `file`.
    fn leave_file_out(&mut self, file: String, result: TestResult, mishap: Mishap) -> Next {
        // A file that has had its blame must not start one pod after another.
        if self.report.uncollected.contains_key(&file) {
            return self.replace_pod(mishap, result.text);
        }
        match self.report.add_uncollected(file.clone(), result) {
            Ok(()) => Next::NewPodWithout(file),
            Err(OutOfBounds) => self.give_up(mishap.cause(), ForeignText::default()),
        }
    }

    /// Asks for a new pod, unless this one has ended no test: the next would fare no better.
    fn replace_pod(&mut self, mishap: Mishap, text: ForeignText) -> Next {
        if self.ended.is_empty() {
            return self.give_up(mishap.cause(), text);
        }
        Next::NewPod
    }

    fn give_up(&mut self, cause: FatalCause, text: ForeignText) -> Next {
        if self.has_late_hooks {
            let reason = "the runner stopped before the hooks of its file had ended";
            self.take_passes_back(&TestResult::new(TestOutcome::Failed, reason));
        }
        self.report.fatal.get_or_insert(Fatal { cause, text });
        Next::Stop
    }
}

impl Mishap {
    fn result(self) -> TestResult {
        match self {
            Self::Crash => TestResult::new(TestOutcome::Crashed, "the process crashed or exited"),
            Self::Hang(limit) => {
                let reason = format!("it ran past its limit of {limit:?}");
                TestResult::new(TestOutcome::TimedOut, reason)
            }
        }
    }

    fn cause(self) -> FatalCause {
        match self {
            Self::Crash => FatalCause::Crashed,
            Self::Hang(_) => FatalCause::TimedOut,
        }
    }
}

fn explained(outcome: TestOutcome, reason: Option<String>, text: Option<String>) -> TestResult {
    TestResult {
        text: log_of(text),
        ..TestResult::new(outcome, reason.unwrap_or_default())
    }
}

/// Keeps both ends of a long explanation, because a runner puts the error last.
fn log_of(text: Option<String>) -> ForeignText {
    let mut log = ForeignText::default();
    log.push_keeping_end(text.unwrap_or_default().as_bytes());
    log
}
