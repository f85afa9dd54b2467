//! Makes groups of a `node-json-rpc-v1` plan.

use std::collections::BTreeMap;

use holdout_core::plan::Protocol;
use holdout_protocol::value;
use holdout_protocol::value::Value;

pub(crate) fn is_json_rpc_plan(table: &Value) -> bool {
    table.get("protocol").and_then(Value::as_str) == Some(Protocol::JsonRpc.name())
}

/// The cases of each module, of a plan that has been read and found valid.
pub(crate) fn json_rpc_cases(plan: &Value) -> BTreeMap<&str, Vec<Value>> {
    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for case in plan.get("cases").into_iter().flat_map(Value::children) {
        // That protocol reads every number as a double, and has no tags.
        let fields = ["export", "args", "expected"]
            .map(|key| (key, case.get(key).map_or(Value::Null, as_node_reads)));
        modules
            .entry(
                case.get("module")
                    .and_then(Value::as_str)
                    .unwrap_or_default(),
            )
            .or_default()
            .push(Value::object(fields));
    }
    modules
}

fn as_node_reads(value: &Value) -> Value {
    match value {
        Value::Integer(integer) if !integer.fits_double() => Value::Float(integer.to_f64()),
        Value::List(items) => items.iter().map(as_node_reads).collect(),
        Value::Object(fields) => {
            let object = Value::Object(
                fields
                    .iter()
                    .map(|(key, item)| (key.clone(), as_node_reads(item)))
                    .collect(),
            );
            if object.get(value::tagged::KEY).is_some() {
                value::tagged::tag("object", object)
            } else {
                object
            }
        }
        _ => value.clone(),
    }
}
