//! How many of a suite's tests, and of a module's exports, have a case in a recording.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::text::{counted, one_line, shortened};

/// A recording checks next to nothing if no more than one test, export or call in this many has a case.
const ONE_IN: usize = 10;
const LISTED: usize = 200;

#[derive(Default)]
pub(crate) struct Coverage {
    /// Whether each has a case, by name.
    tests: BTreeMap<String, bool>,
    /// The tests that made a call which no case checks.
    tests_with_gaps: BTreeSet<String>,
    /// Whether each has a case, by module and name.
    exports: BTreeMap<(String, String), bool>,
    /// How many calls are in cases that check something.
    checked_calls: usize,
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

    pub(super) fn note_gap(&mut self, tests: &[String]) {
        self.tests_with_gaps.extend(tests.iter().cloned());
    }

    /// For a case that checks something. `export` may be a dotted path.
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

    /// Why the recording checks next to nothing, if it does.
    pub(crate) fn weakness(&self, calls_left_out: usize) -> Option<String> {
        let is_few = |(some, all): (usize, usize)| all > 0 && some * ONE_IN <= all;
        let calls = (self.checked_calls, self.checked_calls + calls_left_out);
        // One test in a loop can make most of the calls, so those count only where the tests are not known.
        let of_suite = if self.tests.is_empty() {
            (calls, "call")
        } else {
            (share(&self.tests), "test")
        };
        if self.checked_calls == 0 {
            return Some("no case has a result, a throw or any output to compare".to_owned());
        }
        let ((some, all), noun) = [of_suite, (share(&self.exports), "export")]
            .into_iter()
            .find(|(it, _)| is_few(*it))?;
        Some(format!(
            "there is a case for only {some} of {}",
            counted(all, noun)
        ))
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        let has_modules = self.exports.keys().next().map(|(it, _)| it)
            != self.exports.keys().last().map(|(it, _)| it);
        let export_name = |(module, name): &(String, String)| match has_modules {
            true => format!("{name} in {module}"),
            false => name.clone(),
        };
        let mut lines = section(
            "export",
            share(&self.exports),
            without_case(&self.exports).map(export_name).collect(),
        );
        if self.tests.is_empty() {
            lines.push("The tests are not counted: only pytest, unittest, node:test and mocha name theirs.".to_owned());
        } else {
            lines.extend(section(
                "test",
                share(&self.tests),
                by_stem(without_case(&self.tests)),
            ));
            let partial: Vec<_> = self
                .tests_with_gaps
                .iter()
                .filter(|name| self.tests.get(*name) == Some(&true))
                .collect();
            if !partial.is_empty() {
                let count = partial.len();
                lines.push(format!(
                    "Of the tests that have a case, {count} also made calls that no case checks:"
                ));
                lines.extend(listed(&by_stem(partial.into_iter())));
            }
        }
        lines
    }
}

/// The variants of a parametrised test share a line.
fn by_stem<'a>(tests: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut variants = BTreeMap::<&str, Vec<&String>>::new();
    for name in tests {
        let stem = name
            .split_once('[')
            .filter(|_| name.ends_with(']'))
            .map_or(name.as_str(), |(stem, _)| stem);
        variants.entry(stem).or_default().push(name);
    }
    let line = |(stem, names): (&str, Vec<&String>)| match names[..] {
        [name] => name.clone(),
        _ => format!("{stem}, {} of its variants", names.len()),
    };
    variants.into_iter().map(line).collect()
}

fn section(noun: &str, (some, all): (usize, usize), missing: Vec<String>) -> Vec<String> {
    let end = if missing.is_empty() {
        ""
    } else {
        " These have none:"
    };
    let mut lines = vec![format!(
        "There is a case for {some} of {}.{end}",
        counted(all, noun)
    )];
    lines.extend(listed(&missing));
    lines
}

fn listed(names: &[String]) -> impl Iterator<Item = String> {
    let first = names
        .iter()
        .take(LISTED)
        .map(|name| format!("  {}", shortened(&one_line(name), 200)));
    first.chain((names.len() > LISTED).then(|| format!("  and {} more", names.len() - LISTED)))
}

/// How many have a case, and how many there are.
fn share<K>(has_case: &BTreeMap<K, bool>) -> (usize, usize) {
    (
        has_case.values().filter(|&&has_case| has_case).count(),
        has_case.len(),
    )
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

    fn coverage(tests: usize, exports: usize) -> Coverage {
        let mut coverage = Coverage::default();
        (0..tests).for_each(|number| coverage.add_test(format!("t[{number}]")));
        (0..exports).for_each(|number| coverage.add_export("m", &format!("f{number}")));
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
