//! Checks values against a JSON Schema. The validator works on `serde_json` values, so a value that
//! would be rounded on its way there is refused.

use std::sync::Arc;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};

use super::integer::Integer;
use super::model::Value;
use super::pattern::exceeded_pattern_limit;
use super::recently_compiled::RecentlyCompiled;
use crate::digest::Digest;

/// The words for the values that the validator cannot be given exactly.
const INEXACT: &str =
    "half a surrogate pair, or an integer that neither 64 bits nor a double holds exactly";

/// The keywords whose content is not a schema.
const PLAIN_KEYWORDS: &str = "$anchor $comment $dynamicAnchor $dynamicRef $id $ref $schema const \
    contentEncoding contentMediaType default dependentRequired deprecated description enum \
    examples exclusiveMaximum exclusiveMinimum format maxContains maxItems maxLength \
    maxProperties maximum minContains minItems minLength minProperties minimum multipleOf pattern \
    readOnly required title type uniqueItems writeOnly";
/// The keywords whose content is a schema, or a list of schemas.
const SCHEMA_KEYWORDS: &str = "additionalItems additionalProperties allOf anyOf contains \
    contentSchema else if items not oneOf prefixItems propertyNames then unevaluatedItems \
    unevaluatedProperties";
/// The keywords whose content is an object of schemas, under names that the author chooses.
const NAMED_SCHEMA_KEYWORDS: &str =
    "$defs definitions dependencies dependentSchemas patternProperties properties";

static COMPILED: RecentlyCompiled<Validator> = RecentlyCompiled::new();

/// A JSON Schema that is known to be valid.
#[derive(Clone)]
pub struct Schema {
    /// The schema as the plan has it.
    pub written: Value,
    /// The digest of `written`, by which the cache finds the validator.
    digest: Digest,
    /// The compiled schema. It is `None` if patterns could make it very large, and is then compiled
    /// again when it is needed.
    validator: Option<Arc<Validator>>,
}

impl Schema {
    /// Compiles a schema that is used once or twice, as a case's is. The error quotes nothing,
    /// because the schema may be hidden.
    pub fn compile(written: &Value) -> Result<Self, String> {
        let mut schema = Self::compile_and_keep(written)?;
        let has_pattern =
            |part: &Value| part.get("pattern").is_some() || part.get("patternProperties").is_some();
        if written.holds(&has_pattern) {
            schema.validator = None;
        }
        Ok(schema)
    }

    /// Compiles a schema that is used again and again, as a generator's is. The compiled form is
    /// kept however large it is.
    pub fn compile_and_keep(written: &Value) -> Result<Self, String> {
        let digest = Digest::of(written.to_json().as_bytes());
        let validator = COMPILED.get_or_compile(digest, || build(written))?;
        Ok(Self {
            written: written.clone(),
            digest,
            validator: Some(validator),
        })
    }

    /// Tells whether a value is valid under the schema.
    pub fn admits(&self, value: &Value) -> bool {
        let Some(instance) = to_serde(value) else {
            return false;
        };
        self.validator()
            .is_ok_and(|validator| validator.is_valid(&instance))
    }

    /// Says how a value breaks the schema, if it does. The text may quote both of them.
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
        let rule = "it has a keyword that JSON Schema lacks, which would check nothing; start one \
                    of your own with x-";
        return Err(rule.to_owned());
    }
    let options = jsonschema::options()
        .should_validate_formats(true)
        .should_ignore_unknown_formats(false);
    options.build(&schema).map_err(|error| broken_rule(&error))
}

/// Says which rule an invalid schema breaks. The library's own message cannot be used, because it
/// quotes the schema.
fn broken_rule(error: &ValidationError<'_>) -> String {
    match error.kind() {
        ValidationErrorKind::PropertyNames { error } => broken_rule(error),
        ValidationErrorKind::Format { format } if format == "regex" => {
            match error.instance().as_str().and_then(exceeded_pattern_limit) {
                Some(limit) => format!("in one of its patterns, {limit}"),
                None => "each of its patterns must be a regular expression that stays within the \
                         limit of 10 MiB when it is compiled"
                    .to_owned(),
            }
        }
        _ => "it must be a valid JSON Schema with known formats, and a $ref must stay inside it"
            .to_owned(),
    }
}

/// Tells whether a schema, or a list of schemas, has a keyword that JSON Schema lacks. The
/// validator would ignore it, so a misspelt keyword would check nothing.
fn has_unknown_keyword(schema: &serde_json::Value) -> bool {
    match schema {
        serde_json::Value::Array(schemas) => schemas.iter().any(has_unknown_keyword),
        serde_json::Value::Object(fields) => fields
            .iter()
            .any(|(keyword, content)| is_or_holds_unknown_keyword(keyword, content)),
        _ => false,
    }
}

fn is_or_holds_unknown_keyword(keyword: &str, content: &serde_json::Value) -> bool {
    let is_among = |list: &str| list.split(' ').any(|known| known == keyword);
    if is_among(SCHEMA_KEYWORDS) {
        has_unknown_keyword(content)
    } else if is_among(NAMED_SCHEMA_KEYWORDS) {
        content
            .as_object()
            .is_some_and(|named| named.values().any(has_unknown_keyword))
    } else {
        !is_among(PLAIN_KEYWORDS) && !keyword.starts_with("x-")
    }
}

/// Converts a value for the validator. Gives `None` if a part of it cannot be converted exactly.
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
