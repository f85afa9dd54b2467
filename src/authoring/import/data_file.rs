//! Parses a file of data that is not a plan: JSON, JSON Lines or YAML, in any encoding that a plan
//! may have.

use holdout_core::plan::PlanText;
use holdout_core::plan::syntax::{MAX_DEPTH, encoding, yaml};
use holdout_protocol::value;
use holdout_protocol::value::{Syntax, Value};

/// Decodes a file's bytes, and parses them as [`parse_table`] does.
pub(crate) fn read_table(name: &str, bytes: Vec<u8>) -> Result<Value, String> {
    let text = encoding::decode(&bytes, None).map_err(|why| format!("{why}; save it as UTF-8"))?;
    parse_table(name, &text)
}

/// Parses `text` in the format that its file's `name` suggests. JSON Lines gives a list. An object
/// may repeat a key, which is left for the caller to refuse. The error says what is wrong, and
/// where.
pub(crate) fn parse_table(name: &str, text: &str) -> Result<Value, String> {
    if text.trim_ascii().is_empty() {
        return Err("it is empty".to_owned());
    }
    if PlanText::new(name, Vec::new()).is_yaml {
        return yaml::parse(text)
            .map(|(root, _)| root)
            .map_err(|(line, what)| format!("at line {line}, {what}"));
    }
    let name = name.to_ascii_lowercase();
    if name.ends_with(".jsonl") || name.ends_with(".ndjson") {
        return parse_json_lines(text);
    }
    match value::parse_keeping_repeats(text.as_bytes(), MAX_DEPTH) {
        Ok(root) => Ok(root),
        // More text after the first value suggests JSON Lines under another name.
        Err(error) if error.syntax == Syntax::Trailing => parse_json_lines(text),
        Err(error) => Err(format!("at line {}, {}", error.line, error.syntax)),
    }
}

fn parse_json_lines(text: &str) -> Result<Value, String> {
    let mut rows = Vec::new();
    for (index, line) in text.split('\n').enumerate() {
        if line.trim_ascii().is_empty() {
            continue;
        }
        let row = value::parse_keeping_repeats(line.as_bytes(), MAX_DEPTH)
            .map_err(|error| format!("at line {}, {}", index + 1, error.syntax))?;
        rows.push(row);
    }
    Ok(Value::List(rows.into()))
}
