//! A plan's text as a tree of values that knows the line of each.

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::VALUE_DEPTH;
use holdout_protocol::value;
use holdout_protocol::value::{Secrets, Value};

use super::{encoding, yaml};
use crate::plan::pin::PlanText;
use crate::plan::read::secrets;

/// Room for the deepest value below the plan's own structure, so that the error can name its place.
pub const MAX_DEPTH: usize = VALUE_DEPTH + 32;

pub struct Document {
    pub root: Value,
    /// The line of every value, in the order in which they start.
    lines: Vec<u32>,
    pub is_yaml: bool,
    /// The root with a plain string for each secret, where it has any.
    pub revealed: Option<Value>,
    pub secrets: Secrets,
}

/// A rule that the plan breaks. The message is public, so it quotes no part of a case.
pub struct Problem {
    /// Such as `groups[0].cases[2].args`.
    pub place: String,
    /// The position of each step to the value, among its siblings.
    pub route: Vec<usize>,
    pub message: String,
}

impl Document {
    pub fn parse(text: &PlanText) -> Result<Self, RunError> {
        let decoded = encoding::decode(&text.bytes, None)
            .map_err(|why| refusal(format!("The plan cannot be read: {why}; save it as UTF-8.")))?;
        let bytes = decoded.as_bytes();
        if bytes.trim_ascii().is_empty() {
            return Err(refusal("The plan is empty.".to_owned()));
        }
        let (root, lines) = if text.is_yaml {
            yaml::parse(&decoded).map_err(|(line, what)| {
                refusal(format!(
                    "The plan's YAML is refused at line {line}: {what}."
                ))
            })?
        } else {
            value::parse_with_lines(bytes, MAX_DEPTH).map_err(|error| {
                let hint = match error.syntax {
                    value::Syntax::TooDeep => format!(" A value may have {VALUE_DEPTH} levels."),
                    _ if bytes.trim_ascii_start().starts_with(b"{") => String::new(),
                    _ => " The name of a YAML plan must end in .yaml or .yml.".to_owned(),
                };
                refusal(format!(
                    "The plan's JSON is refused at line {}: {}.{hint}",
                    error.line, error.syntax
                ))
            })?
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

    pub fn error(&self, problem: &Problem) -> RunError {
        let (mut value, mut index) = (&self.root, 0);
        for &position in &problem.route {
            index += 1 + value
                .children()
                .take(position)
                .map(Value::node_count)
                .sum::<usize>();
            value = value.children().nth(position).unwrap_or(value);
        }
        let line = self.lines.get(index).unwrap_or(&1);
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
}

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
