//! One mutation of the original text, and its description for people.

use std::ops::Range;

use holdout_protocol::text::{one_line, shortened};
use tree_sitter::Node;

/// The most bytes that are shown of a site, before its mutation or after it.
const MAX_SHOWN: usize = 60;
/// The most bytes of a long site that are shown ahead of the part that changes.
const MAX_SHOWN_BEFORE: usize = 24;

/// A mutation as it is reported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::authoring) struct Mutant {
    /// The number of its switch.
    pub(in crate::authoring) number: usize,
    /// The line in the original file, counted from 1.
    pub(in crate::authoring) line: usize,
    /// The column in characters, counted from 1.
    pub(in crate::authoring) column: usize,
    pub(in crate::authoring) original: String,
    /// The mutated text, which is empty for a deleted statement.
    pub(in crate::authoring) replacement: String,
}

/// A node, and the text that a mutant has in its place.
pub(super) struct Edit<'tree> {
    pub(super) replaced: Node<'tree>,
    pub(super) text: String,
}

impl<'tree> Edit<'tree> {
    pub(super) fn new(replaced: Node<'tree>, text: impl Into<String>) -> Self {
        Self {
            replaced,
            text: text.into(),
        }
    }

    /// Makes the edit that replaces `operator`, if `swaps` has a replacement for it.
    pub(super) fn swap(operator: Node<'tree>, swaps: &[(&str, &str)]) -> Option<Self> {
        let (_, replacement) = swaps.iter().find(|(from, _)| *from == operator.kind())?;
        Some(Self::new(operator, *replacement))
    }

    /// Gives the parts of `site` that lie before and after the replaced node.
    pub(super) fn surroundings<'code>(
        &self,
        code: &'code str,
        site: &Range<usize>,
    ) -> (&'code str, &'code str) {
        (
            &code[site.start..self.replaced.start_byte()],
            &code[self.replaced.end_byte().min(site.end)..site.end],
        )
    }

    /// Describes the edit with its site around it, shortened so that the change stays in view.
    pub(super) fn describe(&self, code: &str, site: &Range<usize>, number: usize) -> Mutant {
        let (before, after) = self.surroundings(code, site);
        let replaced = &code[site.start + before.len()..site.end - after.len()];
        let before = shown_before(before, &code[site.clone()]);
        let shown = |middle: &str| {
            let whole = squeezed(&format!("{before}{middle}{after}"));
            shortened(whole.trim(), MAX_SHOWN)
        };
        let start = self.replaced.start_byte();
        let position = self.replaced.start_position();
        // The parser counts columns in bytes.
        let line_before = &code[start - position.column..start];
        Mutant {
            number,
            line: position.row + 1,
            column: line_before.chars().count() + 1,
            original: shown(replaced),
            replacement: shown(&self.text),
        }
    }
}

/// Gives the literal for n + 1, if `literal` is a plain decimal or hexadecimal number n.
pub(super) fn successor(literal: &str) -> Option<String> {
    let digits = literal.replace('_', "");
    if let Some(hexadecimal) = digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        let next = u64::from_str_radix(hexadecimal, 16).ok()?.checked_add(1)?;
        return Some(format!("{next:#x}"));
    }
    if digits.contains(['.', 'e', 'E']) {
        let number: f64 = digits.parse().ok()?;
        let next = number + 1.0;
        // Adding one does not change a very large float.
        return (next != number).then(|| format!("{next:?}"));
    }
    // JavaScript reads a leading zero as octal.
    if digits.len() > 1 && digits.starts_with('0') {
        return None;
    }
    let next = digits.parse::<u64>().ok()?.checked_add(1)?;
    Some(next.to_string())
}

/// Gives the text to show ahead of a change. Only its end is kept if the whole site might not fit.
fn shown_before(before: &str, whole_site: &str) -> String {
    let before = squeezed(before);
    if before.len() <= MAX_SHOWN_BEFORE || squeezed(whole_site).len() + 4 <= MAX_SHOWN {
        return before;
    }
    let start = before.ceil_char_boundary(before.len() - MAX_SHOWN_BEFORE);
    format!("…{}", &before[start..])
}

/// Puts `text` on one line, with one space for each run of white space.
fn squeezed(text: &str) -> String {
    let mut out = String::new();
    for character in text.chars() {
        if !character.is_ascii_whitespace() {
            out.push(character);
        } else if !out.ends_with(' ') {
            out.push(' ');
        }
    }
    one_line(&out)
}
