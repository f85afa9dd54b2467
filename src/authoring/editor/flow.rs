//! Writes a value on one line, in YAML's flow style or as JSON. That form is valid wherever a value
//! may stand, so it needs no knowledge of the text around it.

use holdout_core::plan::syntax::yaml;
use holdout_protocol::value::{Text, Value};

/// The words that some version of YAML does not read as strings.
const KEYWORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
/// The length of the longest word that goes without quotes. It is shorter than a commit's ID, so
/// that an ID is quoted even if it has only letters.
const MAX_WORD_BYTES: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Json,
    Yaml,
}

impl Format {
    pub(super) fn of(is_yaml: bool) -> Self {
        if is_yaml { Self::Yaml } else { Self::Json }
    }
}

/// Writes a value on one line of YAML.
pub(crate) fn flow(item: &Value) -> String {
    value(item, Format::Yaml)
}

pub(super) fn value(value: &Value, format: Format) -> String {
    match value {
        Value::String(text) => string(text, format),
        Value::List(items) => {
            let items: Vec<_> = items.iter().map(|item| entry(None, item, format)).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(fields) => {
            let fields: Vec<_> = fields
                .iter()
                .map(|(key, value)| entry(Some(key), value, format))
                .collect();
            format!("{{{}}}", fields.join(", "))
        }
        _ => value.to_json(),
    }
}

/// Writes an object's field as `key: item`, or a list's item alone.
pub(super) fn entry(key: Option<&Text>, item: &Value, format: Format) -> String {
    match key {
        Some(key) => format!("{}: {}", string(key, format), value(item, format)),
        None => value(item, format),
    }
}

/// Writes a string in the quoting style of `old_source`, the scalar that it replaces. If that style
/// cannot hold the string, it gets double quotes.
pub(super) fn string_like(old_source: &str, text: &Text) -> String {
    let Some(printable) = text.as_str().filter(|text| is_printable_ascii(text)) else {
        return double_quoted(text);
    };
    if old_source.starts_with('\'') {
        format!("'{}'", printable.replace('\'', "''"))
    } else if !old_source.starts_with('"') && can_be_plain(printable) {
        printable.to_owned()
    } else {
        double_quoted(text)
    }
}

fn string(text: &Text, format: Format) -> String {
    match text.as_str() {
        Some(word) if format == Format::Yaml && is_simple_word(word) => word.to_owned(),
        _ => double_quoted(text),
    }
}

fn is_printable_ascii(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

fn is_simple_word(word: &str) -> bool {
    (1..=MAX_WORD_BYTES).contains(&word.len())
        && word
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
        && !is_keyword(word)
}

/// Tells whether YAML reads `text` without quotes as that same string, also between brackets.
fn can_be_plain(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && !text.contains([',', '[', ']', '{', '}'])
        && !is_keyword(text)
        && yaml::parse(text).is_ok_and(|(value, _)| value.as_str() == Some(text))
}

fn is_keyword(word: &str) -> bool {
    KEYWORDS
        .iter()
        .any(|keyword| word.eq_ignore_ascii_case(keyword))
}

/// Writes a JSON string that is valid YAML too.
fn double_quoted(text: &Text) -> String {
    let mut out = String::new();
    for character in Value::String(text.clone()).to_json().chars() {
        if needs_escape_in_yaml(character) {
            out += &format!("\\u{:04x}", u32::from(character));
        } else {
            out.push(character);
        }
    }
    out
}

/// Tells whether YAML forbids a character that JSON allows, or some version reads it as a line
/// break.
fn needs_escape_in_yaml(character: char) -> bool {
    matches!(
        character,
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
    )
}
