//! The plain value that stands for an instance of a class, for a reader that knows nothing of
//! classes.

use super::model::Value;
use super::tagged;
use super::tagged::Tagged;
pub use super::tagged::composite::{Instance, Member, Range};
use super::wtf8::Text;

/// The most numbers that the ranges in one value are spelled out to. No list within the size limit
/// has more.
pub const RANGE_ITEMS: usize = 2 << 20;

/// Copies a value, with each instance replaced by its contents or its public fields. That is the
/// form which a schema or a judge is given.
pub fn flattened(value: &Value) -> Value {
    let mut room = RANGE_ITEMS;
    flatten(value, &mut room)
}

/// Finds the first part of a value that could not be seen, and gives the worker's reason for that.
pub fn unseen_part(value: &Value) -> Option<&Text> {
    match value.get(tagged::KEY).and_then(Value::as_str) {
        Some("unseen") => value.get("value").and_then(Value::as_text),
        _ => value.children().find_map(unseen_part),
    }
}

/// Flattens one value. `room` is how many more numbers of ranges may be spelled out.
fn flatten(value: &Value, room: &mut usize) -> Value {
    let Ok(Some(tagged)) = Tagged::of(value) else {
        return flatten_children(value, room);
    };
    match tagged {
        Tagged::Instance(instance) => match instance.contents {
            Some(contents) => flatten(contents, room),
            // An opaque instance with no fields stays as it is, or it would pass for an empty
            // object.
            None if instance.is_opaque && instance.fields.is_empty() => value.clone(),
            None => flatten_to_object(instance.fields, room),
        },
        Tagged::Object(fields) => flatten_to_object(fields, room),
        Tagged::Enum(member) if member.is_mixin => flatten(member.value, room),
        Tagged::Enum(member) => Value::object([
            ("name", member.name.clone()),
            ("value", flatten(member.value, room)),
        ]),
        Tagged::Range(range) => range.items(room).unwrap_or_else(|| value.clone()),
        Tagged::TypedArray { items, .. } => items.clone(),
        Tagged::Hole => Value::object([(tagged::KEY, "undefined".into())]),
        _ => flatten_children(value, room),
    }
}

fn flatten_children(value: &Value, room: &mut usize) -> Value {
    match value {
        Value::List(items) => items.iter().map(|item| flatten(item, room)).collect(),
        Value::Object(fields) => flatten_fields(fields, room),
        _ => value.clone(),
    }
}

/// Makes a plain object of the fields, and escapes it if it would be taken for a tag.
fn flatten_to_object(fields: &[(Text, Value)], room: &mut usize) -> Value {
    let object = flatten_fields(fields, room);
    if object.get(tagged::KEY).is_some() {
        tagged::tag("object", object)
    } else {
        object
    }
}

fn flatten_fields(fields: &[(Text, Value)], room: &mut usize) -> Value {
    let flat = fields
        .iter()
        .map(|(key, field)| (key.clone(), flatten(field, room)));
    Value::Object(flat.collect())
}
