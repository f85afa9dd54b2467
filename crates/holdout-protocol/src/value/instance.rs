//! The form of an instance, and the plain value that stands for it where a plan knows nothing of classes.

use super::tagged::Tagged;
use super::{Text, Value, tagged};

/// The most numbers that the ranges in one value are spelled out to. No list within the size limit has more.
pub const RANGE_ITEMS: usize = 2 << 20;

type Fields<'a> = &'a [(Text, Value)];

/// What a caller can see of an object. `docs/values.md` describes each part.
pub struct Instance<'a> {
    pub class: &'a Text,
    /// The items, where the class extends a list, a string or the like.
    pub contents: Option<&'a Value>,
    pub fields: Fields<'a>,
    pub properties: Fields<'a>,
    /// What the class itself offers, such as `toJSON` or `__repr__`.
    pub views: Fields<'a>,
    /// Whether it may have state that its fields do not show.
    pub is_opaque: bool,
}

/// A member of a Python enum.
pub struct Member<'a> {
    pub class: &'a Text,
    /// Null for a combination of flags.
    pub name: &'a Value,
    pub value: &'a Value,
    /// Whether the member is its value too, as an `IntEnum`'s is.
    pub is_mixin: bool,
}

/// A Python range.
#[derive(Clone, Copy)]
pub struct Range {
    pub start: i128,
    pub step: i128,
    pub length: i128,
}

impl<'a> Instance<'a> {
    pub(super) fn read(inner: &'a Value) -> Option<Self> {
        let object = |key| inner.get(key).map_or(Some(&[][..]), Value::as_object);
        let instance = Self {
            class: inner.get("class")?.as_text()?,
            contents: inner.get("contents"),
            fields: object("fields")?,
            properties: object("properties")?,
            views: object("views")?,
            is_opaque: flag(inner, "opaque")?,
        };
        let keys = [
            "class",
            "contents",
            "fields",
            "properties",
            "views",
            "opaque",
        ];
        // The attributes of a value with contents are all properties, so that it has only one plain value.
        let is_consistent = instance.contents.is_none() || instance.fields.is_empty();
        (has_only(inner, &keys) && is_consistent).then_some(instance)
    }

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
            is_mixin: flag(inner, "mixin")?,
        };
        has_only(inner, &["class", "name", "value", "mixin"]).then_some(member)
    }
}

impl Range {
    /// From its start, stop and step.
    pub(super) fn read(inner: &Value) -> Option<Self> {
        let bound = |value: &Value| match value {
            Value::Integer(integer) => integer.digits().parse::<i128>().ok(),
            _ => None,
        };
        let [start, stop, step] = inner.as_list()? else {
            return None;
        };
        let (start, stop, step) = (bound(start)?, bound(stop)?, bound(step)?);
        let distance = stop.checked_sub(start)?.checked_mul(step.signum())?.max(0);
        let stride = step.checked_abs().filter(|&stride| stride > 0)?;
        let length = distance / stride + i128::from(distance % stride > 0);
        Some(Self {
            start,
            step,
            length,
        })
    }

    /// Its numbers, if there is room for them. They are taken from `room`.
    pub fn items(self, room: &mut usize) -> Option<Value> {
        *room = room.checked_sub(usize::try_from(self.length).ok()?)?;
        let number =
            |index: i128| super::Integer::parse(&(self.start + index * self.step).to_string());
        (0..self.length)
            .map(|index| number(index).map(Value::Integer))
            .collect()
    }
}

/// The value with each instance as its contents or its public fields. That is what a schema or a judge is given.
pub fn flattened(value: &Value) -> Value {
    let mut room = RANGE_ITEMS;
    flatten(value, &mut room)
}

fn flatten(value: &Value, room: &mut usize) -> Value {
    match Tagged::of(value) {
        Ok(Some(Tagged::Instance(Instance {
            contents: Some(contents),
            ..
        }))) => flatten(contents, room),
        // With no fields it would pass for an empty object.
        Ok(Some(Tagged::Instance(Instance {
            fields: [],
            is_opaque: true,
            ..
        }))) => value.clone(),
        Ok(Some(Tagged::Instance(Instance { fields, .. }) | Tagged::Object(fields))) => {
            let object = flatten_fields(fields, room);
            if object.get(tagged::KEY).is_some() {
                tagged::tag("object", object)
            } else {
                object
            }
        }
        Ok(Some(Tagged::Enum(member))) if member.is_mixin => flatten(member.value, room),
        Ok(Some(Tagged::Enum(member))) => Value::object([
            ("name", member.name.clone()),
            ("value", flatten(member.value, room)),
        ]),
        Ok(Some(Tagged::Range(range))) => range.items(room).unwrap_or_else(|| value.clone()),
        Ok(Some(Tagged::TypedArray { items, .. })) => items.clone(),
        Ok(Some(Tagged::Hole)) => Value::object([(tagged::KEY, "undefined".into())]),
        _ => match value {
            Value::List(items) => items.iter().map(|item| flatten(item, room)).collect(),
            Value::Object(fields) => flatten_fields(fields, room),
            _ => value.clone(),
        },
    }
}

fn flatten_fields(fields: Fields<'_>, room: &mut usize) -> Value {
    Value::Object(
        fields
            .iter()
            .map(|(key, field)| (key.clone(), flatten(field, room)))
            .collect(),
    )
}

/// Why a part of the value could not be seen, if one could not.
pub fn unseen_part(value: &Value) -> Option<&Text> {
    match value.get(tagged::KEY).and_then(Value::as_str) {
        Some("unseen") => value.get("value").and_then(Value::as_text),
        _ => value.children().find_map(unseen_part),
    }
}

pub(super) fn has_only(object: &Value, keys: &[&str]) -> bool {
    let is_known = |key: &Text| key.as_str().is_some_and(|key| keys.contains(&key));
    object
        .as_object()
        .is_some_and(|fields| fields.iter().all(|(key, _)| is_known(key)))
}

fn flag(object: &Value, key: &str) -> Option<bool> {
    match object.get(key) {
        None => Some(false),
        Some(&Value::Bool(flag)) => Some(flag),
        Some(_) => None,
    }
}
