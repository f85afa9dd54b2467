//! Strict reading of a record's objects, and the bridge to serde for parts that hold no compared value.

use std::time::Duration;

use holdout_protocol::value;
use holdout_protocol::value::{Text, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::audit::EvidenceFlaw;

pub(super) type Read<T> = Result<T, EvidenceFlaw>;

/// The fields that have not been taken yet.
pub(super) struct Fields(Vec<(Text, Value)>);

impl Fields {
    /// Refuses an object of which `read` leaves a field.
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

    pub(super) fn optional(&mut self, key: &str) -> Option<Value> {
        let position = self
            .0
            .iter()
            .position(|(name, _)| name.as_bytes() == key.as_bytes())?;
        Some(self.0.swap_remove(position).1)
    }

    pub(super) fn take(&mut self, key: &str) -> Read<Value> {
        self.optional(key).ok_or(EvidenceFlaw::Malformed)
    }

    /// An absent field reads as null, which suits an `Option`.
    pub(super) fn typed<T: DeserializeOwned>(&mut self, key: &str) -> Read<T> {
        let text = self.optional(key).unwrap_or(Value::Null).to_json();
        // Unlike serde_json's errors, those of serde_value tell an unknown field from other mistakes.
        let untyped: serde_value::Value =
            serde_json::from_str(&text).map_err(|_| EvidenceFlaw::Malformed)?;
        untyped.deserialize_into().map_err(|error| match error {
            serde_value::DeserializerError::UnknownField(..) => EvidenceFlaw::UnknownKey,
            _ => EvidenceFlaw::Malformed,
        })
    }

    pub(super) fn time(&mut self, key: &str) -> Read<Duration> {
        let micros =
            u64::try_from(self.typed::<i64>(key)?).map_err(|_| EvidenceFlaw::ImpossibleTime)?;
        Ok(Duration::from_micros(micros))
    }

    pub(super) fn list<T>(&mut self, key: &str, read: impl Fn(Value) -> Read<T>) -> Read<Vec<T>> {
        let Value::List(items) = self.take(key)? else {
            return Err(EvidenceFlaw::Malformed);
        };
        items.into_iter().map(read).collect()
    }
}

pub(super) fn typed(part: &impl Serialize) -> Value {
    value::parse(&serde_json::to_vec(part).unwrap_or_default(), 32).unwrap_or(Value::Null)
}

pub(super) fn micros(time: Duration) -> Value {
    (time.as_micros() as i64).into()
}
