//! Turns a value into its [`Normal`] form. Each function gives `None` where a tag is broken, and
//! such a value equals nothing.

use std::cell::Cell;

use holdout_protocol::runtime::{Runtime, ValueModel};
use holdout_protocol::value::instance::RANGE_ITEMS;
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Text, Value};

use super::normal::{Instance, ListKind, Normal, Printed};

pub(super) struct Normaliser {
    pub runtime: Runtime,
    pub trim: bool,
}

impl Normaliser {
    pub(super) fn normalise(&self, value: &Value) -> Option<Normal> {
        let pass = Pass {
            model: self.runtime.values(),
            trim: self.trim,
            range_room: Cell::new(RANGE_ITEMS),
        };
        pass.normalise(value)
    }
}

/// The work on one value.
struct Pass {
    model: ValueModel,
    trim: bool,
    /// How many more items of ranges may be spelled out. A few bytes could stand for billions.
    range_room: Cell<usize>,
}

impl Pass {
    fn normalise(&self, value: &Value) -> Option<Normal> {
        let is_plain_json = self.model.is_plain_json();
        if self.model.has_tags()
            && let Some(tagged) = Tagged::of(value).ok()?
        {
            return self.tagged(tagged, value);
        }
        Some(match value {
            Value::Null => Normal::Atom("null", Vec::new()),
            Value::Bool(flag) => Normal::Atom("boolean", vec![u8::from(*flag)]),
            Value::Integer(integer) if is_plain_json => Normal::Float(integer.to_f64()),
            Value::Integer(integer) => Normal::Integer(integer.clone()),
            Value::Float(float) => Normal::Float(*float),
            Value::String(text) if self.trim => Normal::Atom("string", trimmed(text.as_bytes())),
            Value::String(text) => Normal::Atom("string", text.as_bytes().to_vec()),
            Value::List(items) => Normal::List(ListKind::List, self.items(items)?),
            Value::Object(fields) => Normal::Object(self.fields(fields)?),
        })
    }

    fn tagged(&self, tagged: Tagged<'_>, written: &Value) -> Option<Normal> {
        // Node has one type for all points in time, and no tuple. Python has one type for objects
        // and maps.
        let in_node = self.model.has_javascript_types();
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
            Tagged::DateTime { time, offset } => match offset {
                Some(offset) => detailed(atom("instant", time.to_string()), offset.to_string()),
                None => atom("local time", time.to_string()),
            },
            Tagged::Duration(duration) => atom("duration", duration.as_nanos().to_string()),
            Tagged::Decimal(decimal) => {
                detailed(atom("decimal", decimal), written.get("value")?.to_json())
            }
            Tagged::Tool(name) => atom("tool", name.to_owned()),
            Tagged::Tuple(items) if in_node => Normal::List(ListKind::List, self.items(items)?),
            Tagged::Tuple(items) => Normal::List(ListKind::Tuple, self.items(items)?),
            Tagged::Set(items) => Normal::Bag("set", self.items(items)?),
            Tagged::Map(pairs) => match pairs.iter().map(string_pair).collect::<Option<Vec<_>>>() {
                Some(fields) if !in_node => Normal::Object(self.sorted(fields)?),
                _ => Normal::Bag("map", self.items(pairs)?),
            },
            Tagged::Object(fields) => Normal::Object(self.fields(fields)?),
            Tagged::New(_) => return None,
            Tagged::Named(kind, text) => Normal::Atom(kind, text.as_bytes().to_vec()),
            Tagged::Placeholder(kind, value) => atom(kind, value.to_json()),
            Tagged::Hole => Normal::Atom("hole", Vec::new()),
            Tagged::Unseen => Normal::Unseen,
            Tagged::Printed(streams) => {
                let nothing = if in_node { "undefined" } else { "null" };
                let returned = Normal::Atom(nothing, Vec::new());
                let streams = self.fields(streams)?;
                Normal::Printed(Box::new(Printed { returned, streams }))
            }
            tagged => Normal::Instance(Box::new(self.instance(tagged)?)),
        })
    }

    /// Normalises the kinds of value that have a class.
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
                        ..container(member.class.clone(), value)
                    }
                } else {
                    let fields = Normal::Object(vec![name, ("value".into(), value)]);
                    Instance {
                        has_contents: false,
                        ..container(member.class.clone(), fields)
                    }
                }
            }
            Tagged::TypedArray { class, items } => container(class.clone(), self.normalise(items)?),
            Tagged::Stream { contents, position } => Instance {
                properties: vec![("position".into(), self.normalise(position)?)],
                is_stream: true,
                ..container("stream".into(), self.normalise(contents)?)
            },
            Tagged::Range(range) => {
                let mut room = self.range_room.get();
                let contents = match range.items(&mut room) {
                    Some(items) => self.normalise(&items)?,
                    None => {
                        let bounds = format!("{} {} {}", range.start, range.step, range.length);
                        Normal::Atom("range", bounds.into())
                    }
                };
                self.range_room.set(room);
                container("range".into(), contents)
            }
            Tagged::Complex(parts) => {
                let names = ["real", "imag"].map(Text::from);
                without_plain_form("complex", self.sorted(names.iter().zip(parts))?)
            }
            Tagged::RegExp { source, flags } => {
                // White space counts in a pattern, whatever `trim` says.
                let source = Normal::Atom("source", source.to_json().into_bytes());
                let flags = Normal::Atom("flags", flags.into_bytes());
                let properties = vec![("flags".into(), flags), ("source".into(), source)];
                without_plain_form("regexp", properties)
            }
            _ => return None,
        })
    }

    fn items(&self, items: &[Value]) -> Option<Vec<Normal>> {
        items.iter().map(|item| self.normalise(item)).collect()
    }

    fn fields(&self, fields: &[(Text, Value)]) -> Option<Vec<(Text, Normal)>> {
        self.sorted(fields.iter().map(|(key, value)| (key, value)))
    }

    fn sorted<'a>(
        &self,
        fields: impl IntoIterator<Item = (&'a Text, &'a Value)>,
    ) -> Option<Vec<(Text, Normal)>> {
        let mut sorted = Vec::new();
        for (key, value) in fields {
            sorted.push((key.clone(), self.normalise(value)?));
        }
        sorted.sort_by(|(left, _), (right, _)| left.cmp(right));
        Some(sorted)
    }
}

/// Makes an instance that has contents and nothing else.
fn container(class: Text, contents: Normal) -> Instance {
    Instance {
        class,
        plain: contents,
        has_contents: true,
        properties: Vec::new(),
        views: Vec::new(),
        is_opaque: false,
        is_stream: false,
    }
}

/// Makes an instance that is known by its properties, and for which no plain value can stand.
fn without_plain_form(kind: &'static str, properties: Vec<(Text, Normal)>) -> Instance {
    Instance {
        properties,
        ..container(kind.into(), Normal::Atom(kind, Vec::new()))
    }
}

fn string_pair(pair: &Value) -> Option<(&Text, &Value)> {
    match pair.as_list()? {
        [Value::String(key), value] => Some((key, value)),
        _ => None,
    }
}

/// Removes white space from the end of the text and of each line, and so the CR of a CRLF too.
fn trimmed(text: &[u8]) -> Vec<u8> {
    let lines = text.trim_ascii_end().split(|&byte| byte == b'\n');
    let lines: Vec<_> = lines.map(<[u8]>::trim_ascii_end).collect();
    lines.join(&b'\n')
}
