//! Writes values as JSON that reads back to the same value.

use std::fmt::Write as _;

use super::model::Value;
use super::wtf8::Text;

impl Value {
    /// Writes compact JSON, on one line.
    pub fn to_json(&self) -> String {
        let mut out = String::new();
        self.write(&mut out, None);
        out
    }

    /// Writes JSON with one item to a line, which suits a diff.
    pub fn to_pretty_json(&self) -> String {
        let mut out = String::new();
        self.write(&mut out, Some(0));
        out
    }

    /// Appends the value to `out`. `indent` is that of the value's line, or `None` for compact
    /// JSON.
    fn write(&self, out: &mut String, indent: Option<usize>) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
            Self::Integer(integer) => out.push_str(&integer.digits()),
            Self::Float(float) => {
                // `Debug` gives the shortest exact form, and never one that looks like an integer.
                let _ = write!(out, "{float:?}");
            }
            Self::String(text) => write_text(text, out),
            Self::List(items) => {
                let items = items.iter().map(|item| (None, item));
                write_items(items, ['[', ']'], out, indent);
            }
            Self::Object(fields) => {
                let fields = fields.iter().map(|(key, value)| (Some(key), value));
                write_items(fields, ['{', '}'], out, indent);
            }
        }
    }
}

/// Writes the items of a list, or the keys and values of an object, between their brackets.
fn write_items<'a>(
    items: impl ExactSizeIterator<Item = (Option<&'a Text>, &'a Value)>,
    [open, close]: [char; 2],
    out: &mut String,
    indent: Option<usize>,
) {
    // An empty list or object stays on one line.
    let indent = if items.len() == 0 { None } else { indent };
    let inner = indent.map(|indent| indent + 2);
    out.push(open);
    for (index, (key, value)) in items.enumerate() {
        if index > 0 {
            out.push(',');
        }
        new_line(out, inner);
        if let Some(key) = key {
            write_text(key, out);
            out.push_str(if indent.is_some() { ": " } else { ":" });
        }
        value.write(out, inner);
    }
    new_line(out, indent);
    out.push(close);
}

fn new_line(out: &mut String, indent: Option<usize>) {
    if let Some(indent) = indent {
        out.push('\n');
        out.extend(std::iter::repeat_n(' ', indent));
    }
}

fn write_text(text: &Text, out: &mut String) {
    out.push('"');
    // An unpaired surrogate is not UTF-8, so its three bytes arrive as three invalid chunks.
    let mut surrogate = Vec::new();
    for chunk in text.as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            write_character(character, out);
        }
        surrogate.extend_from_slice(chunk.invalid());
        if let [_, middle, last] = surrogate[..] {
            let code = 0xd000 | u32::from(middle & 0x3f) << 6 | u32::from(last & 0x3f);
            let _ = write!(out, "\\u{code:04x}");
            surrogate.clear();
        }
    }
    out.push('"');
}

fn write_character(character: char, out: &mut String) {
    match character {
        '"' => out.push_str("\\\""),
        '\\' => out.push_str("\\\\"),
        '\n' => out.push_str("\\n"),
        '\r' => out.push_str("\\r"),
        '\t' => out.push_str("\\t"),
        '\x08' => out.push_str("\\b"),
        '\x0c' => out.push_str("\\f"),
        ..' ' => {
            let _ = write!(out, "\\u{:04x}", u32::from(character));
        }
        _ => out.push(character),
    }
}
