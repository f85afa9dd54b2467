//! Writes a value on one line, in a form that is valid wherever a value may stand.

use holdout_core::plan::syntax::yaml;
use holdout_protocol::value::{Text, Value};

/// Words that some version of YAML does not read as strings.
const KEYWORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
/// Shorter than a commit's ID, so that one is quoted even if it has only letters.
const WORD_BYTES: usize = 32;

pub(crate) fn value(value: &Value, is_yaml: bool) -> String {
    match value {
        Value::String(text) => string(text, is_yaml),
        Value::List(items) => {
            format!(
                "[{}]",
                items
                    .iter()
                    .map(|item| entry(None, item, is_yaml))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        Value::Object(fields) => {
            let fields: Vec<_> = fields
                .iter()
                .map(|(key, value)| entry(Some(key), value, is_yaml))
                .collect();
            format!("{{{}}}", fields.join(", "))
        }
        _ => value.to_json(),
    }
}

pub(crate) fn entry(key: Option<&Text>, item: &Value, is_yaml: bool) -> String {
    key.map(|key| string(key, is_yaml) + ": ")
        .unwrap_or_default()
        + &value(item, is_yaml)
}

/// In the quotes of the scalar that it replaces, where those can hold it.
pub(super) fn string_like(old_source: &str, text: &Text) -> String {
    let printable = text
        .as_str()
        .filter(|text| text.bytes().all(|byte| matches!(byte, b' '..=b'~')));
    match (old_source.bytes().next(), printable) {
        (Some(b'\''), Some(text)) => format!("'{}'", text.replace('\'', "''")),
        (Some(b'"'), _) => double_quoted(text),
        (_, Some(text)) if can_be_plain(text) => text.to_owned(),
        _ => double_quoted(text),
    }
}

fn string(text: &Text, is_yaml: bool) -> String {
    let is_word = |word: &&str| {
        (1..=WORD_BYTES).contains(&word.len())
            && word
                .bytes()
                .all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
            && !is_keyword(word)
    };
    text.as_str()
        .filter(|_| is_yaml)
        .filter(is_word)
        .map_or_else(|| double_quoted(text), str::to_owned)
}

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

/// JSON, with escapes also for what YAML forbids or once took for a line break.
fn double_quoted(text: &Text) -> String {
    let mut out = String::new();
    for character in Value::String(text.clone()).to_json().chars() {
        match character {
            '\u{7f}'..='\u{9f}'
            | '\u{2028}'
            | '\u{2029}'
            | '\u{feff}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                out += &format!("\\u{:04x}", u32::from(character));
            }
            _ => out.push(character),
        }
    }
    out
}
