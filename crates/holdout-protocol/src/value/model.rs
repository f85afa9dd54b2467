//! The exact JSON value, and the means to look into one.

use std::collections::HashSet;

use super::integer::Integer;
use super::wtf8::Text;

/// A JSON value, exactly as it was written.
///
/// Only tests can print one with `Debug`, so that a stray `{:?}` cannot leak a hidden case.
#[derive(Clone, PartialEq)]
#[cfg_attr(any(test, feature = "testing"), derive(Debug))]
pub enum Value {
    Null,
    Bool(bool),
    /// A number that was written with no fraction and no exponent.
    Integer(Integer),
    /// Any other number. It is always finite: NaN and the infinities are tagged values.
    Float(f64),
    String(Text),
    List(Box<[Value]>),
    /// The fields in the order in which they were written, with no repeated key.
    Object(Box<[(Text, Value)]>),
}

impl Value {
    /// Makes an object. The caller must not repeat a key.
    pub fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let fields = fields.into_iter().map(|(key, value)| (key.into(), value));
        Self::Object(fields.collect())
    }

    /// Gives the value of an object's field.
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

    /// Gives the value as a Rust string, if it is a string without half a surrogate pair.
    pub fn as_str(&self) -> Option<&str> {
        self.as_text()?.as_str()
    }

    pub fn as_text(&self) -> Option<&Text> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Self]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_object(&self) -> Option<&[(Text, Self)]> {
        match self {
            Self::Object(fields) => Some(fields),
            _ => None,
        }
    }

    /// Gives a number as JavaScript reads it, so a long integer is rounded.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Integer(integer) => Some(integer.to_f64()),
            Self::Float(float) => Some(*float),
            _ => None,
        }
    }

    /// Gives the items of a list, or the values of an object's fields. Other values have none.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let items = self.as_list().unwrap_or_default();
        let fields = self.as_object().unwrap_or_default();
        items.iter().chain(fields.iter().map(|(_, value)| value))
    }

    /// Gives the value that has this position among the [`Self::children`].
    pub fn child_mut(&mut self, position: usize) -> Option<&mut Self> {
        match self {
            Self::List(items) => items.get_mut(position),
            Self::Object(fields) => fields.get_mut(position).map(|(_, value)| value),
            _ => None,
        }
    }

    /// Copies the value, with what `replacement` makes of each string in it. Keys stay as they are.
    pub fn with_strings(&self, replacement: &mut impl FnMut(&str) -> Self) -> Self {
        match self {
            Self::List(items) => items
                .iter()
                .map(|it| it.with_strings(replacement))
                .collect(),
            Self::Object(fields) => Self::Object(
                fields
                    .iter()
                    .map(|(key, value)| (key.clone(), value.with_strings(replacement)))
                    .collect(),
            ),
            _ => self.as_str().map_or_else(|| self.clone(), replacement),
        }
    }

    /// Counts the lists and objects that are nested at the deepest point.
    pub fn depth(&self) -> usize {
        match self {
            Self::List(_) | Self::Object(_) => {
                1 + self.children().map(Self::depth).max().unwrap_or(0)
            }
            _ => 0,
        }
    }

    /// Counts this value and all those inside it.
    pub fn node_count(&self) -> usize {
        1 + self.children().map(Self::node_count).sum::<usize>()
    }

    /// Tells whether the value is cheap to keep, and to write out with one item to a line.
    pub fn is_small(&self) -> bool {
        self.node_count() <= 10_000 && self.to_json().len() <= 512 * 1024
    }

    /// Tells whether the value is so small that any work on it is over at once.
    pub fn is_tiny(&self) -> bool {
        let is_long = |text: &Text| text.as_bytes().len() > 1024;
        let has_long_part = |value: &Self| match value {
            Self::String(text) => is_long(text),
            Self::Object(fields) => fields.iter().any(|(key, _)| is_long(key)),
            Self::Integer(Integer::Large(_)) => true,
            _ => false,
        };
        self.node_count() <= 64 && !self.holds(&has_long_part)
    }

    /// Tells whether the predicate is true of this value, or of one inside it.
    pub fn holds(&self, predicate: &impl Fn(&Self) -> bool) -> bool {
        predicate(self) || self.children().any(|child| child.holds(predicate))
    }

    /// Tells whether JavaScript would read some number in the value as an infinity.
    pub fn overflows_double(&self) -> bool {
        self.as_f64().is_some_and(f64::is_infinite) || self.children().any(Self::overflows_double)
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

/// Gives the position of the first field that has the key of an earlier one.
pub fn repeated_key(fields: &[(Text, Value)]) -> Option<usize> {
    // Most objects are small, and for those a plain search is cheaper than building a set.
    if fields.len() <= 8 {
        let is_repeat = |&index: &usize| {
            fields[..index]
                .iter()
                .any(|(key, _)| *key == fields[index].0)
        };
        return (1..fields.len()).find(is_repeat);
    }
    let mut seen = HashSet::with_capacity(fields.len());
    fields.iter().position(|(key, _)| !seen.insert(key))
}
