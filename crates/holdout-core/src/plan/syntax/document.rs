//! A plan's text as a tree of values that knows the line of each.

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::VALUE_DEPTH;
use holdout_protocol::value;
use holdout_protocol::value::{Secrets, Value};

use super::{encoding, secrets, yaml};
use crate::plan::limits::MAX_DEPTH;
use crate::plan::text::PlanText;

pub struct Document {
    /// The values as they were written.
    pub root: Value,
    /// The line of every value, in the order in which the values start.
    lines: Vec<u32>,
    pub is_yaml: bool,
    /// The root with a plain string in place of each secret's tag, if it has any such tags.
    pub revealed: Option<Value>,
    pub secrets: Secrets,
}

/// A rule that the plan breaks. The message is public, so it quotes no part of a case.
pub struct Problem {
    /// The place for a person to read, such as `groups[0].cases[2].args`.
    pub place: String,
    /// The way from the root to the value: at each level, a position among the children.
    pub route: Vec<usize>,
    pub message: String,
}

impl Document {
    /// Decodes and parses the text, as JSON or as YAML, and finds its secrets.
    pub fn parse(text: &PlanText) -> Result<Self, RunError> {
        let decoded = encoding::decode(&text.bytes, None)
            .map_err(|why| refusal(format!("The plan cannot be read: {why}; save it as UTF-8.")))?;
        if decoded.trim_ascii().is_empty() {
            return Err(refusal("The plan is empty.".to_owned()));
        }
        let (root, lines) = if text.is_yaml {
            parse_yaml(&decoded)?
        } else {
            parse_json(&decoded)?
        };
        let (revealed, secrets) =
            secrets::reveal(&root).map_err(|rule| refusal(rule.to_owned()))?;
        Ok(Self {
            root,
            lines,
            is_yaml: text.is_yaml,
            revealed,
            secrets,
        })
    }

    /// Makes a document of values that come from no text, and so have no lines.
    pub(in crate::plan) fn of(root: Value) -> Self {
        Self {
            root,
            lines: Vec::new(),
            is_yaml: false,
            revealed: None,
            secrets: Secrets::default(),
        }
    }

    /// Turns a problem into an error that has its line and its place, and holds no secret.
    pub fn error(&self, problem: &Problem) -> RunError {
        let line = self.line_at(&problem.route);
        let place = if problem.place.is_empty() {
            "the top level"
        } else {
            &problem.place
        };
        let message = self.secrets.string(&sentence(&problem.message));
        refusal(format!(
            "The plan is refused at line {line}, in {place}: {message}"
        ))
    }

    /// Finds the line of the value at the end of a route, by counting the values that start before
    /// it.
    fn line_at(&self, route: &[usize]) -> u32 {
        let mut value = &self.root;
        let mut index = 0;
        for &position in route {
            let in_earlier_siblings: usize =
                value.children().take(position).map(Value::node_count).sum();
            index += 1 + in_earlier_siblings;
            value = value.children().nth(position).unwrap_or(value);
        }
        self.lines.get(index).copied().unwrap_or(1)
    }
}

/// Reads any YAML document that has a JSON form, such as a workflow.
pub fn read_yaml(bytes: &[u8]) -> Option<serde_json::Value> {
    let document = Document::parse(&PlanText::new(".yaml", bytes.to_vec())).ok()?;
    serde_json::from_str(&document.root.to_json()).ok()
}

fn parse_yaml(text: &str) -> Result<(Value, Vec<u32>), RunError> {
    yaml::parse(text).map_err(|(line, what)| {
        refusal(format!(
            "The plan's YAML is refused at line {line}: {what}."
        ))
    })
}

fn parse_json(text: &str) -> Result<(Value, Vec<u32>), RunError> {
    value::parse_with_lines(text.as_bytes(), MAX_DEPTH).map_err(|error| {
        let hint = match error.syntax {
            value::Syntax::TooDeep => format!(" A value may have {VALUE_DEPTH} levels."),
            _ if text.trim_ascii_start().starts_with('{') => String::new(),
            _ => " The name of a YAML plan must end in .yaml or .yml.".to_owned(),
        };
        refusal(format!(
            "The plan's JSON is refused at line {}: {}.{hint}",
            error.line, error.syntax
        ))
    })
}

/// Ends a message with a full stop, unless it is a question.
fn sentence(message: &str) -> String {
    if message.ends_with('?') {
        message.to_owned()
    } else {
        format!("{message}.")
    }
}

fn refusal(cause: String) -> RunError {
    RunError::new(
        Reason::ManifestInvalid,
        cause,
        "Correct the plan and pin it again. docs/plans.md describes the format.",
    )
}
