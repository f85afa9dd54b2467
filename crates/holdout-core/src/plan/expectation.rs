//! What a case must give. None of these types can be printed, and `sandbox` and `runtime` cannot name them.

use holdout_protocol::question::ValueRole;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::{Schema, TextPattern, Value};

use super::read::{Exemplars, Node, Read, values};

pub const CHECK_KEYS: [&str; 4] = ["expected", "one_of", "throws", "schema"];

pub enum Expectation {
    Call {
        check: Check,
        args_after: Option<Value>,
    },
    /// A step with no check must only not throw.
    Steps(Vec<Option<Check>>),
    /// Any one of these.
    Command(Vec<CommandExpectation>),
    /// What the reference will answer. Until it has, nothing passes.
    Awaited,
    /// The answers of references that differ.
    Either(Vec<Expectation>),
    /// For a case that is about its calls to tools, and must only not throw.
    Returns,
    /// It must only give an output. Whether that is good is for a judge to say.
    Judged(Box<Exemplars>),
}

#[derive(Clone)]
pub enum Check {
    /// `expected` is a list of one.
    OneOf(Vec<Value>),
    Throws {
        class: Option<String>,
        message: Option<TextPattern>,
        /// An object of the error's public fields.
        fields: Option<Value>,
    },
    Schema(Box<Schema>),
}

pub struct CommandExpectation {
    pub exit: i64,
    pub stdout: Option<Vec<u8>>,
    pub stderr: Option<Vec<u8>>,
    /// `None` for a file that must not exist.
    pub files: Vec<(String, Option<Vec<u8>>)>,
}

/// How equality is loosened, or tightened.
#[derive(Clone, Default)]
pub struct Comparison {
    /// Whether an expected value is a whole form, and so stands for no tuple, instance or subclass.
    pub strict: bool,
    pub absolute: f64,
    pub relative: f64,
    pub unordered: bool,
    pub trim: bool,
    /// JSON Pointers, as their segments.
    pub ignore: Vec<Vec<String>>,
}

impl Expectation {
    pub fn exemplars(&self) -> Option<&Exemplars> {
        if let Self::Judged(exemplars) = self {
            Some(exemplars)
        } else {
            None
        }
    }

    /// Whether it leaves the code a choice of answers. Steps are taken one by one.
    pub fn is_loose(&self) -> bool {
        match self {
            Self::Call { check, .. } => check.is_loose(),
            Self::Command(accepted) => accepted.len() > 1,
            _ => false,
        }
    }
}

impl Check {
    pub fn is_loose(&self) -> bool {
        matches!(self, Self::Schema(_)) || matches!(self, Self::OneOf(values) if values.len() > 1)
    }
}

impl Comparison {
    pub fn has_tolerance(&self) -> bool {
        self.absolute > 0.0 || self.relative > 0.0
    }
}

pub(crate) fn check(node: &Node<'_>, runtime: Runtime) -> Read<Option<Check>> {
    let mut given = CHECK_KEYS
        .into_iter()
        .filter_map(|key| Some((key, node.field(key)?)));
    let Some((key, field)) = given.next() else {
        return Ok(None);
    };
    if let Some((_, second)) = given.next() {
        return Err(second.problem(format!(
            "there can be only one expectation, and {key} is given too"
        )));
    }
    let result = |node: &Node<'_>| values::value(node, runtime, ValueRole::Result);
    Ok(Some(match key {
        "expected" => Check::OneOf(vec![result(&field)?]),
        "one_of" => Check::OneOf(field.filled_list(result)?),
        "throws" => throws(&field, runtime)?,
        _ => Check::Schema(Box::new(
            Schema::compile(field.value).map_err(|rule| field.problem(rule))?,
        )),
    }))
}

fn throws(node: &Node<'_>, runtime: Runtime) -> Read<Check> {
    node.keys(&["type", "message", "fields"])?;
    let message = node.optional("message", |node| {
        TextPattern::new(&node.string()?).map_err(|rule| node.problem(rule))
    })?;
    let fields = node.optional("fields", |node| {
        node.entries().map(drop)?;
        values::value(node, runtime, ValueRole::Result)
    })?;
    Ok(Check::Throws {
        class: node.optional("type", |node| node.string())?,
        message,
        fields,
    })
}

pub(crate) fn command(node: &Node<'_>) -> Read<CommandExpectation> {
    node.keys(&["stdout", "stderr", "files", "exit"])?;
    let content = |node: &Node<'_>| {
        if *node.value == Value::Null {
            Ok(None)
        } else {
            values::bytes(node).map(Some)
        }
    };
    Ok(CommandExpectation {
        exit: node
            .optional("exit", |node| node.integer(0..=255))?
            .unwrap_or(0),
        stdout: node.optional("stdout", values::bytes)?,
        stderr: node.optional("stderr", values::bytes)?,
        files: node
            .optional("files", |files| values::files(files, content))?
            .unwrap_or_default(),
    })
}

pub(crate) fn comparison(node: &Node<'_>) -> Read<Comparison> {
    node.keys(&["abs", "rel", "unordered", "trim", "ignore", "strict"])?;
    let tolerance = |node: &Node<'_>| {
        let tolerance = node.number()?;
        node.ensure(tolerance >= 0.0, "it must not be negative")
            .map(|()| tolerance)
    };
    let comparison = Comparison {
        strict: node
            .optional("strict", |node| node.flag())?
            .unwrap_or(false),
        absolute: node.optional("abs", tolerance)?.unwrap_or(0.0),
        relative: node.optional("rel", tolerance)?.unwrap_or(0.0),
        unordered: node
            .optional("unordered", |node| node.flag())?
            .unwrap_or(false),
        trim: node.optional("trim", |node| node.flag())?.unwrap_or(false),
        ignore: node
            .optional("ignore", |list| list.list(pointer))?
            .unwrap_or_default(),
    };
    node.ensure(
        !(comparison.unordered && comparison.has_tolerance()),
        "unordered cannot be used with abs or rel",
    )?;
    Ok(comparison)
}

fn pointer(node: &Node<'_>) -> Read<Vec<String>> {
    let pointer = node.string()?;
    let escapes_are_valid = pointer
        .split('~')
        .skip(1)
        .all(|rest| rest.starts_with(['0', '1']));
    node.ensure(
        pointer.starts_with('/') && escapes_are_valid,
        "it must be a JSON Pointer to a part, such as /meta/id",
    )?;
    Ok(pointer
        .split('/')
        .skip(1)
        .map(|segment| segment.replace("~1", "/").replace("~0", "~"))
        .collect())
}
