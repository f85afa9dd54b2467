//! Finds secrets in bytes and texts, and puts a marker in their place.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use aho_corasick::AhoCorasick;

use super::decoded::{Decoded, MAX_GROWTH};
use super::spellings::spellings;
use crate::text::{Cuts, ForeignText};

/// The marker that stands in place of a secret.
pub(super) const REDACTED: &str = "[redacted]";

/// A set of strings that must not be stored or shown, with the means to remove them.
#[derive(Clone, Default)]
pub struct Secrets {
    known: BTreeSet<String>,
    /// Finds every spelling of every secret. It is `None` exactly when there are no secrets.
    finder: Option<AhoCorasick>,
}

impl Secrets {
    /// The lengths that a secret may have. A shorter one would be found in any text. A longer one
    /// would make [`Self::piece`] drop too much of a text that was cut.
    pub const BYTES: RangeInclusive<usize> = 4..=4096;

    /// Makes a set of these secrets and more, ignoring any whose length is outside [`Self::BYTES`].
    /// Gives `None` if there are too many to search for.
    pub fn with(&self, more: impl IntoIterator<Item = String>) -> Option<Self> {
        let more = more
            .into_iter()
            .filter(|secret| Self::BYTES.contains(&secret.len()));
        let known: BTreeSet<_> = self.known.iter().cloned().chain(more).collect();
        if known.is_empty() {
            return Some(Self::default());
        }
        let patterns: BTreeSet<_> = known.iter().flat_map(|secret| spellings(secret)).collect();
        let finder = AhoCorasick::new(patterns).ok()?;
        Some(Self {
            known,
            finder: Some(finder),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    /// Copies bytes without the secrets.
    pub fn bytes(&self, bytes: &[u8]) -> Vec<u8> {
        self.piece(bytes, Cuts::default())
    }

    /// Copies a string without the secrets.
    pub fn string(&self, text: &str) -> String {
        self.cut_string(text, Cuts::default())
    }

    /// Copies a string that may have been cut, without the secrets or any part of one.
    pub(crate) fn cut_string(&self, text: &str, cuts: Cuts) -> String {
        String::from_utf8_lossy(&self.piece(text.as_bytes(), cuts)).into_owned()
    }

    /// Copies a log or an output without the secrets, or any part of one that a cut has left.
    pub fn text(&self, text: &ForeignText) -> ForeignText {
        text.rewritten(|piece, cuts| self.piece(piece, cuts))
    }

    /// Copies a piece of a longer text without the secrets.
    ///
    /// A cut may have split a secret, and the search would not find the part that is left. So each
    /// cut is moved inwards, far enough that any secret across the new cut can be seen whole.
    pub fn piece(&self, bytes: &[u8], cuts: Cuts) -> Vec<u8> {
        let margin = if cuts.any() {
            self.longest_escaped()
        } else {
            0
        };
        let end = if cuts.at_end {
            bytes.len().saturating_sub(margin)
        } else {
            bytes.len()
        };
        let mut position = if cuts.at_start { margin.min(end) } else { 0 };
        let mut kept = Vec::new();
        for found in self.find_all(bytes) {
            if found.end > position && found.start < end {
                kept.extend_from_slice(&bytes[position..found.start.max(position)]);
                kept.extend_from_slice(REDACTED.as_bytes());
                position = found.end.min(end);
            }
        }
        kept.extend_from_slice(&bytes[position..end]);
        kept
    }

    /// Gives the most bytes that any of the secrets can take once it is escaped.
    fn longest_escaped(&self) -> usize {
        MAX_GROWTH * self.known.iter().map(String::len).max().unwrap_or(0)
    }

    /// Gives the ranges of the bytes that hold a secret. They are in order, and do not overlap.
    fn find_all(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let Some(finder) = &self.finder else {
            return Vec::new();
        };
        let mut ranges = Vec::new();
        Decoded::for_each(bytes, |decoded| {
            let matches = finder.find_overlapping_iter(decoded.bytes());
            ranges.extend(matches.map(|found| decoded.source(found.range())));
            merge_overlaps(&mut ranges);
        });
        ranges
    }
}

/// Sorts ranges, and joins those that overlap.
fn merge_overlaps(ranges: &mut Vec<Range<usize>>) {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
}
