//! Cuts a text into pieces, so that a token in a page makes only that token noise, and not the page.

use holdout_protocol::value::Value;

use super::forms;

/// The ways of cutting, from coarse to fine. The pieces always add up to the whole text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cut {
    Lines,
    /// Words, and what stands between them. A token, a time or a path is one word.
    Words,
    /// The segments of a path, and its slashes.
    Segments,
}

impl Cut {
    pub(super) fn pieces(self, text: &str) -> Vec<&str> {
        let is_inside = |character: char| match self {
            Self::Lines => character != '\n',
            Self::Words => is_in_word(character),
            Self::Segments => character != '/',
        };
        let mut pieces = Vec::new();
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            let end = rest.find(|it| is_inside(it) != is_inside(first));
            let (piece, after) = rest.split_at(end.unwrap_or(rest.len()));
            pieces.push(piece);
            rest = after;
        }
        pieces
    }
}

pub(super) fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || "_-+=.:%~/".contains(character)
}

/// Tells whether a text reads as a time of day, or as the seconds or milliseconds since 1970.
pub(super) fn is_clock_reading(text: &str) -> bool {
    has_time_of_day(text) || forms::time_in(text).is_some()
}

pub(super) fn has_time_of_day(text: &str) -> bool {
    text.as_bytes().windows(5).any(|window| {
        window[2] == b':' && [0, 1, 3, 4].iter().all(|&at| window[at].is_ascii_digit())
    })
}

/// Tells whether a text is what a language writes for a value that is missing.
pub(super) fn is_blank(text: &str) -> bool {
    ["", "NaN", "None", "nil", "null", "undefined"].contains(&text)
}

/// Writes a value without the words that look like IDs, times or tokens.
pub(super) fn masked(value: &Value) -> String {
    let json = value.to_json();
    let words = Cut::Words.pieces(&json).into_iter();
    let looks_random = |word: &str| {
        let has_digit = word.contains(|it: char| it.is_ascii_digit());
        word.starts_with(is_in_word) && word.len() >= if has_digit { 8 } else { 16 }
    };
    words.filter(|word| !looks_random(word)).collect()
}

/// Tells whether a text is a time of day, perhaps with a date and a zone, and nothing else.
pub(super) fn is_only_time(text: &str) -> bool {
    has_time_of_day(text)
        && text
            .trim_end_matches(['A', 'P', 'M'])
            .chars()
            .all(is_in_time)
}

fn is_in_time(character: char) -> bool {
    character.is_ascii_digit() || "-+:.TZ".contains(character)
}

/// Gives the start and the end that all the texts share, as far as those are no part of a word or a
/// time that varies.
pub(super) fn steady_ends<'a>(texts: &[&'a str]) -> (&'a str, &'a str) {
    /// Anything shorter may be shared by chance.
    const LEAST_BYTES: usize = 4;
    let shortest = texts.iter().map(|it| it.len()).min().unwrap_or(0);
    let first = texts[0];
    let agree = |byte_of: &dyn Fn(&[u8]) -> u8| {
        let wanted = byte_of(first.as_bytes());
        texts.iter().all(|it| byte_of(it.as_bytes()) == wanted)
    };
    let shared = (0..shortest).take_while(|&at| agree(&|it| it[at])).count();
    let start = &first[..first.floor_char_boundary(shared)];
    // A JSON Web Token starts so, and must stay whole to be read.
    let before_token = start
        .split_once("=eyJ")
        .map(|(before, _)| &start[..=before.len()]);
    if let Some(start) = before_token {
        return (start, "");
    }
    let start = start
        .trim_end_matches(char::is_alphanumeric)
        .trim_end_matches(is_in_time);
    let from_end = (1..=shortest - shared).take_while(|&at| agree(&|it| it[it.len() - at]));
    let end = first[first.ceil_char_boundary(first.len() - from_end.count())..]
        .trim_start_matches(char::is_alphanumeric)
        .trim_start_matches(is_in_time);
    [start, end]
        .map(|it| if it.len() < LEAST_BYTES { "" } else { it })
        .into()
}
