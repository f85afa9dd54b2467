//! Picks one value out of a response, for a capture or an assertion.
//!
//! A query finds nothing, one value, or a list of all that it matched. Hurl has the same rule, so
//! an imported file keeps its meaning.

use std::collections::HashMap;
use std::ptr;

use serde_json_path::JsonPath;

use super::transcript::Response;
use crate::question::VALUE_BYTES;
use crate::value::{Integer, TextPattern, Value};

#[derive(Clone, PartialEq)]
pub struct Query {
    pub source: Source,
    /// Each filter gets what the one before it gave.
    pub filters: Vec<Filter>,
}

#[derive(Clone, PartialEq)]
pub enum Source {
    /// A JSONPath (RFC 9535), as it was written and as it was parsed.
    Json(String, Box<JsonPath>),
    Header(String),
    /// The value of a cookie that this response sets, as it is written there.
    Cookie(String),
    Text,
    Status,
}

#[derive(Clone, PartialEq)]
pub enum Filter {
    /// Gives the number of a list's items.
    Count,
    /// Gives an item of a list. A negative position counts from the end.
    Item(i64),
    /// Gives the first of several matches, or the only one.
    FirstMatch,
    /// Gives what the pattern's first group matches.
    Regex(TextPattern),
    Integer,
}

impl Source {
    /// Parses a JSONPath. The error quotes nothing, because the path may be hidden.
    pub fn json(path: &str) -> Result<Self, &'static str> {
        // The parser calls itself for each bracket, and would otherwise run out of stack or time.
        let depths = path.bytes().scan(0_i32, |depth, byte| {
            *depth += i32::from(b"([".contains(&byte)) - i32::from(b")]".contains(&byte));
            Some(*depth)
        });
        if path.len() > 1000 || depths.max() > Some(8) {
            return Err("a JSONPath has a limit of 1,000 bytes, and of 8 levels of brackets");
        }
        let parsed = JsonPath::parse(path).map_err(|_| "it must be a JSONPath, such as $.id")?;
        Ok(Self::Json(path.to_owned(), Box::new(parsed)))
    }

    fn find(&self, response: &Response) -> Result<Vec<Value>, &'static str> {
        let message = &response.message;
        Ok(match self {
            Self::Json(_, path) => matches(path, &message.json().ok_or("the body is not JSON")?)?,
            Self::Header(name) => message.values_of(name).map(Value::from).collect(),
            Self::Cookie(name) => {
                let mut lines = message.values_of("set-cookie");
                let rest = lines.find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
                Vec::from_iter(rest.and_then(|it| it.split(';').next()).map(Value::from))
            }
            Self::Text => {
                let text = message
                    .text()
                    .ok_or("the body is not text in its charset")?;
                vec![(*text).into()]
            }
            Self::Status => vec![i64::from(response.status).into()],
        })
    }
}

impl From<Source> for Query {
    fn from(source: Source) -> Self {
        Self {
            source,
            filters: Vec::new(),
        }
    }
}

impl Query {
    /// Gives the value, if there is one. The error says why the response cannot be searched.
    pub fn find(&self, response: &Response) -> Result<Option<Value>, &'static str> {
        let mut all = self.source.find(response)?;
        let mut found = match all.len() {
            0 | 1 => all.pop(),
            _ => Some(Value::List(all.into())),
        };
        for filter in &self.filters {
            found = filter.apply(&found.ok_or("a filter got no value")?)?;
        }
        Ok(found)
    }

    /// Gives the keys with which a plan writes the query.
    pub fn written(&self) -> Vec<(&'static str, Value)> {
        let mut fields = vec![match &self.source {
            Source::Json(path, _) => ("json", path.as_str().into()),
            Source::Header(name) => ("header", name.as_str().into()),
            Source::Cookie(name) => ("cookie", name.as_str().into()),
            Source::Text => ("of", "text".into()),
            Source::Status => ("of", "status".into()),
        }];
        if !self.filters.is_empty() {
            fields.push((
                "filters",
                self.filters.iter().map(Filter::written).collect(),
            ));
        }
        fields
    }
}

impl Filter {
    fn apply(&self, value: &Value) -> Result<Option<Value>, &'static str> {
        let list = || value.as_list().ok_or("a filter needs a list");
        Ok(match self {
            Self::Count => Some((list()?.len() as i64).into()),
            Self::Item(position) => {
                let items = list()?;
                let start = if *position < 0 { items.len() as i64 } else { 0 };
                let index = usize::try_from(start + position).ok();
                let item = index.and_then(|index| items.get(index));
                Some(item.ok_or("the list is too short")?.clone())
            }
            Self::FirstMatch => value.as_list().map_or(Some(value), <[_]>::first).cloned(),
            Self::Regex(pattern) => {
                let text = value.as_str().ok_or("a filter needs a string")?;
                pattern.first_group(text).map(Value::from)
            }
            Self::Integer => {
                let integer = match value {
                    Value::Integer(integer) => Some(integer.clone()),
                    Value::Float(float) => Integer::from_f64(float.trunc()),
                    _ => value.as_str().and_then(Integer::parse),
                };
                Some(Value::Integer(integer.ok_or("a filter needs an integer")?))
            }
        })
    }

    fn written(&self) -> Value {
        match self {
            Self::Count => "count".into(),
            Self::Integer => "integer".into(),
            Self::FirstMatch => "first_match".into(),
            Self::Item(position) => Value::object([("item", (*position).into())]),
            Self::Regex(pattern) => Value::object([("regex", pattern.as_str().into())]),
        }
    }
}

/// Gives the values that a path matches. The library searches a copy that may have rounded numbers,
/// so each match is then taken from the exact value.
fn matches(path: &JsonPath, root: &Value) -> Result<Vec<Value>, &'static str> {
    let copy = approximately(root);
    let mut exact = HashMap::new();
    let mut open = vec![(&copy, root)];
    while let Some((node, value)) = open.pop() {
        exact.insert(ptr::from_ref(node), value);
        if let Value::Object(fields) = value {
            let fields = fields.iter();
            open.extend(fields.filter_map(|(key, it)| Some((node.get(&*key.lossy())?, it))));
        } else {
            open.extend(node.as_array().into_iter().flatten().zip(value.children()));
        }
    }
    // Matches may lie inside each other, so their copies could be far larger than the body.
    let mut room = 2 * VALUE_BYTES;
    let mut found = Vec::new();
    for node in path.query(&copy) {
        let value = exact
            .get(&ptr::from_ref(node))
            .ok_or("two keys read the same")?;
        let left = room.checked_sub(value.to_json().len());
        room = left.ok_or("the matches pass the limit of 8 MiB")?;
        found.push(Value::clone(value));
    }
    Ok(found)
}

fn approximately(value: &Value) -> serde_json::Value {
    match value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Integer(Integer::Small(small)) => (*small).into(),
        Value::Integer(large) => large.to_f64().into(),
        Value::Float(float) => (*float).into(),
        Value::String(text) => text.lossy().into(),
        Value::List(items) => items.iter().map(approximately).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, item)| (key.lossy(), approximately(item)))
            .collect(),
    }
}
