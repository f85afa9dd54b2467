//! What the start of an age file shows to somebody who has no key.

use std::io::BufRead;

use age::armor::ArmoredReader;

const TEXT_START: &[u8] = b"-----BEGIN AGE ENCRYPTED FILE-----";
const BINARY_START: &[u8] = b"age-encryption.org/";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Tells whether `bytes` start as an age file does, in its text form or its binary form.
pub(crate) fn is_sealed(bytes: &[u8]) -> bool {
    let bytes = without_preamble(bytes);
    bytes.starts_with(TEXT_START) || bytes.starts_with(BINARY_START)
}

/// Counts the X25519 keys that open a sealed file. The file's header has one line for each.
pub(crate) fn recipient_count(sealed: &[u8]) -> usize {
    let lines = ArmoredReader::new(without_preamble(sealed))
        .split(b'\n')
        .map_while(Result::ok);
    let header = lines.take_while(|line| !line.starts_with(b"---"));
    header
        .filter(|line| line.starts_with(b"-> X25519 "))
        .count()
}

/// Skips a byte order mark and empty lines, which an editor may have put before the header.
pub(super) fn without_preamble(bytes: &[u8]) -> &[u8] {
    bytes
        .strip_prefix(BYTE_ORDER_MARK)
        .unwrap_or(bytes)
        .trim_ascii_start()
}
