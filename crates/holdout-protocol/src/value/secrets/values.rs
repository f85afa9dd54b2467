//! Removes secrets from the strings, keys, numbers and bytes of a value, and keeps the value
//! well-formed.
//!
//! Each private function here gives `None` for a value that holds no secret, so that such a value
//! is never copied.

use std::borrow::Cow;

use super::search::{REDACTED, Secrets};
use crate::value::model::{Value, repeated_key};
use crate::value::tagged;
use crate::value::tagged::Tagged;
use crate::value::wtf8::Text;

impl Secrets {
    /// Tells whether a value holds any of the secrets.
    pub fn are_in(&self, value: &Value) -> bool {
        matches!(self.value(value), Cow::Owned(_))
    }

    /// Gives a value without the secrets. It is borrowed if it holds none. No tag is left broken.
    pub fn value<'a>(&self, value: &'a Value) -> Cow<'a, Value> {
        if self.is_empty() {
            return Cow::Borrowed(value);
        }
        match self.redact(value) {
            Some(redacted) => Cow::Owned(redacted),
            None => Cow::Borrowed(value),
        }
    }

    fn redact(&self, value: &Value) -> Option<Value> {
        let (Ok(Some(tagged)), Some(inner)) = (Tagged::of(value), value.get("value")) else {
            return self.redact_plain(value);
        };
        let inner = match tagged {
            Tagged::Bytes(bytes) => {
                let kept = self.bytes(&bytes);
                return (kept != bytes).then(|| tagged::bytes(&kept));
            }
            Tagged::Object(_) | Tagged::Instance(_) | Tagged::Printed(_) => {
                self.redact_plain(inner)?
            }
            _ if inner.as_list().is_some() => self.redact(inner)?,
            // A marker inside a date or a bigint would break the tag, so the whole tag goes.
            _ => return self.redact(inner).map(|_| REDACTED.into()),
        };
        let kind = value
            .get(tagged::KEY)
            .and_then(Value::as_str)
            .unwrap_or_default();
        Some(tagged::tag(kind, inner))
    }

    /// Redacts a value without taking it for a tag. A number that spells a secret becomes a string.
    fn redact_plain(&self, value: &Value) -> Option<Value> {
        match value {
            Value::Null | Value::Bool(_) => None,
            Value::String(text) => self.redact_text(text).map(Value::String),
            Value::Integer(_) | Value::Float(_) => {
                let digits = Text::from(value.to_json().as_str());
                self.redact_text(&digits).map(Value::String)
            }
            Value::List(_) | Value::Object(_) => self.redact_children(value),
        }
    }

    /// Redacts the items of a list, or the values and the keys of an object.
    fn redact_children(&self, value: &Value) -> Option<Value> {
        let mut copy = None;
        for (position, child) in value.children().enumerate() {
            if let Some(redacted) = self.redact(child) {
                let copy = copy.get_or_insert_with(|| value.clone());
                *copy.child_mut(position)? = redacted;
            }
        }
        for (position, (key, _)) in value.as_object().unwrap_or_default().iter().enumerate() {
            if key.as_bytes() != tagged::KEY.as_bytes()
                && let Some(redacted) = self.redact_text(key)
                && let Value::Object(fields) = copy.get_or_insert_with(|| value.clone())
            {
                fields[position].0 = redacted;
            }
        }
        match copy? {
            // Two keys that differed only in their secrets have become equal, which no object
            // allows.
            Value::Object(fields) if repeated_key(&fields).is_some() => Some(REDACTED.into()),
            copy => Some(copy),
        }
    }

    fn redact_text(&self, text: &Text) -> Option<Text> {
        let kept = self.bytes(text.as_bytes());
        (kept != text.as_bytes()).then(|| Text::from(&*String::from_utf8_lossy(&kept)))
    }
}
