//! Tests the three kinds of isolation: what a case can leave for the next, and that a bad case
//! costs only itself.

use crate::support::fixture::Fixture;
use crate::table::*;

const NODE: &str = r#"
const fs = require("fs");
let calls = 0;
exports.ok = () => 1;
exports.calls = () => ++calls;
exports.traces = () => { const found = fs.readdirSync("/tmp").length + fs.readdirSync("/dev/shm").length;
                         fs.mkdirSync("/tmp/a/b", { recursive: true }); fs.writeFileSync("/dev/shm/a", ""); return found; };
exports.exit = () => process.exit(0);
exports.hang = () => { for (;;); };
exports.hog = () => { const all = []; for (let i = 0; i < 20; i++) all.push(Buffer.alloc(5e7, 1)); return 1; };
exports.fill = () => { for (let i = 0; i < 20; i++) fs.appendFileSync("/tmp/full", Buffer.alloc(1 << 20)); return 1; };
exports.forge = () => { fs.writeSync(3, '[{"value":1,"completed":9}]\n'); for (;;); };
exports.flood = () => { for (let i = 0; i < 1000; i++) fs.writeSync(3, "x".repeat(1e6)); return 1; };
exports.spawn = () => { for (let i = 0; i < 100; i++) require("child_process").spawn("sleep", ["100"], { stdio: "ignore" }); return 1; };
exports.late = () => { setTimeout(() => { throw new Error("late"); }, 20); return 1; };
exports.wait = () => new Promise((done) => setTimeout(done, 100, 1));
"#;

const PYTHON: &str = r#"
import os, time
count = 0
def ok(): return 1
def calls():
    global count
    count += 1
    return count
def traces():
    found = len(os.listdir("/tmp") + os.listdir("/dev/shm"))
    os.makedirs("/tmp/a/b", exist_ok=True)
    open("/dev/shm/a", "w").close()
    return found
def exit(): os._exit(0)
def hang():
    while True: pass
def hog(): return len([b"x" * 50_000_000 + bytes(i) for i in range(20)])
def fill():
    with open("/tmp/full", "wb") as file: file.write(bytes(20 << 20))
def everywhere(data):
    for descriptor in range(3, 10):
        try: os.write(descriptor, data)
        except OSError: pass
def forge():
    everywhere(b'[{"value":1,"completed":9}]\n')
    hang()
def flood():
    for _ in range(1000): everywhere(b"x" * 1_000_000)
def spawn():
    for _ in range(100):
        if os.fork() == 0: time.sleep(100)
"#;

/// Calls `test` for Node and for Python, with the fixture, the runtime and a group's `module` key.
fn each_runtime(test: impl Fn(&Fixture, &str, &str)) {
    let fixture = Fixture::new(&[("m.cjs", NODE), ("m.py", PYTHON)]);
    test(&fixture, "node", "module: m.cjs");
    test(&fixture, "python", "module: m");
}

#[test]
fn a_case_that_hangs_crashes_or_floods_costs_only_itself() {
    each_runtime(|fixture, runtime, target| {
        let mut rows = vec![
            ("export: exit, throws: {}", CRASHED),
            (
                "export: hang, expected: 1, case_timeout_secs: 1",
                "timed_out",
            ),
            ("export: hog, expected: 1", "out_of_memory"),
            ("export: forge, expected: 1", "invalid_answer"),
            ("export: flood, expected: 1", "invalid_answer"),
        ];
        rows.extend([("export: ok, expected: 1", PASS); 8]);
        let limits = "limits: {memory_mib: 256, pids: 64, tmp_mib: 8}\ncase_timeout_secs: 60";
        let outcome = assert_rows(
            fixture,
            runtime,
            &format!("{limits}\nisolation: shared"),
            target,
            &rows,
        );
        outcome.cannot_verify("EXECUTION_FAILED").counts(13, 8, 8);
        rows.push(("export: fill, expected: 1", THREW));
        rows.push((
            "export: spawn, expected: 1",
            if runtime == "node" { CRASHED } else { THREW },
        ));
        assert_rows(fixture, runtime, limits, target, &rows).red();
    });
}

#[test]
fn only_shared_lets_a_case_see_an_earlier_one() {
    each_runtime(|fixture, runtime, target| {
        let group = |export, expected| {
            format!(
                "- {{name: {export}, {target}, export: {export}, cases: [{}]}}\n",
                vec![format!("{{expected: {expected}}}"); 2].join(",")
            )
        };
        for (isolation, passed) in [("container", 4), ("process", 4), ("shared", 2)] {
            let outcome = fixture
                .v1(
                    runtime,
                    &format!(
                        "isolation: {isolation}\ngroups:\n{}{}",
                        group("calls", 1),
                        group("traces", 0)
                    ),
                )
                .run_with(&["--jobs", "1"]);
            outcome
                .counts(4, 4, passed)
                .has("/oracle_assurance/isolation", isolation)
                .has("/oracle_assurance/runtime", runtime);
            outcome.has(
                "/oracle_assurance/cases_isolated_by_engine",
                isolation == "container",
            );
        }
    });
}

#[test]
fn an_error_from_a_timer_left_behind_does_not_end_a_later_case() {
    let fixture = Fixture::new(&[("m.cjs", NODE)]);
    let cases = ["{steps: [{call: wait}, {call: late}]}"; 3].join(",");
    fixture
        .v1(
            "node",
            &format!("isolation: shared\ngroups: [{{name: a, module: m.cjs, cases: [{cases}]}}]"),
        )
        .run_with(&["--jobs", "1"])
        .verified();
}

#[test]
fn the_budget_and_fail_fast_leave_cases_unanswered() {
    let fixture = Fixture::new(&[("m.py", PYTHON)]);
    let group = |export| {
        format!(
            "groups: [{{name: a, module: m, export: {export}, cases: [{}]}}]",
            ["{expected: 2}"; 20].join(",")
        )
    };
    fixture
        .v1("python", &format!("budget_secs: 3\n{}", group("hang")))
        .run()
        .cannot_verify("BUDGET_EXCEEDED")
        .counts(20, 0, 0);
    fixture
        .v1("python", &group("ok"))
        .run_with(&["--fail-fast", "--jobs", "1"])
        .red()
        .counts(20, 1, 0);
}

#[test]
fn one_modules_imports_neither_mend_nor_break_anothers() {
    let fixture = Fixture::new(&[
        ("a.py", "base = 1\nfrom b import f"),
        ("b.py", "from a import base\ndef f(): return base"),
        ("a.cjs", "globalThis.base = 1; exports.f = () => base;"),
        ("b.cjs", "const one = base; exports.f = () => one;"),
    ]);
    for (runtime, ending) in [("python", ""), ("node", ".cjs")] {
        for isolation in ["process", "shared"] {
            let groups = ["a", "b"].map(|name| {
                format!(
                    "{{name: {name}, module: {name}{ending}, export: f, cases: [{{expected: 1}}]}}"
                )
            });
            let outcome = fixture
                .v1(
                    runtime,
                    &format!("isolation: {isolation}\ngroups: [{}]", groups.join(",")),
                )
                .run();
            outcome
                .cannot_verify("LOAD_FAILED")
                .counts(2, 1, 1)
                .says("Loading \"b");
        }
    }
}

#[test]
fn neither_loading_nor_a_pending_case_uses_up_a_cases_time() {
    let slow =
        "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500); exports.ok = () => 1;";
    let fixture = Fixture::new(&[("m.cjs", NODE), ("slow.cjs", slow)]);
    let counted = "{name: a, module: slow.cjs, export: ok, case_timeout_secs: 1.4, cases: [{expected: 1}, {expected: 1}]}";
    let pending = "{name: b, pending: true, public: true, module: m.cjs, export: hang, case_timeout_secs: 60, cases: [{expected: 1}]}";
    fixture
        .v1(
            "node",
            &format!("budget_secs: 12\ngroups: [{counted}, {pending}]"),
        )
        .run()
        .verified()
        .has("/pending/completed", 0);
}

#[test]
fn an_answer_that_takes_hours_to_judge_ends_with_the_budget() {
    let fixture = Fixture::new(&[(
        "m.py",
        "def f():\n    value = 1\n    for _ in range(100): value = [value]\n    return value",
    )]);
    let proxy = crate::support::engine::Proxy::plain();
    let schema = "{type: array, anyOf: [{items: {$ref: '#'}}, {items: {$ref: '#'}, minItems: 1}]}";
    fixture.v1(
        "python",
        &format!("budget_secs: 4\ngroups: [{{name: a, module: m, export: f, cases: [{{schema: {schema}}}]}}]"),
    );
    fixture
        .run_with(&["--engine", &proxy.url()])
        .cannot_verify("BUDGET_EXCEEDED");
    proxy.assert_nothing_is_left();
}
