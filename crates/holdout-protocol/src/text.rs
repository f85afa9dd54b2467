//! Text that somebody else wrote, and the means to keep it harmless wherever it is shown.
//!
//! A terminal, an XML parser and GitHub's runner all act on certain characters. A candidate must
//! not be able to use that to forge a line of a report.

use std::fmt::Write as _;
use std::path::Path;
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::bytes::Regex;

/// Untrusted bytes from a container or a checkout, kept up to a limit. The type has no `Display`,
/// so that the only way to show it is [`Self::escaped`].
#[derive(Clone, Default, PartialEq)]
pub struct ForeignText {
    kept: Vec<u8>,
    /// How many bytes past the limit were not kept.
    dropped: u64,
}

/// The ends at which a piece of text may have been cut to keep it within a size limit. Redaction
/// needs them, because a cut may split a secret.
#[derive(Clone, Copy, Default)]
pub struct Cuts {
    pub at_start: bool,
    pub at_end: bool,
}

/// The line that stands in a log in place of the middle that was dropped.
const CUT_MARKER: &[u8] = b"\n[the middle of the log was not kept]\n";

/// Matches what programs print to colour their output: a colour, an erasure to the end of the line,
/// or `tput`'s reset. These mean nothing in a report. Any other control sequence is kept, and is
/// spelt out when it is shown.
static COLOUR_CODE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\x1b(\[[0-9;:]{0,60}[mK]|\(B)").ok());
/// No match of [`COLOUR_CODE`] is longer than this.
const COLOUR_CODE_BYTES: usize = 64;

impl Cuts {
    pub fn any(self) -> bool {
        self.at_start || self.at_end
    }
}

impl ForeignText {
    /// The most bytes that are kept of one text.
    pub const LIMIT: usize = 64 * 1024;

    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let mut text = Self::default();
        text.push(bytes.as_ref());
        text
    }

    /// Gives the text and the number of dropped bytes, for an evidence record. The text is not
    /// escaped, because the record is JSON and has escapes of its own.
    pub fn stored(&self) -> (String, u64) {
        let text = String::from_utf8_lossy(&self.kept).into_owned();
        (text, self.dropped)
    }

    /// Rebuilds a text from what [`Self::stored`] gave. It may be three times as long as the limit,
    /// because storing replaced each invalid byte by a three-byte character.
    pub fn restored(text: &str, dropped: u64) -> Self {
        Self {
            kept: shortened(text, 3 * Self::LIMIT).into_bytes(),
            dropped,
        }
    }

    /// Appends the bytes that fit within the limit, and counts the rest as dropped.
    pub fn push(&mut self, bytes: &[u8]) {
        let room = Self::LIMIT.saturating_sub(self.kept.len()).min(bytes.len());
        self.kept.extend_from_slice(&bytes[..room]);
        self.dropped += (bytes.len() - room) as u64;
    }

    /// Appends to a log, without colour codes. When the log is full its middle is dropped, because
    /// a log's error comes last.
    pub fn push_keeping_end(&mut self, bytes: &[u8]) {
        // A colour code may have begun in the bytes of the previous push.
        let start = self.kept.len().saturating_sub(COLOUR_CODE_BYTES);
        self.kept.extend_from_slice(bytes);
        if let Some(colour_code) = COLOUR_CODE.as_ref() {
            let recent = self.kept.split_off(start);
            self.kept
                .extend_from_slice(&colour_code.replace_all(&recent, &b""[..]));
        }
        if self.kept.len() > Self::LIMIT {
            let middle = Self::LIMIT / 4..self.kept.len() - Self::LIMIT / 2;
            self.kept.splice(middle, CUT_MARKER.iter().copied());
        }
    }

    /// Appends another log, as [`Self::push_keeping_end`] does.
    pub fn append(&mut self, log: &Self) {
        self.push_keeping_end(&log.kept);
    }

    pub fn kept_bytes(&self) -> usize {
        self.kept.len()
    }

    /// Tells whether the text reached the limit, here or in the worker that sent it.
    pub fn is_full(&self) -> bool {
        self.dropped > 0 || self.kept.len() >= Self::LIMIT
    }

    /// Copies the text, with each piece between two cuts replaced by what `rewrite` makes of it.
    pub fn rewritten(&self, rewrite: impl Fn(&[u8], Cuts) -> Vec<u8>) -> Self {
        let mut kept = Vec::new();
        let mut start = 0;
        for end in memchr::memmem::find_iter(&self.kept, CUT_MARKER) {
            let cuts = Cuts {
                at_start: start > 0,
                at_end: true,
            };
            kept.extend(rewrite(&self.kept[start..end], cuts));
            kept.extend(CUT_MARKER);
            start = end + CUT_MARKER.len();
        }
        let cuts = Cuts {
            at_start: start > 0,
            at_end: self.is_full(),
        };
        kept.extend(rewrite(&self.kept[start..], cuts));
        Self {
            kept,
            dropped: self.dropped,
        }
    }

    /// Gives the text as [`defuse`] makes it safe. Line feeds stay, so a renderer must still fence
    /// or prefix each line.
    pub fn escaped(&self) -> String {
        let mut text = defuse(String::from_utf8_lossy(&self.kept).trim_end_matches('\n'));
        if self.dropped > 0 {
            let _ = write!(text, "\n[{} more bytes were not kept]", self.dropped);
        }
        text
    }
}

/// Spells out every character that a terminal, an XML parser or a reader's eye would act on, and
/// breaks `##[`, which GitHub's runner obeys anywhere in a line.
pub fn defuse(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => safe.push(character),
            '[' if safe.ends_with("##") => safe.push_str("\\["),
            _ if is_deceptive(character) => safe.extend(character.escape_unicode()),
            _ if character.is_control() => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

/// Rewrites JSON so that it means the same, but has an escape for each character in its strings
/// that [`defuse`] would spell out.
pub fn escaped_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '[' if safe.ends_with("##") => safe.push_str("\\u005b"),
            '\u{7f}'.. if character.is_control() || is_deceptive(character) => {
                let _ = write!(safe, "\\u{:04x}", u32::from(character));
            }
            _ => safe.push(character),
        }
    }
    safe
}

/// Tells whether a character is invisible and can change how the text around it is read.
fn is_deceptive(character: char) -> bool {
    matches!(
        character,
        '\u{200e}' | '\u{200f}' // The marks of text direction.
            | '\u{2028}'..='\u{202e}' // Line separators, and overrides of the direction.
            | '\u{2066}'..='\u{2069}' // Isolates of the direction.
            | '\u{fffe}' | '\u{ffff}' // Non-characters, which XML forbids.
    )
}

/// Makes a text safe as [`defuse`] does, and spells out its line feeds too.
pub fn one_line(text: &str) -> String {
    defuse(text).replace('\n', "\\n")
}

/// Puts a name, such as a file's, in quotes on one short, safe line.
pub fn quoted(name: impl AsRef<[u8]>) -> String {
    let line = one_line(&String::from_utf8_lossy(name.as_ref()));
    format!("\"{}\"", shortened(&line, 300))
}

/// Quotes a path as [`quoted`] quotes a name.
pub fn quoted_path(path: &Path) -> String {
    quoted(path.as_os_str().as_encoded_bytes())
}

/// Encodes a text as one segment of a URL's path, or as a value in its query.
pub fn url_encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Quotes a text, if it needs that, so that a POSIX shell reads it as one word.
pub fn shell_word(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"/._-:@".contains(&byte));
    if is_plain {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Cuts a text to at most `limit` bytes, between two characters, and puts an ellipsis at the cut.
pub fn shortened(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let room = limit.saturating_sub('…'.len_utf8());
    format!("{}…", &text[..text.floor_char_boundary(room)])
}

/// Writes a count with its noun, as in "1 case" and "2 cases".
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{plural}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_and_escapes_are_spelled_out() {
        assert_eq!(
            defuse("a\r::b \x1b[31m ###[x] \u{202e}\u{ffff}"),
            "a\\r::b \\u{1b}[31m ###\\[x] \\u{202e}\\u{ffff}"
        );
        assert_eq!(quoted(b"a\nb\xff"), "\"a\\nb\u{fffd}\"");
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        assert_eq!(defuse("é [a] # b\n\tc"), "é [a] # b\n\tc");
    }

    #[test]
    fn a_log_loses_its_colours_wherever_it_is_split_and_keeps_other_escapes() {
        let printed = b"\x1b[1;38;5;196mred\x1b(B\x1b[m\x1b[K [0m \x1b[2J ##\x1b[0m[a]";
        for split in 0..printed.len() {
            let mut log = ForeignText::default();
            log.push_keeping_end(&printed[..split]);
            log.push_keeping_end(&printed[split..]);
            assert_eq!(log.escaped(), "red [0m \\u{1b}[2J ##\\[a]");
        }
    }

    #[test]
    fn text_is_cut_at_a_character() {
        assert_eq!(shortened("ééééé", 8), "éé…");
        assert_eq!(shortened("ééééé", 10), "ééééé");
    }

    #[test]
    fn a_flood_is_counted_and_not_kept() {
        let text = ForeignText::new(vec![b'x'; ForeignText::LIMIT + 5]).escaped();
        assert!(text.ends_with("x\n[5 more bytes were not kept]"));
    }
}
