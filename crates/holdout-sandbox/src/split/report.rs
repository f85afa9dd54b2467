//! What was heard of one run of a suite. A plain container is the candidate's, so all that is kept
//! here has a bound.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use holdout_protocol::split::{TestOutcome, TestResult};
use holdout_protocol::text::{ForeignText, shortened};

use super::events::FatalCause;

/// The most tests, files or permits of one run.
const MAX_ITEMS: usize = 200_000;
/// The most bytes of all IDs and paths together.
const MAX_NAME_BYTES: usize = 64 << 20;
/// The most bytes of all explanations together. Later failures keep only their reason.
const MAX_TEXT_BYTES: usize = 4 << 20;
const REASON_BYTES: usize = 300;
const PERMIT_DIGITS: usize = 16;

#[derive(Default)]
pub struct SuiteReport {
    /// The tests that were collected, in the runner's order.
    pub tests: Vec<ReportedTest>,
    /// The files that gave no tests, each with the reason.
    pub uncollected: BTreeMap<String, TestResult>,
    /// The files that have hooks for the tests of all files.
    pub hook_files: BTreeSet<String>,
    /// Why the run ended before its tests did, if it did.
    pub fatal: Option<Fatal>,
    /// What the code asked of the tests.
    pub permits: BTreeSet<String>,
    /// The numbers that the code's probes reported, if the suite reads those.
    pub marks: BTreeSet<usize>,
    /// What each pod ran.
    pub segments: Vec<Segment>,
    positions: HashMap<String, usize>,
    name_bytes: usize,
    text_bytes: usize,
}

pub struct ReportedTest {
    pub id: String,
    pub file: String,
    pub line: Option<u32>,
    pub is_excluded: bool,
    /// It is `None` until the test has ended.
    pub result: Option<TestResult>,
    pub round_trips: u64,
    /// Whether the code changed an attribute of one of the test's own objects.
    pub was_written_to: bool,
}

pub struct Fatal {
    pub cause: FatalCause,
    pub text: ForeignText,
}

/// The tests that one pod ran, which therefore shared their processes.
pub struct Segment {
    /// Positions in [`SuiteReport::tests`], in the order in which the tests ran.
    pub tests: Vec<usize>,
    pub skip_files: Vec<String>,
    pub broken_files: Vec<String>,
}

/// A container sent more than a report may hold, or something that it must not send.
pub(super) struct OutOfBounds;

impl SuiteReport {
    pub fn test(&self, id: &str) -> Option<&ReportedTest> {
        Some(&self.tests[self.position(id)?])
    }

    /// Gives how a test ended, if it did.
    pub fn result(&self, id: &str) -> Option<&TestResult> {
        self.test(id)?.result.as_ref()
    }

    /// Gives how a test ended, or else why it is missing. Use this only for a run that was not cut
    /// short.
    pub fn final_result(&self, id: &str, file: &str) -> TestResult {
        if let Some(result) = self.result(id) {
            return result.clone();
        }
        if let Some(of_file) = self.why_uncollected(file) {
            return TestResult {
                outcome: missing_unless_timed_out(of_file.outcome == TestOutcome::TimedOut),
                reason: format!("its file was not collected: {}", of_file.reason),
                ..of_file.clone()
            };
        }
        match &self.fatal {
            Some(fatal) => TestResult {
                text: fatal.text.clone(),
                ..TestResult::new(
                    missing_unless_timed_out(fatal.cause == FatalCause::TimedOut),
                    "the runner stopped before it",
                )
            },
            None if self.test(id).is_some() => {
                TestResult::new(TestOutcome::Missing, "the runner did not run it")
            }
            None => TestResult::new(TestOutcome::Missing, "no test with this ID was collected"),
        }
    }

    pub(super) fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    /// Adds a test, unless an earlier pod has collected it too. Gives its position.
    pub(super) fn add_test(&mut self, test: ReportedTest) -> Result<usize, OutOfBounds> {
        if let Some(position) = self.position(&test.id) {
            return Ok(position);
        }
        self.admit(self.tests.len(), test.id.len() + test.file.len())?;
        self.positions.insert(test.id.clone(), self.tests.len());
        self.tests.push(test);
        Ok(self.tests.len() - 1)
    }

    /// Stores how a test ended. A runner may run one ID twice, and then a pass never replaces
    /// another outcome.
    pub(super) fn end_test(&mut self, position: usize, result: TestResult) {
        let earlier = self.tests[position].result.as_ref();
        if earlier.is_none_or(|earlier| earlier.outcome == TestOutcome::Passed) {
            self.tests[position].result = Some(self.bounded(result));
        }
    }

    pub(super) fn add_uncollected(
        &mut self,
        file: String,
        result: TestResult,
    ) -> Result<(), OutOfBounds> {
        if !self.uncollected.contains_key(&file) {
            self.admit(self.uncollected.len(), file.len())?;
            let result = self.bounded(result);
            self.uncollected.insert(file, result);
        }
        Ok(())
    }

    pub(super) fn add_hook_file(&mut self, file: String) -> Result<(), OutOfBounds> {
        self.admit(self.hook_files.len(), file.len())?;
        self.hook_files.insert(file);
        Ok(())
    }

    pub(super) fn add_permits(&mut self, permits: Vec<String>) -> Result<(), OutOfBounds> {
        for permit in permits {
            let is_well_formed = permit.len() == PERMIT_DIGITS
                && permit.bytes().all(|digit| digit.is_ascii_hexdigit());
            if !is_well_formed || self.permits.len() >= MAX_ITEMS {
                return Err(OutOfBounds);
            }
            self.permits.insert(permit);
        }
        Ok(())
    }

    /// Finds the result of the file, or of a folder above it, that gave no tests.
    pub fn why_uncollected(&self, file: &str) -> Option<&TestResult> {
        let folders = file.rmatch_indices('/').map(|(slash, _)| &file[..slash]);
        std::iter::once(file)
            .chain(folders)
            .chain([".", ""])
            .find_map(|path| self.uncollected.get(path))
    }

    /// Makes room for one more name in a list that has `count` of them.
    fn admit(&mut self, count: usize, bytes: usize) -> Result<(), OutOfBounds> {
        self.name_bytes += bytes;
        if count >= MAX_ITEMS || self.name_bytes > MAX_NAME_BYTES {
            return Err(OutOfBounds);
        }
        Ok(())
    }

    fn bounded(&mut self, result: TestResult) -> TestResult {
        if result.outcome == TestOutcome::Passed {
            return TestResult::new(TestOutcome::Passed, "");
        }
        self.text_bytes += result.text.stored().0.len();
        let text = if self.text_bytes <= MAX_TEXT_BYTES {
            result.text
        } else {
            ForeignText::default()
        };
        TestResult {
            reason: shortened(&result.reason, REASON_BYTES),
            text,
            ..result
        }
    }
}

/// Keeps a hang apart from other causes, because a slow machine can bring one about.
fn missing_unless_timed_out(has_timed_out: bool) -> TestOutcome {
    if has_timed_out {
        TestOutcome::TimedOut
    } else {
        TestOutcome::Missing
    }
}
