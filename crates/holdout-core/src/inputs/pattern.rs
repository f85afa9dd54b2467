//! Draws strings that match a regular expression.

use holdout_protocol::value::exceeded_pattern_limit;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::seeded_rng::SeededRng;
use super::text;

/// The length at which a string stops growing, because nested repeats multiply. The validator then
/// refuses the string.
const MAX_BYTES: usize = 1 << 16;

/// A parsed regular expression.
pub(super) struct Pattern(Hir);

impl Pattern {
    /// Parses a regular expression. The error is the rule that it breaks, and quotes nothing,
    /// because the pattern may be hidden.
    pub(super) fn parse(pattern: &str) -> Result<Self, &'static str> {
        let parsed = regex_syntax::parse(pattern).map_err(|_| {
            exceeded_pattern_limit(pattern).unwrap_or(
                "the generator cannot honour a pattern with a look-around or a back-reference",
            )
        })?;
        let shortest_match = parsed.properties().minimum_len();
        if shortest_match.is_some_and(|length| length > MAX_BYTES) {
            return Err(
                "a pattern is too large: its shortest match passes the generator's limit of 64 KiB",
            );
        }
        Ok(Self(parsed))
    }

    /// Draws a string in which an open repeat goes round up to about `usual_repeats` times. Word
    /// boundaries are ignored, and left for the validator to check.
    pub(super) fn draw(&self, usual_repeats: usize, rng: &mut SeededRng) -> String {
        let anchors = self.0.properties().look_set();
        let mut writer = MatchWriter {
            text: String::new(),
            usual_repeats,
            steps_left: 4 * MAX_BYTES,
            rng,
        };
        // A pattern matches anywhere in a string, so an end with no anchor sometimes gets another
        // word.
        if !anchors.contains(Look::Start) && writer.rng.one_in(3) {
            writer.text += &text::word(writer.rng);
            writer.text.push(' ');
        }
        writer.write(&self.0);
        if !anchors.contains(Look::End) && writer.rng.one_in(3) {
            writer.text.push(' ');
            writer.text += &text::word(writer.rng);
        }
        writer.text
    }
}

/// Writes one match of a pattern.
struct MatchWriter<'a> {
    text: String,
    usual_repeats: usize,
    /// How many more parts of the pattern may be visited. This ends repeats that write nothing.
    steps_left: usize,
    rng: &'a mut SeededRng,
}

impl MatchWriter<'_> {
    fn write(&mut self, part: &Hir) {
        self.steps_left = self.steps_left.saturating_sub(1);
        if self.steps_left == 0 || self.text.len() > MAX_BYTES {
            return;
        }
        match part.kind() {
            HirKind::Empty | HirKind::Look(_) => {}
            HirKind::Literal(literal) => self.text += &String::from_utf8_lossy(&literal.0),
            HirKind::Class(class) => {
                if let Some(character) = draw_member(class, self.rng) {
                    self.text.push(character);
                }
            }
            HirKind::Repetition(repeat) => {
                let least = repeat.min as usize;
                let most = repeat.max.map(|most| most as usize);
                let count = self.rng.length(least, most, self.usual_repeats);
                for _ in 0..count.min(self.steps_left) {
                    self.write(&repeat.sub);
                }
            }
            HirKind::Capture(group) => self.write(&group.sub),
            HirKind::Concat(parts) => {
                for part in parts {
                    self.write(part);
                }
            }
            HirKind::Alternation(choices) => {
                if let Some(choice) = self.rng.pick(choices) {
                    self.write(choice);
                }
            }
        }
    }
}

/// Draws a character of a class. It is mostly ASCII, and often the first or the last of its range.
fn draw_member(class: &Class, rng: &mut SeededRng) -> Option<char> {
    let ranges = code_ranges(class);
    let ascii_ranges: Vec<_> = ranges
        .iter()
        .map(|&(first, last)| (first.max('\t'.into()), last.min('~'.into())))
        .filter(|(first, last)| first <= last)
        .collect();
    // A class with very many ranges is `\d` or `\w`. In JSON Schema those have only ASCII members.
    let is_ascii_only = ranges.len() > 32;
    let draws_ascii = !ascii_ranges.is_empty() && (is_ascii_only || !rng.one_in(10));
    let &(first, last) = rng.pick(if draws_ascii { &ascii_ranges } else { &ranges })?;
    let code = match rng.below(8) {
        0 => first,
        1 => last,
        _ => rng.between(first.into(), last.min(first + 0x500).into()) as u32,
    };
    // A code inside a range may be a surrogate, which is no character.
    char::from_u32(code).or(char::from_u32(first))
}

/// Lists the first and the last code point of each range in a class.
fn code_ranges(class: &Class) -> Vec<(u32, u32)> {
    match class {
        Class::Unicode(class) => class
            .iter()
            .map(|range| (range.start().into(), range.end().into()))
            .collect(),
        Class::Bytes(class) => class
            .iter()
            .map(|range| (range.start().into(), range.end().into()))
            .collect(),
    }
}
