//! Follows the events of one pod. It knows what the pod is doing, and so who is to blame for a hang
//! or a crash.

use std::time::Duration;

use holdout_protocol::split::{TestOutcome, TestResult};
use holdout_protocol::text::ForeignText;

use super::events::{FatalCause, RunnerEvent};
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
    activity: Activity,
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
    pub(super) fn new(report: &'a mut SuiteReport) -> Self {
        Self {
            report,
            activity: Activity::Starting,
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
            Activity::Testing(position) => {
                self.end_test(position, result);
                self.replace_pod(mishap, ForeignText::default())
            }
            // A file that has had its blame must not start one pod after another.
            Activity::Collecting(file) if !self.report.uncollected.contains_key(&file) => {
                match self.report.add_uncollected(file.clone(), result) {
                    Ok(()) => Next::NewPodWithout(file),
                    Err(OutOfBounds) => self.give_up(mishap.cause(), ForeignText::default()),
                }
            }
            _ => self.replace_pod(mishap, result.text),
        }
    }

    /// Adds this pod's segment to the report.
    pub(super) fn finish(self, skip_files: &[String]) {
        if !self.ended.is_empty() {
            self.report.segments.push(Segment {
                tests: self.ended,
                skip_files: skip_files.to_vec(),
            });
        }
    }

    fn take_within_bounds(&mut self, event: RunnerEvent) -> Result<Next, OutOfBounds> {
        match event {
            RunnerEvent::Collecting { file } => self.activity = Activity::Collecting(file),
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
            RunnerEvent::Collected => self.activity = Activity::Between,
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
                self.end_test(position, result);
                self.report.tests[position].round_trips = round_trips;
                self.report.tests[position].was_written_to |= was_written_to;
                if outcome == TestOutcome::Crashed {
                    return Ok(self.replace_pod(Mishap::Crash, ForeignText::default()));
                }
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

    /// Asks for a new pod, unless this one has ended no test: the next would fare no better.
    fn replace_pod(&mut self, mishap: Mishap, text: ForeignText) -> Next {
        if self.ended.is_empty() {
            return self.give_up(mishap.cause(), text);
        }
        Next::NewPod
    }

    fn give_up(&mut self, cause: FatalCause, text: ForeignText) -> Next {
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
