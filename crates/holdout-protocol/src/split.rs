//! The words for split tests, in which a repository's own tests run in one container and its code
//! in another.

use serde::{Deserialize, Serialize};

use crate::runtime::Language;
use crate::text::ForeignText;

/// The program that collects and runs the tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Runner {
    Pytest,
    Unittest,
    Jest,
    Mocha,
    /// Node's own `node:test`.
    Node,
}

impl Runner {
    pub const ALL: [Self; 5] = [
        Self::Pytest,
        Self::Unittest,
        Self::Jest,
        Self::Mocha,
        Self::Node,
    ];

    /// Gives the runner's name in a plan.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Pytest => "pytest",
            Self::Unittest => "unittest",
            Self::Jest => "jest",
            Self::Mocha => "mocha",
            Self::Node => "node",
        }
    }

    pub fn language(self) -> Language {
        match self {
            Self::Pytest | Self::Unittest => Language::Python,
            Self::Jest | Self::Mocha | Self::Node => Language::JavaScript,
        }
    }
}

/// Where a test runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Way {
    /// The test runs in a container that holds only trusted files, and the code in another.
    Split,
    /// The test and the code share a process, so the code can forge a pass.
    Plain,
}

/// How one run of one test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestOutcome {
    Passed,
    Failed,
    /// The test was skipped, or was expected to fail.
    Skipped,
    /// The code's process ended during the test, or broke the protocol.
    Crashed,
    TimedOut,
    /// The runner did not collect the test, or ended without running it.
    Missing,
}

/// An outcome, with what a container said about it.
#[derive(Clone)]
pub struct TestResult {
    pub outcome: TestOutcome,
    /// Why the test did not pass, in one line. It is not escaped.
    pub reason: String,
    /// The runner's own explanation.
    pub text: ForeignText,
    /// The line of the test's file that failed.
    pub line: Option<u32>,
}

impl TestResult {
    /// Makes a result that has no explanation but its reason.
    pub fn new(outcome: TestOutcome, reason: impl Into<String>) -> Self {
        Self {
            outcome,
            reason: reason.into(),
            text: ForeignText::default(),
            line: None,
        }
    }
}
