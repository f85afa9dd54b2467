//! Says which tests count once an approval has changed the suite or the code.
//!
//! The approved suite is run on trusted code, and is sorted by that as usual. But a test that fails
//! there is not simply left out: a new test of a new feature fails on the base, and approved code
//! must not be able to break a test of the base's.

use std::collections::{BTreeMap, HashMap, HashSet};

use holdout_protocol::split::{Runner, TestOutcome, Way};

use super::made_tests::may_make_tests;
use super::script_tests::count_written_tests;
use crate::evidence::FoundTest;
use crate::plan::Conventions;

/// The runs from which the list of tests follows.
pub struct ApprovedTests<'a> {
    /// The base's tests on the base's code.
    pub on_base: &'a [FoundTest],
    /// The approved tests on trusted code: the base's, with any code that is approved.
    pub on_trusted: &'a [FoundTest],
    /// What the approved tests' container collects beside the candidate. It is used only for files
    /// that trusted code cannot import.
    pub discovered: &'a [FoundTest],
    /// Gives the text of one of the approved suite's files.
    pub source_of: &'a dyn Fn(&str) -> String,
    /// Tells whether a file is approved.
    pub is_approved: &'a dyn Fn(&str) -> bool,
    /// Tells whether a file is approved together with the code, so that its new tests may fail.
    pub is_approved_with_code: &'a dyn Fn(&str) -> bool,
}

impl ApprovedTests<'_> {
    /// Lists the tests, each with the ways in which it must pass although trusted code does not.
    pub fn list(&self) -> Vec<FoundTest> {
        let on_base = by_id(self.on_base);
        // A test that an approved file no longer skips counts as new.
        let before = |test: &FoundTest| {
            let before = on_base.get(test.id.as_str()).copied()?;
            let was_skipped = before.plain == TestOutcome::Skipped && !before.passes(Way::Split);
            let is_new = before.is_broken_file() || (was_skipped && (self.is_approved)(&test.file));
            (!is_new).then_some(before)
        };
        let mut tests = Vec::new();
        for test in self.on_trusted.iter().filter(|test| !test.is_broken_file()) {
            let may_fail = (self.is_approved_with_code)(&test.file);
            tests.push(with_duties(test.clone(), before(test), may_fail));
        }

        let mut known: HashSet<_> = tests.iter().map(|test| test.id.clone()).collect();
        let unsettled = self.unsettled_files();
        for test in self.tests_of_broken_files().into_iter().chain(&unsettled) {
            if known.insert(test.id.clone()) {
                let never_run = FoundTest {
                    split: TestOutcome::Missing,
                    plain: TestOutcome::Missing,
                    ..test.clone()
                };
                tests.push(with_duties(never_run, before(test), false));
            }
        }
        tests
    }

    /// Lists what has to pass of the files that trusted code cannot import. The candidate has a say
    /// in which tests are discovered, so it must not be able to make a file vanish, nor a test of
    /// the base's.
    fn tests_of_broken_files(&self) -> Vec<&FoundTest> {
        let broken = broken_files(self.on_trusted);
        let is_lost = |test: &FoundTest| broken.iter().any(|file| file.holds(test));
        let discovered = self
            .discovered
            .iter()
            .filter(|test| is_lost(test) || test.is_broken_file());
        // A test that seems to be removed may have moved into such a file.
        let of_base = self
            .on_base
            .iter()
            .filter(|test| !broken.is_empty() && !test.is_broken_file());
        let without_tests = broken
            .iter()
            .copied()
            .filter(|file| !self.discovered.iter().any(|test| file.holds(test)));
        discovered.chain(of_base).chain(without_tests).collect()
    }

    /// Gives an entry that cannot pass for each approved file whose list of tests the candidate's
    /// code could shorten. Only an approval of that code too can settle such a list.
    fn unsettled_files(&self) -> Vec<FoundTest> {
        let broken = broken_files(self.on_trusted);
        let mut by_file: BTreeMap<&str, Vec<&FoundTest>> = BTreeMap::new();
        for test in self.discovered {
            if (self.is_approved)(&test.file) && broken.iter().any(|file| file.holds(test)) {
                by_file.entry(&test.file).or_default().push(test);
            }
        }
        by_file.retain(|file, tests| !are_written_out(file, tests, &(self.source_of)(file)));
        let entry = |tests: Vec<&FoundTest>| FoundTest {
            id: tests[0].file.clone(),
            line: None,
            is_excluded: false,
            ..tests[0].clone()
        };
        by_file.into_values().map(entry).collect()
    }
}

/// Tells whether `tests` are exactly those that a file's text defines, and have no parameters.
fn are_written_out(file: &str, tests: &[&FoundTest], source: &str) -> bool {
    if Conventions::of(Runner::Node).is_module(file.as_bytes()) {
        count_written_tests(source) == Some(tests.len())
    } else {
        are_defined_in_python(tests, source)
    }
}

fn are_defined_in_python(tests: &[&FoundTest], source: &str) -> bool {
    let defined = |keyword: &str, start: &str| -> Vec<_> {
        let lines = source
            .split(['\n', '\r'])
            .map(|line| line.trim_start().trim_start_matches("async "));
        let names = lines.filter_map(|line| {
            line.strip_prefix(keyword)?
                .trim_start()
                .split(['(', ':'])
                .next()
        });
        names
            .filter(|name| name.starts_with(start))
            .map(str::trim_end)
            .collect()
    };
    let names_in = |test: &&FoundTest| {
        test.id
            .split([':', '.'])
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let ids: Vec<_> = tests.iter().map(names_in).collect();
    let mut collected: Vec<_> = ids.iter().filter_map(|names| names.last()).collect();
    let mut functions = defined("def ", "test");
    collected.sort();
    functions.sort();
    let has_class = |class: &&str| ids.iter().flatten().any(|name| name == class);
    collected == functions
        && defined("class ", "Test").iter().all(has_class)
        && !may_make_tests(source)
}

/// Fills in the ways in which the candidate must pass a test that trusted code does not pass.
fn with_duties(test: FoundTest, before: Option<&FoundTest>, may_fail: bool) -> FoundTest {
    let ways_before = || {
        let passed = |&way: &Way| before.is_some_and(|before| before.passes(way));
        [Way::Split, Way::Plain].into_iter().filter(passed)
    };
    let must_pass = match (test.split, test.plain) {
        _ if test.is_excluded => Vec::new(),
        (_, TestOutcome::Passed | TestOutcome::Skipped) => Vec::new(),
        (TestOutcome::Passed, _) => ways_before().filter(|&way| way == Way::Plain).collect(),
        _ if before.is_some() => ways_before().collect(),
        _ if may_fail => Vec::new(),
        _ => vec![Way::Split, Way::Plain],
    };
    FoundTest { must_pass, ..test }
}

pub(super) fn by_id(tests: &[FoundTest]) -> HashMap<&str, &FoundTest> {
    tests.iter().map(|test| (test.id.as_str(), test)).collect()
}

pub(super) fn broken_files(tests: &[FoundTest]) -> Vec<&FoundTest> {
    tests.iter().filter(|test| test.is_broken_file()).collect()
}

impl FoundTest {
    /// The file of the entry that stands for a whole suite, whose runner stopped.
    pub const WHOLE_SUITE: &'static str = ".";

    /// Tells whether this entry stands for a file or a folder that could not be collected.
    pub fn is_broken_file(&self) -> bool {
        self.id == self.file && self.plain != TestOutcome::Skipped && !self.is_excluded
    }

    /// Tells whether `other` lies in the file or the folder that this entry stands for.
    pub(super) fn holds(&self, other: &Self) -> bool {
        let rest = other.file.strip_prefix(&self.file);
        self.file == Self::WHOLE_SUITE
            || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}
