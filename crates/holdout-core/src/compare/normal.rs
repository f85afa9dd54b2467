//! The form in which values are compared: tags are resolved, and differences of spelling are gone.

use holdout_protocol::value::{Integer, Text};

pub(super) enum Normal {
    Integer(Integer),
    Float(f64),
    /// Any other value without parts: its kind, and bytes that equal values share.
    Atom(&'static str, Vec<u8>),
    List(ListKind, Vec<Normal>),
    /// The fields are sorted by key.
    Object(Vec<(Text, Normal)>),
    /// Items in no order: those of a set, or the pairs of a map.
    Bag(&'static str, Vec<Normal>),
    /// A value with a detail that only a strict comparison minds, such as trailing zeros.
    Detailed(Box<Normal>, String),
    Instance(Box<Instance>),
    Printed(Box<Printed>),
    /// A part that the worker could not write. It equals nothing.
    Unseen,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ListKind {
    List,
    Tuple,
}

/// Named values, sorted by name.
pub(super) type Fields = [(Text, Normal)];

pub(super) struct Instance {
    pub class: Text,
    /// What a plan may write in its place: its contents, or else an object of its public fields.
    pub plain: Normal,
    pub has_contents: bool,
    pub properties: Vec<(Text, Normal)>,
    /// What the class itself offers to show its state, such as `toJSON` or `__repr__`.
    pub views: Vec<(Text, Normal)>,
    /// Whether the instance may have state that its fields do not show.
    pub is_opaque: bool,
    pub is_stream: bool,
}

/// The result of a call that printed something and returned nothing.
pub(super) struct Printed {
    /// The language's value for nothing.
    pub returned: Normal,
    pub streams: Vec<(Text, Normal)>,
}

impl Normal {
    /// Gives the value without its class, its properties, its details and its output.
    pub(super) fn plain(&self) -> &Self {
        match self {
            Self::Detailed(value, _) => value.plain(),
            Self::Instance(instance) => instance.plain.plain(),
            Self::Printed(printed) => &printed.returned,
            _ => self,
        }
    }

    /// Gives what the call returned, and what it printed.
    pub(super) fn with_output(&self) -> (&Self, &Fields) {
        match self {
            Self::Printed(printed) => (&printed.returned, &printed.streams),
            _ => (self, &[]),
        }
    }

    /// Drops the part that a JSON Pointer names. In a list, `*` names every item.
    pub(super) fn ignore(&mut self, pointer: &[String]) {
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
            Self::List(_, items) if segment == "*" => {
                for item in items {
                    item.ignore(rest);
                }
            }
            Self::List(_, items) => {
                if let Ok(index) = segment.parse::<usize>()
                    && let Some(item) = items.get_mut(index)
                {
                    item.ignore(rest);
                }
            }
            _ => {}
        }
    }
}

/// Drops the field, or the part of one, that a pointer names. An empty pointer names every field.
fn ignore_field(fields: &mut Vec<(Text, Normal)>, pointer: &[String]) {
    let Some((segment, rest)) = pointer.split_first() else {
        return fields.clear();
    };
    let is_named = |key: &Text| key.as_bytes() == segment.as_bytes();
    if rest.is_empty() {
        return fields.retain(|(key, _)| !is_named(key));
    }
    for (key, value) in fields {
        if is_named(key) {
            value.ignore(rest);
        }
    }
}
