//! Reads what a case or a step must answer, and how the answer is compared.

use holdout_protocol::question::ValueRole;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::{Schema, TextPattern, Value};

use super::node::{DocNode, Read};
use super::values;
use crate::plan::model::{CHECK_KEYS, Check, CommandExpectation, Comparison};

/// Reads the one check of a case or a step. Gives `None` if it has none of [`CHECK_KEYS`].
pub(super) fn check(node: &DocNode<'_>, runtime: Runtime) -> Read<Option<Check>> {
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
    let result = |node: &DocNode<'_>| values::value(node, runtime, ValueRole::Result);
    let check = match key {
        "expected" => Check::OneOf(vec![result(&field)?]),
        "one_of" => Check::OneOf(field.nonempty_list(result)?),
        "throws" => throws(&field, runtime)?,
        _ => schema(&field)?,
    };
    Ok(Some(check))
}

/// Reads one accepted result of a command.
pub(super) fn command(node: &DocNode<'_>) -> Read<CommandExpectation> {
    node.allow_keys(&["stdout", "stderr", "files", "exit"])?;
    Ok(CommandExpectation {
        exit: node.optional("exit", values::exit_code)?.unwrap_or(0),
        stdout: node.optional("stdout", values::bytes)?,
        stderr: node.optional("stderr", values::bytes)?,
        files: node
            .optional("files", |files| values::files(files, content_or_absence))?
            .unwrap_or_default(),
    })
}

/// Reads the key `compare`.
pub(super) fn comparison(node: &DocNode<'_>) -> Read<Comparison> {
    node.allow_keys(&["abs", "rel", "unordered", "trim", "ignore", "strict"])?;
    let comparison = Comparison {
        strict: node.flag_or("strict", false)?,
        absolute: node.optional("abs", tolerance)?.unwrap_or(0.0),
        relative: node.optional("rel", tolerance)?.unwrap_or(0.0),
        unordered: node.flag_or("unordered", false)?,
        trim: node.flag_or("trim", false)?,
        ignore: node
            .optional("ignore", |list| list.list(pointer))?
            .unwrap_or_default(),
    };
    if comparison.unordered && comparison.has_tolerance() {
        return Err(node.problem("unordered cannot be used with abs or rel"));
    }
    Ok(comparison)
}

fn throws(node: &DocNode<'_>, runtime: Runtime) -> Read<Check> {
    node.allow_keys(&["type", "message", "fields"])?;
    let message = node.optional("message", |node| {
        TextPattern::new(&node.string()?).map_err(|rule| node.problem(rule))
    })?;
    let fields = node.optional("fields", |node| {
        node.ensure_object()?;
        values::value(node, runtime, ValueRole::Result)
    })?;
    let class = node.optional("type", |node| node.string())?;
    Ok(Check::Throws {
        class,
        message,
        fields,
    })
}

fn schema(node: &DocNode<'_>) -> Read<Check> {
    let schema = Schema::compile(node.value).map_err(|rule| node.problem(rule))?;
    Ok(Check::Schema(Box::new(schema)))
}

/// Reads the content of an expected file. Null says that the file must not exist.
fn content_or_absence(node: &DocNode<'_>) -> Read<Option<Vec<u8>>> {
    if *node.value == Value::Null {
        return Ok(None);
    }
    values::bytes(node).map(Some)
}

fn tolerance(node: &DocNode<'_>) -> Read<f64> {
    let tolerance = node.number()?;
    node.ensure(tolerance >= 0.0, "it must not be negative")?;
    Ok(tolerance)
}

/// Reads a JSON Pointer into its segments.
fn pointer(node: &DocNode<'_>) -> Read<Vec<String>> {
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
