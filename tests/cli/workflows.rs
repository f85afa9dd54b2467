//! Tests that `action.yml`, the reusable workflow, the code and the docs agree with each other.

use std::collections::BTreeSet;

use regex::Regex;

use crate::support::fixture::Fixture;
use crate::support::github::GitHub;
use crate::support::project;
use crate::support::runner::Job;

const REUSABLE: &str = ".github/workflows/holdout.yml";

/// Gives the text of a file from `start` to `end`, or to the file's end if `end` is not found.
fn section(path: &str, start: &str, end: &str) -> String {
    let text = std::fs::read_to_string(project(path)).unwrap();
    let (_, rest) = text
        .split_once(start)
        .unwrap_or_else(|| panic!("{start:?} is not in {path}"));
    rest.split_once(end)
        .map_or(rest, |(section, _)| section)
        .to_owned()
}

/// Gives what the first group of `pattern` captures in `text`, and fails if that is nothing.
fn names(text: &str, pattern: &str) -> BTreeSet<String> {
    let found: BTreeSet<_> = Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect();
    assert!(!found.is_empty(), "{pattern} finds nothing");
    found
}

/// Gives the keys in YAML text that are indented by exactly `indent` spaces.
fn keys(text: &str, indent: usize) -> BTreeSet<String> {
    names(text, &format!(r"(?m)^ {{{indent}}}([\w-]+):"))
}

/// Gives the names in the first column of the table under `heading` in `docs/github.md`.
fn documented(heading: &str) -> BTreeSet<String> {
    let table = section("docs/github.md", heading, "\n#");
    let first_column: String = table
        .lines()
        .filter_map(|row| row.strip_prefix("| ")?.split('|').next())
        .collect();
    names(&first_column, r"`([\w-]+)`")
}

#[test]
fn the_actions_inputs_and_outputs_are_the_same_everywhere() {
    let inputs = keys(&section("action.yml", "\ninputs:", "\noutputs:"), 2);
    assert_eq!(
        inputs,
        names(
            &section("src/github/inputs.rs", "const NAMES", "];"),
            r#""([\w-]+)""#
        )
    );
    assert_eq!(inputs, documented("### Inputs"));

    let outputs = keys(&section("action.yml", "\noutputs:", "\nruns:"), 2);
    assert_eq!(outputs, documented("### Outputs"));
    let fixture = Fixture::new(&[]);
    let github = GitHub::plain();
    assert_eq!(
        outputs,
        Job::new(&fixture, &github)
            .run()
            .outputs
            .into_keys()
            .collect()
    );
}

#[test]
fn the_reusable_workflow_uses_and_documents_all_that_it_takes() {
    let inputs = keys(&section(REUSABLE, "    inputs:", "    secrets:"), 6);
    let secrets = keys(&section(REUSABLE, "    secrets:", "    outputs:"), 6);
    let job = section(REUSABLE, "\njobs:", "\0");
    assert_eq!(inputs, names(&job, r"inputs\.([\w-]+)"));
    assert_eq!(secrets, names(&job, r"secrets\.(\w+)"));
    assert_eq!(&inputs | &secrets, documented("## The reusable workflow"));
    for step in job
        .split("uses: ./holdout")
        .skip(1)
        .map(|rest| rest.split("- name:").next().unwrap())
    {
        assert!(keys(step, 10).is_subset(&documented("### Inputs")));
    }
    for example in ["app", "organisation-rule", "review-only"] {
        let call = section(
            &format!("examples/workflows/{example}.yml"),
            "    with:",
            "\0",
        );
        assert!(keys(&call, 6).is_subset(&(&inputs | &secrets)), "{example}");
    }
}

#[test]
fn the_reusable_workflow_cannot_be_skipped_and_runs_nothing_else() {
    let job = section(REUSABLE, "\njobs:", "\0");
    assert_eq!(Vec::from_iter(keys(&job, 2)), ["oracle", "shard"]);
    let all_keys = names(&job, r"(?m)^[ -]+([\w-]+):");
    assert!(
        ["continue-on-error", "run"]
            .iter()
            .all(|key| !all_keys.contains(*key))
    );
    let gate = section(REUSABLE, "\n  oracle:", "\0");
    assert!(gate.contains("\n    if: always()\n") && gate.matches("if:").count() == 2);
    // The one step that may be skipped only fetches, and the step that decides is never a shard's.
    assert!(gate.contains("if: inputs.shards > 1\n        uses: actions/download-artifact@"));
    assert!(!keys(&gate, 10).contains("shard"));
    assert_eq!(
        Vec::from_iter(names(&job, r"uses: ([^@\s]+)")),
        [
            "./holdout",
            "actions/checkout",
            "actions/download-artifact",
            "actions/upload-artifact"
        ]
    );
    assert_eq!(
        job.matches("actions/checkout@").count(),
        job.matches("persist-credentials: false").count()
    );
}
