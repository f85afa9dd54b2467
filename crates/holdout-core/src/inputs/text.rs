//! Draws new strings, and varies old ones.

use std::ops::Range;

use super::numbers;
use super::seeded_rng::SeededRng;
use super::snippets::{
    BRACKETS, FOREIGN, FOREIGN_LETTERS, LINE_STARTS, PUNCTUATION, SPACES, TOKENS,
};

/// A variation is dropped if it has more bytes than this, and is also clearly longer than its
/// original.
const MAX_VARIED_BYTES: usize = 2000;

/// Draws a new string of exactly `length` characters. `borrow` picks a string from the group's
/// written cases.
pub(super) fn fresh<'a>(
    length: usize,
    borrow: &impl Fn(&mut SeededRng) -> Option<&'a str>,
    rng: &mut SeededRng,
) -> String {
    let mut text = Vec::new();
    // The style holds for the whole string. Style 0 repeats itself, 1 to 3 are words with spaces, 4
    // to 7 are mostly borrowed, and the rest mix words and tokens.
    let style = rng.below(12);
    while text.len() < length {
        let piece = match (style, rng.below(8)) {
            (0, _) if !text.is_empty() => text.iter().collect(),
            (1..4, _) => word(rng) + " ",
            (4..8, 0..5) if let Some(borrowed) = borrow(rng) => excerpt(borrowed, rng),
            (_, 0..3) => word(rng),
            _ => token(rng),
        };
        text.extend(piece.chars());
    }
    text[..length].iter().collect()
}

/// Makes one random edit to a string. `borrow` picks a string from the group's written cases.
pub(super) fn vary<'a>(
    old: &str,
    borrow: &impl Fn(&mut SeededRng) -> Option<&'a str>,
    rng: &mut SeededRng,
) -> String {
    let characters: Vec<char> = old.chars().collect();
    // An edit replaces the characters in `span`, or inserts at `gap`, which is often at an end.
    let span = rng.span(characters.len());
    let gap = match rng.below(6) {
        0 => 0,
        1 => characters.len(),
        _ => rng.below(characters.len() + 1),
    };
    let selected: String = characters[span.clone()].iter().collect();
    let replace = |new: &str| spliced(&characters, span.clone(), new);
    let insert = |new: &str| spliced(&characters, gap..gap, new);
    let borrowed = borrow(rng).unwrap_or(old);
    let new = match rng.below(32) {
        0..3 => replace(""),
        3..7 => insert(&token(rng)),
        7 => replace(&token(rng)),
        8 => replace(&selected.repeat(rng.one_of(&[2, 2, 3, 8]))),
        9..11 => insert(&excerpt(borrowed, rng)),
        11 => replace(&excerpt(borrowed, rng)),
        12..17 => joined(old, borrowed, rng),
        17..20 => replace(&bracketed(&selected, rng)),
        20..23 => with_word_replaced(old, rng, |word, rng| other_word(word, borrowed, rng)),
        23..28 if old.contains('\n') => with_lines_varied(old, borrowed, rng),
        23..29 => with_word_replaced(old, rng, near_word),
        29 if rng.one_in(2) => replace(&selected.to_uppercase()),
        29 => replace(&selected.to_lowercase()),
        30 => characters[..gap].iter().collect(),
        _ if rng.one_in(2) => String::new(),
        _ => fresh(rng.length(0, None, 12), borrow, rng),
    };
    if new.len() > MAX_VARIED_BYTES.max(old.len() + 64) {
        old.to_owned()
    } else {
        new
    }
}

/// Finds the byte ranges of a text's words, which are its runs of letters and digits.
pub(super) fn words(text: &str) -> Vec<Range<usize>> {
    let mut words = Vec::<Range<usize>>::new();
    for (start, letter) in text.char_indices() {
        if !letter.is_alphanumeric() {
            continue;
        }
        match words.last_mut() {
            Some(word) if word.end == start => word.end += letter.len_utf8(),
            _ => words.push(start..start + letter.len_utf8()),
        }
    }
    words
}

/// Draws a short word of lower-case letters. Some words get capitals, digits or a foreign letter.
pub(super) fn word(rng: &mut SeededRng) -> String {
    let length = 1 + rng.below(7);
    let mut word = String::new();
    for _ in 0..length {
        word.push(char::from(b'a' + rng.below(26) as u8));
    }
    match rng.below(12) {
        0 => word.make_ascii_uppercase(),
        1 | 2 => word[..1].make_ascii_uppercase(),
        3 => word += &rng.below(100).to_string(),
        4 => word += rng.one_of(FOREIGN_LETTERS),
        _ => {}
    }
    word
}

/// Draws something that is not a word: punctuation, white space, a foreign character, a digit or a
/// bit of syntax.
fn token(rng: &mut SeededRng) -> String {
    match rng.below(12) {
        0..4 => char::from(rng.one_of(PUNCTUATION)).into(),
        4..7 => rng.one_of(SPACES).to_owned(),
        7..9 => rng.one_of(FOREIGN).to_owned(),
        9 => rng.below(10).to_string(),
        _ => rng.one_of(TOKENS).to_owned(),
    }
}

/// Varies a word. A number becomes a nearby one, or gets a sign or a leading zero. Any other word
/// becomes a new word or a digit.
fn near_word(old: &str, rng: &mut SeededRng) -> String {
    match old.parse::<i128>() {
        Ok(_) if rng.one_in(4) => format!("{}{old}", rng.one_of(&["0", "0", "-", "+"])),
        Ok(number) => numbers::near_integer(number, rng).to_string(),
        Err(_) if rng.one_in(4) => rng.below(3).to_string(),
        Err(_) => word(rng),
    }
}

/// Gives what may stand in place of a word: a new word, the borrowed text, or the word in brackets.
fn other_word(old: &str, borrowed: &str, rng: &mut SeededRng) -> String {
    match rng.below(4) {
        0 => word(rng),
        1 => borrowed.trim().to_owned(),
        _ => bracketed(old, rng),
    }
}

/// Replaces one word of a text by what `replacement` makes of it. A text with no words gets the
/// replacement at its end.
fn with_word_replaced(
    text: &str,
    rng: &mut SeededRng,
    replacement: impl FnOnce(&str, &mut SeededRng) -> String,
) -> String {
    let at_end = text.len()..text.len();
    let range = rng.pick(&words(text)).cloned().unwrap_or(at_end);
    let new = replacement(&text[range.clone()], rng);
    format!("{}{new}{}", &text[..range.start], &text[range.end..])
}

fn spliced(characters: &[char], range: Range<usize>, new: &str) -> String {
    let mut text: String = characters[..range.start].iter().collect();
    text.push_str(new);
    text.extend(&characters[range.end..]);
    text
}

fn bracketed(inside: &str, rng: &mut SeededRng) -> String {
    let name = word(rng);
    let (open, close) = rng.one_of(BRACKETS);
    let open = open.replace('$', &name);
    let close = close.replace('$', &name);
    format!("{open}{inside}{close}")
}

fn excerpt(text: &str, rng: &mut SeededRng) -> String {
    let span = rng.span(text.chars().count());
    text.chars().skip(span.start).take(span.len()).collect()
}

/// Puts the borrowed text before or after the old one.
fn joined(old: &str, borrowed: &str, rng: &mut SeededRng) -> String {
    let separators = if old.contains('\n') {
        ["", "\n", "\n", "\n"]
    } else {
        ["", "", " ", "\n"]
    };
    let separator = rng.one_of(&separators);
    if rng.one_in(2) {
        format!("{old}{separator}{borrowed}")
    } else {
        format!("{borrowed}{separator}{old}")
    }
}

/// Drops, repeats, reverses, inserts or indents some lines of a text.
fn with_lines_varied(old: &str, borrowed: &str, rng: &mut SeededRng) -> String {
    let mut lines: Vec<String> = old.split_inclusive('\n').map(str::to_owned).collect();
    let span = rng.span(lines.len());
    let gap = rng.below(lines.len() + 1);
    match rng.below(8) {
        0 => {
            lines.drain(span);
        }
        1 => {
            let repeated = lines[span].to_vec();
            lines.splice(gap..gap, repeated);
        }
        2 => lines[span].reverse(),
        3 => {
            let line = if rng.one_in(2) {
                ""
            } else {
                rng.one_of(TOKENS)
            };
            lines.insert(gap, format!("{line}\n"));
        }
        4 => {
            let borrowed_lines: Vec<_> = borrowed.lines().collect();
            let line = rng.pick(&borrowed_lines).unwrap_or(&"");
            lines.insert(gap, format!("{line}\n"));
        }
        _ => prefix_lines(&mut lines, span, rng),
    }
    lines.concat()
}

/// Puts an indent or a mark before all the lines, or before those in `span`. The lines after the
/// first get the same mark, or spaces of its width.
fn prefix_lines(lines: &mut [String], span: Range<usize>, rng: &mut SeededRng) {
    let first_prefix = rng.one_of(LINE_STARTS);
    let span = if rng.one_in(2) { 0..lines.len() } else { span };
    let later_prefix = if rng.one_in(2) {
        first_prefix.to_owned()
    } else {
        " ".repeat(first_prefix.len())
    };
    for (index, line) in lines[span].iter_mut().enumerate() {
        line.insert_str(
            0,
            if index == 0 {
                first_prefix
            } else {
                &later_prefix
            },
        );
    }
}
