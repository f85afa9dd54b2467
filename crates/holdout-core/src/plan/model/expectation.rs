//! What a case must answer.
//!
//! None of these types can be printed. The sandbox cannot name them either, because its crate does
//! not depend on this one.

use holdout_protocol::value::{Schema, TextPattern, Value};

use super::exemplars::Exemplars;
use super::scenario::ScenarioExpectation;

/// The keys with which a case or a step gives its [`Check`]. It may have only one of them.
pub const CHECK_KEYS: [&str; 4] = ["expected", "one_of", "throws", "schema"];

pub enum Expectation {
    /// The call must meet the check, and leave its arguments as `args_after` if that is given.
    Call {
        check: Check,
        args_after: Option<Value>,
    },
    /// Each step must meet its check. A step with no check must only not throw.
    Steps(Vec<Option<Check>>),
    /// The command must give any one of these results.
    Command(Vec<CommandExpectation>),
    /// Each response of a service must meet the check of its step.
    Scenario(Box<ScenarioExpectation>),
    /// A reference will give the expectation. Until it has, no answer passes.
    Awaited,
    /// The references gave different answers, and any one of them is accepted.
    Either(Vec<Expectation>),
    /// The call must only not throw, because the case is about its calls to tools.
    Returns,
    /// The code must only give an output. Whether that output is good is for a judge to say.
    Judged(Box<Exemplars>),
}

/// What one call or one step must do.
#[derive(Clone)]
pub enum Check {
    /// It must return one of these values. The key `expected` gives a list of one.
    OneOf(Vec<Value>),
    /// It must throw an error that has each of the parts that are given.
    Throws {
        class: Option<String>,
        message: Option<TextPattern>,
        /// An object of the error's public fields.
        fields: Option<Value>,
    },
    /// It must return a value that is valid under this JSON Schema.
    Schema(Box<Schema>),
}

/// One accepted result of a command. A stream that is `None` is not compared.
pub struct CommandExpectation {
    pub exit: i64,
    pub stdout: Option<Vec<u8>>,
    pub stderr: Option<Vec<u8>>,
    /// Each file's name and content. The content is `None` for a file that must not exist.
    pub files: Vec<(String, Option<Vec<u8>>)>,
}

/// How equality is loosened, or tightened.
#[derive(Clone, Default)]
pub struct Comparison {
    /// Whether an expected value spells out its whole form, so that it cannot also stand for a
    /// tuple, an instance or a subclass.
    pub strict: bool,
    /// The absolute tolerance for numbers.
    pub absolute: f64,
    /// The relative tolerance for numbers.
    pub relative: f64,
    pub unordered: bool,
    pub trim: bool,
    /// The parts to leave out. Each is a JSON Pointer, split into its segments.
    pub ignore: Vec<Vec<String>>,
}

impl Expectation {
    /// Tells whether a reference has to answer before any answer can pass.
    pub fn awaits_reference(&self) -> bool {
        match self {
            Self::Awaited => true,
            Self::Scenario(scenario) => scenario.uses_reference() && scenario.baseline.is_none(),
            _ => false,
        }
    }

    /// Gives the exemplars of a judged case, and `None` for any other case.
    pub fn exemplars(&self) -> Option<&Exemplars> {
        match self {
            Self::Judged(exemplars) => Some(exemplars),
            _ => None,
        }
    }

    /// Tells whether the code has a choice of answers. For steps, ask each step's [`Check`].
    pub fn is_loose(&self) -> bool {
        match self {
            Self::Call { check, .. } => check.is_loose(),
            Self::Command(accepted) => accepted.len() > 1,
            _ => false,
        }
    }
}

impl Check {
    /// Tells whether the code has a choice of results.
    pub fn is_loose(&self) -> bool {
        match self {
            Self::OneOf(values) => values.len() > 1,
            Self::Throws { .. } => false,
            Self::Schema(_) => true,
        }
    }
}

impl Comparison {
    pub fn has_tolerance(&self) -> bool {
        self.absolute > 0.0 || self.relative > 0.0
    }
}
