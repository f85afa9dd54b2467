use std::time::Duration;

use super::testing::v1;
use super::{Mode, Plan};

const TESTS: &str = "runner: pytest, code: [pkg]";

fn read(runtime: &str, of_group: &str, of_tests: &str) -> Result<Plan, String> {
    let groups = format!("groups: [{{name: unit, tests: {{{of_tests}}}, {of_group}}}]");
    v1(runtime, &groups).map_err(|error| error.to_string())
}

fn folder() -> String {
    format!("{{path: hidden, sha256: {}}}", "a".repeat(64))
}

#[test]
fn a_group_of_the_bases_tests_needs_the_base_and_holds_no_secret() {
    let plan = read("python", "", TESTS).unwrap();
    let (_, tests) = plan.split_tests().next().unwrap();
    assert_eq!(tests.timeout, Duration::from_secs(60));
    assert_eq!(tests.min_split, 0.5);
    assert!(plan.need_for_base(Mode::Oracle).is_some());
    assert!(plan.holds_no_secret());
    assert!(!plan.has_hidden_cases());
}

#[test]
fn hidden_tests_a_model_solution_cases_and_marked_values_are_secrets() {
    let hidden = read("python", "", &format!("{TESTS}, from: {}", folder())).unwrap();
    assert!(hidden.has_hidden_cases());
    assert!(!hidden.holds_no_secret());

    let solution = read("python", &format!("reference: {}", folder()), TESTS).unwrap();
    assert!(!solution.holds_no_secret());

    let group = format!("{{name: unit, tests: {{{TESTS}}}}}");
    let cases = "{name: cases, module: pkg, export: f, cases: [{expected: 1}]}";
    let mixed = v1("python", &format!("groups: [{group}, {cases}]")).unwrap();
    assert!(!mixed.holds_no_secret());

    let env = "env: {TOKEN: {$holdout: secret, value: a-long-secret-value}}";
    let marked = v1("python", &format!("{env}\ngroups: [{group}]")).unwrap();
    assert!(!marked.holds_no_secret());
}

#[test]
fn a_group_of_tests_that_breaks_a_rule_is_refused() {
    let two_revisions = format!("reference: {{rev: [base, {}]}}", "a".repeat(40));
    for (runtime, of_group, of_tests, rule) in [
        ("node", "", TESTS, "runtime: python"),
        ("python", "", "runner: jest, code: [a]", "runtime: node"),
        ("python", "cases: []", TESTS, "either tests or cases"),
        ("python", "public: true", TESTS, "tests are public"),
        ("python", &two_revisions, TESTS, "one revision"),
        ("python", "", "runner: nose, code: [a]", "one of pytest"),
        ("python", "", "runner: pytest", "\"code\" is missing"),
        ("python", "", "runner: pytest, code: []", "is empty"),
        ("python", "", &format!("{TESTS}, min_split: 2"), "0 to 1"),
        (
            "python",
            "",
            &format!("{TESTS}, from: {{path: a}}"),
            "sha256",
        ),
    ] {
        let error = read(runtime, of_group, of_tests).err().unwrap();
        assert!(error.contains(rule), "{error}");
    }
}

#[test]
fn files_are_told_apart_as_tests_as_code_or_as_neither() {
    let keys = "runner: pytest, code: [pkg, test_kit.py], files: [pkg/checks.py], \
                args: [-q, ., 'spec/a.py::b', ./examples/, --ignore, docs]";
    let plan = read("python", "", keys).unwrap();
    let (_, tests) = plan.split_tests().next().unwrap();
    let kind = |path: &str| {
        (
            tests.is_test(path.as_bytes()),
            tests.is_code(path.as_bytes()),
        )
    };
    for path in [
        "pkg/checks.py",
        "pkg/test_a.py",
        "pkg/a_test.py",
        "pkg/conftest.py",
        "pkg/tests/data.json",
        "test/helper.py",
        "tests.py",
        "pytest.ini",
        "testing/helper.py",
        "spec/a.py",
        "examples/a.txt",
    ] {
        assert_eq!(kind(path), (true, false), "{path}");
    }
    for path in ["pkg/a.py", "pkg/testing/a.py", "pkg/test.py", "test_kit.py"] {
        assert_eq!(kind(path), (false, true), "{path}");
    }
    for path in ["setup.py", "docs/a.py", "spec/b.py", "examples.py"] {
        assert_eq!(kind(path), (false, false), "{path}");
    }
}

#[test]
fn a_node_suites_files_are_told_apart_by_nodes_names() {
    let keys = "runner: mocha, code: [src], args: [-r, tools/hook.js, checks]";
    let plan = read("node", "", keys).unwrap();
    let (_, tests) = plan.split_tests().next().unwrap();
    // Each path has whether it is a test, and whether the code must not read it.
    for (path, is_test, is_withheld) in [
        ("src/a.test.ts", true, true),
        ("src/__tests__/a.tsx", true, true),
        ("src/__snapshots__/a.test.ts.snap", true, true),
        ("src/a.test.js.snapshot", true, true),
        ("test.js", true, true),
        ("spec/a.js", true, true),
        ("checks/a.js", true, true),
        ("test/input.json", true, false),
        ("src/babel.config.js", true, false),
        ("src/t-test.js", false, false),
        ("src/spec/a.js", false, false),
        ("src/api.spec.json", false, false),
        ("tools/hook.js", false, false),
    ] {
        let bytes = path.as_bytes();
        assert_eq!(tests.is_test(bytes), is_test, "{path}");
        let is_telling = tests.conventions().is_telling(bytes);
        assert_eq!(is_test && is_telling, is_withheld, "{path}");
    }
}
