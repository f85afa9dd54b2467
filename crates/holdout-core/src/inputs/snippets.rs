//! The awkward bits of text that go into generated strings. An entry that is listed twice is drawn
//! twice as often.

pub(super) const SPACES: &[&str] = &[
    " ", " ", "  ", "    ", "\t", "\n", "\n", "\n\n", "  \n", "\r\n", "\r", "\u{a0}",
];
/// Letters whose case, width or order surprises code, and then symbols and invisible characters.
pub(super) const FOREIGN: &[&str] = &[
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
/// The first entries of [`FOREIGN`], which are letters and so can be part of a word.
pub(super) const FOREIGN_LETTERS: &[&str] = FOREIGN.split_at(12).0;
/// Small pieces of common syntax: literals, escapes, addresses and markup.
pub(super) const TOKENS: &[&str] = &[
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
/// What may stand before and after a piece of text. Each `$` is replaced by one random word, which
/// is the same in both halves.
pub(super) const BRACKETS: &[(&str, &str)] = &[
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
/// Indents, and the marks of quotes, lists and headings.
pub(super) const LINE_STARTS: &[&str] = &[
    " ", "  ", "   ", "    ", "\t", "> ", ">", "- ", "* ", "+ ", "1. ", "2) ", "# ", "## ",
];

pub(super) const PUNCTUATION: &[u8] = b"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
