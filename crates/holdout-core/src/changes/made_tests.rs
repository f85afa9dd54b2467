//! Tells whether a Python file may make tests as it is imported, which its text then does not show.
//! It errs towards yes, which only widens an approval.

const BRANCHES: [&str; 6] = ["for", "if", "match", "try", "while", "with"];
/// These can give a value to a name that is not written out.
const BINDERS: [&str; 6] = [
    "exec(", "globals(", "import *", "locals(", "setattr(", "vars()",
];
const PLAIN_BASES: [&str; 4] = ["", "object", "TestCase", "unittest.TestCase"];

pub(super) fn may_make_tests(source: &str) -> bool {
    source.split(['\n', '\r']).any(|line| {
        let without_patches = line.replace(".setattr(", "");
        BINDERS.iter().any(|words| without_patches.contains(words))
            || is_branch_at_top(line)
            || assigns_test(line.trim_start())
            || inherits_tests(line.trim_start())
    })
}

fn is_branch_at_top(line: &str) -> bool {
    let first_word = line.split([' ', ':', '(']).next().unwrap_or_default();
    let is_usual = line.contains("__name__ ==") || line.contains("TYPE_CHECKING");
    BRANCHES.contains(&first_word) && !is_usual
}

/// A value that is written out, such as a list, is only data for a test.
fn assigns_test(statement: &str) -> bool {
    let (name, value) = statement.split_once(" = ").unwrap_or_default();
    let is_test = name.starts_with("test") || name.starts_with("Test");
    is_test && value.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
}

fn inherits_tests(statement: &str) -> bool {
    let bases = statement
        .strip_prefix("class Test")
        .and_then(|rest| rest.split_once('('));
    bases.is_some_and(|(_, bases)| {
        let bases = bases.split_once("):").map(|(bases, _)| bases);
        bases.is_none_or(|bases| !PLAIN_BASES.contains(&bases))
    })
}

#[cfg(test)]
mod tests {
    use super::may_make_tests;

    #[test]
    fn a_file_that_could_make_tests_from_the_codes_values_is_told_from_a_plain_one() {
        for source in [
            "for name in shop.NAMES:\n    make(name)",
            "class TestA:\r    if shop.IS_ON:\r        test_b = test_a",
            "[globals().update({name: test_a}) for name in shop.NAMES]",
            "[setattr(TestA, name, test_a) for name in shop.NAMES]",
            "class TestA(*shop.MIXINS):",
        ] {
            assert!(may_make_tests(source), "{source}");
        }
        let plain = "test_data = [1]\nclass TestA(TestCase):\n    def test_a(self, patch):\n        \
                     for x in y: patch.setattr(x)\nif __name__ == '__main__':\n    main()";
        assert!(!may_make_tests(plain));
    }
}
