//! Tests `holdout check`, and the three commands that lead from a checkout to a required check.

use std::process::Command;

use crate::images::Registry;
use crate::setup::{Ended, RELEASE, run_with_browser};
use crate::support::fixture::Fixture;
use crate::support::hosting::Hosting;
use crate::support::outcome::Outcome;
use crate::support::{holdout, image, sha256, succeed};

const CODE: &str = "def f():\n    return 1\n";
const TEST: &str = "import unittest\nimport m\n\nclass T(unittest.TestCase):\n    def test_f(self):\n        self.assertEqual(m.f(), 1)\n";
const PLAN: &str = ".github/holdout.yaml";
const WORKFLOW: &str = ".github/workflows/holdout.yml";

fn project() -> Fixture {
    Fixture::new(&[
        ("m.py", CODE),
        ("tests/test_m.py", TEST),
        ("tests/__init__.py", ""),
    ])
}

fn in_checkout(fixture: &Fixture, words: &[&str]) -> Command {
    let mut command = holdout();
    fixture
        .at_home(&mut command)
        .current_dir(fixture.candidate(""))
        .args(words);
    command
}

fn initialised(flags: &[&str]) -> Fixture {
    let fixture = project();
    succeed(in_checkout(&fixture, &["init", "--yes", "--image", &image("python")]).args(flags));
    fixture
}

fn check(fixture: &Fixture, flags: &[&str]) -> Outcome {
    Outcome::of(in_checkout(fixture, &["check", "--json"]).args(flags))
}

#[test]
fn three_commands_and_a_merge_give_a_required_check() {
    let fixture = project();
    let registry = Registry::start(&fixture, false);
    let name = registry.publish(&image("python"), "python", "3");
    let hosting = Hosting::new(&[]);

    let steps = succeed(&mut in_checkout(
        &fixture,
        &["init", "--yes", RELEASE, "--image", &name.0],
    ));
    assert!(
        steps.contains("holdout check\n") && steps.contains("holdout setup OWNER/REPO\n"),
        "{steps}"
    );
    let checked = in_checkout(&fixture, &["check"]).output().unwrap();
    assert_eq!(checked.stdout, b"");
    let said = String::from_utf8(checked.stderr).unwrap();
    let code = checked.status.code().unwrap();
    Ended { code, said }
        .with(0, "VERIFIED")
        .with(0, "no plan yet")
        .with(0, "proves nothing to others");
    run_with_browser(&mut in_checkout(&fixture, &["setup", "--yes"]), &hosting)
        .with(0, "None of these ways");
}

#[test]
#[ignore = "it needs a released program and a real Python project"]
#[expect(clippy::print_stdout, reason = "it reports a measurement")]
fn a_released_program_sets_up_a_real_project() {
    let given = |name| std::env::var(name).unwrap();
    let fixture = project();
    let registry = Registry::start(&fixture, false);
    let name = registry.publish(&image("python --installer"), "python", "3");
    let released = |words: &[&str]| {
        let mut command = Command::new(given("HOLDOUT_TEST_PROGRAM"));
        command
            .current_dir(given("HOLDOUT_TEST_PROJECT"))
            .args(words);
        command
    };
    let started = std::time::Instant::now();
    succeed(&mut released(&["init", "--yes", "--image", &name.0]));
    let outcome = Outcome::of(&mut released(&["check", "--json"]));
    outcome.verified();
    let ended = run_with_browser(&mut released(&["setup", "--yes"]), &Hosting::new(&[]));
    ended.with(0, "None of these ways");
    println!(
        "{}\nThe three commands took {:.0?}.",
        ended.said,
        started.elapsed()
    );
}

#[test]
fn the_plan_and_its_pin_are_the_bases() {
    let fixture = initialised(&[]);
    fixture.commit(&[]);
    fixture.git(&["switch", "--create", "topic"]);
    let old = std::fs::read_to_string(fixture.candidate(PLAN)).unwrap();
    let weakened = old.replace("code: ", "exclude: [test_f]\n      code: ");
    fixture.replace(WORKFLOW, &sha256(&old), &sha256(&weakened));
    fixture.commit(&[(PLAN, &weakened), ("m.py", &CODE.replace('1', "2"))]);
    check(&fixture, &[])
        .red()
        .has("/binding/manifest", sha256(old))
        .says("counts only once it is merged")
        .never_says("no plan yet");
}

#[test]
fn the_base_is_the_remotes_default_branch_or_where_this_branch_left_it() {
    let fixture = initialised(&[]);
    let start = fixture.commit(&[]);
    let later = fixture.commit(&[
        ("m.py", &CODE.replace('1', "2")),
        ("tests/test_m.py", &TEST.replace('1', "2")),
    ]);
    fixture.git(&["update-ref", "refs/remotes/origin/trunk", &later]);
    fixture.git(&[
        "symbolic-ref",
        "refs/remotes/origin/HEAD",
        "refs/remotes/origin/trunk",
    ]);
    fixture.git(&["reset", "--hard", &start]);
    check(&fixture, &[])
        .has("/verdict", "CANNOT_VERIFY")
        .says("The plan passes, but")
        .says("is behind \"origin/HEAD\"");
    fixture.write("m.py", CODE.replace('1', "3"));
    check(&fixture, &[])
        .has("/verdict", "ORACLE_RED")
        .has("/binding/base", start);
}

#[test]
fn the_base_is_the_branch_that_a_launcher_protects() {
    let fixture = initialised(&[]);
    fixture.git(&["update-ref", "refs/remotes/upstream/main", "HEAD"]);
    fixture.replace(
        ".github/workflows/holdout.yml",
        "      manifest:",
        "      branch: develop\n      manifest:",
    );
    fixture.commit(&[]);
    fixture.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    check(&fixture, &[]).says("protects \"develop\", which is an expression or is not in");
    let develop = fixture.commit(&[("README", "a widget")]);
    fixture.git(&["update-ref", "refs/remotes/origin/develop", "HEAD"]);
    check(&fixture, &[])
        .verified()
        .has("/binding/base", develop);
}

#[test]
fn what_is_missing_is_named_and_no_key_is_looked_for() {
    let refuses = |fixture: &Fixture, words| {
        check(fixture, &[])
            .has("/verdict", "CANNOT_VERIFY")
            .unbound()
            .says(words);
    };
    refuses(&project(), "Run holdout init");
    refuses(
        &initialised(&["--plan-repository=acme/plans"]),
        "--manifest",
    );

    let sealed = initialised(&["--seal"]);
    refuses(&sealed, "never looks for its key");
    check(&sealed, &["--plan-key=../candidate-holdout/plan.key"]).verified();
    sealed.write(".github/workflows/other.yml", "sha256: [");
    refuses(&sealed, "cannot be parsed");
    sealed.git(&["branch", "--move", "trunk"]);
    refuses(&sealed, "--base");

    let with_help = in_checkout(&sealed, &["check", "--json", "--help"])
        .output()
        .unwrap();
    assert_eq!(with_help.status.code(), Some(2));
}
