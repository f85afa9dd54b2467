//! New strings, and variations of old ones.

use std::ops::Range;

use super::dice::Dice;
use super::numbers;

/// A variation that is longer than this, and than its original, is dropped.
const LONG: usize = 2000;

const SPACES: &[&str] = &[" ", " ", "  ", "    ", "\t", "\n", "\n", "\n\n", "  \n", "\r\n", "\r", "\u{a0}"];
/// Letters whose case, width or order surprises code, and characters that have none of these.
const FOREIGN: &[&str] = &[
    "é",
    "e\u{301}",
    "É",
    "ß",
    "İ",
    "ı",
    "ñ",
    "ǅ",
    "ﬁ",
    "Σ",
    "я",
    "中",
    "日本",
    "한",
    "שָׁ",
    "٣",
    "²",
    "😀",
    "👩‍💻",
    "’",
    "—",
    "€",
    "\u{200b}",
    "\u{2003}",
    "\u{2028}",
    "\u{feff}",
    "\u{fffd}",
    "\0",
    "\u{7f}",
];
/// Small pieces of common syntax: literals, escapes, addresses and markup.
const TOKENS: &[&str] = &[
    "null",
    "true",
    "NaN",
    "-1",
    "0",
    "00",
    "1.5",
    "1e3",
    "0x1F",
    "..",
    "...",
    "//",
    "--",
    "---",
    "===",
    "***",
    "```",
    "~~~",
    "\\\\",
    "\\n",
    "\\\n",
    "%20",
    "%",
    "~0",
    "~1",
    "&amp;",
    "&lt;",
    "&#35;",
    "&#x41;",
    "&x;",
    "a@example.com",
    "http://example.com/a?b=c#d",
    "<br/>",
    "<div>",
    "</div>",
    "2024-02-29",
    "23:59",
];
/// What may stand around a piece. A `$` is a word of the text, the same one in both halves.
const BRACKETS: &[(&str, &str)] = &[
    ("(", ")"),
    ("[", "]"),
    ("{", "}"),
    ("<", ">"),
    ("\"", "\""),
    ("'", "'"),
    ("`", "`"),
    ("*", "*"),
    ("_", "_"),
    ("**", "**"),
    ("__", "__"),
    (" ", " "),
    ("{{", "}}"),
    ("<!--", "-->"),
    ("<?", "?>"),
    ("/*", "*/"),
    ("<$>", "</$>"),
    ("<$ $=\"", "\">"),
    ("$(", ")"),
    ("[", "]($)"),
    ("![", "]($)"),
    ("[", "](/$ \"$\")"),
    ("[", "][$]\n\n[$]: /$\n"),
    ("\n```$\n", "\n```\n"),
];
const LINE_STARTS: &[&str] = &[" ", "  ", "   ", "    ", "\t", "> ", ">", "- ", "* ", "+ ", "1. ", "2) ", "# ", "## "];

/// `donor` gives strings of the group's cases.
pub(super) fn fresh<'a>(length: usize, donor: &impl Fn(&mut Dice) -> Option<&'a str>, dice: &mut Dice) -> String {
    let mut text = Vec::new();
    let style = dice.below(12);
    while text.len() < length {
        let piece = match (style, dice.below(8)) {
            (0, _) if !text.is_empty() => text.iter().collect(),
            (1..4, _) => word(dice) + " ",
            (4..8, 0..5) if let Some(lent) = donor(dice) => excerpt(lent, dice),
            (_, 0..3) => word(dice),
            _ => token(dice),
        };
        text.extend(piece.chars());
    }
    text[..length].iter().collect()
}

pub(super) fn vary<'a>(old: &str, donor: &impl Fn(&mut Dice) -> Option<&'a str>, dice: &mut Dice) -> String {
    let characters: Vec<char> = old.chars().collect();
    let span = dice.span(characters.len());
    let gap = match dice.below(6) {
        0 => 0,
        1 => characters.len(),
        _ => dice.below(characters.len() + 1),
    };
    let inside: String = characters[span.clone()].iter().collect();
    let spliced = |range: Range<usize>, new: &str| {
        characters[..range.start]
            .iter()
            .copied()
            .chain(new.chars())
            .chain(characters[range.end..].iter().copied())
            .collect::<String>()
    };
    let lent = donor(dice).unwrap_or(old);
    let new = match dice.below(32) {
        0..3 => spliced(span, ""),
        3..7 => spliced(gap..gap, &token(dice)),
        7 => spliced(span, &token(dice)),
        8 => spliced(span, &inside.repeat([2, 2, 3, 8][dice.below(4)])),
        9..11 => spliced(gap..gap, &excerpt(lent, dice)),
        11 => spliced(span, &excerpt(lent, dice)),
        12..17 => joined(old, lent, dice),
        17..20 => spliced(span, &bracketed(&inside, dice)),
        20..23 => with_word_replaced(old, dice, |old, dice| match dice.below(4) {
            0 => word(dice),
            1 => lent.trim().to_owned(),
            _ => bracketed(old, dice),
        }),
        23..28 if old.contains('\n') => with_lines_varied(old, lent, dice),
        23..28 => with_word_replaced(old, dice, near_word),
        28 => with_word_replaced(old, dice, near_word),
        29 if dice.one_in(2) => spliced(span, &inside.to_uppercase()),
        29 => spliced(span, &inside.to_lowercase()),
        30 => spliced(gap..characters.len(), ""),
        _ if dice.one_in(2) => String::new(),
        _ => fresh(dice.length(0, None, 12), donor, dice),
    };
    if new.len() > LONG.max(old.len() + 64) { old.to_owned() } else { new }
}

/// The runs of letters and digits.
pub(super) fn words(text: &str) -> Vec<Range<usize>> {
    let mut words = Vec::<Range<usize>>::new();
    for (start, letter) in text.char_indices().filter(|(_, letter)| letter.is_alphanumeric()) {
        match words.last_mut() {
            Some(word) if word.end == start => word.end += letter.len_utf8(),
            _ => words.push(start..start + letter.len_utf8()),
        }
    }
    words
}

pub(super) fn word(dice: &mut Dice) -> String {
    let mut word: String = (0..=dice.below(7)).map(|_| char::from(b'a' + dice.below(26) as u8)).collect();
    match dice.below(12) {
        0 => word.make_ascii_uppercase(),
        1 | 2 => word[..1].make_ascii_uppercase(),
        3 => word += &dice.below(100).to_string(),
        4 => word += dice.word(&FOREIGN[..12]),
        _ => {}
    }
    word
}

fn token(dice: &mut Dice) -> String {
    const PUNCTUATION: &[u8] = b"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
    match dice.below(12) {
        0..4 => char::from(*dice.pick(PUNCTUATION).unwrap_or(&b'.')).into(),
        4..7 => dice.word(SPACES).to_owned(),
        7..9 => dice.word(FOREIGN).to_owned(),
        9 => dice.below(10).to_string(),
        _ => dice.word(TOKENS).to_owned(),
    }
}

/// A number becomes its neighbour, or another spelling of itself.
fn near_word(old: &str, dice: &mut Dice) -> String {
    match old.parse::<i128>() {
        Ok(_) if dice.one_in(4) => format!("{}{old}", dice.word(&["0", "0", "-", "+"])),
        Ok(number) => numbers::near_integer(number, dice).to_string(),
        Err(_) if dice.one_in(4) => dice.below(3).to_string(),
        Err(_) => word(dice),
    }
}

fn with_word_replaced(text: &str, dice: &mut Dice, new: impl FnOnce(&str, &mut Dice) -> String) -> String {
    let range = dice.pick(&words(text)).cloned().unwrap_or(text.len()..text.len());
    format!("{}{}{}", &text[..range.start], new(&text[range.clone()], dice), &text[range.end..])
}

fn bracketed(inside: &str, dice: &mut Dice) -> String {
    let (name, (open, close)) = (word(dice), dice.pick(BRACKETS).unwrap_or(&("", "")));
    format!("{}{inside}{}", open.replace('$', &name), close.replace('$', &name))
}

fn excerpt(text: &str, dice: &mut Dice) -> String {
    let span = dice.span(text.chars().count());
    text.chars().skip(span.start).take(span.len()).collect()
}

fn joined(old: &str, lent: &str, dice: &mut Dice) -> String {
    let between = dice.word(if old.contains('\n') { &["", "\n", "\n", "\n"] } else { &["", "", " ", "\n"] });
    if dice.one_in(2) { format!("{old}{between}{lent}") } else { format!("{lent}{between}{old}") }
}

fn with_lines_varied(old: &str, lent: &str, dice: &mut Dice) -> String {
    let mut lines: Vec<String> = old.split_inclusive('\n').map(str::to_owned).collect();
    let (span, gap) = (dice.span(lines.len()), dice.below(lines.len() + 1));
    match dice.below(8) {
        0 => drop(lines.drain(span)),
        1 => drop(lines.splice(gap..gap, lines[span].to_vec())),
        2 => lines[span].reverse(),
        3 => lines.insert(gap, format!("{}\n", if dice.one_in(2) { "" } else { dice.word(TOKENS) })),
        4 => lines.insert(gap, dice.pick(&lent.lines().collect::<Vec<_>>()).unwrap_or(&"").to_string() + "\n"),
        _ => {
            let (first, span) = (dice.word(LINE_STARTS), if dice.one_in(2) { 0..lines.len() } else { span });
            let rest = if dice.one_in(2) { first.to_owned() } else { " ".repeat(first.len()) };
            for (index, line) in lines[span].iter_mut().enumerate() {
                line.insert_str(0, if index == 0 { first } else { &rest });
            }
        }
    }
    lines.concat()
}
