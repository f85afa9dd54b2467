//! The values that cross the sandbox's boundary.
//!
//! `serde_json::Value` cannot serve: it keeps the last of two equal keys, rounds long integers and refuses half a
//! surrogate pair. Each of those could turn a wrong answer into a right one, or the reverse.

mod decoded;
pub mod instance;
mod parse;
mod pattern;
mod recently_compiled;
mod schema;
mod secrets;
mod spelling;
pub mod tagged;
mod write;

pub use self::parse::{Syntax, parse, parse_keeping_repeats, parse_with_lines};
pub use self::pattern::{TextPattern, passed_pattern_limit};
pub use self::schema::Schema;
pub use self::secrets::Secrets;

/// A JSON value, exactly as it was written. Only tests can print one with `Debug`.
#[derive(Clone, PartialEq)]
#[cfg_attr(any(test, feature = "testing"), derive(Debug))]
pub enum Value {
    Null,
    Bool(bool),
    Integer(Integer),
    /// Always finite.
    Float(f64),
    String(Text),
    List(Box<[Value]>),
    /// In written order, with no repeated key.
    Object(Box<[(Text, Value)]>),
}

/// An integer of any size. Each has one representation, so equality is structural.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(any(test, feature = "testing"), derive(Debug))]
pub enum Integer {
    Small(i64),
    /// Decimal digits with no leading zero, after an optional minus sign.
    Large(Box<str>),
}

/// A string in WTF-8: UTF-8 that may also hold unpaired surrogates.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(any(test, feature = "testing"), derive(Debug))]
pub struct Text(Box<[u8]>);

impl Value {
    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Object(
            fields
                .into_iter()
                .map(|(key, value)| (key.into(), value))
                .collect(),
        )
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_object()?
            .iter()
            .find(|(name, _)| name.as_bytes() == key.as_bytes())
            .map(|(_, value)| value)
    }

    /// Moves a field's value out, and leaves null in its place.
    pub fn take(&mut self, key: &str) -> Option<Self> {
        let Self::Object(fields) = self else {
            return None;
        };
        let (_, value) = fields
            .iter_mut()
            .find(|(name, _)| name.as_bytes() == key.as_bytes())?;
        Some(std::mem::replace(value, Self::Null))
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text()?.as_str()
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let Self::String(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub fn as_list(&self) -> Option<&[Self]> {
        if let Self::List(items) = self {
            Some(items)
        } else {
            None
        }
    }

    pub fn as_object(&self) -> Option<&[(Text, Self)]> {
        if let Self::Object(fields) = self {
            Some(fields)
        } else {
            None
        }
    }

    /// The number as JavaScript reads it.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Integer(integer) => Some(integer.to_f64()),
            Self::Float(float) => Some(*float),
            _ => None,
        }
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let fields = self
            .as_object()
            .unwrap_or_default()
            .iter()
            .map(|(_, value)| value);
        self.as_list().unwrap_or_default().iter().chain(fields)
    }

    pub fn child_mut(&mut self, position: usize) -> Option<&mut Self> {
        match self {
            Self::List(items) => items.get_mut(position),
            Self::Object(fields) => fields.get_mut(position).map(|(_, value)| value),
            _ => None,
        }
    }

    /// How many lists and objects are nested at the deepest point.
    pub fn depth(&self) -> usize {
        match self {
            Self::List(_) | Self::Object(_) => {
                1 + self.children().map(Self::depth).max().unwrap_or(0)
            }
            _ => 0,
        }
    }

    /// This value and all those inside it.
    pub fn node_count(&self) -> usize {
        1 + self.children().map(Self::node_count).sum::<usize>()
    }

    /// Whether it is cheap to keep, and to write out one item to a line.
    pub fn is_small(&self) -> bool {
        self.node_count() <= 10_000 && self.to_json().len() <= 512 * 1024
    }

    /// Whether any work on it is over at once.
    pub fn is_tiny(&self) -> bool {
        let is_long = |text: &Text| text.0.len() > 1024;
        let has_long_part = |value: &Self| match value {
            Self::String(text) => is_long(text),
            Self::Object(fields) => fields.iter().any(|(key, _)| is_long(key)),
            _ => matches!(value, Self::Integer(Integer::Large(_))),
        };
        self.node_count() <= 64 && !self.holds(&has_long_part)
    }

    /// Whether this value or one inside it is such.
    pub fn holds(&self, is_such: &impl Fn(&Self) -> bool) -> bool {
        is_such(self) || self.children().any(|child| child.holds(is_such))
    }

    /// Whether JavaScript would read some number in here as an infinity.
    pub fn overflows_double(&self) -> bool {
        self.as_f64().is_some_and(f64::is_infinite) || self.children().any(Self::overflows_double)
    }
}

impl Integer {
    /// Reads `-?[0-9]+`.
    pub fn parse(text: &str) -> Option<Self> {
        let (sign, digits) = text
            .strip_prefix('-')
            .map_or(("", text), |digits| ("-", digits));
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        Some(text.parse().map_or_else(
            |_| Self::Large(format!("{sign}{}", digits.trim_start_matches('0')).into()),
            Self::Small,
        ))
    }

    /// The integer that a float is exactly, if there is one.
    pub fn from_f64(float: f64) -> Option<Self> {
        if float.fract() == 0.0 {
            Self::parse(&format!("{float:.0}"))
        } else {
            None
        }
    }

    pub fn to_f64(&self) -> f64 {
        match self {
            Self::Small(small) => *small as f64,
            Self::Large(digits) => digits.parse().unwrap_or(f64::INFINITY),
        }
    }

    pub fn fits_double(&self) -> bool {
        Self::from_f64(self.to_f64()).as_ref() == Some(self)
    }

    pub fn digits(&self) -> String {
        match self {
            Self::Small(small) => small.to_string(),
            Self::Large(digits) => digits.to_string(),
        }
    }
}

impl Text {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// `None` where the text holds half a surrogate pair.
    pub fn as_str(&self) -> Option<&str> {
        std::str::from_utf8(&self.0).ok()
    }

    pub fn lossy(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.as_bytes().into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(Text(text.into_bytes().into()))
    }
}

impl FromIterator<Self> for Value {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}

impl From<i64> for Value {
    fn from(integer: i64) -> Self {
        Self::Integer(Integer::Small(integer))
    }
}

/// Whether two fields of an object have the same key.
pub fn repeated_key(fields: &[(Text, Value)]) -> Option<usize> {
    if fields.len() <= 8 {
        return (1..fields.len()).find(|&index| {
            fields[..index]
                .iter()
                .any(|(key, _)| *key == fields[index].0)
        });
    }
    let mut seen = std::collections::HashSet::with_capacity(fields.len());
    fields.iter().position(|(key, _)| !seen.insert(key))
}

#[cfg(any(test, feature = "testing"))]
pub mod testing;
