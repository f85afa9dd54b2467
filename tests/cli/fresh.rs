//! Tests generated cases: what they catch, what they show, and that honest code passes them.

use serde_json::{Value, json};

use crate::support::engine::Proxy;
use crate::support::fixture::Fixture;
use crate::support::succeed;

const SHOUT: &str = "def f(text): return text.upper() + '!'";
const BASE: [&str; 3] = ["--base=HEAD", "--jobs=1", "--shrink-secs=60"];

/// Makes a fixture whose one group has `keys`, and compares [`SHOUT`] with the base.
fn shouting(keys: &str) -> Fixture {
    let fixture = Fixture::new(&[("m.py", SHOUT)]);
    fixture.v1(
        "python",
        &format!("groups: [{{name: a, module: m, export: f, reference: {{rev: base}}, {keys}}}]"),
    );
    fixture
}

/// Gives the cases that `holdout plan sample` prints.
fn sample(fixture: &Fixture) -> Vec<Value> {
    let lines = succeed(
        fixture
            .with_plan(&["plan", "sample"], "candidate")
            .args(&BASE[..2]),
    );
    lines
        .split('\n')
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn a_table_of_every_case_that_it_has_met_is_red_and_honest_code_is_not() {
    let fixture = shouting(
        "cases: [{args: [hello there]}, {args: [b], expected: B!}], generate: {count: 40, mutate: true}",
    );
    fixture.write("m.py", format!("{SHOUT}\n# harmless"));
    let proxy = Proxy::plain();
    fixture
        .run_with(&[&BASE[..], &["--engine", &proxy.url()]].concat())
        .verified()
        .counts(42, 42, 42);
    assert!(proxy.has_sent("hello there") && !proxy.has_sent("HELLO THERE"));
    assert_eq!(proxy.requests("POST", "/volumes/create").len(), 2);
    proxy.assert_nothing_is_left();

    let met = sample(&fixture);
    assert_eq!(met, sample(&fixture));
    let mut table = json!({ "hello there": "HELLO THERE!", "b": "B!" });
    for case in &met {
        table[case["args"][0].as_str().unwrap()] = case["expected"].clone();
    }
    fixture.write("table.json", table.to_string());
    fixture.write("m.py", "import json\nf = json.load(open('table.json')).get");
    fixture
        .run_with(&BASE)
        .red()
        .has("/failures", ())
        .never_says("hello")
        .says("holdout plan approve trusted/plan.yaml");
}

#[test]
fn a_failure_is_shrunk_and_stays_as_public_or_hidden_as_it_was() {
    let keys = "generate: {count: 30, args: [{type: string, pattern: '^[a-c]{0,9}z?[a-c]{0,9}$'}]}";
    let wrong = "def f(text): return text.upper().replace('Z', '') + '!'";
    let fixture = shouting(&format!("public: true, {keys}"));
    fixture.write("m.py", wrong);
    let failures = fixture.run_with(&BASE).red().says("shrunk to").report["failures"].clone();
    let small: Vec<_> = failures
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|failure| failure.get("counterexample"))
        .collect();
    assert_eq!(
        small,
        [&json!({ "call": "m: f(\"z\")", "expected": "\"Z!\"", "actual": "\"!\"" })]
    );

    let fixture = shouting(&format!(
        "public: true, cases: [{{args: [z], public: false}}], {keys}"
    ));
    fixture.write("m.py", wrong);
    fixture
        .run_with(&BASE)
        .red()
        .never_says("f(")
        .never_says("generated[");
    let revealed = fixture.run_with(&[&BASE[..], &["--reveal"]].concat());
    revealed.says("shrunk to m: f(\"z\")").has("/failures", ());
}

#[test]
fn public_cases_owe_nothing_to_hidden_ones() {
    let fixture = shouting(
        "cases: [{args: [open], public: true}, {args: ['§§§§§§']}], generate: {count: 200, mutate: true, public: true}",
    );
    assert!(!json!(sample(&fixture)).to_string().contains('§'));
    let mut in_actions = fixture.with_plan(&["plan", "sample"], "candidate");
    let refused = in_actions.env("GITHUB_ACTIONS", "true").output().unwrap();
    assert_eq!((refused.status.code(), refused.stdout.len()), (Some(2), 0));
}

#[test]
fn inputs_that_the_reference_cannot_answer_are_replaced() {
    let reference = "import os, time
def f(n, *, unit):
    if n == 1: raise KeyError(n)
    if n == 2: return os.urandom(8).hex()
    if n == 3: time.sleep(1.2)
    return [n, unit]";
    let fixture = Fixture::new(&[("m.py", reference)]);
    let plan = |errors| {
        let generate = format!(
            "{{count: 6, errors: {errors}, args: [{{enum: [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3]}}], kwargs: {{unit: {{const: m}}}}}}"
        );
        format!(
            "case_timeout_secs: 4\ngroups: [{{name: a, module: m, export: f, reference: {{rev: base}}, generate: {generate}}}]"
        )
    };
    fixture.write("m.py", "def f(n, *, unit): return [0, unit]");
    fixture
        .v1("python", &plan("skip"))
        .run_with(&BASE[..1])
        .verified()
        .counts(6, 6, 6);
    let only_throws = plan("compare")
        .replace("0, 0, 0, 0, ", "")
        .replace(", 2, 2, 3", "");
    fixture.write("m.py", "def f(n, *, unit): raise KeyError('other words')");
    fixture
        .v1("python", &only_throws)
        .run_with(&BASE)
        .verified();
    fixture.write("m.py", "def f(n, *, unit): raise ValueError(n)");
    fixture.run_with(&BASE).red().counts(6, 6, 0);
}

#[test]
fn a_reference_that_is_usable_on_under_a_tenth_cannot_verify() {
    let fixture = Fixture::new(&[("m.py", "def f(n):\n    assert n == 0\n    return n")]);
    let plan = |values: Vec<u32>| {
        let generate = format!("{{count: 30, args: [{{enum: {values:?}}}]}}");
        format!(
            "isolation: shared\ngroups: [{{name: a, module: m, export: f, reference: {{rev: base}}, generate: {generate}}}]"
        )
    };
    fixture
        .v1("python", &plan((0..4).collect()))
        .run_with(&BASE)
        .verified();
    let outcome = fixture
        .v1("python", &plan((0..60).collect()))
        .run_with(&BASE);
    outcome
        .cannot_verify("REFERENCE_UNUSABLE")
        .counts(30, 0, 0)
        .says("under a tenth: it threw");
}

#[test]
fn steps_and_commands_are_generated_too() {
    let stack = "exports.Stack = class { #a = []; push(x) { this.#a.push(x); return this; } pop() { return this.#a.pop() ?? null; } };";
    let fixture = Fixture::new(&[("s.cjs", stack), ("up", "#!/bin/sh\nprintf %s \"$1\"; cat")]);
    let steps = "[{call: push, args: [1]}, {call: pop, expected: 1}]";
    let group = format!(
        "name: a, module: s.cjs, export: Stack, reference: {{rev: base}}, cases: [{{steps: {steps}}}]"
    );
    fixture.v1(
        "node",
        &format!(
            "isolation: shared\ngroups: [{{{group}, generate: {{count: 300, mutate: true}}}}]"
        ),
    );
    fixture.write("s.cjs", stack.replace("return this;", ""));
    fixture.run_with(&BASE).verified();
    fixture.write("s.cjs", stack.replace("#a.pop", "#a.shift"));
    fixture.run_with(&BASE).red();

    let generate = "{count: 2, args: [{pattern: '^[a-z]+$'}], stdin: {type: string, minLength: 1}}";
    fixture.v1(
        "command",
        &format!(
            "groups: [{{name: a, command: [./up], reference: {{rev: base}}, generate: {generate}}}]"
        ),
    );
    fixture.run_with(&BASE).verified();
    fixture.write("up", "#!/bin/sh\nprintf %s \"$1\"");
    fixture.run_with(&BASE).red().counts(2, 2, 0);
}

#[test]
fn drawn_inputs_are_checked_as_the_written_cases_are() {
    let fixture = Fixture::new(&[("m.py", "def f(items, first): items.sort(reverse=first)")]);
    let case = "{args: [[1, 2], true], expected: null, args_after: [[2, 1], true]}";
    let generate = "{count: 30, args: [{type: array, items: {type: integer}}]}";
    let group = format!(
        "name: a, module: m, export: f, reference: {{rev: base}}, cases: [{case}], generate: {generate}"
    );
    fixture.v1("python", &format!("groups: [{{{group}}}]"));
    fixture.write(
        "m.py",
        "def f(items, first):\n    if items == [1, 2]: items.reverse()",
    );
    fixture.run_with(&BASE).red();
}

#[test]
fn generation_that_gives_nothing_new_is_not_passed_over() {
    let fixture = Fixture::new(&[("m.py", "def f(x): return 1")]);
    let plan = |generate| {
        format!(
            "groups: [{{name: a, module: m, export: f, reference: {{rev: base}}, cases: [{{args: [null]}}], generate: {generate}}}]"
        )
    };
    fixture
        .v1("python", &plan("{count: 9, mutate: true}"))
        .run_with(&BASE)
        .cannot_verify("REFERENCE_UNUSABLE");
    fixture
        .v1("python", &plan("{count: 9, args: [{type: boolean}]}"))
        .run_with(&BASE)
        .verified()
        .says("test little");
}
