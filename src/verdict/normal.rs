//! A value with its tags resolved and its spelling removed, which is what equality looks at.

use crate::question::Runtime;
use crate::value::tagged::Tagged;
use crate::value::{Integer, Text, Value};

pub(super) enum Normal {
    Integer(Integer),
    Float(f64),
    /// Anything else without parts: its kind, and bytes that equal ones share.
    Atom(&'static str, Vec<u8>),
    List {
        items: Vec<Normal>,
        is_tuple: bool,
    },
    /// Sorted by key.
    Object(Vec<(Text, Normal)>),
    /// Items in no order: a set, a map's pairs, or an `unordered` list.
    Bag(&'static str, Vec<Normal>),
}

pub(super) struct Normaliser {
    pub(super) runtime: Runtime,
    pub(super) trim: bool,
}

impl Normaliser {
    /// `None` where a tag is broken. Such a value equals nothing.
    pub(super) fn normalise(&self, value: &Value) -> Option<Normal> {
        if self.runtime != Runtime::JsonRpc
            && let Some(tagged) = Tagged::of(value).ok()?
        {
            return self.tagged(tagged);
        }
        Some(match value {
            Value::Null => Normal::Atom("null", Vec::new()),
            Value::Bool(flag) => Normal::Atom("boolean", vec![u8::from(*flag)]),
            Value::Integer(integer) if self.runtime == Runtime::JsonRpc => Normal::Float(integer.to_f64()),
            Value::Integer(integer) => Normal::Integer(integer.clone()),
            Value::Float(float) => Normal::Float(*float),
            Value::String(text) if self.trim => Normal::Atom("string", trimmed(text.as_bytes())),
            Value::String(text) => Normal::Atom("string", text.as_bytes().to_vec()),
            Value::List(items) => Normal::List { items: self.all(items)?, is_tuple: false },
            Value::Object(fields) => self.object(fields.iter().map(|(key, value)| (key, value)))?,
        })
    }

    fn tagged(&self, tagged: Tagged<'_>) -> Option<Normal> {
        // Node has one type for all points in time, and no tuple. Python has one type for objects and maps.
        let in_node = self.runtime == Runtime::Node;
        let atom = |kind, text: String| Normal::Atom(kind, text.into_bytes());
        Some(match tagged {
            Tagged::BigInt(integer) => Normal::Integer(integer),
            Tagged::Float(float) => atom("float", float.to_string()),
            Tagged::Undefined => Normal::Atom("undefined", Vec::new()),
            Tagged::Bytes(bytes) => Normal::Atom("bytes", bytes),
            Tagged::Date(date) if in_node => atom("instant", date.at(0, 0, 0, 0).to_string()),
            Tagged::Date(date) => atom("date", date.to_string()),
            Tagged::DateTime { time, has_offset } if has_offset || in_node => atom("instant", time.to_string()),
            Tagged::DateTime { time, .. } => atom("local time", time.to_string()),
            Tagged::Duration(duration) => atom("duration", duration.as_nanos().to_string()),
            Tagged::Decimal(decimal) => atom("decimal", decimal),
            Tagged::Tool(name) => atom("tool", name.to_owned()),
            Tagged::Tuple(items) => Normal::List { items: self.all(items)?, is_tuple: !in_node },
            Tagged::Set(items) => Normal::Bag("set", self.all(items)?),
            Tagged::Map(pairs) => match pairs.iter().map(string_pair).collect::<Option<Vec<_>>>() {
                Some(fields) if !in_node => self.object(fields)?,
                _ => Normal::Bag("map", self.all(pairs)?),
            },
            Tagged::Object(fields) => self.object(fields.iter().map(|(key, value)| (key, value)))?,
            Tagged::New(_) => return None,
        })
    }

    fn all(&self, items: &[Value]) -> Option<Vec<Normal>> {
        items.iter().map(|item| self.normalise(item)).collect()
    }

    fn object<'a>(&self, fields: impl IntoIterator<Item = (&'a Text, &'a Value)>) -> Option<Normal> {
        let fields = fields.into_iter().map(|(key, value)| Some((key.clone(), self.normalise(value)?)));
        let mut fields = fields.collect::<Option<Vec<_>>>()?;
        fields.sort_by(|(left, _), (right, _)| left.cmp(right));
        Some(Normal::Object(fields))
    }
}

impl Normal {
    /// Drops the part that a JSON Pointer names. In a list, `*` names every item.
    pub(super) fn ignore(&mut self, pointer: &[String]) {
        let Some((segment, rest)) = pointer.split_first() else {
            *self = Self::Atom("ignored", Vec::new());
            return;
        };
        let is_named = |key: &Text| key.as_bytes() == segment.as_bytes();
        match self {
            Self::Object(fields) if rest.is_empty() => fields.retain(|(key, _)| !is_named(key)),
            Self::Object(fields) => {
                fields.iter_mut().filter(|(key, _)| is_named(key)).for_each(|(_, value)| value.ignore(rest));
            }
            Self::List { items, .. } if segment == "*" => items.iter_mut().for_each(|item| item.ignore(rest)),
            Self::List { items, .. } => {
                if let Some(item) = segment.parse().ok().and_then(|index: usize| items.get_mut(index)) {
                    item.ignore(rest);
                }
            }
            _ => {}
        }
    }
}

fn string_pair(pair: &Value) -> Option<(&Text, &Value)> {
    if let [Value::String(key), value] = pair.as_list()? { Some((key, value)) } else { None }
}

/// Without white space at the end of any line, which takes the CR of a CRLF too, or at the end of the text.
fn trimmed(text: &[u8]) -> Vec<u8> {
    let lines = text.trim_ascii_end().split(|&byte| byte == b'\n');
    lines.map(<[u8]>::trim_ascii_end).collect::<Vec<_>>().join(&b'\n')
}
