//! Strings that match a regular expression.

use holdout_protocol::value::passed_pattern_limit;
use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::seeded_rng::SeededRng;
use super::text;

/// Nested repeats multiply, so a string stops growing here, and then fails its schema.
const LONGEST: usize = 1 << 16;

pub(super) struct Pattern(Hir);

impl Pattern {
    /// The error is the rule that the pattern breaks, and quotes nothing.
    pub(super) fn parse(pattern: &str) -> Result<Self, &'static str> {
        let parsed = regex_syntax::parse(pattern).map_err(|_| {
            passed_pattern_limit(pattern).unwrap_or(
                "the generator cannot honour a pattern with a look-around or a back-reference",
            )
        })?;
        if parsed
            .properties()
            .minimum_len()
            .is_some_and(|shortest| shortest > LONGEST)
        {
            return Err(
                "a pattern is too large: its shortest match passes the generator's limit of 64 KiB",
            );
        }
        Ok(Self(parsed))
    }

    /// An open repeat goes round about `usual` times. Word boundaries are left to the validator.
    pub(super) fn draw(&self, usual: usize, rng: &mut SeededRng) -> String {
        let properties = self.0.properties();
        let mut text = String::new();
        if !properties.look_set().contains(Look::Start) && rng.one_in(3) {
            text += &(text::word(rng) + " ");
        }
        write(&self.0, usual, &mut text, &mut (4 * LONGEST), rng);
        if !properties.look_set().contains(Look::End) && rng.one_in(3) {
            text += &format!(" {}", text::word(rng));
        }
        text
    }
}

fn write(part: &Hir, usual: usize, text: &mut String, steps_left: &mut usize, rng: &mut SeededRng) {
    *steps_left = steps_left.saturating_sub(1);
    match part.kind() {
        _ if *steps_left == 0 || text.len() > LONGEST => {}
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => *text += &String::from_utf8_lossy(&literal.0),
        HirKind::Class(class) => text.extend(member(class, rng)),
        HirKind::Repetition(repeat) => {
            let count = rng.length(
                repeat.min as usize,
                repeat.max.map(|most| most as usize),
                usual,
            );
            (0..count.min(*steps_left))
                .for_each(|_| write(&repeat.sub, usual, text, steps_left, rng));
        }
        HirKind::Capture(group) => write(&group.sub, usual, text, steps_left, rng),
        HirKind::Concat(parts) => parts
            .iter()
            .for_each(|part| write(part, usual, text, steps_left, rng)),
        HirKind::Alternation(choices) => {
            rng.pick(choices)
                .into_iter()
                .for_each(|choice| write(choice, usual, text, steps_left, rng));
        }
    }
}

/// Mostly ASCII. A class with very many ranges is `\d` or `\w`, which have no other members in JSON Schema.
fn member(class: &Class, rng: &mut SeededRng) -> Option<char> {
    let ranges: Vec<(u32, u32)> = match class {
        Class::Unicode(class) => class
            .iter()
            .map(|range| (range.start().into(), range.end().into()))
            .collect(),
        Class::Bytes(class) => class
            .iter()
            .map(|range| (range.start().into(), range.end().into()))
            .collect(),
    };
    let plain = ranges
        .iter()
        .map(|&(first, last)| (first.max(9), last.min(126)))
        .filter(|(first, last)| first <= last);
    let plain: Vec<_> = plain.collect();
    let is_plain = !plain.is_empty() && (ranges.len() > 32 || !rng.one_in(10));
    let &(first, last) = rng.pick(if is_plain { &plain } else { &ranges })?;
    let code = match rng.below(8) {
        0 => first,
        1 => last,
        _ => rng.between(first.into(), last.min(first + 0x500).into()) as u32,
    };
    char::from_u32(code).or(char::from_u32(first))
}
