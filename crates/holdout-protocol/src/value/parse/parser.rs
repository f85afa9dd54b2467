//! Reads JSON by recursive descent. Every answer of a container passes through here, so this is a
//! hot path.

use super::error::{Syntax, SyntaxError};
use crate::value::integer::Integer;
use crate::value::model::{Value, repeated_key};
use crate::value::wtf8::Text;

/// Reads one JSON value, in which at most `max_depth` lists and objects may be nested.
pub fn parse(bytes: &[u8], max_depth: usize) -> Result<Value, SyntaxError> {
    Parser::new(bytes)?.document(max_depth)
}

/// Reads a value as [`parse`] does, and also gives the line of every value in it, in the order in
/// which they start. A field has the line of its key.
pub fn parse_with_lines(bytes: &[u8], max_depth: usize) -> Result<(Value, Vec<u32>), SyntaxError> {
    let mut parser = Parser::new(bytes)?;
    parser.lines = Some(Vec::new());
    let value = parser.document(max_depth)?;
    Ok((value, parser.lines.unwrap_or_default()))
}

/// Reads a value as [`parse`] does, but allows repeated keys. This is for a table of which only
/// some parts are used, and the caller must refuse a part that repeats a key.
pub fn parse_keeping_repeats(bytes: &[u8], max_depth: usize) -> Result<Value, SyntaxError> {
    let mut parser = Parser::new(bytes)?;
    parser.keeps_repeats = true;
    parser.document(max_depth)
}

struct Parser<'a> {
    text: &'a str,
    /// The offset of the next byte to read.
    position: usize,
    /// The line that an error would be reported on.
    line: u32,
    /// The line of each value so far, if the caller wants those.
    lines: Option<Vec<u32>>,
    keeps_repeats: bool,
}

impl<'a> Parser<'a> {
    fn new(bytes: &'a [u8]) -> Result<Self, SyntaxError> {
        let text = std::str::from_utf8(bytes).map_err(|error| {
            let valid = &bytes[..error.valid_up_to()];
            let line_ends = valid.iter().filter(|&&byte| byte == b'\n').count();
            SyntaxError {
                syntax: Syntax::Encoding,
                line: 1 + line_ends as u32,
            }
        })?;
        Ok(Self {
            text,
            position: 0,
            line: 1,
            lines: None,
            keeps_repeats: false,
        })
    }

    /// Reads the whole text, which must be one value with nothing but white space around it.
    fn document(&mut self, max_depth: usize) -> Result<Value, SyntaxError> {
        self.skip_space();
        let value = self
            .value(max_depth, self.line)
            .map_err(|syntax| self.located(syntax))?;
        if self.skip_space().is_some() {
            return Err(self.located(Syntax::Trailing));
        }
        Ok(value)
    }

    /// Reads any value, and notes `line` as its line.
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
        if !self.keeps_repeats
            && let Some(index) = repeated_key(&fields)
        {
            self.line = key_lines[index];
            return Err(Syntax::RepeatedKey);
        }
        Ok(Value::Object(fields.into()))
    }

    /// Reads the items of a list or the fields of an object, from the opening bracket to `close`.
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

    /// Reads a string or a key. Only a key can lack its opening quote, because [`Self::value`] has
    /// seen that of a string.
    fn string(&mut self) -> Result<Text, Syntax> {
        if !self.eat("\"") {
            return Err(self.expected("a key in double quotes"));
        }
        let mut bytes = Vec::new();
        loop {
            let rest = self.rest();
            let plain_length = rest
                .iter()
                .position(|&byte| matches!(byte, b'"' | b'\\' | ..0x20))
                .ok_or(Syntax::Cut)?;
            bytes.extend_from_slice(&rest[..plain_length]);
            self.position += plain_length;
            if self.eat("\"") {
                return Ok(Text(bytes.into()));
            } else if self.eat("\\u") {
                self.unicode_escape(&mut bytes)?;
            } else if self.eat("\\") {
                bytes.push(self.letter_escape()?);
            } else {
                return Err(Syntax::Expected(
                    "a closing quote, or an escape in place of a control character",
                ));
            }
        }
    }

    /// Reads the letter after a backslash, and gives the byte that the two stand for.
    fn letter_escape(&mut self) -> Result<u8, Syntax> {
        let byte = match self.peek() {
            Some(itself @ (b'"' | b'\\' | b'/')) => itself,
            Some(b'b') => b'\x08',
            Some(b'f') => b'\x0c',
            Some(b'n') => b'\n',
            Some(b'r') => b'\r',
            Some(b't') => b'\t',
            _ => return Err(self.expected("a valid escape")),
        };
        self.position += 1;
        Ok(byte)
    }

    /// Reads the digits after `\u`, with the next escape if the two make a surrogate pair, and
    /// appends the character to `bytes`.
    fn unicode_escape(&mut self, bytes: &mut Vec<u8>) -> Result<(), Syntax> {
        let mut code = self
            .hex_at(0)
            .ok_or_else(|| self.expected("four hexadecimal digits"))?;
        self.position += 4;
        let is_high_surrogate = (0xd800..0xdc00).contains(&code);
        if is_high_surrogate
            && self.rest().starts_with(b"\\u")
            && let Some(low @ 0xdc00..0xe000) = self.hex_at(2)
        {
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
            self.position += 6;
        }
        if let Some(character) = char::from_u32(code) {
            bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        } else {
            // WTF-8 encodes an unpaired surrogate in three bytes, as if it were a character.
            let middle = 0x80 | (code >> 6 & 0x3f) as u8;
            let last = 0x80 | (code & 0x3f) as u8;
            bytes.extend([0xed, middle, last]);
        }
        Ok(())
    }

    /// Reads four hexadecimal digits that start `offset` bytes ahead, without moving on.
    fn hex_at(&self, offset: usize) -> Option<u32> {
        let mut code = 0;
        for &digit in self.rest().get(offset..offset + 4)? {
            code = code * 16 + char::from(digit).to_digit(16)?;
        }
        Some(code)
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
            if !self.eat("+") {
                self.eat("-");
            }
            self.digits()?;
        }
        let text = &self.text[start..self.position];
        // `-0` is read as a float, because only a float has a negative zero.
        if text != "-0"
            && let Some(integer) = Integer::parse(text)
        {
            return Ok(Value::Integer(integer));
        }
        match text.parse::<f64>() {
            Ok(float) if float.is_finite() => Ok(Value::Float(float)),
            _ => Err(Syntax::NumberOverflow),
        }
    }

    /// Tells whether the next word is NaN or an infinity. Those get an error of their own, because
    /// Python's `json` and other libraries write them.
    fn is_at_nan_or_infinity(&self) -> bool {
        let unsigned = self.rest().strip_prefix(b"-").unwrap_or(self.rest());
        let letters = unsigned
            .iter()
            .take_while(|byte| byte.is_ascii_alphabetic());
        let word = &unsigned[..letters.count()];
        ["nan", "inf", "infinity"]
            .iter()
            .any(|name| word.eq_ignore_ascii_case(name.as_bytes()))
    }

    /// Moves past one or more digits.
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

    /// Moves past any white space, and gives the byte after it.
    fn skip_space(&mut self) -> Option<u8> {
        while let Some(space @ (b' ' | b'\t' | b'\r' | b'\n')) = self.peek() {
            self.line += u32::from(space == b'\n');
            self.position += 1;
        }
        self.peek()
    }

    /// Moves past `word` if it comes next, and tells whether it did.
    fn eat(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word.as_bytes());
        if found {
            self.position += word.len();
        }
        found
    }

    /// Makes the error for a place at which `what` should have come next.
    fn expected(&self, what: &'static str) -> Syntax {
        match self.peek() {
            None => Syntax::Cut,
            Some(b'/' | b'#') => Syntax::Comment,
            Some(_) => Syntax::Expected(what),
        }
    }

    fn located(&self, syntax: Syntax) -> SyntaxError {
        SyntaxError {
            syntax,
            line: self.line,
        }
    }

    fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.position..]
    }
}
