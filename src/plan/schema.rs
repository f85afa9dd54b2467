//! The `schema` expectation: a JSON Schema that is never given a rounded value.

use crate::value::{Integer, Value, tagged};

pub(crate) struct Schema {
    pub(crate) written: Value,
    validator: jsonschema::Validator,
}

impl Schema {
    /// The error quotes nothing, as the schema may be hidden.
    pub(super) fn compile(written: &Value) -> Result<Self, &'static str> {
        let schema = to_serde(written, &|_| None).ok_or(
            "a schema cannot hold half a surrogate pair, or an integer that neither 64 bits nor a double holds",
        )?;
        let validator = jsonschema::options().should_validate_formats(true).build(&schema);
        let validator = validator.map_err(|_| "it must be a valid JSON Schema, and a $ref must stay inside it")?;
        Ok(Self { written: written.clone(), validator })
    }

    /// What the value breaks, if anything.
    pub(crate) fn violation(&self, value: &Value) -> Option<String> {
        let as_bigint =
            |integer: &Integer| Some(serde_json::json!({ tagged::KEY: "bigint", "value": integer.digits() }));
        let Some(instance) = to_serde(value, &as_bigint) else {
            return Some("half a surrogate pair is valid under no schema".to_owned());
        };
        let error = self.validator.validate(&instance).err()?;
        Some(format!("at \"{}\": {error}", error.instance_path()))
    }
}

fn to_serde(value: &Value, too_long: &impl Fn(&Integer) -> Option<serde_json::Value>) -> Option<serde_json::Value> {
    Some(match value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Integer(Integer::Small(small)) => (*small).into(),
        Value::Integer(large) => match large.digits().parse::<u64>() {
            Ok(unsigned) => unsigned.into(),
            Err(_) if large.fits_double() => large.to_f64().into(),
            Err(_) => too_long(large)?,
        },
        Value::Float(float) => (*float).into(),
        Value::String(text) => text.as_str()?.into(),
        Value::List(items) => items.iter().map(|item| to_serde(item, too_long)).collect::<Option<_>>()?,
        Value::Object(fields) => {
            fields.iter().map(|(key, item)| Some((key.as_str()?, to_serde(item, too_long)?))).collect::<Option<_>>()?
        }
    })
}
