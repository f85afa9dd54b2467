//! A value with its tags resolved and its spelling removed, which is what equality looks at.

use std::cell::Cell;

use holdout_protocol::runtime::{Runtime, ValueModel};
use holdout_protocol::value::instance::RANGE_ITEMS;
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Integer, Text, Value};

pub(crate) enum Normal {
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
    /// A value with a detail that only a strict comparison minds, such as the trailing zeros of a decimal.
    Detailed(Box<Normal>, String),
    Instance(Box<Instance>),
    Printed(Box<Printed>),
    /// A part that the worker could not write. It equals nothing.
    Unseen,
}

/// Sorted by name.
pub(crate) type Fields = [(Text, Normal)];

pub(crate) struct Instance {
    pub class: Text,
    /// What a plan may write in its place: its contents, or else an object of its public fields.
    pub plain: Normal,
    pub has_contents: bool,
    pub properties: Vec<(Text, Normal)>,
    pub views: Vec<(Text, Normal)>,
    pub is_opaque: bool,
    pub is_stream: bool,
}

pub(crate) struct Printed {
    /// The language's value for nothing.
    pub returned: Normal,
    pub streams: Vec<(Text, Normal)>,
}

pub(crate) struct Normaliser {
    pub runtime: Runtime,
    pub trim: bool,
}

/// The work on one value.
struct Pass {
    runtime: Runtime,
    trim: bool,
    /// How many more numbers of ranges may be spelled out. A few bytes of an answer could stand for billions.
    range_room: Cell<usize>,
}

impl Normaliser {
    /// `None` where a tag is broken. Such a value equals nothing.
    pub(crate) fn normalise(&self, value: &Value) -> Option<Normal> {
        Pass {
            runtime: self.runtime,
            trim: self.trim,
            range_room: Cell::new(RANGE_ITEMS),
        }
        .normalise(value)
    }
}

impl Pass {
    fn normalise(&self, value: &Value) -> Option<Normal> {
        if self.runtime.values() != ValueModel::PlainJson
            && let Some(tagged) = Tagged::of(value).ok()?
        {
            return self.tagged(tagged, value);
        }
        Some(match value {
            Value::Null => Normal::Atom("null", Vec::new()),
            Value::Bool(flag) => Normal::Atom("boolean", vec![u8::from(*flag)]),
            Value::Integer(integer) if self.runtime.values() == ValueModel::PlainJson => {
                Normal::Float(integer.to_f64())
            }
            Value::Integer(integer) => Normal::Integer(integer.clone()),
            Value::Float(float) => Normal::Float(*float),
            Value::String(text) if self.trim => Normal::Atom("string", trimmed(text.as_bytes())),
            Value::String(text) => Normal::Atom("string", text.as_bytes().to_vec()),
            Value::List(items) => Normal::List {
                items: self.all(items)?,
                is_tuple: false,
            },
            Value::Object(fields) => self.object(fields.iter().map(|(key, value)| (key, value)))?,
        })
    }

    fn tagged(&self, tagged: Tagged<'_>, written: &Value) -> Option<Normal> {
        // Node has one type for all points in time, and no tuple. Python has one type for objects and maps.
        let in_node = self.runtime.values() == ValueModel::JavaScript;
        let atom = |kind, text: String| Normal::Atom(kind, text.into_bytes());
        let detailed = |value, detail| Normal::Detailed(Box::new(value), detail);
        Some(match tagged {
            Tagged::BigInt(integer) if in_node => {
                detailed(Normal::Integer(integer), "bigint".to_owned())
            }
            Tagged::BigInt(integer) => Normal::Integer(integer),
            Tagged::Float(float) => atom("float", float.to_string()),
            Tagged::Undefined => Normal::Atom("undefined", Vec::new()),
            Tagged::Bytes(bytes) => Normal::Atom("bytes", bytes),
            Tagged::Date(date) if in_node => atom("instant", date.at(0, 0, 0, 0).to_string()),
            Tagged::Date(date) => atom("date", date.to_string()),
            Tagged::DateTime { time, .. } if in_node => atom("instant", time.to_string()),
            Tagged::DateTime {
                time,
                offset: Some(offset),
            } => detailed(atom("instant", time.to_string()), offset.to_string()),
            Tagged::DateTime { time, .. } => atom("local time", time.to_string()),
            Tagged::Duration(duration) => atom("duration", duration.as_nanos().to_string()),
            Tagged::Decimal(decimal) => {
                detailed(atom("decimal", decimal), written.get("value")?.to_json())
            }
            Tagged::Tool(name) => atom("tool", name.to_owned()),
            Tagged::Tuple(items) => Normal::List {
                items: self.all(items)?,
                is_tuple: !in_node,
            },
            Tagged::Set(items) => Normal::Bag("set", self.all(items)?),
            Tagged::Map(pairs) => match pairs.iter().map(string_pair).collect::<Option<Vec<_>>>() {
                Some(fields) if !in_node => self.object(fields)?,
                _ => Normal::Bag("map", self.all(pairs)?),
            },
            Tagged::Object(fields) => {
                self.object(fields.iter().map(|(key, value)| (key, value)))?
            }
            Tagged::New(_) => return None,
            Tagged::Named(kind, text) => Normal::Atom(kind, text.as_bytes().to_vec()),
            Tagged::Placeholder(kind, value) => atom(kind, value.to_json()),
            Tagged::Hole => Normal::Atom("hole", Vec::new()),
            Tagged::Unseen => Normal::Unseen,
            Tagged::Printed(streams) => {
                let returned = Normal::Atom(if in_node { "undefined" } else { "null" }, Vec::new());
                Normal::Printed(Box::new(Printed {
                    returned,
                    streams: self.fields(streams)?,
                }))
            }
            tagged => Normal::Instance(Box::new(self.instance(tagged)?)),
        })
    }

    /// For the kinds that have a class.
    fn instance(&self, tagged: Tagged<'_>) -> Option<Instance> {
        Some(match tagged {
            Tagged::Instance(instance) => Instance {
                class: instance.class.clone(),
                plain: match instance.contents {
                    Some(contents) => self.normalise(contents)?,
                    None => Normal::Object(self.fields(instance.fields)?),
                },
                has_contents: instance.contents.is_some(),
                properties: self.fields(instance.properties)?,
                views: self.fields(instance.views)?,
                is_opaque: instance.is_opaque,
                is_stream: false,
            },
            Tagged::Enum(member) => {
                let name = ("name".into(), self.normalise(member.name)?);
                let value = self.normalise(member.value)?;
                if member.is_mixin {
                    Instance {
                        properties: vec![name],
                        ..Instance::holding(member.class.clone(), value)
                    }
                } else {
                    let fields = Normal::Object(vec![name, ("value".into(), value)]);
                    Instance {
                        has_contents: false,
                        ..Instance::holding(member.class.clone(), fields)
                    }
                }
            }
            Tagged::TypedArray { class, items } => {
                Instance::holding(class.clone(), self.normalise(items)?)
            }
            Tagged::Stream { contents, position } => Instance {
                properties: vec![("position".into(), self.normalise(position)?)],
                is_stream: true,
                ..Instance::holding("stream".into(), self.normalise(contents)?)
            },
            Tagged::Range(range) => {
                let mut room = self.range_room.get();
                let contents = match range.items(&mut room) {
                    Some(items) => self.normalise(&items)?,
                    None => Normal::Atom(
                        "range",
                        format!("{} {} {}", range.start, range.step, range.length).into(),
                    ),
                };
                self.range_room.set(room);
                Instance::holding("range".into(), contents)
            }
            Tagged::Complex(parts) => {
                let names = ["real", "imag"].map(Text::from);
                Instance::known_by("complex", self.sorted(names.iter().zip(parts))?)
            }
            Tagged::RegExp { source, flags } => {
                // White space counts in a pattern, whatever `trim` says.
                let source = Normal::Atom("source", source.to_json().into_bytes());
                let flags = Normal::Atom("flags", flags.into_bytes());
                Instance::known_by(
                    "regexp",
                    vec![("flags".into(), flags), ("source".into(), source)],
                )
            }
            _ => return None,
        })
    }

    fn all(&self, items: &[Value]) -> Option<Vec<Normal>> {
        items.iter().map(|item| self.normalise(item)).collect()
    }

    fn object<'a>(
        &self,
        fields: impl IntoIterator<Item = (&'a Text, &'a Value)>,
    ) -> Option<Normal> {
        self.sorted(fields).map(Normal::Object)
    }

    fn fields(&self, fields: &[(Text, Value)]) -> Option<Vec<(Text, Normal)>> {
        self.sorted(fields.iter().map(|(key, value)| (key, value)))
    }

    fn sorted<'a>(
        &self,
        fields: impl IntoIterator<Item = (&'a Text, &'a Value)>,
    ) -> Option<Vec<(Text, Normal)>> {
        let fields = fields
            .into_iter()
            .map(|(key, value)| Some((key.clone(), self.normalise(value)?)));
        let mut fields = fields.collect::<Option<Vec<_>>>()?;
        fields.sort_by(|(left, _), (right, _)| left.cmp(right));
        Some(fields)
    }
}

impl Instance {
    fn holding(class: Text, contents: Normal) -> Self {
        Self {
            class,
            plain: contents,
            has_contents: true,
            properties: Vec::new(),
            views: Vec::new(),
            is_opaque: false,
            is_stream: false,
        }
    }

    /// For a kind that no plain value can stand for.
    fn known_by(kind: &'static str, properties: Vec<(Text, Normal)>) -> Self {
        Self {
            properties,
            ..Self::holding(kind.into(), Normal::Atom(kind, Vec::new()))
        }
    }
}

impl Normal {
    /// The value without what only a whole form says: its class, its properties, its details and its output.
    pub(crate) fn plain(&self) -> &Self {
        match self {
            Self::Detailed(value, _) => value.plain(),
            Self::Instance(instance) => instance.plain.plain(),
            Self::Printed(printed) => &printed.returned,
            _ => self,
        }
    }

    /// Drops the part that a JSON Pointer names. In a list, `*` names every item.
    pub(crate) fn ignore(&mut self, pointer: &[String]) {
        let Some((segment, rest)) = pointer.split_first() else {
            *self = Self::Atom("ignored", Vec::new());
            return;
        };
        match self {
            Self::Object(fields) => ignore_field(fields, pointer),
            Self::Printed(printed) => ignore_field(&mut printed.streams, pointer),
            Self::Instance(instance) if segment == "$views" => {
                ignore_field(&mut instance.views, rest)
            }
            Self::Instance(instance) => {
                instance.plain.ignore(pointer);
                ignore_field(&mut instance.properties, pointer);
            }
            Self::List { items, .. } if segment == "*" => {
                items.iter_mut().for_each(|item| item.ignore(rest))
            }
            Self::List { items, .. } => {
                if let Some(item) = segment
                    .parse()
                    .ok()
                    .and_then(|index: usize| items.get_mut(index))
                {
                    item.ignore(rest);
                }
            }
            _ => {}
        }
    }
}

/// An empty pointer names them all.
fn ignore_field(fields: &mut Vec<(Text, Normal)>, pointer: &[String]) {
    let Some((segment, rest)) = pointer.split_first() else {
        return fields.clear();
    };
    let is_named = |key: &Text| key.as_bytes() == segment.as_bytes();
    if rest.is_empty() {
        fields.retain(|(key, _)| !is_named(key));
    } else {
        fields
            .iter_mut()
            .filter(|(key, _)| is_named(key))
            .for_each(|(_, value)| value.ignore(rest));
    }
}

fn string_pair(pair: &Value) -> Option<(&Text, &Value)> {
    if let [Value::String(key), value] = pair.as_list()? {
        Some((key, value))
    } else {
        None
    }
}

/// Without white space at the end of any line, which takes the CR of a CRLF too, or at the end of the text.
fn trimmed(text: &[u8]) -> Vec<u8> {
    let lines = text.trim_ascii_end().split(|&byte| byte == b'\n');
    lines
        .map(<[u8]>::trim_ascii_end)
        .collect::<Vec<_>>()
        .join(&b'\n')
}
