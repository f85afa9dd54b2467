//! A group's `tests`: a repository's own test suite, run apart from the code that it tests.

use std::time::Duration;

use holdout_protocol::digest::Digest;
use holdout_protocol::question::Visibility;
use holdout_protocol::split::Runner;

use super::globs::Globs;

/// The options of the runners whose value is no path of tests, although it may look like one.
const OPTIONS_WITH_OTHER_VALUES: &[&str] = &[
    "-c",
    "-k",
    "-m",
    "-p",
    "-t",
    "--cov",
    "--deselect",
    "--ignore",
    "--rootdir",
    "--top-level-directory",
];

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
        let is_under = |wanted: &str| folders.split('/').any(|folder| folder == wanted);
        if has_name_of_test(name) || is_under("tests") || is_under("test") {
            return true;
        }
        // A package may well have a `testing` or a `test.py` that is part of its own interface.
        if self.code.matches(path) {
            return false;
        }
        matches!(name, "test.py" | "tests.py" | "pytest.ini")
            || is_under("testing")
            || self.paths_in_args().any(|given| is_within(&text, given))
    }

    /// Tells whether a file is under test.
    pub fn is_code(&self, path: &[u8]) -> bool {
        self.code.matches(path) && !self.is_test(path)
    }

    /// Lists the arguments that may name a file or a folder of tests, without their `::` parts.
    pub fn paths_in_args(&self) -> impl Iterator<Item = &str> {
        let previous_words = std::iter::once("").chain(self.args.iter().map(String::as_str));
        previous_words
            .zip(&self.args)
            .filter(|(previous, word)| {
                !word.starts_with('-') && !OPTIONS_WITH_OTHER_VALUES.contains(previous)
            })
            .map(|(_, word)| {
                let path = word.split("::").next().unwrap_or_default();
                path.trim_start_matches("./").trim_end_matches('/')
            })
    }
}

fn has_name_of_test(name: &str) -> bool {
    let Some(stem) = name.strip_suffix(".py") else {
        return false;
    };
    stem.starts_with("test_") || stem.ends_with("_test") || stem == "conftest"
}

fn is_within(path: &str, file_or_folder: &str) -> bool {
    path.strip_prefix(file_or_folder)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
