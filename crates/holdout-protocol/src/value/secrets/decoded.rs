//! A text with one or two layers of escapes undone, which still knows where each of its bytes came
//! from.
//!
//! Encoders differ in which characters they escape, so undoing the escapes finds what no list of a
//! secret's spellings would.

use std::borrow::Cow;
use std::ops::Range;

/// The most layers of escapes that are undone.
const MAX_LAYERS: usize = 2;
/// The most bytes that two layers of escapes make of one byte, as in `%5Cu001b`.
pub(super) const MAX_GROWTH: usize = 8;

/// Each scheme of escapes, after the byte that a text must hold for the scheme to be tried.
const SCHEMES: [(u8, ReadEscape); 4] = [
    (b'\\', backslash_escape),
    (b'%', percent_escape),
    (b'+', query_escape),
    (b'\n', line_break),
];

/// Reads the escape at the start of a text, if there is one.
type ReadEscape = fn(&[u8]) -> Option<Escape>;

struct Escape {
    /// How many bytes of the text the escape takes.
    length: usize,
    /// The bytes that it stands for.
    meaning: Vec<u8>,
}

/// One way of reading a text.
pub(super) struct Decoded<'a> {
    bytes: Cow<'a, [u8]>,
    /// The range of the original text that gave each byte. It is `None` for the original itself.
    sources: Option<Vec<Range<u32>>>,
}

impl Decoded<'_> {
    /// Calls `visit` with the text itself, and with each different way of decoding it.
    pub(super) fn for_each(text: &[u8], mut visit: impl FnMut(&Decoded<'_>)) {
        let original = Decoded {
            bytes: text.into(),
            sources: None,
        };
        original.visit_layers(MAX_LAYERS, &mut visit);
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Gives the range of the original text from which these bytes came. `range` must not be empty.
    pub(super) fn source(&self, range: Range<usize>) -> Range<usize> {
        let Some(sources) = &self.sources else {
            return range;
        };
        let start = sources[range.start].start as usize;
        let end = sources[range.end - 1].end as usize;
        start..end
    }

    fn visit_layers(&self, layers_left: usize, visit: &mut impl FnMut(&Decoded<'_>)) {
        visit(self);
        if layers_left == 0 {
            return;
        }
        for (sign, read_escape) in SCHEMES {
            if !self.bytes.contains(&sign) {
                continue;
            }
            let decoded = self.decode(read_escape);
            if decoded.bytes != self.bytes {
                decoded.visit_layers(layers_left - 1, visit);
            }
        }
    }

    /// Undoes one layer of escapes of one scheme.
    fn decode(&self, read_escape: ReadEscape) -> Decoded<'static> {
        let mut bytes = Vec::new();
        let mut sources = Vec::new();
        let mut position = 0;
        while let Some(&byte) = self.bytes.get(position) {
            let start = position;
            if let Some(escape) = read_escape(&self.bytes[position..]) {
                bytes.extend_from_slice(&escape.meaning);
                position += escape.length;
            } else {
                bytes.push(byte);
                position += 1;
            }
            let source = self.source(start..position);
            sources.resize(bytes.len(), source.start as u32..source.end as u32);
        }
        Decoded {
            bytes: bytes.into(),
            sources: Some(sources),
        }
    }
}

impl Escape {
    fn of_byte(byte: u8, length: usize) -> Self {
        Self {
            length,
            meaning: vec![byte],
        }
    }
}

/// Reads one of JSON's escapes, or of those that Python and JavaScript add when they print a string
/// or bytes.
fn backslash_escape(text: &[u8]) -> Option<Escape> {
    let [b'\\', letter, rest @ ..] = text else {
        return None;
    };
    let byte = match letter {
        b'u' => return unicode_escape(text),
        b'x' => return Some(Escape::of_byte(hexadecimal(rest, 2)? as u8, 4)),
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'b' => b'\x08',
        b'f' => b'\x0c',
        b'"' | b'\'' | b'/' | b'\\' => *letter,
        _ => return None,
    };
    Some(Escape::of_byte(byte, 2))
}

/// Reads `\uXXXX`, or two of those that make a surrogate pair.
fn unicode_escape(text: &[u8]) -> Option<Escape> {
    const UNIT_BYTES: usize = r"\uXXXX".len();
    let read_unit = |text: &[u8]| u16::try_from(hexadecimal(text.strip_prefix(b"\\u")?, 4)?).ok();
    let first = read_unit(text)?;
    let second = text.get(UNIT_BYTES..).and_then(read_unit);
    let units = std::iter::once(first).chain(second);
    let character = char::decode_utf16(units).next()?.ok()?;
    Some(Escape {
        length: UNIT_BYTES * character.len_utf16(),
        meaning: character.to_string().into_bytes(),
    })
}

fn percent_escape(text: &[u8]) -> Option<Escape> {
    let byte = hexadecimal(text.strip_prefix(b"%")?, 2)? as u8;
    Some(Escape::of_byte(byte, 3))
}

/// Reads an escape of a query string, which has a plus for a space as well as percent escapes.
fn query_escape(text: &[u8]) -> Option<Escape> {
    if text.starts_with(b"+") {
        Some(Escape::of_byte(b' ', 1))
    } else {
        percent_escape(text)
    }
}

/// Reads a line break as standing for nothing, because long base64 is broken into lines.
fn line_break(text: &[u8]) -> Option<Escape> {
    match text {
        [b'\n' | b'\r', ..] => Some(Escape {
            length: 1,
            meaning: Vec::new(),
        }),
        _ => None,
    }
}

/// Reads this many hexadecimal digits from the start of a text.
fn hexadecimal(text: &[u8], digits: usize) -> Option<u32> {
    let mut number = 0;
    for &digit in text.get(..digits)? {
        number = 16 * number + char::from(digit).to_digit(16)?;
    }
    Some(number)
}
