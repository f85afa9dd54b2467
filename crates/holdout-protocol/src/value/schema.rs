//! A JSON Schema that is never given a rounded value.

use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};

use super::pattern::passed_pattern_limit;
use super::recently_compiled::RecentlyCompiled;
use super::{Integer, Value};
use crate::digest::Digest;

/// What the validator cannot be given as it is.
const INEXACT: &str =
    "half a surrogate pair, or an integer that neither 64 bits nor a double holds exactly";

static COMPILED: RecentlyCompiled<Validator> = RecentlyCompiled::new();

#[derive(Clone)]
pub struct Schema {
    pub written: Value,
    digest: Digest,
    /// `None` where it is compiled again when it is needed, since its patterns could make it very large.
    validator: Option<Arc<Validator>>,
}

impl Schema {
    /// For a schema that is used once or twice, as a case's is. The error quotes nothing, as the schema may be hidden.
    pub fn compile(written: &Value) -> Result<Self, String> {
        let mut schema = Self::compile_and_keep(written)?;
        if written.holds(&|part| {
            part.get("pattern")
                .or(part.get("patternProperties"))
                .is_some()
        }) {
            schema.validator = None;
        }
        Ok(schema)
    }

    /// For a schema that is used again and again, as a generator's is.
    pub fn compile_and_keep(written: &Value) -> Result<Self, String> {
        let digest = Digest::of(written.to_json().as_bytes());
        let validator = COMPILED.get_or_compile(digest, || build(written))?;
        Ok(Self {
            written: written.clone(),
            digest,
            validator: Some(validator),
        })
    }

    pub fn admits(&self, value: &Value) -> bool {
        to_serde(value).is_some_and(|instance| {
            self.validator()
                .is_ok_and(|validator| validator.is_valid(&instance))
        })
    }

    /// What the value breaks, if anything.
    pub fn violation(&self, value: &Value) -> Option<String> {
        let Some(instance) = to_serde(value) else {
            return Some(format!("no schema accepts {INEXACT}"));
        };
        let validator = match self.validator() {
            Ok(validator) => validator,
            Err(rule) => return Some(rule),
        };
        let error = validator.validate(&instance).err()?;
        Some(format!("at \"{}\": {error}", error.instance_path()))
    }

    fn validator(&self) -> Result<Arc<Validator>, String> {
        match &self.validator {
            Some(validator) => Ok(Arc::clone(validator)),
            None => COMPILED.get_or_compile(self.digest, || build(&self.written)),
        }
    }
}

fn build(written: &Value) -> Result<Validator, String> {
    let schema = to_serde(written).ok_or_else(|| format!("a schema cannot hold {INEXACT}"))?;
    if has_unknown_keyword(&schema) {
        return Err(
            "it has a keyword that JSON Schema lacks, which would check nothing; start one of your own with x-"
                .to_owned(),
        );
    }
    let options = jsonschema::options()
        .should_validate_formats(true)
        .should_ignore_unknown_formats(false);
    options.build(&schema).map_err(|error| broken_rule(&error))
}

/// The library's own message would quote the schema.
fn broken_rule(error: &ValidationError<'_>) -> String {
    match error.kind() {
        ValidationErrorKind::PropertyNames { error } => broken_rule(error),
        ValidationErrorKind::Format { format } if format == "regex" => {
            match error.instance().as_str().and_then(passed_pattern_limit) {
                Some(limit) => format!("in one of its patterns, {limit}"),
                None => "each of its patterns must be a regular expression that stays within the limit of 10 MiB when \
                         it is compiled"
                    .to_owned(),
            }
        }
        _ => "it must be a valid JSON Schema with known formats, and a $ref must stay inside it"
            .to_owned(),
    }
}

fn has_unknown_keyword(schema: &serde_json::Value) -> bool {
    const PLAIN: &str = "$anchor $comment $dynamicAnchor $dynamicRef $id $ref $schema const contentEncoding \
        contentMediaType default dependentRequired deprecated description enum examples exclusiveMaximum \
        exclusiveMinimum format maxContains maxItems maxLength maxProperties maximum minContains minItems minLength \
        minProperties minimum multipleOf pattern readOnly required title type uniqueItems writeOnly";
    const SCHEMAS: &str = "additionalItems additionalProperties allOf anyOf contains contentSchema else if items not \
        oneOf prefixItems propertyNames then unevaluatedItems unevaluatedProperties";
    const NAMED_SCHEMAS: &str =
        "$defs definitions dependencies dependentSchemas patternProperties properties";
    let is_unknown =
        |(keyword, content): (&String, &serde_json::Value)| match [PLAIN, SCHEMAS, NAMED_SCHEMAS]
            .map(|list| list.split(' ').any(|known| known == keyword))
        {
            [_, true, _] => has_unknown_keyword(content),
            [_, _, true] => content
                .as_object()
                .is_some_and(|named| named.values().any(has_unknown_keyword)),
            [is_plain, ..] => !is_plain && !keyword.starts_with("x-"),
        };
    schema
        .as_array()
        .into_iter()
        .flatten()
        .any(has_unknown_keyword)
        || schema.as_object().into_iter().flatten().any(is_unknown)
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
        Value::Object(fields) => fields
            .iter()
            .map(|(key, item)| Some((key.as_str()?, to_serde(item)?)))
            .collect::<Option<_>>()?,
    })
}
