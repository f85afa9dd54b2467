//! Makes, recognises and replaces tags by their outer form alone, without reading what they mean.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::value::model::Value;

/// The key that makes an object a tag. Its value names the tag's kind.
pub const KEY: &str = "$holdout";

/// Makes a tag of this kind around a value.
pub fn tag(kind: &str, value: Value) -> Value {
    Value::object([(KEY, kind.into()), ("value", value)])
}

/// Makes a `bytes` tag.
pub fn bytes(bytes: &[u8]) -> Value {
    tag("bytes", BASE64_STANDARD.encode(bytes).into())
}

/// Makes a string if the bytes are UTF-8, and a `bytes` tag otherwise.
pub fn text_or_bytes(content: &[u8]) -> Value {
    match std::str::from_utf8(content) {
        Ok(text) => text.into(),
        Err(_) => bytes(content),
    }
}

/// Replaces the tags of one kind, at any depth. `replacement` is given each tag's `value`, and the
/// tag stays if that gives `None`.
pub fn replace(
    value: &mut Value,
    kind: &str,
    replacement: &mut impl FnMut(&Value) -> Option<Value>,
) {
    if is_kind(value, kind)
        && value.children().count() == 2
        && let Some(inner) = value.get("value")
        && let Some(new) = replacement(inner)
    {
        *value = new;
        return;
    }
    let Some(holder) = without_escape(value) else {
        return;
    };
    let mut position = 0;
    while let Some(child) = holder.child_mut(position) {
        replace(child, kind, replacement);
        position += 1;
    }
}

pub(super) fn is_kind(value: &Value, kind: &str) -> bool {
    value.get(KEY).and_then(Value::as_str) == Some(kind)
}

/// Gives the object inside an `object` tag, and any other value as it is.
///
/// That tag escapes an object which has [`KEY`] among its own keys. The object's fields may be
/// tags, but the object itself must not be taken for one.
fn without_escape(value: &mut Value) -> Option<&mut Value> {
    if is_kind(value, "object")
        && let Some(fields) = value.as_object()
        && let Some(position) = fields
            .iter()
            .position(|(key, _)| key.as_bytes() == b"value")
    {
        return value.child_mut(position);
    }
    Some(value)
}
