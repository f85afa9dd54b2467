//! A helper for reading GitHub's replies and workflow files, in which any list may be missing.

use serde_json::Value;

/// Gives the items of a JSON array, and no items for any other value.
pub(super) fn items(list: &Value) -> &[Value] {
    match list {
        Value::Array(items) => items,
        _ => &[],
    }
}
