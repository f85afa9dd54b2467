//! Finds the words of an error's message that a project's tests quote.
//!
//! A deliberate `TypeError` and an accidental one differ only in their messages. Most messages may
//! be reworded, so a case asks only for the words that a test asks for.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use aho_corasick::AhoCorasick;
use holdout_sandbox::snapshot::Tree;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// The lengths that a phrase may have. A shorter text could be in a message by chance.
const PHRASE_BYTES: RangeInclusive<usize> = 10..=200;

/// The phrases that test files have in strings and in regular expressions.
#[derive(Default)]
pub(super) struct Quotes(Option<AhoCorasick>);

impl Quotes {
    pub(super) fn in_tests_of(tree: &Tree) -> Self {
        let files = tree.contents(|path, size| {
            size <= MAX_FILE_BYTES && is_test_file(&String::from_utf8_lossy(path))
        });
        Self::of(files.map(|(_, content)| String::from_utf8_lossy(&content).into_owned()))
    }

    fn of(sources: impl Iterator<Item = String>) -> Self {
        let mut phrases = BTreeSet::new();
        for source in sources {
            for quoted in source.lines().flat_map(between_delimiters) {
                let text = quoted.trim_matches(['^', '$', ' ']);
                if PHRASE_BYTES.contains(&text.len()) && text.contains(' ') {
                    phrases.insert(text.to_owned());
                }
            }
        }
        Self(AhoCorasick::new(phrases).ok())
    }

    /// Gives the longest phrase that `message` holds. A phrase that `input` holds too does not
    /// count, because the tests have it as an argument and not as a message.
    pub(super) fn longest_in<'a>(&self, message: &'a str, input: &str) -> Option<&'a str> {
        let phrases = self.0.as_ref()?;
        phrases
            .find_overlapping_iter(message)
            .filter_map(|found| message.get(found.range()))
            .filter(|phrase| !input.contains(phrase))
            .max_by_key(|phrase| phrase.len())
    }
}

/// Gives each piece of a line that has a quote or a slash on both sides.
fn between_delimiters(line: &str) -> impl Iterator<Item = &str> {
    let mut pieces = line.split(['"', '\'', '`', '/']);
    pieces.next();
    pieces.next_back();
    pieces
}

fn is_test_file(path: &str) -> bool {
    let is_source = [".py", ".js", ".cjs", ".mjs"]
        .iter()
        .any(|ending| path.ends_with(ending));
    is_source
        && path
            .split(['/', '.', '_', '-'])
            .any(|word| matches!(word, "test" | "tests" | "spec" | "specs"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_phrase_that_a_test_quotes_and_no_argument_holds_is_found() {
        let source = "throws(() => f('some bad input'), /^header is missing/)\n\
                      f('is missing', 'short one')\nfrom object";
        let quotes = Quotes::of([source.to_owned()].into_iter());
        assert_eq!(
            quotes.longest_in("the header is missing from object", "[]"),
            Some("header is missing")
        );
        assert_eq!(
            quotes.longest_in("cannot read some bad input", r#"["some bad input"]"#),
            None
        );
        assert_eq!(quotes.longest_in("a short one from object", "[]"), None);
        assert!(is_test_file("a/b.test.js") && is_test_file("test_a.py"));
        assert!(!is_test_file("attest/inspect.py") && !is_test_file("tests/data.txt"));
    }
}
