//! Moves through a Hurl file, and reads its strings with their variables.

use std::collections::BTreeSet;
use std::path::Path;

use holdout_protocol::http::{Variables, template};
use holdout_protocol::text::quoted;
use holdout_protocol::value::Value;

/// The error says what is refused, and at which line.
pub(super) type Read<T> = Result<T, String>;

pub(super) struct Reader<'a> {
    text: &'a str,
    /// The text that has not been read.
    pub(super) rest: &'a str,
    /// The folder in which the files that it names must lie.
    pub(super) folder: &'a Path,
    /// The variables whose values are known already. They are put in at once.
    pub(super) given: Variables,
    /// The variables that a response gives. They stay placeholders.
    pub(super) captured: BTreeSet<String>,
}

/// A part of a string.
pub(super) enum Piece {
    Literal(String),
    Variable(String),
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str, folder: &'a Path, given: Variables) -> Self {
        Self {
            text,
            rest: text,
            folder,
            given,
            captured: BTreeSet::new(),
        }
    }

    /// Gives the text that has been read.
    pub(super) fn before(&self) -> &'a str {
        &self.text[..self.text.len() - self.rest.len()]
    }

    pub(super) fn line(&self) -> usize {
        1 + memchr::memchr_iter(b'\n', self.before().as_bytes()).count()
    }

    pub(super) fn refuse<T>(&self, why: impl AsRef<str>) -> Read<T> {
        Err(format!("at line {}, {}", self.line(), why.as_ref()))
    }

    pub(super) fn unsupported<T>(&self, kind: &str, name: &str) -> Read<T> {
        self.refuse(format!(
            "holdout does not support the {kind} {}",
            quoted(name)
        ))
    }

    /// Moves past `start`, if the text goes on with that.
    pub(super) fn take(&mut self, start: &str) -> bool {
        let rest = self.rest.strip_prefix(start);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    pub(super) fn next_character(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    pub(super) fn take_while(&mut self, is_taken: impl Fn(char) -> bool) -> &'a str {
        let end = self
            .rest
            .find(|it| !is_taken(it))
            .unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(end);
        taken
    }

    pub(super) fn skip_spaces(&mut self) {
        self.take_while(|it| it == ' ' || it == '\t');
    }

    /// Reads the next word of the line.
    pub(super) fn word(&mut self) -> &'a str {
        self.skip_spaces();
        self.take_while(|it| !it.is_whitespace() && !"#\"".contains(it))
    }

    /// Moves to the next thing that is no white space and no comment.
    pub(super) fn skip_blank_lines(&mut self) {
        loop {
            self.take_while(char::is_whitespace);
            if !self.take("#") {
                return;
            }
            self.take_while(|it| it != '\n');
        }
    }

    pub(super) fn is_at_line_end(&mut self) -> bool {
        self.skip_spaces();
        self.rest.is_empty() || self.rest.starts_with(['\n', '#'])
    }

    /// Refuses anything more on this line, and moves to the next that is not blank.
    pub(super) fn end_line(&mut self) -> Read<()> {
        if !self.is_at_line_end() {
            return self.refuse("more follows than holdout can read");
        }
        self.skip_blank_lines();
        Ok(())
    }

    /// Tells whether a request starts here.
    pub(super) fn is_at_entry(&self) -> bool {
        let rest = self
            .rest
            .trim_start_matches(|it: char| it.is_ascii_uppercase());
        rest.len() < self.rest.len()
            && rest.starts_with([' ', '\t'])
            && !rest.trim_start().starts_with(':')
            && !self.is_at_response()
    }

    pub(super) fn is_at_response(&self) -> bool {
        ["HTTP ", "HTTP\t", "HTTP/"]
            .iter()
            .any(|it| self.rest.starts_with(it))
    }

    /// Reads `[Name]`, if that comes next.
    pub(super) fn section(&mut self) -> Option<&'a str> {
        let (name, after) = self.rest.strip_prefix('[')?.split_once(']')?;
        let is_name = name.starts_with(|it: char| it.is_ascii_uppercase())
            && name.bytes().all(|byte| byte.is_ascii_alphabetic());
        is_name.then(|| self.rest = after)?;
        Some(name)
    }

    /// Reads `NAME:`, if that comes next.
    pub(super) fn key(&mut self) -> Option<String> {
        let start = self.rest;
        let is_in_key = |it: char| it.is_alphanumeric() || "_-.[]@$".contains(it);
        let key = self.take_while(is_in_key);
        self.skip_spaces();
        if key.is_empty() || key.starts_with('[') || !self.take(":") {
            self.rest = start;
            return None;
        }
        self.skip_spaces();
        Some(key.to_owned())
    }

    /// Reads the rest of a line up to its comment, without the spaces at its end.
    pub(super) fn line_value(&mut self) -> Read<Vec<Piece>> {
        self.pieces(|rest| {
            let rest = rest.trim_start_matches([' ', '\t']);
            rest.is_empty() || rest.starts_with(['\n', '#'])
        })
    }

    /// Reads a string between two of `quote`.
    pub(super) fn quoted(&mut self, quote: &str) -> Read<Vec<Piece>> {
        self.skip_spaces();
        if !self.take(quote) {
            return self.refuse("a string in quotes is missing");
        }
        let pieces = self
            .pieces(|rest| rest.is_empty() || rest.starts_with(quote) || rest.starts_with('\n'))?;
        if !self.take(quote) {
            return self.refuse("a string has no end");
        }
        Ok(pieces)
    }

    /// Reads `{{NAME}}`, if that comes next.
    pub(super) fn variable(&mut self) -> Read<Option<String>> {
        if !self.take("{{") {
            return Ok(None);
        }
        let name = self.take_while(|it| it != '}' && it != '\n').trim();
        if !self.take("}}") || !template::is_name(name) || is_function(name) {
            return self.unsupported("expression", name);
        }
        Ok(Some(name.to_owned()))
    }

    /// Gives the plan's template for a string.
    pub(super) fn template(&self, pieces: &[Piece]) -> Read<String> {
        let mut text = String::new();
        for piece in pieces {
            text += &match piece {
                Piece::Literal(literal) => template::escaped(literal),
                Piece::Variable(name) if self.captured.contains(name) => {
                    template::placeholder(name)
                }
                Piece::Variable(name) => template::escaped(&template::text_of(self.given(name)?)),
            };
        }
        Ok(text)
    }

    /// Gives a string that stands in JSON, where it must stay a string whatever is captured.
    pub(super) fn string_value(&self, pieces: &[Piece]) -> Read<Value> {
        match pieces {
            [Piece::Variable(name)] if self.captured.contains(name) => {
                Ok(template::text_placeholder(name).into())
            }
            _ => self.template(pieces).map(Value::from),
        }
    }

    /// Gives a variable that stands without quotes, and so keeps its type.
    pub(super) fn typed_value(&self, name: &str) -> Read<Value> {
        if self.captured.contains(name) {
            return Ok(template::placeholder(name).into());
        }
        Ok(template::escaped_value(self.given(name)?))
    }

    /// Gives a string in a place where a plan can have no placeholder.
    pub(super) fn fixed_text(&self, pieces: &[Piece]) -> Read<String> {
        let text = self.template(pieces)?;
        if !template::names(&text).is_empty() {
            return self.refuse("holdout does not support a captured value in this place");
        }
        Ok(template::filled(&text, &Variables::new()))
    }

    fn given(&self, name: &str) -> Read<&Value> {
        match self.given.get(name) {
            Some(value) => Ok(value),
            None => self.refuse(format!(
                "the variable {name} has no value; give it one with --variable {name}=VALUE"
            )),
        }
    }

    fn pieces(&mut self, is_end: impl Fn(&str) -> bool) -> Read<Vec<Piece>> {
        let mut pieces = Vec::new();
        while !is_end(self.rest) {
            if let Some(name) = self.variable()? {
                pieces.push(Piece::Variable(name));
                continue;
            }
            let character = match self.next_character() {
                Some('\\') => self.escape()?,
                Some(character) => character,
                None => break,
            };
            push_character(&mut pieces, character);
        }
        Ok(pieces)
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> Read<char> {
        let character = match self.next_character() {
            Some(same @ ('\\' | '"' | '`' | '#' | ':' | '/')) => Some(same),
            Some('n') => Some('\n'),
            Some('r') => Some('\r'),
            Some('t') => Some('\t'),
            Some('b') => Some('\x08'),
            Some('f') => Some('\x0c'),
            Some('u') if self.take("{") => {
                let digits = self.take_while(|it| it.is_ascii_hexdigit());
                let code = u32::from_str_radix(digits, 16)
                    .ok()
                    .filter(|_| self.take("}"));
                code.and_then(char::from_u32)
            }
            _ => None,
        };
        character.map_or_else(|| self.refuse("a backslash starts no known escape"), Ok)
    }
}

pub(super) fn push_character(pieces: &mut Vec<Piece>, character: char) {
    match pieces.last_mut() {
        Some(Piece::Literal(literal)) => literal.push(character),
        _ => pieces.push(Piece::Literal(character.into())),
    }
}

/// These give another value in each run, which a plan cannot have.
fn is_function(name: &str) -> bool {
    ["newUuid", "newDate"].contains(&name)
}
