//! Tests `holdout verify`, which runs the base's own tests, and shows why their exit code is not
//! enough.

use crate::support::fixture::Fixture;
use crate::support::github::GitHub;
use crate::support::image;
use crate::support::outcome::Outcome;
use crate::support::runner::Job;

const TEST: &str =
    "import sys; sys.path[0] = '.'\nfrom m import f\nopen('cache', 'w')\nassert f(2) == 4";
const SUITE: &str =
    "suite: {command: [sh, -c, 'for t in tests/*; do python3 $t || exit; done'], restore: [tests]}";

fn project() -> Fixture {
    let fixture = Fixture::new(&[
        ("m.py", "def f(n): return 2 * n"),
        ("tests/a.py", TEST),
        ("tests/b.py", "print('b ran')"),
    ]);
    fixture.v1(
        "python",
        &format!("{SUITE}\ngroups: [{{name: a, module: m, export: f, cases: [{{args: [2], expected: 4}}]}}]"),
    );
    fixture
}

fn verify(fixture: &Fixture) -> Outcome {
    Outcome::of(
        fixture
            .with_plan(&["verify", "--base=HEAD"], "candidate")
            .arg("--junit=junit.xml"),
    )
}

#[test]
fn edits_are_undone_deletions_restored_and_additions_removed() {
    let fixture = project();
    std::fs::remove_file(fixture.candidate("tests/b.py")).unwrap();
    fixture.write("tests/added.py", "raise SystemExit(1)");
    verify(&fixture)
        .has("/verdict", "SUITE_PASSED")
        .has("/assurance", "suite-exit-only")
        .says("b ran")
        .says("undid changes");
    fixture.write("tests/a.py", "");
    fixture.write("m.py", "def f(n): return n");
    verify(&fixture)
        .has("/verdict", "SUITE_FAILED")
        .says("AssertionError")
        .never_says("VERIFIED");
    assert!(!fixture.candidate("cache").exists());
    let misspelt = std::fs::read_to_string(fixture.path("trusted/plan.yaml"))
        .unwrap()
        .replace("[tests]", "[test, m.py]");
    verify(fixture.plan("plan.yaml", misspelt))
        .says("restores \"test\", which the base does not have");
}

#[test]
fn code_that_exits_0_passes_verify_and_fails_the_oracle() {
    let fixture = project();
    fixture.write("m.py", "import os\ndef f(n): os._exit(0)");
    verify(&fixture).has("/verdict", "SUITE_PASSED");
    fixture.run().cannot_verify("EXECUTION_FAILED");
}

#[test]
fn a_plan_may_hold_a_suite_alone_and_each_check_needs_its_own_part() {
    let fixture = Fixture::honest();
    verify(&fixture)
        .cannot_verify("MANIFEST_INVALID")
        .says("no suite");
    let alone = format!(
        "protocol: holdout-v1\nimage: {}\nbudget_secs: 1\nsuite: {{command: [sleep, '60'], restore: [tests]}}",
        image("sh")
    );
    fixture
        .plan("plan.yaml", alone)
        .run()
        .cannot_verify("MANIFEST_INVALID")
        .says("holdout verify");
    Outcome::of(&mut fixture.with_plan(&["verify"], "candidate")).cannot_verify("BASE_UNAVAILABLE");
    verify(&fixture)
        .cannot_verify("BUDGET_EXCEEDED")
        .says("the candidate chose the tests");
    Outcome::of(&mut fixture.with_plan(&["verify", "--sign-key=k"], "candidate"))
        .cannot_verify("LAUNCHER_INVALID");
}

#[test]
fn the_action_posts_it_under_a_name_of_its_own() {
    let fixture = project();
    let github = GitHub::plain();
    fixture.git(&["clone", ".", "../base"]);
    let step = Job::new(&fixture, &github)
        .input("mode", "verify")
        .input("base", "base")
        .run();
    assert!(step.outputs["verdict"] == "SUITE_PASSED" && step.summary.contains("suite-exit-only"));
    assert_eq!(github.concluded("success")["name"], "holdout-verify");
}
