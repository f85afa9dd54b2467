//! Replaces, removes and adds entries in a text, minding its commas, comments and indentation.
//!
//! Every position refers to the old text. So the changes are collected first, and made in one pass.

use std::ops::Range;

use holdout_protocol::value::{Text, Value};

use super::flow;
use super::flow::Format;
use super::spans::{Entry, Form, Span, line_end};

/// A value in a list or an object, with its key if it has one.
#[derive(Clone, Copy)]
pub(super) struct Child<'a> {
    pub(super) key: Option<&'a Text>,
    pub(super) value: &'a Value,
}

pub(super) struct Patches<'a> {
    text: &'a str,
    format: Format,
    /// The line break that ends the text's first line, which new lines get too.
    line_break: &'static str,
    /// Each range of `text` that changes, with what takes its place.
    replacements: Vec<(Range<usize>, String)>,
}

impl<'a> Patches<'a> {
    pub(super) fn new(text: &'a str, format: Format) -> Self {
        let after_first_line = &text[line_end(text.as_bytes(), 0)..];
        let line_break = if after_first_line.starts_with("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        Self {
            text,
            format,
            line_break,
            replacements: Vec::new(),
        }
    }

    /// Gives the changed text, or `None` if two changes overlap.
    pub(super) fn apply(mut self) -> Option<String> {
        self.replacements
            .sort_by_key(|(range, _)| (range.start, range.end));
        let mut out = String::with_capacity(self.text.len());
        let mut copied = 0;
        for (range, replacement) in &self.replacements {
            out += self.text.get(copied..range.start)?;
            out += replacement;
            copied = range.end;
        }
        out += self.text.get(copied..)?;
        Some(out)
    }

    pub(super) fn replace_key(&mut self, range: Range<usize>, key: &Text) {
        let written = flow::string_like(&self.text[range.clone()], key);
        self.replace(range, written);
    }

    /// Writes `new` on one line in place of the value at `span`. An anchor stays, and a tag goes.
    pub(super) fn replace_value(&mut self, span: &Span, new: &Value) {
        let Range { start, end } = span.range;
        if let Some(tag) = &span.tag {
            let tag_end = if tag.end == end {
                tag.end
            } else {
                self.after_spaces(tag.end)
            };
            self.remove(tag.start..tag_end);
        }
        let written = match new {
            Value::String(text) if self.format == Format::Yaml && span.form == Form::Scalar => {
                flow::string_like(&self.text[start..end], text)
            }
            _ => flow::value(new, self.format),
        };
        match span.form {
            Form::Absent => self.replace(start..end, format!(": {written}")),
            Form::Scalar if start == end => self.insert(start, format!(" {written}")),
            // In the next two forms the first line may end in a comment. So the value goes on that
            // line, and only the lines after it are cut.
            Form::BlockScalar { header_end } => {
                self.replace(start..header_end, written);
                self.remove(self.line_end(header_end)..end);
            }
            Form::Block if span.prefix_end > 0 && self.indentation_start(start).is_some() => {
                self.insert(span.prefix_end, format!(" {written}"));
                self.remove(self.line_end(span.prefix_end)..end);
            }
            _ => self.replace(start..end, written),
        }
    }

    /// Removes an entry in block style. `next_if_kept` is the entry after it, if that one stays.
    pub(super) fn remove_from_block(&mut self, entry: &Entry, next_if_kept: Option<&Entry>) {
        let end = self.line_end(entry.value.range.end);
        if let Some(line_start) = self.indentation_start(entry.start) {
            self.remove(line_start..self.after_line_break(end));
            return;
        }
        // The entry shares its line with a `-`. The next entry moves up to that line, unless a
        // comment lies between them.
        match next_if_kept {
            Some(next) if self.text[end..next.start].trim().is_empty() => {
                self.remove(entry.start..next.start);
            }
            _ => self.remove(entry.start..end),
        }
    }

    /// Removes an entry between brackets that a kept entry follows, with the spaces after it.
    pub(super) fn remove_from_middle_of_flow(&mut self, entry: &Entry) {
        let end = entry.end_with_comma();
        if let Some(lines) = self.own_lines(entry) {
            self.remove(lines);
        } else if self.ends_line(end) {
            self.remove(entry.start..end);
        } else {
            self.remove(entry.start..self.after_spaces(end));
        }
    }

    /// Removes an entry between brackets that no kept entry follows, with the spaces before it.
    pub(super) fn remove_from_end_of_flow(&mut self, entry: &Entry) {
        let end = entry.end_with_comma();
        if let Some(lines) = self.own_lines(entry) {
            self.remove(lines);
        } else if self.indentation_start(entry.start).is_some() {
            self.remove(entry.start..end);
        } else {
            let before_spaces = self.text[..entry.start].trim_end_matches(' ').len();
            self.remove(before_spaces..end);
        }
    }

    pub(super) fn remove_comma_after(&mut self, entry: &Entry) {
        if let Some(comma) = entry.comma {
            self.remove(comma..comma + 1);
        }
    }

    /// Adds entries after `last`, the last entry of a collection, and lays them out as it is.
    pub(super) fn append(&mut self, form: Form, last: &Entry, added: &[Child<'_>]) {
        let added: Vec<_> = added
            .iter()
            .map(|child| flow::entry(child.key, child.value, self.format))
            .collect();
        if form == Form::Block {
            self.append_block_lines(last, &added);
        } else if let Some(lines) = self.own_lines(last) {
            let indent = &self.text[lines.start..last.start];
            self.append_flow_lines(last, indent, &added);
        } else {
            self.insert(last.value.range.end, format!(", {}", added.join(", ")));
        }
    }

    fn append_block_lines(&mut self, last: &Entry, added: &[String]) {
        let line_start = self.text[..last.start]
            .rfind(['\r', '\n'])
            .map_or(0, |index| index + 1);
        let indent = " ".repeat(last.start - line_start);
        let dash = if last.key.is_none() { "- " } else { "" };
        let line_break = self.line_break;
        let lines: String = added
            .iter()
            .map(|entry| format!("{line_break}{indent}{dash}{entry}"))
            .collect();
        self.insert(self.line_end(last.value.range.end), lines);
    }

    /// Gives each added entry a line. The last gets a trailing comma only if `last` has one.
    fn append_flow_lines(&mut self, last: &Entry, indent: &str, added: &[String]) {
        let new_line = format!("{}{indent}", self.line_break);
        let mut lines = format!("{new_line}{}", added.join(&format!(",{new_line}")));
        if last.comma.is_some() {
            lines.push(',');
        } else {
            self.insert(last.value.range.end, ",");
        }
        self.insert(self.line_end(last.end_with_comma()), lines);
    }

    fn replace(&mut self, range: Range<usize>, replacement: impl Into<String>) {
        self.replacements.push((range, replacement.into()));
    }

    fn remove(&mut self, range: Range<usize>) {
        self.replace(range, "");
    }

    fn insert(&mut self, position: usize, text: impl Into<String>) {
        self.replace(position..position, text);
    }

    /// Gives the whole lines that an entry is on, if it shares them with nothing but a comment.
    fn own_lines(&self, entry: &Entry) -> Option<Range<usize>> {
        let start = self.indentation_start(entry.start)?;
        let end = entry.end_with_comma();
        if !self.ends_line(end) {
            return None;
        }
        Some(start..self.after_line_break(self.line_end(end)))
    }

    /// Gives the start of the line that holds `position`, if only indentation lies between them.
    fn indentation_start(&self, position: usize) -> Option<usize> {
        let before = self.text[..position].trim_end_matches([' ', '\t']);
        let is_line_start = before.is_empty() || before.ends_with(['\r', '\n']);
        is_line_start.then_some(before.len())
    }

    fn line_end(&self, position: usize) -> usize {
        line_end(self.text.as_bytes(), position)
    }

    /// Tells whether a line break or a comment is the next thing after `position`.
    fn ends_line(&self, position: usize) -> bool {
        self.text[self.after_spaces(position)..].starts_with(['\r', '\n', '#'])
    }

    fn after_spaces(&self, position: usize) -> usize {
        self.text.len() - self.text[position..].trim_start_matches([' ', '\t']).len()
    }

    fn after_line_break(&self, line_end: usize) -> usize {
        let length = if self.text[line_end..].starts_with("\r\n") {
            2
        } else {
            1
        };
        (line_end + length).min(self.text.len())
    }
}
