//! The `schema` expectation: a JSON Schema that is never given a rounded value.

use crate::value::{Integer, Value};

/// What the validator cannot be given as it is.
const INEXACT: &str = "half a surrogate pair, or an integer that neither 64 bits nor a double holds exactly";

pub(crate) struct Schema {
    pub(crate) written: Value,
    validator: jsonschema::Validator,
}

impl Schema {
    /// The error quotes nothing, as the schema may be hidden.
    pub(super) fn compile(written: &Value) -> Result<Self, String> {
        let schema = to_serde(written).ok_or_else(|| format!("a schema cannot hold {INEXACT}"))?;
        let validator = jsonschema::options().should_validate_formats(true).build(&schema);
        let validator = validator.map_err(|_| "it must be a valid JSON Schema, and a $ref must stay inside it")?;
        Ok(Self { written: written.clone(), validator })
    }

    /// What the value breaks, if anything.
    pub(crate) fn violation(&self, value: &Value) -> Option<String> {
        let Some(instance) = to_serde(value) else { return Some(format!("no schema accepts {INEXACT}")) };
        let error = self.validator.validate(&instance).err()?;
        Some(format!("at \"{}\": {error}", error.instance_path()))
    }
}

fn to_serde(value: &Value) -> Option<serde_json::Value> {
    Some(match value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Integer(Integer::Small(small)) => (*small).into(),
        Value::Integer(large) => match large.digits().parse::<u64>() {
            Ok(unsigned) => unsigned.into(),
            Err(_) if large.fits_double() => large.to_f64().into(),
            Err(_) => return None,
        },
        Value::Float(float) => (*float).into(),
        Value::String(text) => text.as_str()?.into(),
        Value::List(items) => items.iter().map(to_serde).collect::<Option<_>>()?,
        Value::Object(fields) => {
            fields.iter().map(|(key, item)| Some((key.as_str()?, to_serde(item)?))).collect::<Option<_>>()?
        }
    })
}
