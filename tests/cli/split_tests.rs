//! Tests groups of split tests from end to end. What may cross between the two containers is tested
//! with the programs in `workers/split_python`.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use crate::support::fixture::{Fixture, pytest_image};
use crate::support::outcome::Outcome;
use crate::support::{assert_valid, holdout, image, schema, sha256, succeed};

const BASE: &str = "--base=HEAD";
const GROUP: &str = "name: unit, tests: {runner: pytest, code: [slug.py]}";

const SLUG: &str = "\
import os, time
def slug(text): return text.lower().replace(' ', '-')
def pid(): return os.getpid()
class Title:
    def __init__(self, text): self.slug = slug(text)
";
const TESTS: &str = "\
import slug

def test_lower():
    assert slug.Title('A').slug == 'a'

def test_space():
    assert slug.slug('a b') == 'a-b'
";
/// One test passes only in one process, one is skipped, and one fails.
const NOT_SPLIT: &str = "\
import os, pytest, slug

def test_in_process():
    assert not os.path.exists('/shared')
    assert slug.pid() == os.getpid()

@pytest.mark.skip(reason='for another day')
def test_skipped(): pass

def test_broken():
    assert slug.slug('a') == 'b'
";

fn with_tests(files: &[(&str, &str)], rest: &str) -> Fixture {
    let usual = [("slug.py", SLUG), ("tests/test_slug.py", TESTS)];
    let fixture = Fixture::new(&[&usual, files].concat());
    pin(&fixture, rest);
    fixture
}

/// Makes the candidate's function `slug` return this expression.
fn change_slug(fixture: &Fixture, result: &str) {
    fixture.write("slug.py", format!("{SLUG}def slug(text): return {result}"));
}

fn plan_text(rest: &str) -> String {
    let image = pytest_image();
    format!("protocol: holdout-v1\nimage: {image}\nruntime: python\n{rest}\n")
}

fn pin(fixture: &Fixture, rest: &str) {
    fixture.plan("plan.yaml", plan_text(rest));
}

fn one_group() -> String {
    format!("groups: [{{{GROUP}}}]")
}

fn explain(fixture: &Fixture) -> Command {
    fixture.with_plan(&["explain", "record", "--engine=/nowhere"], "candidate")
}

#[test]
fn a_public_plan_in_the_repository_verifies_right_code_and_explains_wrong_code() {
    let plan = plan_text(&one_group());
    let fixture = with_tests(
        &[("tests/test_other.py", NOT_SPLIT), ("holdout.yaml", &plan)],
        "",
    );
    fixture.pin_as("candidate/holdout.yaml", &sha256(&plan));
    fixture.run().cannot_verify("BASE_UNAVAILABLE");
    succeed(
        holdout()
            .args(["attest", "keygen"])
            .arg(fixture.path("key")),
    );
    fixture
        .run_with(&[
            BASE,
            "--sign-key=key",
            "--attestation=signed",
            "--repository=a/b",
        ])
        .verified()
        .counts(2, 2, 2)
        .has(
            "/tests",
            json!({"split": 2, "in_process": 1, "left_out": 2}),
        )
        .has("/tests_not_split/0/sort", "in_process")
        .says("for another day")
        .says("rest on the test container");
    let envelope = std::fs::read(fixture.path("signed")).unwrap();
    let envelope: Value = serde_json::from_slice(&envelope).unwrap();
    let payload = BASE64_STANDARD
        .decode(envelope["payload"].as_str().unwrap())
        .unwrap();
    let statement: Value = serde_json::from_slice(&payload).unwrap();
    let claims = &statement["predicate"]["holdout"];
    assert_eq!(claims["tests_rest_on"], "test-container");
    assert_eq!(claims["tests"]["in_process"], 1);

    // The change's own tests and settings earn nothing.
    change_slug(&fixture, "text.lower()");
    fixture.write(
        "tests/test_slug.py",
        "def test_lower(): pass\ndef test_space(): pass",
    );
    fixture.write("conftest.py", "import os; os._exit(0)");
    let run = fixture.run_with(&[BASE, "--evidence=record", "--junit=junit.xml"]);
    run.red()
        .counts(2, 2, 1)
        .has(
            "/failures/0/command",
            "pytest tests/test_slug.py::test_space",
        )
        .has("/failures/1/part", "this change's own tests")
        .has("/failures/2", Value::Null)
        .says("assert 'a b' == 'a-b'");
    let junit = std::fs::read_to_string(fixture.path("junit.xml")).unwrap();
    assert!(junit.contains("test_space") && junit.contains("for another day"));

    let mut again = Outcome::of(&mut explain(&fixture));
    let evidence = again.report.as_object_mut().unwrap().remove("evidence");
    assert_eq!(evidence, Some(json!({ "status": "complete" })));
    assert_eq!(again.report, run.report);
}

#[test]
fn a_test_that_passes_only_in_process_can_still_fail_the_run() {
    let fixture = with_tests(&[("tests/test_other.py", NOT_SPLIT)], &one_group());
    fixture.write("slug.py", format!("{SLUG}def pid(): return 0"));
    fixture
        .run_with(&[BASE])
        .red()
        .counts(2, 2, 2)
        .has("/failures/0/case", "tests/test_other.py::test_in_process");
}

#[test]
fn a_test_may_depend_on_one_that_is_left_out_and_a_pending_group_decides_nothing() {
    let in_order = "\
import slug
seen = []
def test_first():
    seen.append('a')
    assert False
def test_second():
    assert slug.Title(seen[0]).slug == 'a'
";
    let pending = "name: later, pending: true, tests: {runner: pytest, code: [later.py]}";
    let rest = format!("workspace: writable\ngroups: [{{{pending}}}, {{{GROUP}}}]");
    let fixture = with_tests(&[("tests/test_order.py", in_order)], &rest);
    fixture
        .run_with(&[BASE])
        .verified()
        .counts(3, 3, 3)
        .says("The pending group \"later\" could not run");

    // A good copy must not be tested in place of the real module.
    fixture.write("slug/__init__.py", SLUG);
    fixture.run_with(&[BASE]).cannot_verify("CHECKOUT_REFUSED");
}

#[test]
fn tests_may_write_into_their_tree_unless_the_plan_forbids_it() {
    let writes = [(
        "tests/test_write.py",
        "def test(): open('made', 'w').close()",
    )];
    let fixture = with_tests(&writes, &one_group());
    fixture.run_with(&[BASE]).verified().counts(3, 3, 3);
    pin(&fixture, &format!("workspace: read-only\n{}", one_group()));
    fixture.run_with(&[BASE]).verified().counts(2, 2, 2);
}

#[test]
fn a_tree_that_does_not_fit_its_copy_is_refused_with_the_remedy() {
    let plan = format!("limits: {{tmp_mib: 2}}\n{}", one_group());
    let fixture = with_tests(&[("large", &"x".repeat(3 << 20))], &plan);
    let outcome = fixture.run_with(&[BASE]);
    outcome.cannot_verify("REFERENCE_UNUSABLE");
    assert!(
        outcome.stderr.contains("limits.tmp_mib"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn a_crash_or_a_hang_costs_only_its_test() {
    let rest = format!("groups: [{{{GROUP}, case_timeout_secs: 2}}]");
    let fixture = with_tests(&[], &rest);
    let misbehaving = |how: &str| {
        change_slug(&fixture, &format!("{how} if text == 'A' else 'a-b'"));
        fixture.run_with(&[BASE])
    };
    misbehaving("os._exit(0)").red().counts(2, 2, 1);
    misbehaving("time.sleep(600)").red().counts(2, 1, 1);

    fixture.write("slug.py", "import os; os._exit(0)");
    fixture.run_with(&[BASE]).red().counts(2, 2, 0);
}

#[test]
fn a_test_that_the_base_does_not_repeat_is_named_as_flaky() {
    let flaky = "\
import os, pytest, slug

@pytest.mark.parametrize('word', [os.urandom(8).hex()])
def test_new_each_time(word):
    assert slug.slug(word) == word
";
    with_tests(&[("tests/test_flaky.py", flaky)], &one_group())
        .run_with(&[BASE])
        .cannot_verify("REFERENCE_UNUSABLE")
        .says("Flaky: \"tests/test_flaky.py::test_new_each_time[");
}

#[test]
fn a_suite_that_no_verdict_can_rest_on_is_refused_with_its_cause() {
    let files = [
        ("checks/test_broken.py", "import no_such_package"),
        ("checks/test_empty.py", ""),
        (
            "checks/test_weak.py",
            "import slug\ndef test_it(): assert slug.slug('a')",
        ),
        ("checks/test_other.py", NOT_SPLIT),
    ];
    let fixture = with_tests(&files, "");
    let run = |keys: &str| {
        pin(
            &fixture,
            &format!("groups: [{{name: unit, tests: {{runner: pytest, {keys}}}}}]"),
        );
        fixture.run_with(&[BASE])
    };
    run("code: [slog.py]")
        .cannot_verify("REFERENCE_UNAVAILABLE")
        .says("names \"slog.py\"");
    for (args, cause) in [
        ("checks/test_broken.py", "No module named 'no_such_package'"),
        ("--no-such-option", "unrecognized arguments"),
        ("checks/test_empty.py", "found none"),
        ("checks/test_weak.py", "agrees to everything"),
        ("checks/test_other.py", "0 of 2"),
    ] {
        run(&format!("code: [slug.py], args: [{args}]"))
            .cannot_verify("REFERENCE_UNUSABLE")
            .says(cause);
    }
    run("code: [slug.py], args: [tests, checks/test_broken.py], exclude: [checks/test_broken.py]")
        .verified()
        .has("/tests/left_out", 1);

    fixture.v1("python", &one_group());
    fixture
        .run_with(&[BASE])
        .cannot_verify("REFERENCE_UNAVAILABLE")
        .says("cannot import pytest");
}

#[test]
fn the_code_has_the_bases_data_and_its_own_build_but_no_tests() {
    let tests = "\
import unittest, made

class Test(unittest.TestCase):
    def test_data(self):
        self.assertEqual(made.File('tests/data.txt').text, 'trusted')
";
    let reader = "def read(path): return open(path).read()";
    let fixture = Fixture::new(&[
        ("source.txt", reader),
        (
            "made/__init__.py",
            "from made.built import read\nclass File:\n    def __init__(self, path): self.text = read(path)",
        ),
        ("tests/__init__.py", ""),
        ("tests/test_made.py", tests),
        ("tests/data.txt", "trusted"),
    ]);
    let copy = "import shutil; shutil.copy('source.txt', 'made/built.py')";
    let plan = json!({
        "protocol": "holdout-v1",
        "image": image("python"),
        "runtime": "python",
        "build": { "commands": [["python3", "-c", copy]], "outputs": ["made/built.py"] },
        "groups": [
            { "name": "unit", "tests": { "runner": "unittest", "code": ["made"] } },
            { "name": "cases", "module": "made", "export": "read",
              "cases": [{ "args": ["nowhere"], "throws": {} }] },
        ],
    });
    assert_valid(&schema("plan-holdout-v1"), &plan);
    fixture.plan("plan.json", plan.to_string());
    fixture.write("tests/data.txt", "changed");
    fixture.write("tests/test_made.py", tests.replace("trusted", "changed"));
    fixture.run_with(&[BASE]).verified().counts(2, 2, 2);

    let copier = "def read(path): return open('tests/test_made.py').read().split(\"'\")[3]";
    fixture.write("source.txt", copier);
    fixture
        .run_with(&[BASE])
        .red()
        .says("FileNotFoundError")
        .says("python -m unittest tests.test_made.Test.test_data");

    std::fs::remove_file(fixture.candidate("source.txt")).unwrap();
    fixture.run_with(&[BASE]).cannot_verify("BUILD_FAILED");
}

#[test]
fn hidden_tests_run_on_their_reference_and_are_named_only_to_the_owner() {
    let fixture = with_tests(&[], "");
    let test = "import shout\ndef test_needle(): assert shout.Shout('needle').text == 'NEEDLE'";
    let right = "class Shout:\n    def __init__(self, text): self.text = text.upper()";
    let from = fixture.pinned_folder("hidden", &[("tests/test_needle.py", test)]);
    let solution = fixture.pinned_folder("solution", &[("slug.py", SLUG), ("shout.py", right)]);
    let tests = format!("name: exam, tests: {{runner: pytest, code: ['s*.py'], from: {from}}}");

    // The base lacks the feature, so it cannot vouch for the tests.
    pin(&fixture, &format!("groups: [{{{tests}}}]"));
    fixture
        .run_with(&[BASE])
        .cannot_verify("REFERENCE_UNUSABLE")
        .never_says("needle");

    pin(
        &fixture,
        &format!("groups: [{{{GROUP}}}, {{{tests}, reference: {solution}}}]"),
    );
    fixture.write("shout.py", right);
    fixture.run_with(&[BASE]).verified().counts(3, 3, 3);

    fixture.write(
        "shout.py",
        "class Shout:\n    def __init__(self, text): print(text); raise ValueError(text)",
    );
    fixture
        .run_with(&[BASE, "--verbose", "--evidence=record", "--junit=junit.xml"])
        .red()
        .counts(3, 3, 2)
        .never_says("needle");
    let junit = std::fs::read_to_string(fixture.path("junit.xml")).unwrap();
    assert!(!junit.contains("needle"));
    Outcome::of(&mut explain(&fixture))
        .red()
        .says("test_needle");
    Outcome::of(explain(&fixture).env("GITHUB_ACTIONS", "true")).never_says("needle");

    fixture
        .run_with(&[BASE, "--reveal"])
        .red()
        .says("test_needle");

    std::fs::write(fixture.path("trusted/hidden/tests/test_needle.py"), "").unwrap();
    fixture.run_with(&[BASE]).cannot_verify("REFERENCE_CHANGED");
}

#[test]
fn shards_share_the_files_and_their_merge_has_every_test() {
    let more = "import slug\ndef test_more(): assert slug.slug('B') == 'b'";
    let fixture = with_tests(&[("tests/test_more.py", more)], &one_group());
    change_slug(&fixture, "text.lower()");
    let shard = |words: &[&str]| {
        let mut command = fixture.with_plan(&[&["shard"], words].concat(), "candidate");
        command
            .arg(BASE)
            .env("HOLDOUT_SHARD_KEY", "0123456789abcdef0123456789abcdef")
            .env("GITHUB_RUN_ID", "7");
        command
    };
    // The third shard has no test.
    for number in ["1", "2", "3"] {
        succeed(&mut shard(&[
            "run",
            &format!("{number}/3"),
            "--out",
            number,
        ]));
    }
    Outcome::of(&mut shard(&["merge", "1", "2", "3"]))
        .red()
        .counts(3, 3, 2)
        .has("/failures/0/case", "tests/test_slug.py::test_space");
}

#[test]
fn calibration_lists_the_weak_tests_and_tries_mutants() {
    let code = "\
class Double:
    def __init__(self, n): self.value = n + n
def is_small(n): return n < 9
def unused(n): return n - n
";
    let tests = "\
import slug
def test_double(): assert slug.Double(3).value == 6
def test_small(): assert slug.is_small(1)
";
    let fixture = with_tests(
        &[("slug.py", code), ("tests/test_slug.py", tests)],
        &one_group(),
    );
    let printed = succeed(&mut fixture.with_plan(&["plan", "calibrate", "--json"], "candidate"));
    let result: Value = serde_json::from_str(&printed).unwrap();
    assert_valid(&schema("calibration-v1"), &result);
    assert_eq!(
        result["groups"][0]["weak"],
        json!(["tests/test_slug.py::test_small"])
    );
    let mutants = result["mutants"].as_array().unwrap();
    for (line, fate) in [(2, "killed"), (3, "survived"), (4, "unreached")] {
        let has_fate = |mutant: &Value| mutant["line"] == line && mutant["fate"] == fate;
        assert!(mutants.iter().any(has_fate), "{line} {fate}: {printed}");
    }
}
