//! Turns the difference between two trees of values into small changes to the text of the first.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use holdout_protocol::value::{Text, Value};

use super::spans::{Entry, Form, Span, line_end};
use super::{flow, is_identical};

/// A value in a list or an object, with its key if it has one.
type Child<'a> = (Option<&'a Text>, &'a Value);

pub(super) fn rewrite(
    text: &str,
    is_yaml: bool,
    renamed: &HashSet<(Text, Text)>,
    root: &Span,
    old: &Value,
    new: &Value,
) -> Option<String> {
    let line_break = if text[line_end(text.as_bytes(), 0)..].starts_with("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    let mut rewriter = Rewriter {
        text,
        is_yaml,
        line_break,
        renamed,
        anchors: HashMap::new(),
        patches: Vec::new(),
    };
    rewriter.update(root, old, new);
    rewriter
        .patches
        .sort_by_key(|(range, _)| (range.start, range.end));
    let (mut out, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in &rewriter.patches {
        out.extend([text.get(copied..range.start)?, replacement]);
        copied = range.end;
    }
    Some(out + text.get(copied..)?)
}

struct Rewriter<'a> {
    text: &'a str,
    is_yaml: bool,
    line_break: &'static str,
    renamed: &'a HashSet<(Text, Text)>,
    /// The new value of each anchor that is still in the text.
    anchors: HashMap<usize, &'a Value>,
    patches: Vec<(Range<usize>, String)>,
}

impl<'a> Rewriter<'a> {
    fn update(&mut self, span: &Span, old: &Value, new: &'a Value) {
        let is_done = match span.form {
            Form::Alias(anchor) => self
                .anchors
                .get(&anchor)
                .is_some_and(|value| is_identical(value, new)),
            _ if span.entries.is_empty() => is_identical(old, new),
            _ => self.update_entries(span, old, new),
        };
        if is_done {
            self.note_anchor(span, new)
        } else {
            self.replace(span, new)
        }
    }

    fn note_anchor(&mut self, span: &Span, new: &'a Value) {
        if span.anchor != 0 {
            self.anchors.insert(span.anchor, new);
        }
    }

    /// False, with nothing changed, where the two have too little in common.
    fn update_entries(&mut self, span: &Span, old: &Value, new: &'a Value) -> bool {
        let (old, new) = (children(old), children(new));
        if new.is_empty() || (span.form == Form::Pair && new.len() != 1) {
            return false;
        }
        let Some(successors) = self.successors(&old, &new) else {
            return false;
        };
        let last_kept = successors
            .iter()
            .rposition(Option::is_some)
            .unwrap_or_default();
        for (index, (entry, (old, successor))) in span
            .entries
            .iter()
            .zip(old.iter().zip(&successors))
            .enumerate()
        {
            match successor {
                Some(new) => self.update_entry(entry, *old, *new),
                None if span.form == Form::Block => {
                    let is_next_kept = successors.get(index + 1).is_some_and(Option::is_some);
                    self.remove_from_block(
                        entry,
                        span.entries.get(index + 1).filter(|_| is_next_kept),
                    );
                }
                None => self.remove_from_flow(entry, index > last_kept),
            }
        }
        let Some(last) = span.entries.last() else {
            return true;
        };
        if let (Some(comma), None) = (
            span.entries.get(last_kept).and_then(|entry| entry.comma),
            last.comma,
        ) {
            self.patch(comma..comma + 1, "");
        }
        if new.len() > old.len() {
            self.append(span.form, last, &new[old.len()..]);
        }
        true
    }

    /// What each old child becomes. `None` unless the old ones that stay are the first of the new, in order.
    fn successors(&self, old: &[Child<'_>], new: &[Child<'a>]) -> Option<Vec<Option<Child<'a>>>> {
        let (mut surplus, mut waiting) = (
            old.len().saturating_sub(new.len()),
            new.iter().copied().peekable(),
        );
        let successor = |&(old_key, old_value): &Child<'_>| {
            let next = waiting.next_if(|&(new_key, new_value)| match (old_key, new_key) {
                (Some(old), Some(new)) => {
                    old == new || self.renamed.contains(&(old.clone(), new.clone()))
                }
                (None, None) => surplus == 0 || old_value == new_value,
                _ => false,
            });
            surplus = surplus.checked_sub(usize::from(next.is_none()))?;
            Some(next)
        };
        old.iter().map(successor).collect()
    }

    fn update_entry(
        &mut self,
        entry: &Entry,
        (old_key, old): Child<'_>,
        (new_key, new): Child<'a>,
    ) {
        if let (Some(range), Some(key)) = (&entry.key, new_key.filter(|_| new_key != old_key)) {
            self.patch(
                range.clone(),
                flow::string_like(&self.text[range.clone()], key),
            );
            // Under another key, a likeness of shape is chance.
            if !is_identical(old, new) {
                return self.replace(&entry.value, new);
            }
        }
        self.update(&entry.value, old, new);
    }

    fn replace(&mut self, span: &Span, new: &'a Value) {
        self.note_anchor(span, new);
        if let Some(tag) = &span.tag {
            let end = if tag.end == span.range.end {
                tag.end
            } else {
                self.after_spaces(tag.end)
            };
            self.patch(tag.start..end, "");
        }
        let Range { start, end } = span.range;
        let written = match new {
            Value::String(text) if self.is_yaml && span.form == Form::Scalar => {
                flow::string_like(&self.text[start..end], text)
            }
            _ => flow::value(new, self.is_yaml),
        };
        match span.form {
            Form::Absent => self.patch(start..end, format!(": {written}")),
            Form::Scalar if start == end => self.patch(start..end, format!(" {written}")),
            // The first line may end in a comment, so the value goes there and only the lines after it are cut.
            Form::BlockScalar { header_end } => {
                self.patch(start..header_end, written);
                self.patch(self.line_end(header_end)..end, "");
            }
            Form::Block if span.lead > 0 && self.line_start(start).is_some() => {
                self.patch(span.lead..span.lead, format!(" {written}"));
                self.patch(self.line_end(span.lead)..end, "");
            }
            _ => self.patch(start..end, written),
        }
    }

    fn remove_from_block(&mut self, entry: &Entry, next_kept: Option<&Entry>) {
        let end = self.line_end(entry.value.range.end);
        match (self.line_start(entry.start), next_kept) {
            (Some(start), _) => self.patch(start..self.after_line_break(end), ""),
            // It shares its line with a `-`, and the next one moves up there.
            (None, Some(next)) if self.text[end..next.start].trim().is_empty() => {
                self.patch(entry.start..next.start, "");
            }
            (None, _) => self.patch(entry.start..end, ""),
        }
    }

    fn remove_from_flow(&mut self, entry: &Entry, is_at_end: bool) {
        let end = end_with_comma(entry);
        let range = match (self.line_start(entry.start), self.ends_line(end)) {
            (Some(start), true) => start..self.after_line_break(self.line_end(end)),
            (None, _) if is_at_end => self.text[..entry.start].trim_end_matches(' ').len()..end,
            (_, false) if !is_at_end => entry.start..self.after_spaces(end),
            _ => entry.start..end,
        };
        self.patch(range, "");
    }

    fn append(&mut self, form: Form, last: &Entry, added: &[Child<'_>]) {
        let added: Vec<_> = added
            .iter()
            .map(|(key, value)| flow::entry(*key, value, self.is_yaml))
            .collect();
        let (end, line_break) = (last.value.range.end, self.line_break);
        let line_start = self.line_start(last.start);
        if form == Form::Block {
            let column = last.start
                - self.text[..last.start]
                    .rfind(['\r', '\n'])
                    .map_or(0, |index| index + 1);
            let (indent, dash) = (
                " ".repeat(column),
                if last.key.is_none() { "- " } else { "" },
            );
            let lines: String = added
                .iter()
                .map(|entry| format!("{line_break}{indent}{dash}{entry}"))
                .collect();
            self.insert(self.line_end(end), lines);
        } else if let Some(start) = line_start.filter(|_| self.ends_line(end_with_comma(last))) {
            let new_line = format!("{line_break}{}", &self.text[start..last.start]);
            let (before, after) = if last.comma.is_some() {
                ("", ",")
            } else {
                (",", "")
            };
            self.insert(end, before);
            let lines = format!("{new_line}{}{after}", added.join(&format!(",{new_line}")));
            self.insert(self.line_end(end_with_comma(last)), lines);
        } else {
            self.insert(end, format!(", {}", added.join(", ")));
        }
    }

    fn patch(&mut self, range: Range<usize>, replacement: impl Into<String>) {
        self.patches.push((range, replacement.into()));
    }

    fn insert(&mut self, position: usize, text: impl Into<String>) {
        self.patch(position..position, text);
    }

    /// `None` unless only indentation comes before `position` in its line.
    fn line_start(&self, position: usize) -> Option<usize> {
        let before = self.text[..position].trim_end_matches([' ', '\t']);
        (before.is_empty() || before.ends_with(['\r', '\n'])).then_some(before.len())
    }

    fn line_end(&self, position: usize) -> usize {
        line_end(self.text.as_bytes(), position)
    }

    /// Whether at most a comment follows in its line.
    fn ends_line(&self, position: usize) -> bool {
        self.text[self.after_spaces(position)..].starts_with(['\r', '\n', '#'])
    }

    fn after_spaces(&self, position: usize) -> usize {
        self.text.len() - self.text[position..].trim_start_matches([' ', '\t']).len()
    }

    fn after_line_break(&self, line_end: usize) -> usize {
        self.text.len().min(
            line_end
                + if self.text[line_end..].starts_with("\r\n") {
                    2
                } else {
                    1
                },
        )
    }
}

fn end_with_comma(entry: &Entry) -> usize {
    entry.comma.map_or(entry.value.range.end, |comma| comma + 1)
}

fn children(value: &Value) -> Vec<Child<'_>> {
    match value.as_object() {
        Some(fields) => fields
            .iter()
            .map(|(key, value)| (Some(key), value))
            .collect(),
        None => value.children().map(|item| (None, item)).collect(),
    }
}
