//! One change to the original text, and how it is told to a person.

use std::ops::Range;

use holdout_protocol::text::{one_line, shortened};
use tree_sitter::Node;

use super::Mutant;

/// The most bytes that tell one side of a change.
const SHOWN: usize = 60;
/// How much of a long expression is shown before the change.
const SHOWN_BEFORE: usize = 24;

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

    /// The text of `site` before the change, and after it.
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

    pub(super) fn describe(&self, code: &str, site: &Range<usize>, number: usize) -> Mutant {
        let (before, after) = self.surroundings(code, site);
        let replaced = &code[site.start + before.len()..site.end - after.len()];
        let mut before = squeezed(before);
        if before.len() > SHOWN_BEFORE && squeezed(&code[site.clone()]).len() + 4 > SHOWN {
            before = format!(
                "…{}",
                &before[before.ceil_char_boundary(before.len() - SHOWN_BEFORE)..]
            );
        }
        let shown =
            |middle: &str| shortened(squeezed(&format!("{before}{middle}{after}")).trim(), SHOWN);
        let (start, position) = (self.replaced.start_byte(), self.replaced.start_position());
        Mutant {
            number,
            line: position.row + 1,
            column: code[start - position.column..start].chars().count() + 1,
            original: shown(replaced),
            replacement: shown(&self.text),
        }
    }
}

/// On one line, with one space for each run of white space.
fn squeezed(text: &str) -> String {
    let mut characters: Vec<char> = text
        .chars()
        .map(|character| {
            if character.is_ascii_whitespace() {
                ' '
            } else {
                character
            }
        })
        .collect();
    characters.dedup_by(|next, previous| *next == ' ' && *previous == ' ');
    one_line(&String::from_iter(characters))
}

/// The literal for n + 1, where n is a plain decimal or hexadecimal number.
pub(super) fn successor(literal: &str) -> Option<String> {
    let digits = literal.replace('_', "");
    if let Some(hexadecimal) = digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        return Some(format!(
            "{:#x}",
            u64::from_str_radix(hexadecimal, 16).ok()?.checked_add(1)?
        ));
    }
    if digits.contains(['.', 'e', 'E']) {
        let number: f64 = digits.parse().ok()?;
        return (number + 1.0 != number).then(|| format!("{:?}", number + 1.0));
    }
    // JavaScript reads a leading zero as octal.
    if digits.len() > 1 && digits.starts_with('0') {
        return None;
    }
    Some(digits.parse::<u64>().ok()?.checked_add(1)?.to_string())
}
