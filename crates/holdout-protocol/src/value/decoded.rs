//! A text with one or two layers of escapes undone, which still knows where each of its bytes came from.
//!
//! Encoders differ in what they escape, so undoing them finds what no list of a secret's spellings would.

use std::borrow::Cow;
use std::ops::Range;

/// The most bytes that two layers make of one: `%5Cu001b`.
pub(super) const GROWTH: usize = 8;

/// Reads an escape at the start of a text, and gives its length and its meaning.
type Escape = fn(&[u8]) -> Option<(usize, Vec<u8>)>;

const LAYERS: [(u8, Escape); 4] = [
    (b'\\', backslash),
    (b'%', percent),
    (b'+', form),
    (b'\n', line_end),
];

pub(super) struct Decoded<'a> {
    bytes: Cow<'a, [u8]>,
    /// For each byte. `None` for the text itself.
    sources: Option<Vec<Range<u32>>>,
}

impl Decoded<'_> {
    /// Shows `visit` the text, and each way to read it.
    pub(super) fn each(text: &[u8], mut visit: impl FnMut(&Decoded<'_>)) {
        Decoded {
            bytes: text.into(),
            sources: None,
        }
        .descend(2, &mut visit);
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The part of the text that gave these bytes. The range is not empty.
    pub(super) fn source(&self, range: Range<usize>) -> Range<usize> {
        match &self.sources {
            Some(sources) => {
                sources[range.start].start as usize..sources[range.end - 1].end as usize
            }
            None => range,
        }
    }

    fn descend(&self, layers: usize, visit: &mut impl FnMut(&Decoded<'_>)) {
        visit(self);
        for (_, escape) in LAYERS
            .iter()
            .filter(|(sign, _)| layers > 0 && self.bytes.contains(sign))
        {
            let undone = self.undone(*escape);
            if undone.bytes != self.bytes {
                undone.descend(layers - 1, visit);
            }
        }
    }

    fn undone(&self, escape: Escape) -> Decoded<'static> {
        let (mut bytes, mut sources, mut position) = (Vec::new(), Vec::new(), 0);
        while let Some(&byte) = self.bytes.get(position) {
            let escaped = escape(&self.bytes[position..]);
            let length = escaped.as_ref().map_or(1, |(length, _)| *length);
            bytes.extend_from_slice(escaped.as_ref().map_or(&[byte][..], |(_, meaning)| meaning));
            let source = self.source(position..position + length);
            sources.resize(bytes.len(), source.start as u32..source.end as u32);
            position += length;
        }
        Decoded {
            bytes: bytes.into(),
            sources: Some(sources),
        }
    }
}

/// JSON's escapes, and those that Python and JavaScript add when they print a string or bytes.
fn backslash(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    let [b'\\', letter, rest @ ..] = text else {
        return None;
    };
    let unit = |text: &[u8]| u16::try_from(hexadecimal(text.strip_prefix(b"\\u")?, 4)?).ok();
    let byte = match letter {
        b'u' => {
            let character = char::decode_utf16(
                [unit(text), text.get(6..).and_then(unit)]
                    .into_iter()
                    .map_while(|unit| unit),
            );
            let character = character.take(1).last()?.ok()?;
            return Some((
                6 * character.len_utf16(),
                character.to_string().into_bytes(),
            ));
        }
        b'x' => return Some((4, vec![hexadecimal(rest, 2)? as u8])),
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => 8,
        b'f' => 12,
        b'"' | b'\'' | b'/' | b'\\' => *letter,
        _ => return None,
    };
    Some((2, vec![byte]))
}

fn percent(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    Some((3, vec![hexadecimal(text.strip_prefix(b"%")?, 2)? as u8]))
}

/// A query string has a plus for a space.
fn form(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    if text.starts_with(b"+") {
        Some((1, vec![b' ']))
    } else {
        percent(text)
    }
}

/// Long base64 is broken into lines.
fn line_end(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    matches!(text, [b'\n' | b'\r', ..]).then(|| (1, Vec::new()))
}

fn hexadecimal(text: &[u8], digits: usize) -> Option<u32> {
    text.get(..digits)?.iter().try_fold(0, |number, &digit| {
        Some(16 * number + char::from(digit).to_digit(16)?)
    })
}
