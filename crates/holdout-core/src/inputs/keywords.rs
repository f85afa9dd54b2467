//! Goes through a schema once before anything is drawn from it. This refuses the keywords that the
//! generator cannot honour, and parses the patterns that it will need.

use std::collections::HashMap;

use holdout_protocol::text::quoted;
use holdout_protocol::value::Value;

use super::formats;
use super::pattern::Pattern;
use super::seeded_rng::SeededRng;

/// The keywords that the generator honours, or may ignore, with no preparation.
const PLAIN_KEYWORDS: &str = "$comment $schema const default deprecated description enum examples \
    exclusiveMaximum exclusiveMinimum maxItems maxLength maxProperties maximum minimum multipleOf \
    readOnly required title type uniqueItems writeOnly";

const UNKNOWN_REFERENCE: &str = "the generator follows a $ref only to # or #/$defs/NAME";
const UNKNOWN_FORMAT: &str = "the generator knows only the formats date, date-time, time, email, \
                              hostname, ipv4, uri and uuid; use a pattern";

/// The parsed form of every `pattern` and `format` in a schema.
#[derive(Default)]
pub(super) struct Patterns {
    by_source: HashMap<String, Pattern>,
    by_format: HashMap<String, Pattern>,
}

/// Checks every keyword of a schema, and gives its patterns. The error names a keyword at most,
/// because the schema may be hidden.
pub(super) fn prepare(root: &Value) -> Result<Patterns, String> {
    let mut patterns = Patterns::default();
    prepare_schema(root, root, &mut patterns)?;
    Ok(patterns)
}

/// Finds the schema that a `$ref` points to inside `root`.
pub(super) fn resolve<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    let segments: Vec<_> = reference.as_str()?.split('/').collect();
    match segments[..] {
        ["#"] => Some(root),
        ["#", holder @ ("$defs" | "definitions"), name] => root.get(holder)?.get(name),
        _ => None,
    }
}

impl Patterns {
    /// Gives the pattern to draw a string from. If the schema has both a `pattern` and a `format`,
    /// one is chosen at random, because either may be the one whose strings also keep the other.
    pub(super) fn choose(&self, schema: &Value, rng: &mut SeededRng) -> Option<&Pattern> {
        let text = |keyword| schema.get(keyword).and_then(Value::as_str);
        let pattern = text("pattern").and_then(|source| self.by_source.get(source));
        let format = text("format").and_then(|name| self.by_format.get(name));
        if pattern.is_some() && format.is_some() && rng.one_in(2) {
            return format;
        }
        pattern.or(format)
    }
}

fn prepare_schema(schema: &Value, root: &Value, patterns: &mut Patterns) -> Result<(), String> {
    for (keyword, content) in schema.as_object().unwrap_or_default() {
        let keyword = &*keyword.lossy();
        let text = content.as_str().unwrap_or_default();
        match keyword {
            "items" | "additionalProperties" | "propertyNames" if content.as_list().is_none() => {
                prepare_schema(content, root, patterns)?;
            }
            "$defs" | "definitions" | "properties" | "prefixItems" | "anyOf" | "oneOf" => {
                for inner in content.children() {
                    prepare_schema(inner, root, patterns)?;
                }
            }
            "$ref" => {
                resolve(root, content).ok_or(UNKNOWN_REFERENCE)?;
            }
            "pattern" => {
                let pattern = Pattern::parse(text)?;
                patterns.by_source.insert(text.to_owned(), pattern);
            }
            "format" => {
                let pattern = formats::pattern_of(text).ok_or(UNKNOWN_FORMAT)?;
                patterns.by_format.insert(text.to_owned(), pattern);
            }
            "minLength" | "minItems" => check_minimum(keyword, content, 10_000)?,
            "minProperties" => check_minimum(keyword, content, 256)?,
            _ => check_plain(keyword)?,
        }
    }
    Ok(())
}

fn check_minimum(keyword: &str, minimum: &Value, limit: u32) -> Result<(), String> {
    if minimum
        .as_f64()
        .is_some_and(|minimum| minimum > f64::from(limit))
    {
        return Err(format!(
            "the generator has a limit of {limit} for {keyword}"
        ));
    }
    Ok(())
}

fn check_plain(keyword: &str) -> Result<(), String> {
    if keyword.starts_with("x-") || PLAIN_KEYWORDS.split(' ').any(|plain| plain == keyword) {
        return Ok(());
    }
    Err(format!(
        "the generator cannot honour the keyword {}; docs/fresh-cases.md lists those that it can",
        quoted(keyword)
    ))
}
