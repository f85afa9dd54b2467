//! New strings, and variations of old ones.

use std::ops::Range;

use super::numbers;
use super::seeded_rng::SeededRng;

/// A variation that is longer than this, and than its original, is dropped.
const LONG: usize = 2000;

const SPACES: &[&str] = &[
    " ", " ", "  ", "    ", "\t", "\n", "\n", "\n\n", "  \n", "\r\n", "\r", "\u{a0}",
];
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
const LINE_STARTS: &[&str] = &[
    " ", "  ", "   ", "    ", "\t", "> ", ">", "- ", "* ", "+ ", "1. ", "2) ", "# ", "## ",
];

/// `donor` gives strings of the group's cases.
pub(super) fn fresh<'a>(
    length: usize,
    donor: &impl Fn(&mut SeededRng) -> Option<&'a str>,
    rng: &mut SeededRng,
) -> String {
    let mut text = Vec::new();
    let style = rng.below(12);
    while text.len() < length {
        let piece = match (style, rng.below(8)) {
            (0, _) if !text.is_empty() => text.iter().collect(),
            (1..4, _) => word(rng) + " ",
            (4..8, 0..5) if let Some(lent) = donor(rng) => excerpt(lent, rng),
            (_, 0..3) => word(rng),
            _ => token(rng),
        };
        text.extend(piece.chars());
    }
    text[..length].iter().collect()
}

pub(super) fn vary<'a>(
    old: &str,
    donor: &impl Fn(&mut SeededRng) -> Option<&'a str>,
    rng: &mut SeededRng,
) -> String {
    let characters: Vec<char> = old.chars().collect();
    let span = rng.span(characters.len());
    let gap = match rng.below(6) {
        0 => 0,
        1 => characters.len(),
        _ => rng.below(characters.len() + 1),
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
    let lent = donor(rng).unwrap_or(old);
    let new = match rng.below(32) {
        0..3 => spliced(span, ""),
        3..7 => spliced(gap..gap, &token(rng)),
        7 => spliced(span, &token(rng)),
        8 => spliced(span, &inside.repeat([2, 2, 3, 8][rng.below(4)])),
        9..11 => spliced(gap..gap, &excerpt(lent, rng)),
        11 => spliced(span, &excerpt(lent, rng)),
        12..17 => joined(old, lent, rng),
        17..20 => spliced(span, &bracketed(&inside, rng)),
        20..23 => with_word_replaced(old, rng, |old, rng| match rng.below(4) {
            0 => word(rng),
            1 => lent.trim().to_owned(),
            _ => bracketed(old, rng),
        }),
        23..28 if old.contains('\n') => with_lines_varied(old, lent, rng),
        23..28 => with_word_replaced(old, rng, near_word),
        28 => with_word_replaced(old, rng, near_word),
        29 if rng.one_in(2) => spliced(span, &inside.to_uppercase()),
        29 => spliced(span, &inside.to_lowercase()),
        30 => spliced(gap..characters.len(), ""),
        _ if rng.one_in(2) => String::new(),
        _ => fresh(rng.length(0, None, 12), donor, rng),
    };
    if new.len() > LONG.max(old.len() + 64) {
        old.to_owned()
    } else {
        new
    }
}

/// The runs of letters and digits.
pub(super) fn words(text: &str) -> Vec<Range<usize>> {
    let mut words = Vec::<Range<usize>>::new();
    for (start, letter) in text
        .char_indices()
        .filter(|(_, letter)| letter.is_alphanumeric())
    {
        match words.last_mut() {
            Some(word) if word.end == start => word.end += letter.len_utf8(),
            _ => words.push(start..start + letter.len_utf8()),
        }
    }
    words
}

pub(super) fn word(rng: &mut SeededRng) -> String {
    let mut word: String = (0..=rng.below(7))
        .map(|_| char::from(b'a' + rng.below(26) as u8))
        .collect();
    match rng.below(12) {
        0 => word.make_ascii_uppercase(),
        1 | 2 => word[..1].make_ascii_uppercase(),
        3 => word += &rng.below(100).to_string(),
        4 => word += rng.word(&FOREIGN[..12]),
        _ => {}
    }
    word
}

fn token(rng: &mut SeededRng) -> String {
    const PUNCTUATION: &[u8] = b"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
    match rng.below(12) {
        0..4 => char::from(*rng.pick(PUNCTUATION).unwrap_or(&b'.')).into(),
        4..7 => rng.word(SPACES).to_owned(),
        7..9 => rng.word(FOREIGN).to_owned(),
        9 => rng.below(10).to_string(),
        _ => rng.word(TOKENS).to_owned(),
    }
}

/// A number becomes its neighbour, or another spelling of itself.
fn near_word(old: &str, rng: &mut SeededRng) -> String {
    match old.parse::<i128>() {
        Ok(_) if rng.one_in(4) => format!("{}{old}", rng.word(&["0", "0", "-", "+"])),
        Ok(number) => numbers::near_integer(number, rng).to_string(),
        Err(_) if rng.one_in(4) => rng.below(3).to_string(),
        Err(_) => word(rng),
    }
}

fn with_word_replaced(
    text: &str,
    rng: &mut SeededRng,
    new: impl FnOnce(&str, &mut SeededRng) -> String,
) -> String {
    let range = rng
        .pick(&words(text))
        .cloned()
        .unwrap_or(text.len()..text.len());
    format!(
        "{}{}{}",
        &text[..range.start],
        new(&text[range.clone()], rng),
        &text[range.end..]
    )
}

fn bracketed(inside: &str, rng: &mut SeededRng) -> String {
    let (name, (open, close)) = (word(rng), rng.pick(BRACKETS).unwrap_or(&("", "")));
    format!(
        "{}{inside}{}",
        open.replace('$', &name),
        close.replace('$', &name)
    )
}

fn excerpt(text: &str, rng: &mut SeededRng) -> String {
    let span = rng.span(text.chars().count());
    text.chars().skip(span.start).take(span.len()).collect()
}

fn joined(old: &str, lent: &str, rng: &mut SeededRng) -> String {
    let between = rng.word(if old.contains('\n') {
        &["", "\n", "\n", "\n"]
    } else {
        &["", "", " ", "\n"]
    });
    if rng.one_in(2) {
        format!("{old}{between}{lent}")
    } else {
        format!("{lent}{between}{old}")
    }
}

fn with_lines_varied(old: &str, lent: &str, rng: &mut SeededRng) -> String {
    let mut lines: Vec<String> = old.split_inclusive('\n').map(str::to_owned).collect();
    let (span, gap) = (rng.span(lines.len()), rng.below(lines.len() + 1));
    match rng.below(8) {
        0 => drop(lines.drain(span)),
        1 => drop(lines.splice(gap..gap, lines[span].to_vec())),
        2 => lines[span].reverse(),
        3 => lines.insert(
            gap,
            format!("{}\n", if rng.one_in(2) { "" } else { rng.word(TOKENS) }),
        ),
        4 => lines.insert(
            gap,
            rng.pick(&lent.lines().collect::<Vec<_>>())
                .unwrap_or(&"")
                .to_string()
                + "\n",
        ),
        _ => {
            let (first, span) = (
                rng.word(LINE_STARTS),
                if rng.one_in(2) { 0..lines.len() } else { span },
            );
            let rest = if rng.one_in(2) {
                first.to_owned()
            } else {
                " ".repeat(first.len())
            };
            for (index, line) in lines[span].iter_mut().enumerate() {
                line.insert_str(0, if index == 0 { first } else { &rest });
            }
        }
    }
    lines.concat()
}
