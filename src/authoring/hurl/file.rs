//! Reads the entries of a Hurl file into the steps of one scenario.

use std::path::Path;

use holdout_core::plan::written_step;
use holdout_protocol::http::{MAX_STEPS, Variables};
use holdout_protocol::text::shortened;
use holdout_protocol::value::{self, Value};

use super::reader::Reader;

/// What the files of one import share.
pub(crate) struct HurlImport {
    variables: Variables,
    /// Whether the files' own checks give way to a comparison with the base.
    is_against_base: bool,
    /// The address of the service, as the first request wrote it.
    origin: Option<String>,
}

impl HurlImport {
    pub(crate) fn new(variables: Variables, is_against_base: bool) -> Self {
        Self {
            variables,
            is_against_base,
            origin: None,
        }
    }

    /// Gives the steps of a file that lies in `folder`. The error has the line that is refused.
    pub(crate) fn steps(&mut self, text: &str, folder: &Path) -> Result<Value, String> {
        let text = text.replace("\r\n", "\n");
        // A comment would otherwise run on over such a line end, and hide what follows.
        if let Some(index) = text.lines().position(|line| line.contains('\r')) {
            let line = index + 1;
            return Err(format!(
                "line {line} ends in a carriage return alone; save it with LF or CRLF"
            ));
        }
        let mut reader = Reader::new(&text, folder, self.variables.clone());
        let mut steps = Vec::new();
        let mut has_check = false;
        reader.skip_blank_lines();
        while !reader.rest.is_empty() {
            if !reader.is_at_entry() {
                return reader.refuse("a request should start, with its method and its URL");
            }
            if steps.len() == MAX_STEPS {
                return reader.refuse("the file passes the limit of 2,000 requests");
            }
            let mut fields = vec![("name", name_of_entry(&reader).into())];
            let mut step = reader.request(&mut self.origin)?;
            let expected = reader.response(&mut step)?;
            has_check |= !expected.is_empty();
            fields.extend(written_step(&step));
            if !self.is_against_base {
                fields.push(("expected", Value::object(expected)));
            }
            steps.push(Value::object(fields));
        }
        if steps.is_empty() {
            return Err("it has no request".to_owned());
        }
        if !has_check && !self.is_against_base {
            return Err("it checks no response; add some, or pass --against-base".to_owned());
        }
        Ok(Value::from_iter(steps))
    }
}

/// Reads the value of a variable as Hurl does: a number, a boolean or null if it is one.
pub(crate) fn typed_variable(text: &str) -> Value {
    value::parse(text.as_bytes(), 0).unwrap_or_else(|_| text.into())
}

/// Names the entry that starts here by its line, and by the comment above it.
fn name_of_entry(reader: &Reader<'_>) -> String {
    let line = format!("line {}", reader.line());
    let above = reader.before().lines().next_back().unwrap_or_default();
    match above.trim().strip_prefix('#').map(str::trim) {
        Some(comment) if !comment.is_empty() && !comment.contains('\0') => {
            shortened(&format!("{line}: {comment}"), 120)
        }
        _ => line,
    }
}
