//! A strict JSON parser (RFC 8259) that loses nothing and refuses repeated keys.

use super::{Integer, Text, Value, repeated_key};

/// What is wrong with a text. It never quotes the text, which may be hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Syntax {
    #[error("the text ends too early")]
    Cut,
    #[error("more text follows the value")]
    Trailing,
    #[error("a key is repeated")]
    RepeatedKey,
    #[error("the nesting is deeper than the limit")]
    TooDeep,
    #[error("a number is too large for a double")]
    NumberOverflow,
    #[error("the text is not UTF-8")]
    Encoding,
    #[error("JSON allows no comma before a closing bracket")]
    TrailingComma,
    #[error("JSON has no comments")]
    Comment,
    #[error(
        "JSON has no NaN or Infinity; write {{\"$holdout\": \"float\", \"value\": \"nan\"}}, with inf or -inf for an \
         infinity"
    )]
    NotFinite,
    #[error("expected {0}")]
    Expected(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub syntax: Syntax,
    pub line: u32,
}

pub fn parse(bytes: &[u8], max_depth: usize) -> Result<Value, SyntaxError> {
    Parser::run(bytes, max_depth, None, false).map(|(value, _)| value)
}

/// Also gives the line of every value, in the order in which they start. A field has the line of its key.
pub fn parse_with_lines(bytes: &[u8], max_depth: usize) -> Result<(Value, Vec<u32>), SyntaxError> {
    Parser::run(bytes, max_depth, Some(Vec::new()), false)
}

/// For a table of which only some parts are used. The caller must refuse a part that repeats a key.
pub fn parse_keeping_repeats(bytes: &[u8], max_depth: usize) -> Result<Value, SyntaxError> {
    Parser::run(bytes, max_depth, None, true).map(|(value, _)| value)
}

struct Parser<'a> {
    text: &'a str,
    position: usize,
    line: u32,
    lines: Option<Vec<u32>>,
    keeps_repeats: bool,
}

impl Parser<'_> {
    fn run(
        bytes: &[u8],
        max_depth: usize,
        lines: Option<Vec<u32>>,
        keeps_repeats: bool,
    ) -> Result<(Value, Vec<u32>), SyntaxError> {
        let text = std::str::from_utf8(bytes).map_err(|error| SyntaxError {
            syntax: Syntax::Encoding,
            line: 1 + bytes[..error.valid_up_to()]
                .iter()
                .filter(|&&byte| byte == b'\n')
                .count() as u32,
        })?;
        let mut parser = Parser {
            text,
            position: 0,
            line: 1,
            lines,
            keeps_repeats,
        };
        parser.skip_space();
        let value =
            parser
                .value(max_depth, parser.line)
                .and_then(|value| match parser.skip_space() {
                    None => Ok(value),
                    Some(_) => Err(Syntax::Trailing),
                });
        let value = value.map_err(|syntax| SyntaxError {
            syntax,
            line: parser.line,
        })?;
        Ok((value, parser.lines.unwrap_or_default()))
    }

    fn value(&mut self, depth_left: usize, line: u32) -> Result<Value, Syntax> {
        if let Some(lines) = &mut self.lines {
            lines.push(line);
        }
        match self.skip_space() {
            Some(b'[' | b'{') if depth_left == 0 => Err(Syntax::TooDeep),
            Some(b'[') => {
                let items =
                    self.sequence(b']', |parser| parser.value(depth_left - 1, parser.line))?;
                Ok(Value::List(items.into()))
            }
            Some(b'{') => self.object(depth_left - 1),
            Some(b'"') => self.string().map(Value::String),
            Some(b'N' | b'n' | b'I' | b'i' | b'-') if self.is_at_nan_or_infinity() => {
                Err(Syntax::NotFinite)
            }
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ if self.eat("null") => Ok(Value::Null),
            _ if self.eat("true") => Ok(Value::Bool(true)),
            _ if self.eat("false") => Ok(Value::Bool(false)),
            _ => Err(self.expected("a value")),
        }
    }

    fn object(&mut self, depth_left: usize) -> Result<Value, Syntax> {
        let mut key_lines = Vec::new();
        let fields = self.sequence(b'}', |parser| {
            let line = parser.line;
            key_lines.push(line);
            let key = parser.string()?;
            parser.skip_space();
            if !parser.eat(":") {
                return Err(parser.expected("a colon"));
            }
            Ok((key, parser.value(depth_left, line)?))
        })?;
        if let Some(index) = repeated_key(&fields).filter(|_| !self.keeps_repeats) {
            self.line = key_lines[index];
            return Err(Syntax::RepeatedKey);
        }
        Ok(Value::Object(fields.into()))
    }

    fn sequence<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<T, Syntax>,
    ) -> Result<Vec<T>, Syntax> {
        let mut items = Vec::new();
        self.position += 1;
        while self.skip_space() != Some(close) {
            if !items.is_empty() {
                if !self.eat(",") {
                    return Err(self.expected("a comma or a closing bracket"));
                }
                if self.skip_space() == Some(close) {
                    return Err(Syntax::TrailingComma);
                }
            }
            items.push(item(self)?);
        }
        self.position += 1;
        Ok(items)
    }

    fn string(&mut self) -> Result<Text, Syntax> {
        if !self.eat("\"") {
            return Err(self.expected("a key in double quotes"));
        }
        let mut bytes = Vec::new();
        loop {
            let rest = self.rest();
            let plain = rest
                .iter()
                .position(|&byte| matches!(byte, b'"' | b'\\' | ..0x20))
                .ok_or(Syntax::Cut)?;
            bytes.extend_from_slice(&rest[..plain]);
            self.position += plain;
            if self.eat("\"") {
                return Ok(Text(bytes.into()));
            } else if self.eat("\\u") {
                self.unicode_escape(&mut bytes)?;
            } else if self.eat("\\") {
                let letter = self
                    .peek()
                    .and_then(|byte| b"\"\\/bfnrt".iter().position(|&letter| letter == byte));
                bytes.push(
                    b"\"\\/\x08\x0c\n\r\t"
                        [letter.ok_or_else(|| self.expected("a valid escape"))?],
                );
                self.position += 1;
            } else {
                return Err(Syntax::Expected(
                    "a closing quote, or an escape in place of a control character",
                ));
            }
        }
    }

    fn unicode_escape(&mut self, bytes: &mut Vec<u8>) -> Result<(), Syntax> {
        let mut code = self
            .hex_at(0)
            .ok_or_else(|| self.expected("four hexadecimal digits"))?;
        self.position += 4;
        if (0xd800..0xdc00).contains(&code)
            && self.rest().starts_with(b"\\u")
            && let Some(low @ 0xdc00..0xe000) = self.hex_at(2)
        {
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
            self.position += 6;
        }
        match char::from_u32(code) {
            Some(character) => {
                bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes())
            }
            None => bytes.extend([
                0xed,
                0x80 | (code >> 6 & 0x3f) as u8,
                0x80 | (code & 0x3f) as u8,
            ]),
        }
        Ok(())
    }

    fn hex_at(&self, offset: usize) -> Option<u32> {
        let digits = self.rest().get(offset..offset + 4)?;
        digits.iter().try_fold(0, |code, &digit| {
            Some(code * 16 + char::from(digit).to_digit(16)?)
        })
    }

    fn number(&mut self) -> Result<Value, Syntax> {
        let start = self.position;
        self.eat("-");
        if !self.eat("0") {
            self.digits()?;
        }
        if self.eat(".") {
            self.digits()?;
        }
        if self.eat("e") || self.eat("E") {
            let _sign = self.eat("+") || self.eat("-");
            self.digits()?;
        }
        let text = &self.text[start..self.position];
        match Integer::parse(text) {
            // Only a float has a negative zero.
            Some(integer) if text != "-0" => Ok(Value::Integer(integer)),
            _ => text
                .parse()
                .ok()
                .filter(|float: &f64| float.is_finite())
                .map(Value::Float)
                .ok_or(Syntax::NumberOverflow),
        }
    }

    /// Python's `json` writes these words, and so do other libraries.
    fn is_at_nan_or_infinity(&self) -> bool {
        let unsigned = self.rest().strip_prefix(b"-").unwrap_or(self.rest());
        let word = &unsigned[..unsigned
            .iter()
            .take_while(|byte| byte.is_ascii_alphabetic())
            .count()];
        ["nan", "inf", "infinity"]
            .iter()
            .any(|name| word.eq_ignore_ascii_case(name.as_bytes()))
    }

    fn digits(&mut self) -> Result<(), Syntax> {
        let count = self
            .rest()
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        self.position += count;
        if count == 0 {
            Err(self.expected("a digit"))
        } else {
            Ok(())
        }
    }

    /// Gives the byte after the white space.
    fn skip_space(&mut self) -> Option<u8> {
        while let Some(space @ (b' ' | b'\t' | b'\r' | b'\n')) = self.peek() {
            self.line += u32::from(space == b'\n');
            self.position += 1;
        }
        self.peek()
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word.as_bytes());
        self.position += if found { word.len() } else { 0 };
        found
    }

    fn expected(&self, what: &'static str) -> Syntax {
        match self.peek() {
            None => Syntax::Cut,
            Some(b'/' | b'#') => Syntax::Comment,
            Some(_) => Syntax::Expected(what),
        }
    }

    fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.position..]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::value::testing::{any_value, json, seeded};

    #[test]
    fn what_json_forbids_is_refused() {
        for (text, syntax) in [
            (r#"{"a":1,"\u0061":2}"#, Syntax::RepeatedKey),
            ("[1,]", Syntax::TrailingComma),
            ("[1] [2]", Syntax::Trailing),
            ("01", Syntax::Trailing),
            ("[1", Syntax::Cut),
            ("", Syntax::Cut),
            ("1e999", Syntax::NumberOverflow),
            ("[// no\n1]", Syntax::Comment),
            ("NaN", Syntax::NotFinite),
            ("[-Infinity]", Syntax::NotFinite),
            ("Nancy", Syntax::Expected("a value")),
            ("[1.]", Syntax::Expected("a digit")),
            (r#""\u+123""#, Syntax::Expected("four hexadecimal digits")),
            ("[[[[1]]]]", Syntax::TooDeep),
        ] {
            assert_eq!(
                parse(text.as_bytes(), 3).unwrap_err().syntax,
                syntax,
                "{text}"
            );
        }
        assert_eq!(
            parse(b"\"\xed\xa0\x80\"", 3).unwrap_err().syntax,
            Syntax::Encoding
        );
        assert!(parse(b"[[[1]]]", 3).is_ok());
    }

    #[test]
    fn nothing_is_rounded_reordered_or_replaced() {
        let text = r#"{"b":9007199254740993,"a":[1.0,-0.0,1.5777777777770001,123456789012345678901234567890],"c":"\ud800"}"#;
        assert_eq!(json(text).to_json(), text);
        assert_eq!(json("-0").to_json(), "-0.0");
        assert_eq!(json(r#""\ud83d\ude00""#), Value::from("😀"));
    }

    #[test]
    fn a_repeated_key_is_reported_on_its_own_line() {
        assert_eq!(parse(b"{\"a\":1,\n\"a\":2\n}", 3).unwrap_err().line, 2);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_value_survives_being_written_and_read(value in any_value()) {
            prop_assert_eq!(&json(&value.to_json()), &value);
            prop_assert_eq!(&json(&value.to_pretty_json()), &value);
        }

        #[test]
        fn damaged_text_is_accepted_only_if_it_is_json(value in any_value(), at: usize, byte: u8) {
            let mut bytes = value.to_json().into_bytes();
            let at = at % bytes.len();
            bytes[at] = byte;
            if parse(&bytes, 64).is_ok() {
                prop_assert!(serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok());
            }
        }
    }

    #[test]
    fn a_bad_byte_is_told_by_its_line() {
        assert_eq!(
            [&b"\xff"[..], b"[\n1,\n\xff]"].map(|bytes| parse(bytes, 4).unwrap_err().line),
            [1, 3]
        );
    }
}
