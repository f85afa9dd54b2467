//! Counts the tests that the text of a JavaScript or TypeScript file shows. It goes by indentation,
//! and gives up at anything else that could make tests, which only widens an approval.

use std::sync::LazyLock;

use regex::Regex;

const TITLE: &str = r#"\(\s*('[^']*'|"[^"]*"|`[^`$]*`)\s*,"#;

static SUITE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let body = r"\s*(async\s*)?(function\s*\(\)|\(\)\s*=>)\s*\{$";
    Regex::new(&format!("^(describe|context|suite){TITLE}{body}")).ok()
});
static TEST: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(&format!("^(await )?(it|test|specify){TITLE}")).ok());
/// Matches the start of a statement that makes no test by itself, of a comment, or of a block's end.
static HARMLESS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let declaration = r"(import|const|let|var|function|async function|class|type|interface)\b";
    let hook = r"(before|after)(Each|All)?\(|jest\.mock\(";
    let other = r#"['"]use strict['"];?$|//|/\*|[\])}]+;?$|\} (from|=) "#;
    Regex::new(&format!("^({declaration}|{hook}|{other})")).ok()
});
/// Matches a declaration whose value is a call, and gives the name that is called.
static CALLS_HELPER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^(?:const|let|var)\b[^=]*=\s*(?:await )?([\w$.]+)\(").ok());
const PLAIN_CALLS: [&str; 5] = ["function", "import", "path.join", "path.resolve", "require"];
static ANY_CALL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(^|[^.\w$])(it|test|specify|describe|context|suite)(\.\w+)*[(`]").ok()
});

/// Gives `None` for a file whose number of tests may depend on the code that it imports.
pub(super) fn count_written_tests(source: &str) -> Option<usize> {
    let (suite, test) = (SUITE.as_ref()?, TEST.as_ref()?);
    let (harmless, any_call) = (HARMLESS.as_ref()?, ANY_CALL.as_ref()?);
    let mut count = 0;
    let mut suites = 0;
    // Any line that is indented deeper than this is inside a test, a hook or a declaration.
    let mut open_statement = None;
    for line in source.split(['\n', '\r']) {
        let statement = line.trim();
        let depth = line.len() - line.trim_start().len();
        if statement.is_empty() || open_statement.is_some_and(|open| depth > open) {
            continue;
        }
        open_statement = Some(depth);
        if suite.is_match(statement) {
            suites += 1;
            open_statement = None;
        } else if test.is_match(statement) {
            count += 1;
        } else if !harmless.is_match(statement) || calls_helper(statement) {
            return None;
        }
    }
    (any_call.find_iter(source).count() == count + suites).then_some(count)
}

/// A helper from another file may make a test for each of the code's values.
fn calls_helper(statement: &str) -> bool {
    let call = CALLS_HELPER.as_ref().and_then(|it| it.captures(statement));
    call.is_some_and(|call| !PLAIN_CALLS.contains(&&call[1]))
}

#[cfg(test)]
mod tests {
    use super::count_written_tests;

    const PLAIN: &str = "\
import {
  NAMES,
} from '../shop.js';
describe('shop', () => {
  beforeEach(() => {
    reset();
  });
  it('has names', () => {
    for (const name of NAMES) assert(/a/.test(name));
  });
  MORE
});
test(`sells`, () => {});
";

    #[test]
    fn tests_with_plain_titles_are_counted() {
        let source = PLAIN.replace("MORE", "const { a } = require('a');");
        assert_eq!(count_written_tests(&source), Some(2));
        assert_eq!(count_written_tests(&source.replace('\n', "\r\n")), Some(2));
    }

    #[test]
    fn a_file_that_could_make_tests_from_the_codes_values_is_not() {
        for more in [
            "for (const name of NAMES) {\n    it('sells', () => {});\n  }",
            "if (NAMES.length) it('sells', () => {});",
            "it.each(NAMES)('sells', () => {});",
            "it(`sells ${NAMES[0]}`, () => {});",
            "NAMES.forEach(addTest);",
            "const made = addTests(NAMES);",
            "const made = NAMES.map((name) => it('sells', () => {}));",
        ] {
            let source = PLAIN.replace("MORE", more);
            assert_eq!(count_written_tests(&source), None, "{more}");
        }
    }
}
