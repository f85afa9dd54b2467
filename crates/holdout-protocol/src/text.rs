//! Text that somebody else wrote, and the means to keep it text wherever it is shown.

use std::fmt::Write as _;
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::bytes::Regex;

/// Bytes from a container or a checkout. It has no `Display`: the only way out is [`Self::escaped`].
#[derive(Clone, Default, PartialEq)]
pub struct ForeignText {
    kept: Vec<u8>,
    dropped: u64,
}

/// Where a text may lack a part, for its size.
#[derive(Clone, Copy, Default)]
pub struct Cuts {
    pub at_start: bool,
    pub at_end: bool,
}

const MIDDLE: &[u8] = b"\n[the middle of the log was not kept]\n";

/// What tools print to colour their output: a colour, an erasure to the end of the line, or `tput`'s reset. These mean
/// nothing in a report. Any other control sequence is kept, and is spelt out when it is shown.
static COLOUR_CODE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\x1b(\[[0-9;:]{0,60}[mK]|\(B)").ok());
const COLOUR_CODE_BYTES: usize = 64;

impl Cuts {
    pub fn any(self) -> bool {
        self.at_start || self.at_end
    }
}

impl ForeignText {
    /// How much of one text is kept.
    pub const LIMIT: usize = 64 * 1024;

    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let mut text = Self::default();
        text.push(bytes.as_ref());
        text
    }

    /// For an evidence record, which is JSON and so has escapes of its own: the text, and the bytes not kept.
    pub fn stored(&self) -> (String, u64) {
        (
            String::from_utf8_lossy(&self.kept).into_owned(),
            self.dropped,
        )
    }

    /// Replacing invalid bytes may have made the text three times as long as the limit.
    pub fn restored(text: &str, dropped: u64) -> Self {
        Self {
            kept: shortened(text, 3 * Self::LIMIT).into_bytes(),
            dropped,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let room = Self::LIMIT.saturating_sub(self.kept.len()).min(bytes.len());
        self.kept.extend_from_slice(&bytes[..room]);
        self.dropped += (bytes.len() - room) as u64;
    }

    /// For logs, whose error comes last: when the text is full, its middle makes room. Colours are dropped.
    pub fn push_keeping_end(&mut self, bytes: &[u8]) {
        // A colour code may have begun in the last piece.
        let start = self.kept.len().saturating_sub(COLOUR_CODE_BYTES);
        self.kept.extend_from_slice(bytes);
        if let Some(colour_code) = COLOUR_CODE.as_ref() {
            let recent = self.kept.split_off(start);
            self.kept
                .extend_from_slice(&colour_code.replace_all(&recent, &b""[..]));
        }
        if self.kept.len() > Self::LIMIT {
            let middle = Self::LIMIT / 4..self.kept.len() - Self::LIMIT / 2;
            self.kept.splice(middle, MIDDLE.iter().copied());
        }
    }

    /// Whether it reached the limit, here or in the worker that sent it.
    pub fn is_full(&self) -> bool {
        self.dropped > 0 || self.kept.len() >= Self::LIMIT
    }

    /// `rewrite` gets each piece between two cuts.
    pub fn rewritten(&self, rewrite: impl Fn(&[u8], Cuts) -> Vec<u8>) -> Self {
        let (mut kept, mut start) = (Vec::new(), 0);
        for end in memchr::memmem::find_iter(&self.kept, MIDDLE) {
            kept.extend(rewrite(
                &self.kept[start..end],
                Cuts {
                    at_start: start > 0,
                    at_end: true,
                },
            ));
            kept.extend(MIDDLE);
            start = end + MIDDLE.len();
        }
        kept.extend(rewrite(
            &self.kept[start..],
            Cuts {
                at_start: start > 0,
                at_end: self.is_full(),
            },
        ));
        Self {
            kept,
            dropped: self.dropped,
        }
    }

    /// The text, made safe by [`defuse`]. Line feeds stay, so a renderer must still fence or prefix each line.
    pub fn escaped(&self) -> String {
        let mut text = defuse(String::from_utf8_lossy(&self.kept).trim_end_matches('\n'));
        if self.dropped > 0 {
            let _ = write!(text, "\n[{} more bytes were not kept]", self.dropped);
        }
        text
    }
}

/// Spells out every character that a terminal, an XML parser or a reader's eye would act on, and breaks `##[`,
/// which GitHub's runner obeys anywhere in a line.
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

/// The same JSON, with an escape for each character in its strings that [`defuse`] would spell out.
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

fn is_deceptive(character: char) -> bool {
    matches!(character, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// [`defuse`], on one line.
pub fn one_line(text: &str) -> String {
    defuse(text).replace('\n', "\\n")
}

/// A name, such as a file's, in quotes on one short line.
pub fn quoted(name: impl AsRef<[u8]>) -> String {
    format!(
        "\"{}\"",
        shortened(&one_line(&String::from_utf8_lossy(name.as_ref())), 300)
    )
}

pub fn quoted_path(path: &std::path::Path) -> String {
    quoted(path.as_os_str().as_encoded_bytes())
}

/// For one segment of a URL's path, or a value in its query.
pub fn url_encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// One word for a POSIX shell.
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

/// At most `limit` bytes, cut at a character, with an ellipsis where it was cut.
pub fn shortened(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!(
        "{}…",
        &text[..text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()))]
    )
}

/// "1 case", "2 cases".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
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
