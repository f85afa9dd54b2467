//! Strings that can hold half a surrogate pair. Those of JavaScript and Python can, and a Rust
//! `String` cannot.

use std::borrow::Cow;

/// A string in WTF-8, which is UTF-8 that may also hold unpaired surrogates.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(any(test, feature = "testing"), derive(Debug))]
pub struct Text(pub(super) Box<[u8]>);

impl Text {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Gives the text as a Rust string, or `None` if it holds half a surrogate pair.
    pub fn as_str(&self) -> Option<&str> {
        std::str::from_utf8(&self.0).ok()
    }

    /// Gives the text with replacement characters in place of any half of a surrogate pair.
    pub fn lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.as_bytes().into())
    }
}
