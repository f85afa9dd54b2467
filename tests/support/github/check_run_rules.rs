//! GitHub's rules for a request that creates or updates a check run.
//!
//! They are stated here so that every test that posts a check run is held to them, on any machine.
//! Like GitHub, they ignore a field that they do not know.

use jiff::Timestamp;
use serde_json::Value;

use self::Presence::{Optional, Required, RequiredToCreate};
use self::Shape::{Integer, List, Object, OneOf, Text, TextUpToBytes, TextUpToCharacters, Time};

/// The two requests that carry a check run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operation {
    Create,
    Update,
}

/// Checks a request's body. The error names the first rule that it breaks.
pub(super) fn check(operation: Operation, body: &Value) -> Result<(), String> {
    check_object("body", body, CHECK_RUN, operation)?;
    // GitHub would infer the status from a conclusion, but holdout has to send both.
    if (body["status"] == "completed") != body["conclusion"].is_string() {
        return Err("status and conclusion disagree".to_owned());
    }
    check_against_published_schema(operation, body)
}

/// A field's name, whether it must be present, and what it may hold.
struct Field(&'static str, Presence, Shape);

enum Presence {
    Optional,
    Required,
    RequiredToCreate,
}

enum Shape {
    Text,
    TextUpToBytes(usize),
    TextUpToCharacters(usize),
    OneOf(&'static [&'static str]),
    Integer,
    Time,
    Object(&'static [Field]),
    /// A list of at most this many objects.
    List(usize, &'static [Field]),
}

const CHECK_RUN: &[Field] = &[
    Field("name", RequiredToCreate, Text),
    Field("head_sha", RequiredToCreate, Text),
    Field("external_id", Optional, Text),
    Field("details_url", Optional, Text),
    Field("status", Optional, OneOf(STATUSES)),
    Field("conclusion", Optional, OneOf(CONCLUSIONS)),
    Field("started_at", Optional, Time),
    Field("completed_at", Optional, Time),
    Field("output", Optional, Object(OUTPUT)),
    Field("actions", Optional, List(3, ACTION)),
];

const STATUSES: &[&str] = &["queued", "in_progress", "completed"];

const CONCLUSIONS: &[&str] = &[
    "success",
    "neutral",
    "skipped",
    "failure",
    "cancelled",
    "timed_out",
    "stale",
    "action_required",
];

/// GitHub gives the limit on both texts as 65,535 characters, but it counts bytes.
const OUTPUT: &[Field] = &[
    Field("title", RequiredToCreate, Text),
    Field("summary", Required, TextUpToBytes(65_535)),
    Field("text", Optional, TextUpToBytes(65_535)),
    Field("annotations", Optional, List(50, ANNOTATION)),
    Field("images", Optional, List(usize::MAX, IMAGE)),
];

const ANNOTATION: &[Field] = &[
    Field("path", Required, Text),
    Field("start_line", Required, Integer),
    Field("end_line", Required, Integer),
    Field("annotation_level", Required, OneOf(LEVELS)),
    Field("message", Required, Text),
    Field("title", Optional, TextUpToBytes(255)),
    Field("start_column", Optional, Integer),
    Field("end_column", Optional, Integer),
    Field("raw_details", Optional, Text),
];

const LEVELS: &[&str] = &["notice", "warning", "failure"];

const IMAGE: &[Field] = &[
    Field("image_url", Required, Text),
    Field("alt", Required, Text),
    Field("caption", Optional, Text),
];

const ACTION: &[Field] = &[
    Field("identifier", Required, TextUpToCharacters(20)),
    Field("label", Required, TextUpToCharacters(20)),
    Field("description", Required, TextUpToCharacters(40)),
];

/// Checks an object against its fields. `place` is its path in the body, for the error.
fn check_object(
    place: &str,
    value: &Value,
    fields: &[Field],
    operation: Operation,
) -> Result<(), String> {
    let Some(object) = value.as_object() else {
        return Err(format!("{place} is not an object"));
    };
    if let Some((name, _)) = object.iter().find(|(_, value)| value.is_null()) {
        return Err(format!("{place}.{name} is null"));
    }
    for Field(name, presence, shape) in fields {
        let place = format!("{place}.{name}");
        let is_required = match presence {
            Optional => false,
            Required => true,
            RequiredToCreate => operation == Operation::Create,
        };
        match object.get(*name) {
            Some(value) => check_shape(&place, value, shape, operation)?,
            None if is_required => return Err(format!("{place} is missing")),
            None => {}
        }
    }
    Ok(())
}

fn check_shape(
    place: &str,
    value: &Value,
    shape: &Shape,
    operation: Operation,
) -> Result<(), String> {
    let require = |holds: bool, otherwise: &str| {
        if holds {
            Ok(())
        } else {
            Err(format!("{place} {otherwise}"))
        }
    };
    let text = || value.as_str().ok_or(format!("{place} is not text"));
    match *shape {
        Text => require(value.is_string(), "is not text"),
        TextUpToBytes(limit) => require(text()?.len() <= limit, "is too long"),
        TextUpToCharacters(limit) => require(text()?.chars().count() <= limit, "is too long"),
        OneOf(allowed) => require(allowed.contains(&text()?), "has an unknown value"),
        Integer => require(value.is_i64(), "is not an integer"),
        Time => require(text()?.parse::<Timestamp>().is_ok(), "is not a time"),
        Object(fields) => check_object(place, value, fields, operation),
        List(limit, fields) => {
            let items = value.as_array().ok_or(format!("{place} is not a list"))?;
            require(items.len() <= limit, "has too many items")?;
            for (index, item) in items.iter().enumerate() {
                check_object(&format!("{place}[{index}]"), item, fields, operation)?;
            }
            Ok(())
        }
    }
}

/// Checks the body against GitHub's OpenAPI description too, if `HOLDOUT_GITHUB_SCHEMAS` names a
/// copy. That would catch a rule that this file lacks.
fn check_against_published_schema(operation: Operation, body: &Value) -> Result<(), String> {
    let Ok(path) = std::env::var("HOLDOUT_GITHUB_SCHEMAS") else {
        return Ok(());
    };
    let name = match operation {
        Operation::Create => "CreateCheckRunRequest",
        Operation::Update => "UpdateCheckRunRequest",
    };
    let description: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    jsonschema::validate(&description["components"]["schemas"][name], body)
        .map_err(|error| error.to_string())
}
