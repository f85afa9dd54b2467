//! Reads the body of a request or a response in a Hurl file.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdout_protocol::http::{Body, template};
use holdout_protocol::question::{VALUE_BYTES, VALUE_DEPTH};
use holdout_protocol::text::quoted;
use holdout_protocol::value::{self, Value};

use super::reader::{Piece, Read, Reader, push_character};

/// What a body is needed for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Sending,
    /// Hurl compares the exact text, also where that is JSON.
    Comparing,
}

impl Reader<'_> {
    /// Reads a body, if one comes next. Gives it with the content type that its form implies.
    pub(super) fn body(&mut self, purpose: Use) -> Read<Option<(Body, Option<&'static str>)>> {
        if self.rest.is_empty() || self.is_at_entry() || self.is_at_response() {
            return Ok(None);
        }
        let mut content_type = None;
        let body = if self.take("```") {
            let kind = self.word();
            content_type = match kind {
                "" => None,
                "json" => Some("application/json"),
                "xml" => Some("application/xml"),
                _ => return self.unsupported("kind of multiline string", kind),
            };
            Body::Text(self.multiline()?)
        } else if self.rest.starts_with('`') {
            let pieces = self.quoted("`")?;
            Body::Text(self.template(&pieces)?)
        } else if let Some(bytes) = self.bytes()? {
            Body::Bytes(bytes)
        } else if self.rest.starts_with('<') {
            return self.refuse("holdout reads XML only between lines of ```xml and ```");
        } else {
            self.json(purpose)?
        };
        self.end_line()?;
        Ok(Some((body, content_type)))
    }

    /// Reads `base64,…;`, `hex,…;` or `file,…;`, if one comes next.
    fn bytes(&mut self) -> Read<Option<Vec<u8>>> {
        if self.rest.starts_with("file,") {
            return Ok(Some(self.file()?.1));
        }
        let is_hex = self.take("hex,");
        if !is_hex && !self.take("base64,") {
            return Ok(None);
        }
        let digits: String = self.take_while(|it| it != ';').split_whitespace().collect();
        let bytes = if is_hex {
            hex::decode(digits).ok()
        } else {
            BASE64_STANDARD.decode(digits).ok()
        };
        match bytes {
            Some(bytes) if self.take(";") => Ok(Some(bytes)),
            _ => self.refuse("the bytes cannot be decoded"),
        }
    }

    /// Reads `file,NAME;`, and gives that name and the file's content.
    pub(super) fn file(&mut self) -> Read<(String, Vec<u8>)> {
        self.take("file,");
        let name = self
            .take_while(|it| it != ';' && it != '\n')
            .trim()
            .replace("\\ ", " ");
        if !self.take(";") {
            return self.refuse("a file's name must end with a semicolon");
        }
        // As in Hurl, a file that somebody else wrote must not bring a private one into the plan.
        let path = self.folder.join(&name).canonicalize().ok();
        let folder = self.folder.canonicalize().ok();
        let path = path.filter(|path| folder.is_some_and(|it| path.starts_with(it)));
        let is_small = |it: std::fs::Metadata| it.is_file() && it.len() <= VALUE_BYTES as u64;
        let path = path.filter(|path| path.metadata().is_ok_and(is_small));
        match path.and_then(|path| std::fs::read(path).ok()) {
            Some(content) => Ok((name, content)),
            None => self.refuse(format!(
                "{} is no file of at most 4 MiB in the Hurl file's folder",
                quoted(name)
            )),
        }
    }

    /// Reads from the end of the opening line to the closing backticks.
    fn multiline(&mut self) -> Read<String> {
        self.skip_spaces();
        if !self.take("\n") {
            return self.refuse("a multiline string must start on a line of its own");
        }
        let Some(length) = self.rest.find("```") else {
            return self.refuse("a multiline string has no end");
        };
        let text = self.verbatim(length)?;
        self.take("```");
        Ok(text)
    }

    /// Reads this many bytes as a template, in which a backslash means nothing.
    fn verbatim(&mut self, length: usize) -> Read<String> {
        let left = self.rest.len() - length;
        let mut pieces = Vec::new();
        while self.rest.len() > left {
            if let Some(name) = self.variable()? {
                self.typed_value(&name)?;
                pieces.push(Piece::Variable(name));
            } else if let Some(character) = self.next_character() {
                push_character(&mut pieces, character);
            }
        }
        self.template(&pieces)
    }

    fn json(&mut self, purpose: Use) -> Read<Body> {
        let start = self.rest;
        let text = self.json_text()?;
        let length = start.len() - self.rest.len();
        let end = std::mem::replace(&mut self.rest, start);
        let value = match value::parse(text.as_bytes(), VALUE_DEPTH) {
            Ok(value) if has_placeholder_in_key(&value) => {
                return self.refuse("holdout does not support a captured value in a key");
            }
            Ok(value) => value,
            Err(error) => {
                let line = self.line() + error.line as usize - 1;
                return Err(format!(
                    "at line {line}, this is no header, section or body: {}",
                    error.syntax
                ));
            }
        };
        if purpose == Use::Comparing {
            return self.verbatim(length).map(Body::Text);
        }
        self.rest = end;
        Ok(Body::Json(value))
    }

    /// Reads one JSON value with variables, and gives it as JSON with templates.
    fn json_text(&mut self) -> Read<String> {
        let mut text = String::new();
        let mut depth = 0;
        loop {
            if self.rest.starts_with('"') {
                text += &self.json_string()?.to_json();
            } else if !self.rest.starts_with("{{{")
                && let Some(name) = self.variable()?
            {
                text += &self.typed_value(&name)?.to_json();
            } else if depth == 0 && !text.is_empty() && self.is_at_line_end() {
                return Ok(text);
            } else if let Some(character) = self.next_character() {
                depth += i32::from("[{".contains(character)) - i32::from("]}".contains(character));
                text.push(character);
            } else {
                return Ok(text);
            }
            if depth == 0 && text.ends_with(['}', ']', '"']) {
                return Ok(text);
            }
        }
    }

    fn json_string(&mut self) -> Read<Value> {
        self.take("\"");
        let mut pieces = Vec::new();
        let mut raw = String::new();
        loop {
            let variable = self.variable()?;
            if variable.is_some() || self.take("\"") {
                let parsed = value::parse(format!("\"{raw}\"").as_bytes(), 0);
                let Some(literal) = parsed.as_ref().ok().and_then(Value::as_str) else {
                    return self.refuse("a string is not valid JSON");
                };
                if !literal.is_empty() {
                    pieces.push(Piece::Literal(literal.to_owned()));
                }
                raw.clear();
                match variable {
                    Some(name) => pieces.push(Piece::Variable(name)),
                    None => return self.string_value(&pieces),
                }
            } else if self.rest.is_empty() || self.rest.starts_with('\n') {
                return self.refuse("a string has no end");
            } else {
                if self.take("\\") {
                    raw.push('\\');
                }
                raw.extend(self.next_character());
            }
        }
    }
}

fn has_placeholder_in_key(value: &Value) -> bool {
    value.holds(&|part| {
        let mut fields = part.as_object().unwrap_or_default().iter();
        fields.any(|(key, _)| !template::names(&key.lossy()).is_empty())
    })
}
