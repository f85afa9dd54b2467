//! `--verbose` logs the steps of a run, and nothing of a hidden case.

use std::process::Command;

use crate::support::fixture::Fixture;
use crate::support::holdout;
use crate::support::outcome::Outcome;

const STEP: &str = "copying the snapshot";

const HIDDEN_INPUT: &str = "quagga";
const HIDDEN_EXPECTATION: &str = "narwhal";
const HIDDEN_OUTPUT: &str = "axolotl";

/// Gives a candidate that passes a public case, and that prints a word and fails in a hidden one.
fn failing_a_hidden_case() -> Fixture {
    let module = format!(
        "exports.echo = (word) => {{
           if (word !== 'plain') console.log('{HIDDEN_OUTPUT}');
           return word;
         }};"
    );
    let groups = format!(
        "groups:
- name: shown
  module: m.cjs
  export: echo
  public: true
  cases: [{{args: [plain], expected: plain}}]
- name: kept
  module: m.cjs
  export: echo
  cases: [{{args: [{HIDDEN_INPUT}], expected: {HIDDEN_EXPECTATION}}}]"
    );
    let fixture = Fixture::new(&[("m.cjs", &module)]);
    fixture.v1("node", &groups);
    fixture
}

/// Runs `command` with the variable that would make a careless subscriber print libraries' logs.
#[track_caller]
fn run_with_rust_log(mut command: Command) -> Outcome {
    Outcome::of(command.env("RUST_LOG", "trace"))
}

#[track_caller]
fn assert_logs_no_hidden_case(outcome: &Outcome) {
    outcome.red().counts(2, 2, 1).says(STEP);
    for word in [HIDDEN_INPUT, HIDDEN_EXPECTATION, HIDDEN_OUTPUT] {
        outcome.never_says(word);
    }
    // The engine's client would log the paths of its requests.
    outcome.never_says("/containers/create");
}

#[test]
fn the_log_shows_the_steps_and_nothing_of_a_hidden_case() {
    let fixture = failing_a_hidden_case();
    let quiet = run_with_rust_log(fixture.oracle());
    quiet.red().never_says(STEP);

    for words in [["--verbose", "oracle"], ["oracle", "--verbose"]] {
        let verbose = run_with_rust_log(fixture.with_plan(&words, "candidate"));
        assert_logs_no_hidden_case(&verbose);
        assert_eq!(verbose.report, quiet.report);
    }
}

#[test]
fn a_usage_error_gives_a_report_wherever_the_flag_stands() {
    for line in [
        "--verbose oracle",
        "oracle --verbose",
        "--verbose oracle --help",
        "--verbose verify",
        "--verbose explain",
        "shard --verbose merge --unknown",
    ] {
        Outcome::of(holdout().args(line.split(' '))).has("/verdict", "CANNOT_VERIFY");
    }
}
