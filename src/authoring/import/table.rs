//! Reads a file of data that is not a plan: JSON, JSON Lines or YAML, in any encoding that a plan may have.

use holdout_core::plan::PlanText;
use holdout_core::plan::syntax::{MAX_DEPTH, encoding, yaml};
use holdout_protocol::value;
use holdout_protocol::value::{Syntax, Value};

/// JSON Lines gives a list. An object may repeat a key. The error says what is wrong, and where.
pub(crate) fn read_table(name: &str, bytes: Vec<u8>) -> Result<Value, String> {
    let text = encoding::decode(&bytes, None).map_err(|why| format!("{why}; save it as UTF-8"))?;
    parse_table(name, &text)
}

/// The same, for a file that has been decoded.
pub(crate) fn parse_table(name: &str, text: &str) -> Result<Value, String> {
    if text.trim_ascii().is_empty() {
        return Err("it is empty".to_owned());
    }
    if PlanText::new(name, Vec::new()).is_yaml {
        return yaml::parse(text)
            .map(|(root, _)| root)
            .map_err(|(line, what)| format!("at line {line}, {what}"));
    }
    let is_named_lines = [".jsonl", ".ndjson"]
        .iter()
        .any(|end| name.to_ascii_lowercase().ends_with(end));
    match value::parse_keeping_repeats(text.as_bytes(), MAX_DEPTH) {
        Err(error) if !is_named_lines && error.syntax != Syntax::Trailing => {
            Err(format!("at line {}, {}", error.line, error.syntax))
        }
        Ok(root) if !is_named_lines => Ok(root),
        _ => (text.split('\n').enumerate())
            .filter(|(_, line)| !line.trim_ascii().is_empty())
            .map(|(index, line)| {
                value::parse_keeping_repeats(line.as_bytes(), MAX_DEPTH)
                    .map_err(|error| format!("at line {}, {}", index + 1, error.syntax))
            })
            .collect(),
    }
}
