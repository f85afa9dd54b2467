//! Compares two trees of values, and decides which parts of the first one's text to keep, replace,
//! remove or add to. It keeps as much as it can, so that comments and layout survive.

use std::collections::{HashMap, HashSet};

use holdout_protocol::value::{Text, Value};

use super::flow::Format;
use super::identical::is_identical;
use super::patches::{Child, Patches};
use super::spans::{Entry, Form, Span};
use super::tokens::NO_ANCHOR;

/// Gives `text`, which holds the value `old` at `root`, changed so that it holds `new`. `renamed`
/// has the old and the new key of each replaced field. Gives `None` if two changes overlap.
pub(super) fn rewrite(
    text: &str,
    format: Format,
    renamed: &HashSet<(Text, Text)>,
    root: &Span,
    old: &Value,
    new: &Value,
) -> Option<String> {
    let mut rewriter = Rewriter {
        renamed,
        anchors: HashMap::new(),
        patches: Patches::new(text, format),
    };
    rewriter.update(root, old, new);
    rewriter.patches.apply()
}

struct Rewriter<'a> {
    renamed: &'a HashSet<(Text, Text)>,
    /// The new value of each anchor that is still in the text.
    anchors: HashMap<usize, &'a Value>,
    patches: Patches<'a>,
}

impl<'a> Rewriter<'a> {
    /// Makes the text at `span` hold `new` in place of `old`.
    fn update(&mut self, span: &Span, old: &Value, new: &'a Value) {
        let holds_new = if let Form::Alias(anchor) = span.form {
            let anchored = self.anchors.get(&anchor);
            anchored.is_some_and(|value| is_identical(value, new))
        } else if span.entries.is_empty() {
            is_identical(old, new)
        } else {
            self.try_update_entries(span, old, new)
        };
        if holds_new {
            self.note_anchor(span, new);
        } else {
            self.replace(span, new);
        }
    }

    /// Updates a list or an object entry by entry. Gives false, and changes nothing, if the old and
    /// the new value have too little in common for that.
    fn try_update_entries(&mut self, span: &Span, old: &Value, new: &'a Value) -> bool {
        let old = children(old);
        let new = children(new);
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
        let pairs = old.iter().zip(&successors);
        for (index, (entry, (old_child, successor))) in span.entries.iter().zip(pairs).enumerate() {
            if let Some(new_child) = successor {
                self.update_entry(entry, *old_child, *new_child);
            } else if span.form == Form::Block {
                let next_if_kept = match successors.get(index + 1) {
                    Some(Some(_)) => span.entries.get(index + 1),
                    _ => None,
                };
                self.patches.remove_from_block(entry, next_if_kept);
            } else if index > last_kept {
                self.patches.remove_from_end_of_flow(entry);
            } else {
                self.patches.remove_from_middle_of_flow(entry);
            }
        }

        let Some(last) = span.entries.last() else {
            return true;
        };
        // A collection that had no trailing comma must not gain one by losing its last entries.
        if last.comma.is_none()
            && let Some(new_last) = span.entries.get(last_kept)
        {
            self.patches.remove_comma_after(new_last);
        }
        if new.len() > old.len() {
            self.patches.append(span.form, last, &new[old.len()..]);
        }
        true
    }

    /// Gives the new child that each old one becomes, or `None` in its place if it is removed. The
    /// old children that stay must be the first of the new ones, in order, or there is no result.
    fn successors(&self, old: &[Child<'_>], new: &[Child<'a>]) -> Option<Vec<Option<Child<'a>>>> {
        let mut removals_left = old.len().saturating_sub(new.len());
        let mut unmatched = new.iter().peekable();
        let mut successors = Vec::new();
        for old_child in old {
            let successor =
                unmatched.next_if(|new_child| self.can_become(old_child, new_child, removals_left));
            if successor.is_none() {
                removals_left = removals_left.checked_sub(1)?;
            }
            successors.push(successor.copied());
        }
        Some(successors)
    }

    /// Matches fields by their keys. Items have none, so they are matched by their values while
    /// some remain to be removed, and by their positions after that.
    fn can_become(&self, old: &Child<'_>, new: &Child<'_>, removals_left: usize) -> bool {
        match (old.key, new.key) {
            (Some(old_key), Some(new_key)) => {
                old_key == new_key || self.renamed.contains(&(old_key.clone(), new_key.clone()))
            }
            (None, None) => removals_left == 0 || old.value == new.value,
            _ => false,
        }
    }

    fn update_entry(&mut self, entry: &Entry, old: Child<'_>, new: Child<'a>) {
        if new.key != old.key
            && let Some(key_range) = &entry.key
            && let Some(new_key) = new.key
        {
            self.patches.replace_key(key_range.clone(), new_key);
            // Under another key, any likeness between the old and the new value is chance.
            if !is_identical(old.value, new.value) {
                self.replace(&entry.value, new.value);
                return;
            }
        }
        self.update(&entry.value, old.value, new.value);
    }

    fn replace(&mut self, span: &Span, new: &'a Value) {
        self.note_anchor(span, new);
        self.patches.replace_value(span, new);
    }

    fn note_anchor(&mut self, span: &Span, new: &'a Value) {
        if span.anchor != NO_ANCHOR {
            self.anchors.insert(span.anchor, new);
        }
    }
}

fn children(parent: &Value) -> Vec<Child<'_>> {
    match parent.as_object() {
        Some(fields) => fields
            .iter()
            .map(|(key, value)| Child {
                key: Some(key),
                value,
            })
            .collect(),
        None => parent
            .children()
            .map(|value| Child { key: None, value })
            .collect(),
    }
}
