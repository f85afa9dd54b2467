//! Converts the cases of a `node-json-rpc-v1` plan, so that they mean the same in `holdout-v1`.

use std::collections::BTreeMap;

use holdout_core::plan::Protocol;
use holdout_protocol::value::{Value, tagged};

pub(crate) fn is_json_rpc_plan(table: &Value) -> bool {
    table.get("protocol").and_then(Value::as_str) == Some(Protocol::JsonRpc.name())
}

/// Gives the converted cases of each module. `plan` must have been read and found valid.
pub(crate) fn json_rpc_cases(plan: &Value) -> BTreeMap<&str, Vec<Value>> {
    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for case in plan.get("cases").into_iter().flat_map(Value::children) {
        let module = case
            .get("module")
            .and_then(Value::as_str)
            .unwrap_or_default();
        let fields = ["export", "args", "expected"]
            .map(|key| (key, case.get(key).map_or(Value::Null, convert)));
        modules
            .entry(module)
            .or_default()
            .push(Value::object(fields));
    }
    modules
}

/// Converts one value. `node-json-rpc-v1` reads every number as a double, so a large integer
/// becomes a float. It also has no tags, so an object that looks tagged is wrapped, to stay a plain
/// object.
fn convert(value: &Value) -> Value {
    match value {
        Value::Integer(integer) if !integer.fits_double() => Value::Float(integer.to_f64()),
        Value::List(items) => items.iter().map(convert).collect(),
        Value::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, item)| (key.clone(), convert(item)));
            let object = Value::Object(fields.collect());
            if object.get(tagged::KEY).is_some() {
                tagged::tag("object", object)
            } else {
                object
            }
        }
        _ => value.clone(),
    }
}
