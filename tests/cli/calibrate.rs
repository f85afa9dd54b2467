//! Tests `holdout plan calibrate`, which tries a plan on the trusted code, on controls and on
//! mutants.

use serde_json::{Value, json};

use crate::support::fixture::Fixture;
use crate::support::{assert_valid, schema};

const PYTHON: &str = "LIMIT = 10
def f(n):
    while n > LIMIT:
        n -= 7
    return n
def unused(n):
    return n * 2
";
const NODE: &str = "const LIMIT = 10;
exports.f = (n) => {
  while (n > LIMIT) n -= 7;

  return n;
};
exports.unused = (n) => n * 2;
";

fn calibrate(fixture: &Fixture, flags: &[&str]) -> (Option<i32>, Value) {
    let output = fixture
        .with_plan(&["plan", "calibrate", "--json"], "candidate")
        .args(flags)
        .output()
        .unwrap();
    let result = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    assert_valid(&schema("calibration-v1"), &result);
    (output.status.code(), result)
}

/// Finds the mutant that has this `replacement`, and gives its line and how it ended.
fn line_and_fate(result: &Value, replacement: &str) -> (Value, Value) {
    let mutant = result["mutants"]
        .as_array()
        .unwrap()
        .iter()
        .find(|mutant| mutant["replacement"] == replacement);
    mutant
        .map(|mutant| (mutant["line"].clone(), mutant["fate"].clone()))
        .unwrap_or_else(|| panic!("no {replacement} in {result}"))
}

#[test]
fn mutants_are_killed_survive_hang_or_are_not_reached() {
    for (runtime, module, source) in [("python", "m.py", PYTHON), ("node", "m.cjs", NODE)] {
        let fixture = Fixture::new(&[
            (module, source),
            ("other.py", "X = 1 + 2"),
            ("other.js", "exports.x = 1 + 2;"),
        ]);
        let group = |name, cases| {
            format!("- {{name: {name}, module: {module}, export: f, cases: [{cases}]}}")
        };
        let groups = [
            group("weak", "{args: [3], expected: 3}"),
            group(
                "fair",
                "{args: [11], expected: 4}, {args: [20], expected: 6}",
            ),
        ];
        fixture.v1(runtime, &format!("groups:\n{}", groups.join("\n")));
        let (exit, result) = calibrate(&fixture, &["--min-score=50"]);
        assert_eq!(exit, Some(0), "{result}");
        assert_eq!(line_and_fate(&result, "11"), (json!(1), json!("killed")));
        assert_eq!(
            line_and_fate(&result, "n >= LIMIT"),
            (json!(3), json!("survived"))
        );
        assert_eq!(line_and_fate(&result, "n += 7").1, "hung");
        assert_eq!(
            line_and_fate(&result, "n / 2"),
            (json!(7), json!("unreached"))
        );
        assert!(result["groups"][0]["score"].as_f64() < result["groups"][1]["score"].as_f64());
        assert_eq!(
            result["groups"][0]["passing_controls"],
            json!(["constant", "first_argument", "public_table"])
        );
        assert_eq!(result["groups"][1]["passing_controls"], json!([]));
        assert!(!result.to_string().contains("other."));
        assert_eq!(fixture.git(&["status", "--porcelain", "--ignored"]), "");
    }
}

#[test]
fn a_low_score_fails_and_the_summary_lists_the_survivors() {
    let fixture = Fixture::new(&[("m.py", "def f(n):\n    return n > 5")]);
    let cases = "[{args: [0], expected: false}, {args: [9], expected: true}]";
    fixture.v1(
        "python",
        &format!("groups: [{{name: a, module: m, export: f, cases: {cases}}}]"),
    );
    let output = fixture
        .with_plan(&["plan", "calibrate", "--min-score=99"], "candidate")
        .output()
        .unwrap();
    let summary = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1), "{summary}");
    assert!(
        summary.contains("m.py:2: n > 5  ->  n >= 5") && summary.contains("FAIL: The score of"),
        "{summary}"
    );
    assert!(
        String::from_utf8(output.stderr)
            .unwrap()
            .contains("testing mutants")
    );
}

#[test]
fn wrong_and_unstable_cases_are_named_and_a_dull_generator_is_told() {
    let fixture = Fixture::new(&[(
        "m.py",
        "import os\ndef f(n): return os.urandom(8).hex() if n == -1 else n == 1",
    )]);
    let cases = "[{name: typo, args: [1], expected: false}, {name: dice, args: [-1], expected: a}, {args: [1], expected: true, public: true}]";
    let generate =
        "reference: {rev: base}, generate: {count: 20, args: [{type: integer, minimum: 2}]}";
    fixture.v1(
        "python",
        &format!("groups: [{{name: a, module: m, export: f, cases: {cases}, {generate}}}]"),
    );
    let (exit, result) = calibrate(&fixture, &["--max-mutants=0"]);
    let group = &result["groups"][0];
    assert_eq!(
        (exit, &group["wrong"], &group["unstable"]),
        (
            Some(1),
            &json!(["cases[0] typo"]),
            &json!(["cases[1] dice"])
        )
    );
    assert_eq!(group["passing_controls"], json!(["public_table"]));
    assert!(
        result["warnings"]
            .to_string()
            .contains("20 of 20 generated inputs get the same answer"),
        "{result}"
    );
}

#[test]
fn sources_are_mutated_before_the_build() {
    let fixture = Fixture::new(&[
        ("src/m.ts", "exports.f = (n) => n + 1;"),
        (".gitignore", "dist"),
    ]);
    let build =
        "build: {commands: [[sh, -c, 'mkdir dist && cat src/m.ts > dist/m.cjs']], outputs: [dist]}";
    let cases = "[{args: [1], expected: 2}, {args: [2], expected: 3}]";
    fixture.v1(
        "node",
        &format!("{build}\ngroups: [{{name: a, module: dist/m.cjs, export: f, cases: {cases}}}]"),
    );
    let (exit, result) = calibrate(&fixture, &[]);
    assert_eq!(
        (exit, &result["score"], &result["mutants"][0]["file"]),
        (Some(0), &json!(100.0), &json!("src/m.ts"))
    );
}
