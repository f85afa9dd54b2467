//! Turns YAML 1.2 (core schema) into values. It works on the parser's events, because serde would
//! round long integers.

use std::collections::HashMap;
use std::sync::LazyLock;

use holdout_protocol::value::{Integer, Text, Value, repeated_key, tagged};
use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use crate::plan::limits::{MAX_DEPTH, PLAN_BYTES};

/// A line, and what is wrong there.
type Refusal = (u32, String);

/// Parses one document. Gives its root, and the line of every value in the order in which the
/// values start.
pub fn parse(text: &str) -> Result<(Value, Vec<u32>), Refusal> {
    parse_document(text, false)
}

/// Does the same for a file that is no plan, in which a key such as `200` counts as its text.
pub fn parse_with_any_keys(text: &str) -> Result<Value, Refusal> {
    parse_document(text, true).map(|(root, _)| root)
}

fn parse_document(text: &str, has_any_keys: bool) -> Result<(Value, Vec<u32>), Refusal> {
    if let Some(line) = text.lines().position(|line| line.contains('\0')) {
        // The parser would take it for the end of the text, and drop the cases after it.
        return Err((line as u32 + 1, "the text holds a NUL character".to_owned()));
    }
    let mut reader = Reader {
        events: Parser::new_from_str(text),
        line: 1,
        lines: Vec::new(),
        anchors: HashMap::new(),
        copied_bytes: 0,
        has_any_keys,
    };
    let mut root = None;
    loop {
        match reader.next()? {
            Event::StreamEnd => break,
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
            event if root.is_none() => root = Some(reader.value(event, MAX_DEPTH, reader.line)?),
            // An empty second document, as after a final `---`, holds nothing that could be lost.
            Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty() => {}
            _ => return Err(reader.refuse("a plan is one document, and a second one starts here")),
        }
    }
    let root = root.ok_or_else(|| reader.refuse("it holds only comments"))?;
    Ok((root, reader.lines))
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    /// The line of the latest event.
    line: u32,
    /// The line of every value so far.
    lines: Vec<u32>,
    anchors: HashMap<usize, Value>,
    /// The memory that copies for anchors and aliases have taken.
    copied_bytes: usize,
    has_any_keys: bool,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Event<'a>, Refusal> {
        match self.events.next() {
            Some(Ok((event, span))) => {
                self.line = span.start.line() as u32;
                Ok(event)
            }
            Some(Err(error)) => Err((error.marker().line() as u32, without_quotes(error.info()))),
            None => Err(self.refuse("the text ends too early")),
        }
    }

    /// Reads the value that starts with `event`, and records `line` as its line.
    fn value(&mut self, event: Event<'a>, depth_left: usize, line: u32) -> Result<Value, Refusal> {
        self.lines.push(line);
        let (value, anchor) = match event {
            Event::Alias(anchor) => return self.alias(anchor, depth_left, line),
            Event::Scalar(text, style, anchor, tag) => {
                (self.scalar(&text, style, tag.as_deref())?, anchor)
            }
            _ if depth_left == 0 => return Err(self.refuse(TOO_DEEP)),
            Event::SequenceStart(anchor, None) => (self.sequence(depth_left - 1)?, anchor),
            Event::MappingStart(anchor, None) => (self.mapping(depth_left - 1)?, anchor),
            _ => return Err(self.refuse(UNKNOWN_TAG)),
        };
        if anchor != NO_ANCHOR {
            self.count_copy(&value)?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn sequence(&mut self, depth_left: usize) -> Result<Value, Refusal> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(Value::List(items.into())),
                event => items.push(self.value(event, depth_left, self.line)?),
            }
        }
    }

    fn mapping(&mut self, depth_left: usize) -> Result<Value, Refusal> {
        let mut fields = Vec::new();
        let mut key_lines = Vec::new();
        while let Some(key) = self.next_key()? {
            let key_line = self.line;
            let event = self.next()?;
            let value = self.value(event, depth_left, key_line)?;
            fields.push((key, value));
            key_lines.push(key_line);
        }
        match repeated_key(&fields) {
            Some(index) => Err((key_lines[index], "a key is repeated".to_owned())),
            None => Ok(Value::Object(fields.into())),
        }
    }

    /// Reads the next key of a mapping, or gives `None` at the mapping's end.
    fn next_key(&mut self) -> Result<Option<Text>, Refusal> {
        match self.next()? {
            Event::MappingEnd => Ok(None),
            Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<" => {
                Err(self.refuse("YAML 1.2 has no merge key (<<); write the keys out, or quote it"))
            }
            Event::Scalar(text, ..) if self.has_any_keys => Ok(Some(Text::from(&*text))),
            Event::Scalar(text, style, _, tag) => {
                match self.scalar(&text, style, tag.as_deref())? {
                    Value::String(key) => Ok(Some(key)),
                    _ => Err(self.refuse(NOT_A_STRING_KEY)),
                }
            }
            _ => Err(self.refuse(NOT_A_STRING_KEY)),
        }
    }

    /// Copies an anchor's value. Every value inside the copy gets the alias's own line.
    fn alias(&mut self, anchor: usize, depth_left: usize, line: u32) -> Result<Value, Refusal> {
        let value = self
            .anchors
            .get(&anchor)
            .cloned()
            .ok_or_else(|| self.refuse("an alias refers to itself"))?;
        self.count_copy(&value)?;
        if value.depth() > depth_left {
            return Err(self.refuse(TOO_DEEP));
        }
        self.lines
            .extend(std::iter::repeat_n(line, value.node_count() - 1));
        Ok(value)
    }

    /// Adds a copy of `value` to the memory taken. Without this limit, a short text of nested
    /// aliases could expand without bound.
    fn count_copy(&mut self, value: &Value) -> Result<(), Refusal> {
        self.copied_bytes += value.node_count() * size_of::<Value>() + value.to_json().len();
        if self.copied_bytes > PLAN_BYTES {
            Err(self.refuse("aliases expand past the limit of 64 MiB"))
        } else {
            Ok(())
        }
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, Refusal> {
        match tag {
            Some(tag) if tag.is_yaml_core_schema() && tag.suffix == "str" => Ok(text.into()),
            Some(_) => Err(self.refuse(UNKNOWN_TAG)),
            None if style == ScalarStyle::Plain => {
                plain_scalar(text).map_err(|what| self.refuse(what))
            }
            None => Ok(text.into()),
        }
    }

    fn refuse(&self, what: &str) -> Refusal {
        (self.line, what.to_owned())
    }
}

/// Gives an unquoted scalar the type that the core schema says. The error is the rule it breaks.
fn plain_scalar(text: &str) -> Result<Value, &'static str> {
    if let Some(value) = named_value(text) {
        return Ok(value);
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix)
            && !digits.is_empty()
            && digits.chars().all(|digit| digit.is_digit(radix))
        {
            return integer_in_radix(digits, radix)
                .ok_or("write an integer past 128 bits in decimal, or quote a string");
        }
    }
    if NUMBER.as_ref().is_some_and(|number| number.is_match(text)) {
        decimal_number(text)
    } else {
        Ok(Value::String(Text::from(text)))
    }
}

/// Reads null, a boolean, NaN or an infinity.
fn named_value(text: &str) -> Option<Value> {
    let float = |name: &str| tagged::tag("float", name.into());
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(Value::Bool(true)),
        "false" | "False" | "FALSE" => Some(Value::Bool(false)),
        ".nan" | ".NaN" | ".NAN" => Some(float("nan")),
        "-.inf" | "-.Inf" | "-.INF" => Some(float("-inf")),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Some(float("inf")),
        _ => None,
    }
}

fn integer_in_radix(digits: &str, radix: u32) -> Option<Value> {
    let integer = u128::from_str_radix(digits, radix).ok()?;
    Integer::parse(&integer.to_string()).map(Value::Integer)
}

/// Reads a text that matches [`NUMBER`] as an integer of any length, or else as a float.
fn decimal_number(text: &str) -> Result<Value, &'static str> {
    let without_plus = text.strip_prefix('+').unwrap_or(text);
    match Integer::parse(without_plus) {
        Some(Integer::Small(0)) if text == "-0" => Ok(Value::Float(-0.0)),
        Some(integer) if integer.digits() != without_plus => {
            Err("a number with a leading zero is ambiguous; drop the zero, or quote a string")
        }
        Some(integer) => Ok(Value::Integer(integer)),
        None => match text.parse::<f64>() {
            Ok(float) if float.is_finite() => Ok(Value::Float(float)),
            _ => Err("a number is too large for a double"),
        },
    }
}

/// Cuts a message of the parser's at its first backtick, because some messages end in a piece of
/// the text, which may be hidden.
fn without_quotes(message: &str) -> String {
    message
        .split('`')
        .next()
        .unwrap_or_default()
        .trim_end_matches([' ', ':'])
        .to_owned()
}

/// The core schema's form of a decimal integer or float.
static NUMBER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$").ok());

/// The parser's ID for the anchor of a value that has none.
const NO_ANCHOR: usize = 0;

const TOO_DEEP: &str = "a value may have 128 levels";
const UNKNOWN_TAG: &str =
    "the only YAML tag that a plan may use is !!str; write other values with $holdout";
const NOT_A_STRING_KEY: &str = "a key must be a string; quote it, or use a $holdout map";
