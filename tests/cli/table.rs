//! Runs many cases in one plan, and checks how each one ended. The constants name the causes for
//! which a case can fail.

use serde_json::json;

use crate::support::fixture::Fixture;
use crate::support::outcome::Outcome;

pub(crate) const PASS: &str = "";
pub(crate) const WRONG: &str = "wrong_result";
pub(crate) const THREW: &str = "unexpected_throw";
pub(crate) const UNWRITABLE: &str = "unwritable_result";
pub(crate) const CRASHED: &str = "crashed";
pub(crate) const CALLS: &str = "wrong_calls";
pub(crate) const INVALID: &str = "invalid_answer";

/// Expands each shorthand `<kind value>` in `text` to the tagged value `{$holdout: kind, value:
/// value}`.
pub(crate) fn tagged(text: &str) -> String {
    regex::Regex::new(r"<(\w+) ")
        .unwrap()
        .replace_all(text, "{$$holdout: $1, value: ")
        .replace('>', "}")
}

/// Runs each row as a group of one case, and checks how it ended.
///
/// A row has the keys of a case in YAML, where `<kind value>` is short for a tagged value, and the
/// cause for which the case must fail, or [`PASS`]. `settings` is added to the plan's top level,
/// and `target` to each group.
#[track_caller]
pub(crate) fn assert_rows(
    fixture: &Fixture,
    runtime: &str,
    settings: &str,
    target: &str,
    rows: &[(&str, &str)],
) -> Outcome {
    let groups = rows.iter().enumerate().map(|(index, (case, _))| {
        let case = tagged(case);
        format!("- {{name: row {index}, {target}, cases: [{{{case}}}]}}\n")
    });
    let plan = format!(
        "{settings}\nshow: groups\ngroups:\n{}",
        groups.collect::<String>()
    );
    let outcome = fixture.v1(runtime, &plan).run_with(&["--reveal"]);
    for (index, &(case, cause)) in rows.iter().enumerate() {
        let causes = if cause == PASS {
            json!({})
        } else {
            json!({ cause: 1 })
        };
        assert_eq!(
            outcome.report["groups"][index]["causes"], causes,
            "{case:.200} with {settings}\n{:.9000}",
            outcome.stderr
        );
    }
    outcome
}
