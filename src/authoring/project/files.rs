//! Holds a checkout's paths and texts in memory, so that the guesses can search them.

use std::collections::BTreeMap;

use holdout_sandbox::snapshot::Tree;
use regex::Regex;

use crate::authoring::mutants::Grammar;

/// The size of the largest file that is read.
pub(super) const MAX_FILE_BYTES: u64 = 256 << 10;

/// The text of each file, by path. A file that was not read has an empty text.
pub(super) struct Files(pub(super) BTreeMap<String, String>);

impl Files {
    /// Lists every path, and reads the small files that are source code, lie at the top, or list
    /// packages.
    pub(super) fn of(tree: &Tree) -> Self {
        let mut files: BTreeMap<_, _> = tree
            .listing()
            .after(b"")
            .map(|path| (decode(path), String::new()))
            .collect();
        for (path, content) in tree.contents(is_worth_reading) {
            files.insert(decode(path), decode(&content));
        }
        Self(files)
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    /// Gives a file's text, which is empty if there is no such file.
    pub(super) fn text(&self, path: &str) -> &str {
        self.0.get(path).map_or("", String::as_str)
    }

    /// Gives the paths that match a regular expression, in order.
    pub(super) fn matching(&self, pattern: &str) -> Vec<String> {
        let Ok(pattern) = Regex::new(pattern) else {
            return Vec::new();
        };
        self.0
            .keys()
            .filter(|path| pattern.is_match(path))
            .cloned()
            .collect()
    }

    pub(super) fn has_match(&self, pattern: &str) -> bool {
        !self.matching(pattern).is_empty()
    }

    pub(super) fn count_ending_in(&self, endings: &[&str]) -> usize {
        self.0
            .keys()
            .filter(|path| endings.iter().any(|ending| path.ends_with(ending)))
            .count()
    }
}

/// Splits a command that needs no shell into its words.
pub(super) fn words(command: &str) -> Vec<String> {
    command.split_whitespace().map(str::to_owned).collect()
}

/// Tells whether a regular expression matches somewhere in `text`.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
}

fn is_worth_reading(path: &[u8], size: u64) -> bool {
    let is_at_top = !path.contains(&b'/');
    let lists_requirements = path.starts_with(b"requirements/");
    let is_manifest = path.ends_with(b"/Cargo.toml");
    size <= MAX_FILE_BYTES
        && (is_at_top || is_manifest || lists_requirements || Grammar::of(&decode(path)).is_some())
}

fn decode(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes)
        .trim_start_matches('\u{feff}')
        .to_owned()
}
