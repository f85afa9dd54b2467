//! Turns the bytes of a plan or a table into text, and edited text back into the encoding that it
//! came in.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Why some bytes are not text. It quotes none of them, as they may be hidden.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum NotText {
    #[error("the text is in UTF-32")]
    Utf32,
    #[error("at line {line}, a byte is not {encoding}")]
    BadByte { line: usize, encoding: &'static str },
}

/// Decodes bytes into text. A byte order mark decides the encoding. Without one, the encoding is
/// `named` if that is given, and otherwise UTF-8 or UTF-16.
pub fn decode(bytes: &[u8], named: Option<&'static Encoding>) -> Result<String, NotText> {
    if let [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] = bytes {
        return Err(NotText::Utf32);
    }
    let (encoding, mark_length) = encoding_of(bytes, named);
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let capacity = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(capacity.unwrap_or(0));
    let (result, _) =
        decoder.decode_to_string_without_replacement(&bytes[mark_length..], &mut text, true);
    match result {
        DecoderResult::InputEmpty => Ok(text),
        _ => Err(NotText::BadByte {
            line: 1 + line_ends(&text),
            encoding: encoding.name(),
        }),
    }
}

/// Encodes `text` as the `original` bytes were encoded, with their byte order mark. UTF-16 is
/// written here because `encoding_rs` has no encoder for it.
pub fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let (encoding, mark_length) = encoding_of(original, None);
    let mut bytes = original[..mark_length].to_vec();
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        bytes.extend(text.as_bytes());
    }
    bytes
}

/// Counts the line ends in a text. LF, CRLF and a CR alone each count as one.
pub fn line_ends(text: &str) -> usize {
    text.matches(['\r', '\n']).count() - text.matches("\r\n").count()
}

/// Finds the encoding and the length of the byte order mark. UTF-16 without a mark is recognised by
/// the zero byte of its first character.
fn encoding_of(bytes: &[u8], named: Option<&'static Encoding>) -> (&'static Encoding, usize) {
    let unmarked = named.unwrap_or(match bytes {
        [_, 0, ..] => UTF_16LE,
        [0, _, ..] => UTF_16BE,
        _ => UTF_8,
    });
    Encoding::for_bom(bytes).unwrap_or((unmarked, 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_encoding_is_read_and_written_back_and_a_bad_byte_has_its_line() {
        let text = "a: é\r\nb: \u{fffd}\nc: 😀";
        for mark in ["", "\u{feff}"] {
            let marked = format!("{mark}{text}");
            let little: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<_> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for (bytes, encoding) in [
                (marked.as_bytes(), "UTF-8"),
                (&little, "UTF-16LE"),
                (&big, "UTF-16BE"),
            ] {
                assert_eq!(decode(bytes, None).as_deref(), Ok(text));
                assert_eq!(encode_like(bytes, text), bytes);
                assert_eq!(
                    decode(&bytes[..bytes.len() - 2], None),
                    Err(NotText::BadByte { line: 3, encoding })
                );
            }
        }
    }
}
