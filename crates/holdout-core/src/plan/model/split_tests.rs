//! A group's `tests`: a repository's own test suite, run apart from the code that it tests.

use std::time::Duration;

use holdout_protocol::digest::Digest;
use holdout_protocol::question::Visibility;
use holdout_protocol::split::Runner;

use super::conventions::{Conventions, TestNames};
use super::globs::Globs;

pub struct SplitTests {
    pub runner: Runner,
    /// The files that are under test, less those that [`Self::is_test`] claims.
    pub code: Globs,
    /// The runner's arguments.
    pub args: Vec<String>,
    /// The files that are tests, besides those that have a test's name.
    pub files: Globs,
    /// The hidden tests that run in place of the base's, if there are any.
    pub hidden: Option<HiddenTests>,
    /// The files of the tests that the code may read, although they are hidden or are source.
    pub data: Globs,
    /// The IDs and patterns of the tests to leave out.
    pub exclude: Vec<String>,
    /// The least share of the suite that must run split.
    pub min_split: f64,
    /// The time that one test gets beside trusted code.
    pub timeout: Duration,
}

/// A folder of tests that is pinned by its digest.
pub struct HiddenTests {
    /// The path is relative to the plan's folder.
    pub path: String,
    pub digest: Digest,
}

impl SplitTests {
    pub fn visibility(&self) -> Visibility {
        match self.hidden {
            Some(_) => Visibility::Hidden,
            None => Visibility::Public,
        }
    }

    /// Tells whether a file is a test or a test's data, and so must come from the trusted side.
    pub fn is_test(&self, path: &[u8]) -> bool {
        if self.files.matches(path) {
            return true;
        }
        if self.code.literals().any(|file| file.as_bytes() == path) {
            return false;
        }
        let text = String::from_utf8_lossy(path);
        let (folders, name) = text.rsplit_once('/').unwrap_or(("", &text));
        let conventions = self.conventions();
        let is_named_like = |names: &TestNames| names.cover(folders, name);
        if is_named_like(&conventions.tests_anywhere) {
            return true;
        }
        !self.code.matches(path)
            && (is_named_like(&conventions.tests_outside_code)
                || self.paths_in_args().any(|given| is_within(&text, given)))
    }

    pub fn conventions(&self) -> &'static Conventions {
        Conventions::of(self.runner)
    }

    /// Tells whether a file is under test.
    pub fn is_code(&self, path: &[u8]) -> bool {
        self.code.matches(path) && !self.is_test(path)
    }

    /// Lists the arguments that may name a file or a folder of tests, without their `::` parts.
    pub fn paths_in_args(&self) -> impl Iterator<Item = &str> {
        let paths = self.words().filter(|&(_, is_path)| is_path);
        paths.map(|(word, _)| {
            let path = word.split("::").next().unwrap_or_default();
            path.trim_start_matches("./").trim_end_matches('/')
        })
    }

    /// Lists the runner's options with their values, which are all arguments but the paths of tests.
    pub fn options(&self) -> impl Iterator<Item = &str> {
        let options = self.words().filter(|&(_, is_path)| !is_path);
        options.map(|(word, _)| word)
    }

    /// Lists the arguments, each with whether it may be a path of tests.
    fn words(&self) -> impl Iterator<Item = (&str, bool)> {
        let words = self.args.iter().map(String::as_str);
        let previous_words = std::iter::once("").chain(words.clone());
        previous_words.zip(words).map(|(previous, word)| {
            let is_value = self.conventions().takes_value(previous);
            (word, !word.starts_with('-') && !is_value)
        })
    }
}

fn is_within(path: &str, file_or_folder: &str) -> bool {
    path.strip_prefix(file_or_folder)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
