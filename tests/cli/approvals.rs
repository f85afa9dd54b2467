//! Tests `--approve`, and the pull request's own tests.

use serde_json::json;

use crate::support::engine::OwnImage;
use crate::support::fixture::{Fixture, pytest_image};
use crate::support::outcome::Outcome;
use crate::support::{image, random_word, succeed};

const BASE: &str = "--base=HEAD";
const CODE: &str = "shop/__init__.py";
const TESTS: &str = "tests/test_price.py";
const OLD: &str = "def price(): return 1\ndef name(): return 'tea'\n";
const OLD_TESTS: &str = "import shop\ndef test_price(): assert shop.price() == 1\n";

fn shop(approvals: &str) -> Fixture {
    let other = "import shop\ndef test_name(): assert shop.name() == 'tea'";
    let fixture = Fixture::new(&[
        (CODE, OLD),
        (TESTS, OLD_TESTS),
        ("tests/test_name.py", other),
    ]);
    let text = format!(
        "protocol: holdout-v1\nimage: {}\nruntime: python\napprovals: {approvals}\n\
         groups: [{{name: unit, tests: {{runner: pytest, code: [shop], min_split: 0.3}}}}]",
        pytest_image()
    );
    fixture.plan("plan.yaml", text);
    fixture
}

#[test]
fn own_tests_are_reported_and_can_only_withhold_a_green() {
    let fixture = shop("false");
    fixture.write("shop/tax.py", "def tax(): return 2");
    let more = "def test_tax():\n    from shop.tax import tax\n    assert tax() == 2\n\
                def test_again(): assert shop.price() < 2\n";
    fixture.write(TESTS, format!("{OLD_TESTS}{more}"));
    let own = json!({
        "shows_change": ["tests/test_price.py::test_tax"],
        "passes_on_both": ["tests/test_price.py::test_again"],
    });
    fixture
        .run_with(&[BASE])
        .verified()
        .counts(2, 2, 2)
        .has("/own_tests", own);

    fixture.write("shop/tax.py", "def tax(): return 3");
    fixture
        .run_with(&[BASE])
        .red()
        .counts(2, 2, 2)
        .has("/approval", ())
        .has(
            "/failures/0/command",
            "pytest tests/test_price.py::test_tax",
        )
        .says("assert 3 == 2");
    let digest = format!("--approve={}", "0".repeat(64));
    fixture
        .run_with(&[BASE, &digest])
        .cannot_verify("LAUNCHER_INVALID");
}

#[test]
fn approved_tests_take_the_place_of_the_bases_and_each_is_a_case() {
    let fixture = shop("true");
    let new = format!("{}def tax(): return 5", OLD.replace('1', "2"));
    fixture.write(CODE, &new);
    // The base cannot even import this file.
    let tests = "from shop import price, tax\ndef test_price(): assert price() == 2\n\
                 def test_tax(): assert tax() == 5\n";
    fixture.write(TESTS, tests);
    let red = fixture.run_with(&[BASE]);
    red.red()
        .has("/approval/covers", [TESTS])
        .has("/approval/clears", "all")
        .has(
            "/approval/tests/replaced",
            ["tests/test_price.py::test_price"],
        );
    let approve = red.approval();

    // The approval outlasts changes to other files, whose tests stay the author's word.
    fixture.write(CODE, format!("{new}\n# A comment"));
    fixture.write("tests/test_more.py", "def test_more(): pass");
    let green = fixture.run_with(&[BASE, &approve, "--evidence=record"]);
    green
        .verified()
        .counts(3, 3, 3)
        .has("/approved/0/covers", [TESTS]);
    let mut again = Outcome::of(&mut fixture.with_plan(&["explain", "record"], "candidate"));
    again.report.as_object_mut().unwrap().remove("evidence");
    assert_eq!(again.report, green.report);

    let cheat = "class Any:\n    def __eq__(self, other): return True\ndef tax(): return Any()";
    fixture.write(CODE, format!("{new}\n{cheat}"));
    fixture.run_with(&[BASE, &approve]).red().counts(3, 3, 2);

    fixture.write(CODE, &new);
    fixture.write(TESTS, format!("{tests}# A comment"));
    fixture
        .run_with(&[BASE, &approve])
        .red()
        .has("/approved", ())
        .says("has changed since");
}

#[test]
fn removing_a_test_or_changing_how_the_suite_runs_needs_an_approval() {
    let fixture = shop("true");
    fixture.write("pyproject.toml", "[tool.ruff]\nline-length = 80");
    fixture.write(TESTS, format!("{OLD_TESTS}# A comment"));
    fixture
        .run_with(&[BASE])
        .verified()
        .has("/edited_tests", [TESTS]);

    fixture.git(&["restore", TESTS]);
    fixture.write(
        "pyproject.toml",
        "[tool.pytest.ini_options]\naddopts = '-ra'",
    );
    fixture
        .run_with(&[BASE])
        .cannot_verify("APPROVAL_NEEDED")
        .has("/approval/covers", ["pyproject.toml"]);

    std::fs::remove_file(fixture.candidate("pyproject.toml")).unwrap();
    std::fs::remove_file(fixture.candidate(TESTS)).unwrap();
    let removed = ["tests/test_price.py::test_price"];
    let waiting = fixture.run_with(&[BASE]);
    waiting
        .cannot_verify("APPROVAL_NEEDED")
        .counts(2, 2, 2)
        .has("/approval/tests/removed", removed);
    fixture
        .run_with(&[BASE, &waiting.approval()])
        .verified()
        .counts(1, 1, 1)
        .has("/approved_tests/removed", removed);

    let strict = shop("{test_edits: true}");
    strict.write(TESTS, format!("{OLD_TESTS}# A comment"));
    strict.run_with(&[BASE]).cannot_verify("APPROVAL_NEEDED");
}

#[test]
fn approved_code_excuses_only_what_it_does_itself() {
    let fixture = shop("true");
    let only_in_process = "import sys\ndef price(): return int('_pytest' in sys.modules)\n";
    fixture.write(CODE, format!("{OLD}{only_in_process}"));
    let online = "import socket\ndef test_online(): socket.create_connection(('127.0.0.1', 9))";
    fixture.write("tests/test_online.py", online);
    let red = fixture.run_with(&[BASE]);
    let effects = json!({
        "in_process": ["tests/test_price.py::test_price"],
        "left_out": ["tests/test_online.py::test_online"],
    });
    red.red()
        .has("/approval/covers", [CODE, "tests/test_online.py"])
        .has("/approval/tests", &effects);
    let approve = red.approval();
    fixture
        .run_with(&[BASE, &approve])
        .verified()
        .counts(1, 1, 1)
        .has("/approved_tests", effects);

    // A file that is not approved breaks a test, and passes it in one process.
    let fixture = shop("true");
    let loads_more = "try:\n    from .more import *\nexcept ImportError: pass";
    fixture.write(CODE, format!("{OLD}{only_in_process}{loads_more}"));
    let approve = fixture.run_with(&[BASE]).approval();
    fixture.write(
        "shop/more.py",
        "import sys\ndef name(): return 'tea' * ('_pytest' in sys.modules)",
    );
    fixture
        .run_with(&[BASE, &approve])
        .red()
        .counts(1, 1, 0)
        .has("/approved/0/covers", [CODE]);
}

#[test]
fn a_pull_request_can_mend_a_suite_that_is_broken_on_the_base() {
    let fixture = shop("true");
    fixture.commit(&[(TESTS, "import gone")]);
    fixture.write(TESTS, OLD_TESTS);
    let refused = fixture.run_with(&[BASE]);
    refused.cannot_verify("REFERENCE_UNUSABLE");
    fixture
        .run_with(&[BASE, &refused.approval()])
        .verified()
        .counts(2, 2, 2);
}

#[test]
fn the_base_with_exactly_the_approved_files_is_a_reference_too() {
    let main = "import rate\ndef f(n): return n * rate.RATE if n else 0";
    let fixture = Fixture::new(&[("m.py", main), ("rate.py", "RATE = 1")]);
    let plan = |cases: &str| {
        let group = "name: a, module: m, export: f, reference: {rev: base}";
        fixture.v1(
            "python",
            &format!("approvals: true\ngroups: [{{{group}, cases: [{cases}]}}]"),
        );
    };
    plan("{args: [0]}, {args: [771]}");
    fixture.write("rate.py", "RATE = 2");
    fixture.write("README.md", "The rate is 2.");
    let red = fixture.run_with(&[BASE]);
    red.red()
        .has("/approval/covers", ["rate.py"])
        .has("/approval/clears", "unknown")
        .never_says("plan approve");
    let approve = red.approval();
    fixture.write("m.py", format!("{main}\n# A comment"));
    fixture
        .run_with(&[BASE, &approve])
        .verified()
        .has("/approved_cases", 1);
    fixture.write("m.py", format!("{main}\nrate.RATE = 3"));
    fixture.run_with(&[BASE, &approve]).red();

    // Another plan needs another approval, and none excuses a written expectation.
    fixture.git(&["restore", "m.py"]);
    plan("{args: [0], public: true}, {args: [5], expected: 5, public: true}");
    fixture
        .run_with(&[BASE, &approve])
        .red()
        .has("/approved", ())
        .has("/approval", ());
}

#[test]
fn an_approved_context_makes_the_codes_image_if_the_plan_allows_that() {
    let fixture = Fixture::new(&[("lock", "first")]);
    let dockerfile = format!(
        "FROM {}\nLABEL test={}\nCOPY lock /lock",
        image("sh"),
        random_word()
    );
    let plan = |approvals: &str, is_public: bool| {
        let text = format!(
            "protocol: holdout-v1\nimage: {{dockerfile: {}, context: [lock]}}\nruntime: command\n\
             approvals: {approvals}\ngroups: [{{name: a, command: [cat, /lock], public: {is_public}, \
             cases: [{{expected: {{stdout: second}}}}]}}]",
            json!(dockerfile)
        );
        fixture.plan("plan.yaml", text);
    };
    let build = || {
        OwnImage(succeed(
            fixture
                .with_plan(&["image", "build"], "candidate")
                .arg(BASE),
        ))
    };
    plan("true", true);
    let _of_base = build();
    fixture.commit(&[("lock", "second")]);
    let _of_candidate = build();
    let base = "--base=HEAD~";
    fixture
        .run_with(&[base])
        .cannot_verify("CONTEXT_CHANGED")
        .has("/approval", ());
    plan("{context: true}", false);
    fixture
        .run_with(&[base])
        .cannot_verify("MANIFEST_INVALID")
        .says("hidden cases");
    plan("{context: true}", true);
    let refused = fixture.run_with(&[base]);
    refused
        .cannot_verify("CONTEXT_CHANGED")
        .has("/approval/covers", ["lock"]);
    fixture
        .run_with(&[base, &refused.approval()])
        .verified()
        .says("from the approved context");
}

#[test]
fn shards_share_the_own_tests_and_have_to_agree_on_the_approvals() {
    let fixture = shop("true");
    fixture.write(CODE, OLD.replace('1', "2"));
    fixture.write(TESTS, OLD_TESTS.replace('1', "2"));
    fixture.write(
        "tests/test_more.py",
        "import shop\ndef test_more(): assert shop.price() > 1",
    );
    let shard = |words: &[&str]| fixture.shard_against_head(words);
    let run_all = |flags: &[&str]| {
        for (share, out) in [("1/2", "one"), ("2/2", "two")] {
            succeed(shard(&["run", share, "--out", out]).args(flags));
        }
    };
    let merge = |flags: &[&str]| Outcome::of(shard(&["merge", "one", "two"]).args(flags));
    run_all(&[]);
    let approve = merge(&[]).red().approval();
    run_all(&[&approve]);
    merge(&[&approve]).verified().counts(3, 3, 3);
    merge(&[]).cannot_verify("SHARDS_INVALID").says("approval");
}
