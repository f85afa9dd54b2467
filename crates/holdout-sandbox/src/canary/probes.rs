//! Splits what `workers/canary.sh` printed into the result of each probe.
//!
//! The script prints the line `MARK NAME` before a probe's output, and the line `MARK EXIT_CODE`
//! after it. The mark is random, so no file that a probe shows can pass for such a line.

use std::collections::HashMap;

use memchr::{memchr, memmem};

/// The probe that the script runs last.
const LAST_PROBE: &str = "status";

/// The probes that have ended, by name.
pub(super) struct Probes<'a>(HashMap<&'a str, Probe<'a>>);

#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    pub(super) exit_code: u8,
    pub(super) output: &'a [u8],
}

/// A line that starts with the mark.
struct MarkLine<'a> {
    /// What follows the mark.
    text: &'a str,
    /// The position of the first byte after the line.
    end: usize,
}

impl<'a> Probes<'a> {
    /// Parses the script's output, which may still be incomplete.
    pub(super) fn parse(printed: &'a [u8], mark: &str) -> Self {
        let separator = format!("\n{mark} ");
        let positions: Vec<_> = memmem::find_iter(printed, &separator).collect();
        let (pairs, _unfinished) = positions.as_chunks();

        let mut probes = HashMap::new();
        for &[opening, closing] in pairs {
            if let Some(name) = MarkLine::read(printed, opening + separator.len())
                && let Some(exit_code) = MarkLine::read(printed, closing + separator.len())
                && let Ok(exit_code) = exit_code.text.parse()
                && let Some(output) = printed.get(name.end..closing)
            {
                probes.insert(name.text, Probe { exit_code, output });
            }
        }
        Self(probes)
    }

    pub(super) fn get(&self, name: &str) -> Option<Probe<'a>> {
        self.0.get(name).copied()
    }

    pub(super) fn are_complete(&self) -> bool {
        self.0.contains_key(LAST_PROBE)
    }
}

impl<'a> MarkLine<'a> {
    /// Reads from `start`, which is just after the mark. Gives `None` until the whole line has
    /// come.
    fn read(printed: &'a [u8], start: usize) -> Option<Self> {
        let line_feed = start + memchr(b'\n', &printed[start..])?;
        Some(Self {
            text: str::from_utf8(&printed[start..line_feed]).ok()?,
            end: line_feed + 1,
        })
    }
}
