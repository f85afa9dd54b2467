//! Reads the objects of a record strictly, and hands to serde the parts that hold no compared
//! value.

use std::time::Duration;

use holdout_protocol::value;
use holdout_protocol::value::{Text, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::evidence::flaw::EvidenceFlaw;

pub(super) type Read<T> = Result<T, EvidenceFlaw>;

/// The fields of an object that is being written, in their order.
pub(super) type Written = Vec<(&'static str, Value)>;

/// The fields of an object that have not been taken yet.
pub(super) struct Fields(Vec<(Text, Value)>);

impl Fields {
    /// Has `read` take the fields of an object, and refuses the object if a field is left over.
    pub(super) fn read<T>(object: Value, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        let Value::Object(fields) = object else {
            return Err(EvidenceFlaw::Malformed);
        };
        let mut fields = Self(fields.into());
        let result = read(&mut fields)?;
        if fields.0.is_empty() {
            Ok(result)
        } else {
            Err(EvidenceFlaw::UnknownKey)
        }
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    pub(super) fn optional(&mut self, key: &str) -> Option<Value> {
        let position = self.position(key)?;
        let (_, value) = self.0.swap_remove(position);
        Some(value)
    }

    /// Reads a field with `read`, if the object has that field.
    pub(super) fn if_present<T>(
        &mut self,
        key: &str,
        read: impl FnOnce(Value) -> Read<T>,
    ) -> Read<Option<T>> {
        self.optional(key).map(read).transpose()
    }

    pub(super) fn take(&mut self, key: &str) -> Read<Value> {
        self.optional(key).ok_or(EvidenceFlaw::Malformed)
    }

    /// Reads a field with serde. An absent field reads as null, which suits an `Option`.
    pub(super) fn typed<T: DeserializeOwned>(&mut self, key: &str) -> Read<T> {
        let text = self.optional(key).unwrap_or(Value::Null).to_json();
        serde_json::from_str(&text).map_err(|_| flaw_in::<T>(&text))
    }

    /// Reads a time, which a record has in microseconds.
    pub(super) fn time(&mut self, key: &str) -> Read<Duration> {
        let micros: i64 = self.typed(key)?;
        let micros = u64::try_from(micros).map_err(|_| EvidenceFlaw::ImpossibleTime)?;
        Ok(Duration::from_micros(micros))
    }

    pub(super) fn list<T>(&mut self, key: &str, read: impl Fn(Value) -> Read<T>) -> Read<Vec<T>> {
        let Value::List(items) = self.take(key)? else {
            return Err(EvidenceFlaw::Malformed);
        };
        items.into_iter().map(read).collect()
    }

    fn position(&self, key: &str) -> Option<usize> {
        let mut names = self.0.iter().map(|(name, _)| name.as_bytes());
        names.position(|name| name == key.as_bytes())
    }
}

/// Writes a part of a line with serde.
pub(super) fn typed(part: &impl Serialize) -> Value {
    let json = serde_json::to_vec(part).unwrap_or_default();
    value::parse(&json, 32).unwrap_or(Value::Null)
}

pub(super) fn micros(time: Duration) -> Value {
    (time.as_micros() as i64).into()
}

/// Says why a text is no `T`. The errors of serde_json do not tell an unknown field from other
/// mistakes, and those of serde_value do. serde_value only classifies the error, because it
/// would accept surplus items in a list.
fn flaw_in<T: DeserializeOwned>(text: &str) -> EvidenceFlaw {
    let Ok(untyped) = serde_json::from_str::<serde_value::Value>(text) else {
        return EvidenceFlaw::Malformed;
    };
    match untyped.deserialize_into::<T>() {
        Err(serde_value::DeserializerError::UnknownField(..)) => EvidenceFlaw::UnknownKey,
        _ => EvidenceFlaw::Malformed,
    }
}

#[cfg(test)]
mod tests {
    use holdout_protocol::value::testing::json;

    use super::*;

    #[test]
    fn a_typed_field_has_no_surplus_item() {
        let pair = |text| Fields::read(json(text), |fields| fields.typed::<(u8, u8)>("pair"));
        assert_eq!(pair(r#"{"pair": [1, 2]}"#), Ok((1, 2)));
        assert_eq!(pair(r#"{"pair": [1, 2, 3]}"#), Err(EvidenceFlaw::Malformed));
    }
}
