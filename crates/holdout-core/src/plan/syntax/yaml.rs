//! YAML 1.2 (core schema) to values. It works on the parser's events, as serde would round long integers.

use std::collections::HashMap;
use std::sync::LazyLock;

use holdout_protocol::value::{Integer, Text, Value, repeated_key, tagged};
use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::document::MAX_DEPTH;
use crate::plan::PLAN_BYTES;

/// A line, and what is wrong there.
type Refusal = (u32, String);

/// Gives the line of every value too, in the order in which they start.
pub fn parse(text: &str) -> Result<(Value, Vec<u32>), Refusal> {
    if let Some(line) = text.lines().position(|line| line.contains('\0')) {
        // The parser would take it for the end of the text, and drop the cases after it.
        return Err((line as u32 + 1, "the text holds a NUL character".to_owned()));
    }
    let mut reader = Reader {
        events: Parser::new_from_str(text),
        line: 1,
        lines: Vec::new(),
        anchors: HashMap::new(),
        copied: 0,
    };
    let mut root = None;
    loop {
        match reader.next()? {
            Event::StreamEnd => break,
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
            event if root.is_none() => root = Some(reader.value(event, MAX_DEPTH, reader.line)?),
            Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty() => {}
            _ => return Err(reader.refuse("a plan is one document, and a second one starts here")),
        }
    }
    Ok((
        root.ok_or_else(|| reader.refuse("it holds only comments"))?,
        reader.lines,
    ))
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    line: u32,
    lines: Vec<u32>,
    anchors: HashMap<usize, Value>,
    /// The memory that anchors and aliases have taken.
    copied: usize,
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

    fn value(&mut self, event: Event<'a>, depth_left: usize, line: u32) -> Result<Value, Refusal> {
        self.lines.push(line);
        let (value, anchor) = match event {
            Event::Alias(anchor) => return self.alias(anchor, depth_left, line),
            Event::Scalar(text, style, anchor, tag) => {
                (self.scalar(&text, style, tag.as_deref())?, anchor)
            }
            _ if depth_left == 0 => return Err(self.refuse("a value may have 128 levels")),
            Event::SequenceStart(anchor, None) => (self.sequence(depth_left - 1)?, anchor),
            Event::MappingStart(anchor, None) => (self.mapping(depth_left - 1)?, anchor),
            _ => return Err(self.refuse(UNKNOWN_TAG)),
        };
        if anchor != 0 {
            self.charge(&value)?;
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
        let (mut fields, mut key_lines) = (Vec::new(), Vec::new());
        loop {
            let key = match self.next()? {
                Event::MappingEnd => break,
                Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<" => {
                    return Err(self.refuse(
                        "YAML 1.2 has no merge key (<<); write the keys out, or quote it",
                    ));
                }
                Event::Scalar(text, style, _, tag) => {
                    match self.scalar(&text, style, tag.as_deref())? {
                        Value::String(key) => key,
                        _ => return Err(self.refuse(NOT_A_STRING_KEY)),
                    }
                }
                _ => return Err(self.refuse(NOT_A_STRING_KEY)),
            };
            let line = self.line;
            let event = self.next()?;
            fields.push((key, self.value(event, depth_left, line)?));
            key_lines.push(line);
        }
        match repeated_key(&fields) {
            Some(index) => Err((key_lines[index], "a key is repeated".to_owned())),
            None => Ok(Value::Object(fields.into())),
        }
    }

    fn alias(&mut self, anchor: usize, depth_left: usize, line: u32) -> Result<Value, Refusal> {
        let value = self
            .anchors
            .get(&anchor)
            .cloned()
            .ok_or_else(|| self.refuse("an alias refers to itself"))?;
        self.charge(&value)?;
        if value.depth() > depth_left {
            return Err(self.refuse("a value may have 128 levels"));
        }
        self.lines
            .extend(std::iter::repeat_n(line, value.node_count() - 1));
        Ok(value)
    }

    fn charge(&mut self, value: &Value) -> Result<(), Refusal> {
        self.copied += value.node_count() * size_of::<Value>() + value.to_json().len();
        if self.copied > PLAN_BYTES {
            Err(self.refuse("aliases expand past the limit of 64 MiB"))
        } else {
            Ok(())
        }
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, Refusal> {
        match tag {
            Some(tag) if tag.is_yaml_core_schema() && tag.suffix == "str" => Ok(text.into()),
            Some(_) => Err(self.refuse(UNKNOWN_TAG)),
            None if style == ScalarStyle::Plain => plain(text).map_err(|what| self.refuse(what)),
            None => Ok(text.into()),
        }
    }

    fn refuse(&self, what: &str) -> Refusal {
        (self.line, what.to_owned())
    }
}

fn plain(text: &str) -> Result<Value, &'static str> {
    let special = |name: &str| Ok(tagged::tag("float", name.into()));
    let unsigned = text.strip_prefix('+').unwrap_or(text);
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Ok(Value::Null),
        "true" | "True" | "TRUE" => return Ok(Value::Bool(true)),
        "false" | "False" | "FALSE" => return Ok(Value::Bool(false)),
        ".nan" | ".NaN" | ".NAN" => return special("nan"),
        "-.inf" | "-.Inf" | "-.INF" => return special("-inf"),
        _ if matches!(unsigned, ".inf" | ".Inf" | ".INF") => return special("inf"),
        _ => {}
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix)
            && !digits.is_empty()
            && digits.chars().all(|digit| digit.is_digit(radix))
        {
            let integer = u128::from_str_radix(digits, radix)
                .ok()
                .and_then(|value| Integer::parse(&value.to_string()));
            return integer
                .map(Value::Integer)
                .ok_or("write an integer past 128 bits in decimal, or quote a string");
        }
    }
    if !NUMBER.as_ref().is_some_and(|number| number.is_match(text)) {
        return Ok(Value::String(Text::from(text)));
    }
    match Integer::parse(unsigned) {
        Some(Integer::Small(0)) if text == "-0" => Ok(Value::Float(-0.0)),
        Some(integer) if integer.digits() != unsigned => {
            Err("a number with a leading zero is ambiguous; drop the zero, or quote a string")
        }
        Some(integer) => Ok(Value::Integer(integer)),
        None => (text
            .parse()
            .ok()
            .filter(|float: &f64| float.is_finite())
            .map(Value::Float))
        .ok_or("a number is too large for a double"),
    }
}

/// Some of the parser's messages end in a piece of the text.
fn without_quotes(message: &str) -> String {
    message
        .split('`')
        .next()
        .unwrap_or_default()
        .trim_end_matches([' ', ':'])
        .to_owned()
}

static NUMBER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$").ok());

const UNKNOWN_TAG: &str =
    "the only YAML tag that a plan may use is !!str; write other values with $holdout";
const NOT_A_STRING_KEY: &str = "a key must be a string; quote it, or use a $holdout map";
