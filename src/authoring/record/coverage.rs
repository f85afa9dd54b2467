//! Counts how many of a suite's tests, and of a module's exports, have a case in a recording, so
//! that the owner learns what the plan does not check.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::text::{counted, one_line, shortened};

/// A recording checks next to nothing if at most one test, export or call in this many has a case.
const ONE_IN: usize = 10;
/// The most names that are listed under one heading.
const MAX_LISTED: usize = 200;

#[derive(Default)]
pub(crate) struct Coverage {
    /// Whether each test has a case, by its name.
    tests: BTreeMap<String, bool>,
    /// The tests that made a call which no case checks.
    tests_with_gaps: BTreeSet<String>,
    /// Whether each export has a case, by its module and its name.
    exports: BTreeMap<(String, String), bool>,
    /// How many calls are in cases that check something.
    checked_calls: usize,
}

/// How many things of one kind have a case.
struct Share {
    noun: &'static str,
    with_case: usize,
    total: usize,
}

impl Coverage {
    pub(super) fn add_test(&mut self, name: String) {
        self.tests.entry(name).or_default();
    }

    pub(super) fn skip_test(&mut self, name: &str) {
        self.tests.remove(name);
    }

    pub(super) fn add_export(&mut self, module: &str, name: &str) {
        self.exports
            .entry((module.to_owned(), name.to_owned()))
            .or_default();
    }

    /// Notes that these tests made a call which no case checks.
    pub(super) fn note_gap(&mut self, tests: &[String]) {
        self.tests_with_gaps.extend(tests.iter().cloned());
    }

    /// Credits a case that checks something to its export and its tests. `export` may be a dotted
    /// path, and `calls` is how many of the tests' calls the case holds.
    pub(super) fn cover(&mut self, module: &str, export: &str, tests: &[String], calls: usize) {
        self.checked_calls += calls;
        let top = export.split('.').next().unwrap_or_default();
        self.exports
            .insert((module.to_owned(), top.to_owned()), true);
        for test in tests {
            if let Some(has_case) = self.tests.get_mut(test) {
                *has_case = true;
            }
        }
    }

    /// Says why the recording checks next to nothing, or gives `None` if it checks enough.
    pub(crate) fn weakness(&self, calls_left_out: usize) -> Option<String> {
        if self.checked_calls == 0 {
            return Some("no case has a result, a throw or any output to compare".to_owned());
        }
        // One test in a loop can make most of the calls, so calls count only if no test is known.
        let of_suite = if self.tests.is_empty() {
            Share {
                noun: "call",
                with_case: self.checked_calls,
                total: self.checked_calls + calls_left_out,
            }
        } else {
            Share::of("test", &self.tests)
        };
        let of_exports = Share::of("export", &self.exports);
        let low = [of_suite, of_exports]
            .into_iter()
            .find(Share::is_next_to_nothing)?;
        Some(format!("there is a case for only {}", low.in_words()))
    }

    /// Gives the lines of a report that names the exports and the tests which have no case.
    pub(crate) fn lines(&self) -> Vec<String> {
        let mut lines = section(
            &Share::of("export", &self.exports),
            &self.exports_without_case(),
        );
        if self.tests.is_empty() {
            let note = "The tests are not counted: only pytest, unittest, node:test and mocha name \
                        theirs.";
            lines.push(note.to_owned());
            return lines;
        }
        let tests_without_case = merge_variants(without_case(&self.tests));
        lines.extend(section(
            &Share::of("test", &self.tests),
            &tests_without_case,
        ));

        let partly_checked: Vec<_> = self
            .tests_with_gaps
            .iter()
            .filter(|name| self.tests.get(*name) == Some(&true))
            .collect();
        if !partly_checked.is_empty() {
            let count = partly_checked.len();
            lines.push(format!(
                "Of the tests that have a case, {count} also made calls that no case checks:"
            ));
            lines.extend(listed(&merge_variants(partly_checked.into_iter())));
        }
        lines
    }

    /// Names the exports that have no case, with their modules if there are several modules.
    fn exports_without_case(&self) -> Vec<String> {
        let first_module = self
            .exports
            .first_key_value()
            .map(|((module, _), _)| module);
        let last_module = self.exports.last_key_value().map(|((module, _), _)| module);
        let mut names = Vec::new();
        for (module, name) in without_case(&self.exports) {
            if first_module == last_module {
                names.push(name.clone());
            } else {
                names.push(format!("{name} in {module}"));
            }
        }
        names
    }
}

impl Share {
    fn of<K>(noun: &'static str, has_case: &BTreeMap<K, bool>) -> Self {
        let with_case = has_case.values().filter(|&&has_case| has_case).count();
        Self {
            noun,
            with_case,
            total: has_case.len(),
        }
    }

    fn is_next_to_nothing(&self) -> bool {
        self.total > 0 && self.with_case * ONE_IN <= self.total
    }

    fn in_words(&self) -> String {
        format!("{} of {}", self.with_case, counted(self.total, self.noun))
    }
}

/// Gives the tests' names, with one entry for all the variants of a parametrised test.
fn merge_variants<'a>(tests: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut variants = BTreeMap::<&str, Vec<&String>>::new();
    for name in tests {
        variants
            .entry(without_parameters(name))
            .or_default()
            .push(name);
    }
    let mut entries = Vec::new();
    for (stem, names) in variants {
        match names[..] {
            [name] => entries.push(name.clone()),
            _ => entries.push(format!("{stem}, {} of its variants", names.len())),
        }
    }
    entries
}

/// Gives `test_a` for `test_a[1-2]`.
fn without_parameters(name: &str) -> &str {
    match name.split_once('[') {
        Some((stem, _)) if name.ends_with(']') => stem,
        _ => name,
    }
}

fn section(share: &Share, missing: &[String]) -> Vec<String> {
    let end = if missing.is_empty() {
        ""
    } else {
        " These have none:"
    };
    let mut lines = vec![format!("There is a case for {}.{end}", share.in_words())];
    lines.extend(listed(missing));
    lines
}

fn listed(names: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    for name in names.iter().take(MAX_LISTED) {
        lines.push(format!("  {}", shortened(&one_line(name), 200)));
    }
    if names.len() > MAX_LISTED {
        lines.push(format!("  and {} more", names.len() - MAX_LISTED));
    }
    lines
}

fn without_case<K>(has_case: &BTreeMap<K, bool>) -> impl Iterator<Item = &K> {
    has_case
        .iter()
        .filter(|(_, has_case)| !**has_case)
        .map(|(key, _)| key)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes a coverage of this many tests and exports, in which the first of each has a case.
    fn coverage(tests: usize, exports: usize) -> Coverage {
        let mut coverage = Coverage::default();
        for number in 0..tests {
            coverage.add_test(format!("t[{number}]"));
        }
        for number in 0..exports {
            coverage.add_export("m", &format!("f{number}"));
        }
        coverage.cover("m", "f0.inner", &["t[0]".to_owned()], 1);
        coverage
    }

    #[test]
    fn one_in_ten_is_next_to_nothing_and_one_in_nine_is_not() {
        assert_eq!(coverage(9, 9).weakness(100), None);
        assert!(
            coverage(10, 9)
                .weakness(0)
                .is_some_and(|why| why.ends_with("1 of 10 tests"))
        );
        assert!(
            coverage(9, 10)
                .weakness(0)
                .is_some_and(|why| why.ends_with("1 of 10 exports"))
        );
        assert!(
            coverage(0, 1)
                .weakness(9)
                .is_some_and(|why| why.ends_with("1 of 10 calls"))
        );
        assert_eq!(coverage(0, 1).weakness(8), None);
        assert!(Coverage::default().weakness(0).is_some());
    }

    #[test]
    fn what_has_no_case_is_named() {
        let lines = coverage(3, 2).lines().join("\n");
        assert!(
            lines.contains("1 of 2 exports. These have none:\n  f1\n"),
            "{lines}"
        );
        assert!(
            lines.ends_with("1 of 3 tests. These have none:\n  t, 2 of its variants"),
            "{lines}"
        );
    }

    #[test]
    fn a_test_that_is_only_partly_checked_is_named() {
        let mut coverage = coverage(2, 1);
        coverage.note_gap(&["t[1]".to_owned()]);
        assert!(!coverage.lines().join("\n").contains("no case checks"));
        coverage.note_gap(&["t[0]".to_owned()]);
        assert!(
            coverage
                .lines()
                .join("\n")
                .ends_with("1 also made calls that no case checks:\n  t[0]")
        );
    }
}
