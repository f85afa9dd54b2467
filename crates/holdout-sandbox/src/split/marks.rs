//! Finds the marks that code with probes in it writes to its container's stderr.

use std::collections::BTreeSet;

use memchr::memmem;

const START: &str = "<holdout-mark:";
const DIGITS: usize = 4;

/// The numbers of marks are below this.
pub const MAX_MARKS: usize = 10_000;

/// Gives the text that reports a number.
pub fn mark(number: usize) -> String {
    format!("{START}{number:0DIGITS$}")
}

#[derive(Default)]
pub(super) struct MarkReader {
    /// The end of the stream so far, which may be the start of a mark.
    tail: Vec<u8>,
    pub(super) found: BTreeSet<usize>,
}

impl MarkReader {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(bytes);
        for position in memmem::find_iter(&self.tail, START) {
            let digits = self.tail[position + START.len()..].get(..DIGITS);
            let number = digits.and_then(|it| str::from_utf8(it).ok()?.parse::<usize>().ok());
            self.found.extend(number);
        }
        self.tail
            .drain(..self.tail.len().saturating_sub(START.len() + DIGITS));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_found_wherever_the_stream_is_cut() {
        let stream = format!("a{}{}b{START}12", mark(7), mark(MAX_MARKS - 1));
        for size in 1..=stream.len() {
            let mut reader = MarkReader::default();
            stream
                .as_bytes()
                .chunks(size)
                .for_each(|it| reader.push(it));
            assert_eq!(Vec::from_iter(reader.found), [7, MAX_MARKS - 1]);
        }
    }
}
