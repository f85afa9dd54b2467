//! Reads the list of inputs that `--inputs` names as calls to make.

use holdout_protocol::question::{Input, Target};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::{Value, repeated_key};

use super::call::{Call, checked_arguments};

/// Makes a call into `module` of each item, which is a list of arguments or an object
/// `{args, kwargs, export}`. `export` serves the items that name none. The error says which item is
/// wrong.
pub(crate) fn listed_calls(
    list: &Value,
    module: &str,
    export: Option<&str>,
    runtime: Runtime,
) -> Result<Vec<Call>, String> {
    let items = list.as_list().ok_or("it is not a list")?;
    let mut calls = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let call = listed_call(item, module, export, runtime)
            .map_err(|why| format!("input {} {why}", index + 1))?;
        calls.push(call);
    }
    Ok(calls)
}

fn listed_call(
    item: &Value,
    module: &str,
    default_export: Option<&str>,
    runtime: Runtime,
) -> Result<Call, String> {
    if item.holds(&|part| repeated_key(part.as_object().unwrap_or_default()).is_some()) {
        return Err("repeats a key".to_owned());
    }
    let args = args_of(item)
        .ok_or("is neither a list of arguments nor an object of args, kwargs and export")?;
    let export = item
        .get("export")
        .and_then(Value::as_str)
        .or(default_export)
        .ok_or("names no export, and there is no --export")?;
    let arguments = checked_arguments(args, item.get("kwargs"), runtime)
        .map_err(|rule| format!("is refused: {rule}"))?;
    let target = Target::Export {
        module: module.to_owned(),
        export: Some(export.to_owned()),
    };
    Ok(Call::new(
        target,
        Input::Call {
            arguments,
            wants_args: false,
        },
    ))
}

/// Gives an item's list of arguments, or `None` if the item has neither of the two forms.
fn args_of(item: &Value) -> Option<&Value> {
    if item.as_list().is_some() {
        return Some(item);
    }
    let has_unknown_key = item
        .as_object()?
        .iter()
        .any(|(key, _)| !matches!(key.as_bytes(), b"args" | b"kwargs" | b"export"));
    if has_unknown_key {
        return None;
    }
    item.get("args").filter(|args| args.as_list().is_some())
}
