//! Rewrites a schema of an OpenAPI description into one that the generator can draw from.
//!
//! A keyword that the generator cannot honour is dropped. A request that then breaks the real
//! schema is still a fair case, because the reference says how it is refused.

use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::{Text, Value};

use crate::inputs::pattern::Pattern;
use crate::inputs::pieces::Pieces;
use crate::inputs::seeded_rng::SeededRng;
use crate::inputs::{Place, Shape, Slot, formats};

/// From this depth on, a schema says nothing about what is inside a value.
const MAX_DEPTH: usize = 8;
/// How many schemas one rewriting may visit. References can make a short description very large.
const WORK: usize = 2000;
const KEPT_KEYWORDS: [&str; 11] = [
    "const",
    "enum",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "multipleOf",
    "type",
    "uniqueItems",
];

/// The values of one parameter or one body.
pub(super) struct Values {
    /// Short words and small numbers, which most services accept.
    plain: Shape,
    /// All that the schema allows.
    any: Option<Shape>,
}

impl Values {
    /// `name` is the parameter's. Gives `None` if nothing can be drawn.
    pub(super) fn of(schema: &Value, root: &Value, name: &str) -> Option<Self> {
        let shape = |is_plain| {
            let mut rewriting = Rewriting {
                root,
                is_plain,
                work_left: WORK,
            };
            Shape::compile(&rewriting.schema(schema, name, 0), Runtime::Http).ok()
        };
        Some(Self {
            plain: shape(true).or_else(|| shape(false))?,
            any: shape(false),
        })
    }

    pub(super) fn draw(&self, is_plain: bool, rng: &mut SeededRng) -> Option<Value> {
        let shape = self
            .any
            .as_ref()
            .filter(|_| !is_plain)
            .unwrap_or(&self.plain);
        shape.draw(&Place::from(Slot::Stdin), &Pieces::default(), rng)
    }
}

/// Follows `$ref` within the description. Gives `None` for one that leads anywhere else.
pub(super) fn resolved<'a>(mut value: &'a Value, root: &'a Value) -> Option<&'a Value> {
    for _ in 0..MAX_DEPTH {
        let Some(reference) = value.get("$ref") else {
            return Some(value);
        };
        let mut segments = reference.as_str()?.strip_prefix("#/")?.split('/');
        value = segments.try_fold(root, |holder, segment| {
            holder.get(&segment.replace("~1", "/").replace("~0", "~"))
        })?;
    }
    None
}

/// Gives a schema in the generator's plain form: with no references, and `allOf` merged.
pub(super) fn simplified(schema: &Value, root: &Value) -> Value {
    let mut rewriting = Rewriting {
        root,
        is_plain: false,
        work_left: WORK,
    };
    rewriting.schema_with(schema, "", 0, ReadOnly::Kept)
}

struct Rewriting<'a> {
    root: &'a Value,
    is_plain: bool,
    work_left: usize,
}

/// What becomes of the properties that only a response has.
#[derive(Clone, Copy, PartialEq)]
enum ReadOnly {
    Kept,
    Dropped,
}

type Fields = Vec<(Text, Value)>;

impl Rewriting<'_> {
    fn schema(&mut self, schema: &Value, name: &str, depth: usize) -> Value {
        self.schema_with(schema, name, depth, ReadOnly::Dropped)
    }

    fn schema_with(
        &mut self,
        schema: &Value,
        name: &str,
        depth: usize,
        read_only: ReadOnly,
    ) -> Value {
        self.work_left = self.work_left.saturating_sub(1);
        let schema =
            resolved(schema, self.root).filter(|_| depth < MAX_DEPTH && self.work_left > 0);
        let Some(schema) = schema else {
            return Value::object([]);
        };
        let mut fields = own_keywords(schema);
        if let Some(items) = schema.get("items") {
            set(
                &mut fields,
                "items",
                self.schema_with(items, name, depth + 1, read_only),
            );
        }
        self.add_properties(schema, depth, read_only, &mut fields);
        for part in schema.get("allOf").into_iter().flat_map(Value::children) {
            merge(
                &mut fields,
                &self.schema_with(part, name, depth + 1, read_only),
            );
        }
        let branches = schema.get("anyOf").or(schema.get("oneOf"));
        let mut branches: Vec<_> = branches.into_iter().flat_map(Value::children).collect();
        branches.retain(|it| !self.is_plain || it.get("type") != Some(&"null".into()));
        if !branches.is_empty() {
            let branches = branches
                .iter()
                .map(|it| self.schema_with(it, name, depth + 1, read_only));
            set(&mut fields, "anyOf", branches.collect());
        }
        if self.is_plain {
            make_plain(&mut fields, name);
        } else if schema.get("nullable") == Some(&Value::Bool(true)) {
            let null = Value::object([("type", "null".into())]);
            let branches = [Value::Object(fields.into()), null];
            return Value::object([("anyOf", Value::from_iter(branches))]);
        }
        Value::Object(fields.into())
    }

    fn add_properties(
        &mut self,
        schema: &Value,
        depth: usize,
        read_only: ReadOnly,
        fields: &mut Fields,
    ) {
        let Some(properties) = schema.get("properties").and_then(Value::as_object) else {
            return;
        };
        let mut kept = Fields::new();
        for (key, property) in properties {
            let is_read_only = property.get("readOnly") == Some(&Value::Bool(true));
            if !is_read_only || read_only == ReadOnly::Kept {
                let property = self.schema_with(property, &key.lossy(), depth + 1, read_only);
                kept.push((key.clone(), property));
            }
        }
        let listed = schema.get("required").into_iter().flat_map(Value::children);
        let listed: Vec<_> = listed.filter_map(Value::as_text).collect();
        let required = kept.iter().filter(|(key, _)| listed.contains(&key));
        set(
            fields,
            "required",
            required
                .map(|(key, _)| Value::String(key.clone()))
                .collect(),
        );
        set(fields, "properties", Value::Object(kept.into()));
    }
}

/// Gives the keywords that hold no schema, as far as the generator can honour them.
fn own_keywords(schema: &Value) -> Fields {
    let mut fields = Fields::new();
    for (key, value) in schema.as_object().unwrap_or_default() {
        let text = value.as_str().unwrap_or_default();
        let is_kept = match &*key.lossy() {
            "pattern" => Pattern::parse(text).is_ok(),
            "format" => formats::pattern_of(text).is_some(),
            // OpenAPI 3.0 has booleans here.
            "exclusiveMinimum" | "exclusiveMaximum" => value.as_f64().is_some(),
            "type" => text != "file",
            keyword => KEPT_KEYWORDS.contains(&keyword),
        };
        if is_kept {
            fields.push((key.clone(), value.clone()));
        }
    }
    fields
}

/// Narrows a schema that leaves its values open to those that a person would try first.
fn make_plain(fields: &mut Fields, name: &str) {
    let schema = Value::Object(fields.clone().into());
    let has_any = |keywords: &[&str]| keywords.iter().any(|it| schema.get(it).is_some());
    let bound = |keyword| schema.get(keyword).and_then(Value::as_f64);
    if has_any(&["enum", "const", "pattern", "format", "anyOf", "multipleOf"]) {
        return;
    }
    match schema.get("type").and_then(Value::as_str) {
        Some("string") if name.to_ascii_lowercase().contains("email") => {
            set(fields, "pattern", r"^[a-z]{8}@example\.com$".into());
        }
        Some("string") => {
            let least = bound("minLength").unwrap_or(0.0).max(10.0);
            let length = least.min(bound("maxLength").unwrap_or(least));
            set(fields, "pattern", format!("^[a-z]{{{length}}}$").into());
        }
        Some("integer" | "number") if !has_any(&["maximum", "exclusiveMaximum"]) => {
            let least = bound("minimum")
                .or(bound("exclusiveMinimum"))
                .unwrap_or(0.0)
                .max(1.0);
            set(fields, "type", "integer".into());
            set(fields, "minimum", (least as i64).into());
            set(fields, "maximum", (least as i64).saturating_add(9).into());
        }
        Some("array") if !has_any(&["maxItems", "minItems"]) => set(fields, "maxItems", 3.into()),
        _ => {}
    }
}

fn merge(fields: &mut Fields, part: &Value) {
    for (key, new) in part.as_object().unwrap_or_default() {
        let old = fields
            .iter()
            .find(|(known, _)| known == key)
            .map(|(_, old)| old);
        let merged = match (key.as_bytes(), old, new) {
            (b"properties", Some(Value::Object(old)), _) => {
                let mut properties = old.to_vec();
                for (name, property) in new.as_object().unwrap_or_default() {
                    set(&mut properties, &name.lossy(), property.clone());
                }
                Value::Object(properties.into())
            }
            (b"required", Some(old), _) => {
                let others = new
                    .children()
                    .filter(|it| old.children().all(|known| known != *it));
                old.children().chain(others).cloned().collect()
            }
            _ => new.clone(),
        };
        set(fields, &key.lossy(), merged);
    }
}

fn set(fields: &mut Fields, key: &str, value: Value) {
    fields.retain(|(known, _)| known.as_bytes() != key.as_bytes());
    fields.push((key.into(), value));
}
