//! Writes values as JSON that reads back to the same value.

use std::fmt::Write as _;

use super::{Text, Value};

impl Value {
    pub fn to_json(&self) -> String {
        let mut out = String::new();
        self.write(&mut out, None);
        out
    }

    /// One item to a line, which suits a diff.
    pub fn to_pretty_json(&self) -> String {
        let mut out = String::new();
        self.write(&mut out, Some(0));
        out
    }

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
            Self::List(items) => write_items(
                items.iter().map(|item| (None, item)),
                ['[', ']'],
                out,
                indent,
            ),
            Self::Object(fields) => {
                write_items(
                    fields.iter().map(|(key, value)| (Some(key), value)),
                    ['{', '}'],
                    out,
                    indent,
                );
            }
        }
    }
}

fn write_items<'a>(
    items: impl ExactSizeIterator<Item = (Option<&'a Text>, &'a Value)>,
    [open, close]: [char; 2],
    out: &mut String,
    indent: Option<usize>,
) {
    let indent = indent.filter(|_| items.len() > 0);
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
    // The three bytes of a surrogate arrive as three invalid chunks.
    let mut surrogate = Vec::new();
    for chunk in text.as_bytes().utf8_chunks() {
        chunk
            .valid()
            .chars()
            .for_each(|character| write_character(character, out));
        surrogate.extend_from_slice(chunk.invalid());
        if let [_, high, low] = surrogate[..] {
            let _ = write!(
                out,
                "\\u{:04x}",
                0xd000 | u32::from(high & 0x3f) << 6 | u32::from(low & 0x3f)
            );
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
