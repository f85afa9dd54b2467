//! Tests what a green says of the changed lines that nothing public has run.

use serde_json::{Value, json};

use crate::support::fixture::{Fixture, node_runners_image, pytest_image};
use crate::support::github::GitHub;
use crate::support::runner::Job;

const PYTHON: &str = "def f(n):\n    return n\n";
const NEW_PYTHON: &str = "def f(n):\n    if n > 9:\n        n = 9\n        return n\n    return n\n\ndef g():\n    return 2\n";
const NODE: &str = "exports.f = (n) => {\n  return n;\n};\n";
const NEW_NODE: &str =
    "exports.f = (n) => {\n  if (n > 9) {\n    n = 9;\n    return n;\n  }\n  return n;\n};\n";

fn ranges(path: &str, lines: &[(u32, u32)]) -> Value {
    let range = |&(first, last)| json!({ "path": path, "first": first, "last": last });
    lines.iter().map(range).collect()
}

fn with_tests(fixture: &Fixture, image: &str, runtime: &str, tests: &str) {
    let plan = format!(
        "protocol: holdout-v1\nimage: {image}\nruntime: {runtime}\ngroups: [{{name: a, tests: {{{tests}}}}}]"
    );
    fixture.plan("plan.yaml", plan);
}

#[test]
fn a_changes_own_tests_count_as_running_a_line() {
    let test = "import m\n\ndef test_f():\n    assert m.f(1) == 1\n";
    let fixture = Fixture::new(&[("m.py", PYTHON), ("tests/test_m.py", test)]);
    with_tests(
        &fixture,
        pytest_image(),
        "python",
        "runner: pytest, code: [m.py], args: [tests]",
    );
    fixture.write("m.py", NEW_PYTHON);
    fixture.write(
        "tests/test_g.py",
        "import m\n\ndef test_g():\n    assert m.g() == 2\n",
    );
    fixture
        .run_with(&["--base=HEAD"])
        .verified()
        .has(
            "/changed_lines",
            json!({ "measured": 4, "not_run": 2, "ranges": ranges("m.py", &[(3, 4)]) }),
        )
        .says("Public tests and cases missed 2 of 4 changed lines. That is the code's own word");
}

#[test]
fn lines_are_followed_into_jests_sandbox_and_a_new_file() {
    let test = "const m = require('./m');\ntest('f', () => expect(m.f(1)).toBe(1));\n";
    let fixture = Fixture::new(&[("package.json", "{}"), ("m.js", NODE), ("m.test.js", test)]);
    with_tests(
        &fixture,
        node_runners_image(),
        "node",
        "runner: jest, code: [m.js]",
    );
    fixture.write("m.js", "module.exports = require('./new');\n");
    fixture.write("new.js", NEW_NODE);
    fixture
        .run_with(&["--base=HEAD"])
        .verified()
        .has("/changed_lines/ranges", ranges("new.js", &[(3, 4)]));
}

#[test]
fn what_a_hidden_case_runs_is_not_told_and_a_red_says_nothing() {
    for (runtime, module, path, [old, new]) in [
        ("python", "m", "m.py", [PYTHON, NEW_PYTHON]),
        ("node", "m.js", "m.js", [NODE, NEW_NODE]),
    ] {
        let fixture = Fixture::new(&[(path, old)]);
        fixture.write(path, new);
        let run = |hidden: u32| {
            let cases = format!(
                "{{args: [1], expected: 1, public: true}}, {{args: [20], expected: {hidden}}}"
            );
            fixture.v1(
                runtime,
                &format!("groups: [{{name: a, module: {module}, export: f, cases: [{cases}]}}]"),
            );
            fixture.run_with(&["--base=HEAD"])
        };
        run(9)
            .verified()
            .has("/changed_lines/ranges/0", &ranges(path, &[(3, 4)])[0]);
        run(20)
            .red()
            .has("/changed_lines", Value::Null)
            .never_says("changed line");
    }
}

#[test]
fn code_that_fails_with_probes_in_it_stays_green_and_says_so() {
    let fixture = Fixture::new(&[("m.py", PYTHON)]);
    fixture.write(
        "m.py",
        format!("assert 'hold' + 'out' not in open(__file__).read()\n{PYTHON}"),
    );
    fixture.v1("python", "groups: [{name: a, public: true, module: m, export: f, cases: [{args: [1], expected: 1}]}]");
    fixture
        .run_with(&["--base=HEAD"])
        .verified()
        .has("/changed_lines", Value::Null)
        .says("lines ran is unknown");
}

#[test]
fn the_check_run_links_to_those_lines_and_annotates_them() {
    let fixture = Fixture::new(&[("m.py", PYTHON)]);
    fixture.v1("python", "groups: [{name: a, public: true, module: m, export: f, cases: [{args: [1], expected: 1}]}]");
    fixture.git(&["clone", ".", "../base"]);
    let head = fixture.commit(&[("m.py", NEW_PYTHON)]);
    let github = GitHub::plain();
    let step = Job::new(&fixture, &github).input("base", "base").run();
    let link = format!("- [`m.py:3-4`](https://github.example/acme/widget/blob/{head}/m.py#L3-L4)");
    assert!(
        step.summary.starts_with("## ✅ The one case passed\n") && step.summary.contains(&link),
        "{}",
        step.summary
    );
    let annotation = &github.concluded("success")["annotations"][0];
    assert_eq!([&annotation["start_line"], &annotation["end_line"]], [3, 4]);
    assert_eq!(annotation["annotation_level"], "notice");
}
