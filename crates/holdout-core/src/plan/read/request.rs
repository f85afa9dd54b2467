//! Reads the request of a step, and the queries of its captures and assertions.

use holdout_protocol::http::{Body, Filter, Pairs, Part, Query, Request, Source, template};
use holdout_protocol::question::{TOO_LARGE, VALUE_BYTES, VALUE_DEPTH};
use holdout_protocol::value::{TextPattern, Value};

use super::node::{DocNode, Read};
use super::values;

const KEYS: &[&str] = &["method", "path", "query", "headers", "follow"];
const BODY_KEYS: &[&str] = &["json", "form", "multipart", "text", "bytes"];
const SOURCE_KEYS: &[&str] = &["json", "header", "cookie", "of"];
pub(super) const QUERY_KEYS: &[&str] = &["json", "header", "cookie", "of", "filters"];

pub(super) fn read(node: &DocNode<'_>) -> Read<Request> {
    node.allow_keys(&[KEYS, BODY_KEYS].concat())?;
    let method = node.optional("method", method)?;
    let body = only_key(node, BODY_KEYS)?;
    Ok(Request {
        method: method.unwrap_or_else(|| "GET".to_owned()),
        path: path(&node.required("path")?)?,
        query: node.optional("query", pairs)?.unwrap_or_default(),
        headers: node.optional("headers", headers)?.unwrap_or_default(),
        body: body.map(|(key, node)| self::body(key, &node)).transpose()?,
        follows_redirects: node.flag_or("follow", false)?,
    })
}

/// Gives the one of these keys that a node has, if it has any.
pub(super) fn only_key<'a>(
    node: &'a DocNode<'_>,
    keys: &[&'static str],
) -> Read<Option<(&'static str, DocNode<'a>)>> {
    let mut given = keys.iter().filter_map(|&key| Some((key, node.field(key)?)));
    match (given.next(), given.next()) {
        (Some((first, _)), Some((_, second))) => {
            Err(second.problem(format!("it cannot be used together with {first}")))
        }
        (first, _) => Ok(first),
    }
}

pub(super) fn method(node: &DocNode<'_>) -> Read<String> {
    let method = node.string()?;
    node.ensure(is_token(&method), "it must be one word, such as POST")?;
    Ok(method.to_ascii_uppercase())
}

pub(super) fn headers(object: &DocNode<'_>) -> Read<Pairs> {
    let headers = pairs(object)?;
    for (name, value) in &headers {
        object.ensure(is_token(name), "a header's name must be one word")?;
        object.ensure(
            !value.contains(|it: char| it.is_ascii_control() && it != '\t'),
            "a header's value must hold no line break or other control character",
        )?;
        object.ensure(
            !["content-length", "transfer-encoding"].contains(&&*name.to_ascii_lowercase()),
            "holdout sets content-length and transfer-encoding itself",
        )?;
    }
    Ok(headers)
}

/// Reads any JSON value. It has no tags, because a service knows none.
pub(super) fn json(node: &DocNode<'_>) -> Read<Value> {
    let is_shallow = node.value.depth() <= VALUE_DEPTH;
    node.ensure(is_shallow, "it is deeper than the limit of 128 levels")?;
    node.ensure(node.value.to_json().len() <= VALUE_BYTES, TOO_LARGE)?;
    Ok(node.value.clone())
}

/// Reads a string, an integer or a boolean as text.
pub(super) fn text(node: &DocNode<'_>) -> Read<String> {
    let is_exact = matches!(node.value, Value::Integer(_) | Value::Bool(_));
    node.ensure(
        is_exact || node.value.as_str().is_some(),
        "it must be a string; quote a number with a fraction, and a text that starts with {{",
    )?;
    Ok(template::text_of(&json(node)?))
}

/// Reads the keys of [`QUERY_KEYS`] in an object.
pub(super) fn query(holder: &DocNode<'_>) -> Read<Query> {
    let source = match only_key(holder, SOURCE_KEYS)? {
        Some(("json", node)) => json_path(&node)?,
        Some(("header", node)) => Source::Header(node.string()?.to_ascii_lowercase()),
        Some(("cookie", node)) => Source::Cookie(node.string()?),
        Some((_, node)) if node.choice(&[("text", true), ("status", false)])? => Source::Text,
        Some(_) => Source::Status,
        None => return Err(holder.problem("it needs one of json, header, cookie and of")),
    };
    let filters = holder.optional("filters", |list| list.list(filter))?;
    Ok(Query {
        source,
        filters: filters.unwrap_or_default(),
    })
}

pub(super) fn json_path(node: &DocNode<'_>) -> Read<Source> {
    Source::json(&without_placeholders(node)?).map_err(|rule| node.problem(rule))
}

pub(super) fn pattern(node: &DocNode<'_>) -> Read<TextPattern> {
    TextPattern::new(&without_placeholders(node)?).map_err(|rule| node.problem(rule))
}

fn without_placeholders(node: &DocNode<'_>) -> Read<String> {
    let text = node.string()?;
    node.ensure(
        template::names(&text).is_empty(),
        "it cannot hold a placeholder, through which the service could change what it means",
    )?;
    Ok(text)
}

fn filter(node: &DocNode<'_>) -> Read<Filter> {
    if node.value.as_object().is_none() {
        let make: [(_, fn() -> Filter); 3] = [
            ("count", || Filter::Count),
            ("integer", || Filter::Integer),
            ("first_match", || Filter::FirstMatch),
        ];
        return Ok(node.choice(&make)?());
    }
    node.allow_keys(&["item", "regex"])?;
    match only_key(node, &["item", "regex"])? {
        Some(("item", node)) => Ok(Filter::Item(node.integer(-1_000_000..=1_000_000)?)),
        Some((_, node)) => Ok(Filter::Regex(pattern(&node)?)),
        None => {
            Err(node
                .problem("a filter is count, integer, first_match, {item: N} or {regex: PATTERN}"))
        }
    }
}

fn path(node: &DocNode<'_>) -> Read<String> {
    let path = text(node)?;
    let names = template::names(&path);
    let is_link = names
        .first()
        .is_some_and(|name| template::placeholder(name) == path);
    node.ensure(
        path.starts_with('/') || is_link,
        "it must start with /, or be one placeholder that holds a link",
    )?;
    Ok(path)
}

fn body(key: &str, node: &DocNode<'_>) -> Read<Body> {
    Ok(match key {
        "json" => Body::Json(json(node)?),
        "form" => Body::Form(pairs(node)?),
        "multipart" => Body::Multipart(node.list(part)?),
        "text" => Body::Text(text(node)?),
        _ => Body::Bytes(values::bytes(node)?),
    })
}

fn part(node: &DocNode<'_>) -> Read<Part> {
    node.allow_keys(&["name", "filename", "type", "text", "bytes"])?;
    let Some((key, content)) = only_key(node, &["text", "bytes"])? else {
        return Err(node.problem("a part needs text or bytes"));
    };
    let content_type = node.optional("type", |it| it.string())?;
    node.ensure(
        !content_type.iter().any(|it| it.contains(char::is_control)),
        "a part's type must be on one line",
    )?;
    Ok(Part {
        name: node.required("name")?.string()?,
        filename: node.optional("filename", |it| it.string())?,
        content_type,
        content: body(key, &content)?,
    })
}

/// Reads an object of names with their values. A list of values repeats its name.
pub(super) fn pairs(object: &DocNode<'_>) -> Read<Pairs> {
    let mut pairs = Pairs::new();
    for (name, node) in object.entries()? {
        let values = match node.value {
            Value::List(_) => node.list(text)?,
            _ => vec![text(&node)?],
        };
        pairs.extend(values.into_iter().map(|it| (name.lossy().into_owned(), it)));
    }
    Ok(pairs)
}

fn is_token(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    !text.is_empty() && text.bytes().all(is_allowed)
}
