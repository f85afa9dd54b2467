//! Reads the response of an entry in a Hurl file, into a step's captures and its key `expected`.

use holdout_core::plan::written_pairs;
use holdout_protocol::http::{Body, Capture, Filter, HttpStep, Query, Source, template};
use holdout_protocol::value::{self, TextPattern, Value, tagged};

use super::bodies::Use;
use super::reader::{Read, Reader};

type Field = (&'static str, Value);

/// Hurl's predicates that take a value, each with its key in a plan.
const RELATIONS: [(&str, &str); 9] = [
    ("==", "equals"),
    ("!=", "differs"),
    (">=", "at_least"),
    ("<=", "at_most"),
    (">", "above"),
    ("<", "below"),
    ("contains", "contains"),
    ("startsWith", "starts_with"),
    ("endsWith", "ends_with"),
];

/// Hurl's predicates that take none, each with its word after `is` in a plan.
const PROPERTIES: [(&str, &str); 13] = [
    ("isBoolean", "boolean"),
    ("isCollection", "collection"),
    ("isEmpty", "empty"),
    ("isFloat", "float"),
    ("isInteger", "integer"),
    ("isIpv4", "ipv4"),
    ("isIpv6", "ipv6"),
    ("isIsoDate", "date-time"),
    ("isList", "list"),
    ("isNumber", "number"),
    ("isObject", "object"),
    ("isString", "string"),
    ("isUuid", "uuid"),
];

impl Reader<'_> {
    /// Reads a response if one comes next, and gives the fields of `expected`.
    pub(super) fn response(&mut self, step: &mut HttpStep) -> Read<Vec<Field>> {
        if !self.is_at_response() {
            return Ok(Vec::new());
        }
        let mut expected = Vec::from_iter(self.status()?);
        self.declare_captures();
        let headers = self.pairs()?;
        if !headers.is_empty() {
            expected.push(("headers", written_pairs(&headers)));
        }
        let mut assertions = Vec::new();
        while let Some(name) = self.section() {
            if name != "Captures" && name != "Asserts" {
                return self.unsupported("section of a response", name);
            }
            self.end_line()?;
            while name == "Captures"
                && let Some(variable) = self.key()
            {
                step.captures.push(self.capture(variable, &step.captures)?);
            }
            while name == "Asserts" && self.is_at_assertion() {
                assertions.push(self.assertion()?);
            }
        }
        match self.body(Use::Comparing)? {
            Some((Body::Text(text), _)) => expected.push(("text", text.into())),
            Some((Body::Bytes(bytes), _)) => {
                expected.push((
                    "text",
                    template::escaped_value(&tagged::text_or_bytes(&bytes)),
                ));
            }
            _ => {}
        }
        if !assertions.is_empty() {
            expected.push(("assert", Value::from_iter(assertions)));
        }
        Ok(expected)
    }

    fn status(&mut self) -> Read<Option<Field>> {
        let version = self.word();
        if version != "HTTP" && version != "HTTP/*" {
            return self.refuse("holdout does not check the version of HTTP; write HTTP alone");
        }
        let status = match self.word() {
            "*" => None,
            word if let Ok(status @ 100..=999) = word.parse::<i64>() => Some(status),
            _ => return self.refuse("a status is missing"),
        };
        self.end_line()?;
        Ok(status.map(|status| ("status", status.into())))
    }

    /// Notes the names that this response captures. Hurl captures before it asserts, wherever the
    /// section stands.
    fn declare_captures(&mut self) {
        let start = self.rest;
        let mut is_in_captures = false;
        while !self.rest.is_empty() && !self.is_at_entry() {
            if let Some(name) = self.section() {
                is_in_captures = name == "Captures";
            } else if is_in_captures && let Some(name) = self.key() {
                self.captured.insert(name);
            }
            self.take_while(|it| it != '\n');
            self.skip_blank_lines();
        }
        self.rest = start;
    }

    fn capture(&mut self, name: String, earlier: &[Capture]) -> Read<Capture> {
        if !template::is_name(&name) || earlier.iter().any(|it| it.name == name) {
            return self
                .refuse("a capture's name is repeated, or has more than letters, digits, _ and -");
        }
        let query = self.query()?;
        if !self.is_at_line_end() {
            let word = self.word();
            return self.unsupported("filter", word);
        }
        self.end_line()?;
        Ok(Capture {
            name,
            query,
            default: None,
        })
    }

    /// Tells an assertion from a body. A query is a word, with a space after it.
    fn is_at_assertion(&self) -> bool {
        let word = self
            .rest
            .split([' ', '\t', '\n'])
            .next()
            .unwrap_or_default();
        word.starts_with(|it: char| it.is_ascii_lowercase())
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
            && !["true", "false", "null"].contains(&word)
    }

    fn assertion(&mut self) -> Read<Value> {
        let mut fields = self.query()?.written();
        self.skip_spaces();
        if self.take("not ") {
            fields.push(("not", Value::Bool(true)));
            self.skip_spaces();
        }
        if let Some((_, key)) = RELATIONS.into_iter().find(|(word, _)| self.take(word)) {
            fields.push((key, self.operand()?));
        } else {
            let word = self.word();
            fields.push(match PROPERTIES.iter().find(|(own, _)| *own == word) {
                Some((_, property)) => ("is", (*property).into()),
                None if word == "exists" => ("exists", Value::Bool(true)),
                None if word == "matches" => ("matches", self.pattern()?.as_str().into()),
                None => return self.unsupported("filter or predicate", word),
            });
        }
        self.end_line()?;
        Ok(Value::object(fields))
    }

    fn operand(&mut self) -> Read<Value> {
        self.skip_spaces();
        for quote in ["\"", "`"] {
            if self.rest.starts_with(quote) && !self.rest.starts_with("```") {
                let pieces = self.quoted(quote)?;
                return self.string_value(&pieces);
            }
        }
        if let Some(name) = self.variable()? {
            return self.typed_value(&name);
        }
        let word = self.word();
        value::parse(word.as_bytes(), 0).or_else(|_| self.unsupported("value", word))
    }

    fn query(&mut self) -> Read<Query> {
        let mut filters = Vec::new();
        let source = match self.word() {
            "status" => Source::Status,
            "body" => Source::Text,
            "header" => Source::Header(self.argument()?.to_ascii_lowercase()),
            "jsonpath" => Source::json(&self.argument()?).or_else(|rule| self.refuse(rule))?,
            "cookie" => match self.argument()? {
                name if name.contains('[') => {
                    return self.unsupported("attribute of a cookie", &name);
                }
                name => Source::Cookie(name),
            },
            "regex" => {
                filters.push(Filter::Regex(self.pattern()?));
                Source::Text
            }
            word => return self.unsupported("query", word),
        };
        while let Some(filter) = self.filter()? {
            filters.push(filter);
        }
        Ok(Query { source, filters })
    }

    fn filter(&mut self) -> Read<Option<Filter>> {
        let start = self.rest;
        self.skip_spaces();
        Ok(Some(
            match self.take_while(|it| it.is_ascii_alphanumeric()) {
                "count" => Filter::Count,
                "first" => Filter::Item(0),
                "last" => Filter::Item(-1),
                "toInt" => Filter::Integer,
                "regex" => Filter::Regex(self.pattern()?),
                "nth" => match self.word().parse::<i16>() {
                    Ok(position) => Filter::Item(position.into()),
                    Err(_) => return self.refuse("holdout reads only a small number after nth"),
                },
                _ => {
                    self.rest = start;
                    return Ok(None);
                }
            },
        ))
    }

    fn argument(&mut self) -> Read<String> {
        let pieces = self.quoted("\"")?;
        self.fixed_text(&pieces)
    }

    /// Reads a regular expression, in quotes or between slashes.
    fn pattern(&mut self) -> Read<TextPattern> {
        self.skip_spaces();
        let mut source = String::new();
        if !self.take("/") {
            source = self.argument()?;
        } else {
            while !self.take("/") {
                if self.rest.is_empty() || self.rest.starts_with('\n') {
                    return self.refuse("a regular expression has no end");
                }
                if self.take("\\") && !self.rest.starts_with('/') {
                    source.push('\\');
                }
                source.extend(self.next_character());
            }
        }
        TextPattern::new(&source).or_else(|rule| self.refuse(rule))
    }
}
