//! Texts with placeholders, such as `/orders/{{id}}`.
//!
//! A value is put in once and never read again, so a service cannot bring in a placeholder of its
//! own. `{{{{` stands for `{{`. In JSON, a string that is one placeholder becomes the value itself,
//! with its type, unless it is written `{{NAME|text}}`.

use std::collections::{BTreeMap, BTreeSet};

use crate::value::Value;

/// The value of each placeholder, by its name.
pub type Variables = BTreeMap<String, Value>;

const AS_TEXT: &str = "|text";
const NAME_BYTES: usize = 100;

pub(super) enum Piece<'a> {
    Literal(&'a str),
    Placeholder { name: &'a str, is_text: bool },
}

pub fn is_name(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    (1..=NAME_BYTES).contains(&text.len()) && text.bytes().all(is_allowed)
}

/// Writes a placeholder.
pub fn placeholder(name: &str) -> String {
    format!("{{{{{name}}}}}")
}

/// Writes a placeholder that stays a string in JSON, whatever its value is.
pub fn text_placeholder(name: &str) -> String {
    placeholder(&format!("{name}{AS_TEXT}"))
}

/// Gives the template that stands for exactly this text.
pub fn escaped(text: &str) -> String {
    text.replace("{{", "{{{{")
}

/// Does the same for each string in a value.
pub fn escaped_value(value: &Value) -> Value {
    value.with_strings(&mut |text| escaped(text).into())
}

pub fn names(template: &str) -> BTreeSet<String> {
    let name_of = |piece| match piece {
        Piece::Placeholder { name, .. } => Some(String::from(name)),
        Piece::Literal(_) => None,
    };
    pieces(template).into_iter().filter_map(name_of).collect()
}

pub fn names_in_value(value: &Value) -> BTreeSet<String> {
    match value.as_str() {
        Some(template) => names(template),
        None => value.children().flat_map(names_in_value).collect(),
    }
}

/// Gives a value as it stands in a text: a string as it is, and anything else as JSON.
pub fn text_of(value: &Value) -> String {
    match value.as_text() {
        Some(text) => text.lossy().into_owned(),
        None => value.to_json(),
    }
}

/// Puts the values in. The plan's reader has seen to it that each placeholder has one.
pub fn filled(template: &str, variables: &Variables) -> String {
    let text = |piece| match piece {
        Piece::Literal(text) => String::from(text),
        Piece::Placeholder { name, .. } => text_of(value_of(name, variables)),
    };
    pieces(template).into_iter().map(text).collect()
}

pub fn filled_value(value: &Value, variables: &Variables) -> Value {
    value.with_strings(&mut |template| match pieces(template)[..] {
        [Piece::Placeholder { name, is_text }] if !is_text => value_of(name, variables).clone(),
        _ => filled(template, variables).into(),
    })
}

pub(super) fn value_of<'a>(name: &str, variables: &'a Variables) -> &'a Value {
    variables.get(name).unwrap_or(&Value::Null)
}

pub(super) fn pieces(template: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some(start) = rest.find("{{") {
        let (before, from_braces) = rest.split_at(start);
        if !before.is_empty() {
            pieces.push(Piece::Literal(before));
        }
        let (piece, length) = piece_at(from_braces);
        pieces.push(piece);
        rest = &from_braces[length..];
    }
    if !rest.is_empty() {
        pieces.push(Piece::Literal(rest));
    }
    pieces
}

/// Reads what starts with two braces, and gives it with its length.
fn piece_at(text: &str) -> (Piece<'_>, usize) {
    if text.starts_with("{{{{") {
        return (Piece::Literal("{{"), 4);
    }
    let near = &text[2..text.floor_char_boundary(NAME_BYTES + 16)];
    if let Some((inner, _)) = near.split_once("}}") {
        let name = inner.strip_suffix(AS_TEXT).unwrap_or(inner);
        let is_text = name != inner;
        let name = name.trim_matches(' ');
        if is_name(name) {
            return (Piece::Placeholder { name, is_text }, inner.len() + 4);
        }
    }
    (Piece::Literal("{"), 1)
}
