//! The tagged values that have several parts: instances of classes, members of enums, and ranges.

use crate::value::integer::Integer;
use crate::value::model::Value;
use crate::value::wtf8::Text;

const INSTANCE_KEYS: &[&str] = &[
    "class",
    "contents",
    "fields",
    "properties",
    "views",
    "opaque",
];

type Fields<'a> = &'a [(Text, Value)];

/// What a caller can see of an instance of a class. `docs/values.md` describes each part.
pub struct Instance<'a> {
    /// The name of the class.
    pub class: &'a Text,
    /// The items, if the class extends a list, a string or the like.
    pub contents: Option<&'a Value>,
    /// The data that the instance has in public fields.
    pub fields: Fields<'a>,
    /// The values of public properties and getters, and the class's own constants.
    pub properties: Fields<'a>,
    /// The forms that the class itself offers, such as the result of `toJSON` or `__repr__`.
    pub views: Fields<'a>,
    /// Whether the instance may have state that its fields do not show.
    pub is_opaque: bool,
}

/// A member of a Python enum.
pub struct Member<'a> {
    /// The name of the enum.
    pub class: &'a Text,
    /// The member's name, or null for a combination of flags.
    pub name: &'a Value,
    pub value: &'a Value,
    /// Whether the member also counts as its value, as a member of an `IntEnum` does.
    pub is_mixin: bool,
}

/// A Python range.
#[derive(Clone, Copy)]
pub struct Range {
    pub start: i128,
    pub step: i128,
    /// How many numbers the range has.
    pub length: i128,
}

impl<'a> Instance<'a> {
    pub(super) fn read(inner: &'a Value) -> Option<Self> {
        let object = |key| optional(inner, key, Value::as_object);
        let instance = Self {
            class: inner.get("class")?.as_text()?,
            contents: inner.get("contents"),
            fields: object("fields")?,
            properties: object("properties")?,
            views: object("views")?,
            is_opaque: optional(inner, "opaque", as_bool)?,
        };
        // An instance with contents has only properties and no fields, so that there is just one
        // plain value that can stand for it.
        let is_consistent = instance.contents.is_none() || instance.fields.is_empty();
        (has_only(inner, INSTANCE_KEYS) && is_consistent).then_some(instance)
    }

    /// Gives the values inside the instance.
    pub(super) fn parts(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        let named = self.fields.iter().chain(self.properties).chain(self.views);
        self.contents
            .into_iter()
            .chain(named.map(|(_, value)| value))
    }
}

impl<'a> Member<'a> {
    pub(super) fn read(inner: &'a Value) -> Option<Self> {
        let member = Self {
            class: inner.get("class")?.as_text()?,
            name: inner
                .get("name")
                .filter(|name| matches!(name, Value::String(_) | Value::Null))?,
            value: inner.get("value")?,
            is_mixin: optional(inner, "mixin", as_bool)?,
        };
        has_only(inner, &["class", "name", "value", "mixin"]).then_some(member)
    }
}

impl Range {
    /// Reads a list of the range's start, stop and step.
    pub(super) fn read(inner: &Value) -> Option<Self> {
        let bound = |value: &Value| match value {
            Value::Integer(integer) => integer.digits().parse::<i128>().ok(),
            _ => None,
        };
        let [start, stop, step] = inner.as_list()? else {
            return None;
        };
        let start = bound(start)?;
        let stop = bound(stop)?;
        let step = bound(step)?;
        // The distance is measured in the direction of the step. A range that runs the other way is
        // empty.
        let distance = stop.checked_sub(start)?.checked_mul(step.signum())?.max(0);
        let stride = step.checked_abs().filter(|&stride| stride > 0)?;
        let length = distance / stride + i128::from(distance % stride > 0);
        Some(Self {
            start,
            step,
            length,
        })
    }

    /// Spells the range out as a list, and takes its length from `room`. Gives `None` if there is
    /// not room for that many numbers.
    pub fn items(self, room: &mut usize) -> Option<Value> {
        *room = room.checked_sub(usize::try_from(self.length).ok()?)?;
        let number = |index: i128| Integer::parse(&(self.start + index * self.step).to_string());
        (0..self.length)
            .map(|index| number(index).map(Value::Integer))
            .collect()
    }
}

/// Tells whether a value is an object that has no keys but these.
pub(super) fn has_only(object: &Value, keys: &[&str]) -> bool {
    let is_known = |key: &Text| key.as_str().is_some_and(|key| keys.contains(&key));
    object
        .as_object()
        .is_some_and(|fields| fields.iter().all(|(key, _)| is_known(key)))
}

/// Reads a field that may be left out, and is then empty or false. Gives `None` if the field is
/// there and `read` refuses it.
pub(super) fn optional<'a, T: Default>(
    object: &'a Value,
    key: &str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Option<T> {
    match object.get(key) {
        Some(field) => read(field),
        None => Some(T::default()),
    }
}

fn as_bool(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        _ => None,
    }
}
