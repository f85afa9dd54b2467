//! Tests the `python` runtime: its fork server, that modules of each kind load, and that values
//! arrive and return exactly.

use crate::support::fixture::Fixture;
use crate::table::*;

const MODULE: &str = r#"
import asyncio, collections, dataclasses, fractions, os, sys, threading, time

def same(value): return value
def run(source, *args, **kwargs): return eval(source, globals(), {"args": args, "kwargs": kwargs})
def fail(error): raise error
async def later(value):
    await asyncio.sleep(0)
    return value
async def stream():
    yield await later(1)
def cycle():
    items = []
    items.append(items)
    return items
def knot():
    error = KeyError("knot")
    error.args += (error,)
    raise error from error

class Agreeable:
    def __eq__(self, other): return True
class AgreeableText(str):
    __eq__ = Agreeable.__eq__

@dataclasses.dataclass
class Account:
    balance: int = 0
    _log: tuple = ()
    def deposit(self, amount):
        if amount <= 0: raise ValueError("amount must be positive")
        self.balance += amount
    async def audit(self): return await later(self.balance)
"#;

/// Gives a case that evaluates the Python expression in `source`.
fn run(source: &str, rest: &str) -> String {
    format!("export: run, args: [\"{source}\"], {rest}")
}

fn groups(targets: &[(&str, &str)]) -> String {
    let groups = targets.iter().map(|(module, cases)| {
        format!("- {{name: {module}, module: {module}, export: f, cases: [{cases}]}}\n")
    });
    format!("groups:\n{}", groups.collect::<String>())
}

#[test]
fn values_and_expectations() {
    let fixture = Fixture::new(&[("m.py", MODULE)]);
    let same = |value: &str| format!("export: same, args: [{value}], expected: {value}");
    let rows = [
        (same("[1.5777777777770001, 1e300, 5e-324, \"\\0é😀\", 9007199254740993, <float inf>, <bytes AP8=>, <object {$holdout: 1}>]"), PASS),
        (same("[<tuple [1, []]>, <set [1, <tuple [2]>, <set [3]>]>, <map [[1, a], [null, b]]>, <decimal '1.10'>, <date 2024-02-29>]"), PASS),
        (same("[<datetime '2024-02-29T01:02:03.5Z'>, <datetime '2024-02-29T01:02:03'>, <duration -P1W2DT3H4M5.000006S>, <duration PT0S>]"), PASS),
        (same(&format!("1{}", "0".repeat(5000))), PASS),
        (same(&"é".repeat(200_000)), PASS),
        (same(&("[".repeat(128) + &"]".repeat(128))), PASS),
        ("export: run, args: ['repr((args, kwargs))', 1.0, 1, {b: 1, a: true}], kwargs: {k: -0.0}, expected: \"((1.0, 1, {'b': 1, 'a': True}), {'k': -0.0})\"".into(), PASS),
        ("export: run, args: ['args[0].balance', <new {export: Account, args: [3]}>], expected: 3".into(), PASS),
        ("export: run, args: ['args[0].sort()', [2, 1]], expected: null, args_after: ['args[0].sort()', [1, 2]]".into(), PASS),
        (run("2 ** 64 + 1", "expected: 18446744073709551616, compare: {rel: 0.1}"), WRONG),
        (run("chr(0xd800)", "expected: \"\\ufffd\""), WRONG),
        (run("True", "expected: 1"), WRONG),
        (run("[float('nan')]", "expected: [null]"), WRONG),
        (run("{1: 'a'}", "expected: {'1': a}"), WRONG),
        (run("Agreeable()", "expected: 1"), WRONG),
        (run("AgreeableText('b')", "expected: a"), WRONG),
        (run("(1, collections.Counter('aa'), Account(2), range(1))", "expected: [1, {a: 2}, {balance: 2}, [0]]"), PASS),
        (run("later(x for x in [1, 2])", "expected: [1, 2]"), PASS),
        (run("stream()", "expected: [1]"), PASS),
        (run("(fail(ValueError()) for _ in [1])", "throws: {type: ValueError}"), PASS),
        (run("iter(int, 1)", "expected: [0]"), UNWRITABLE),
        (run("cycle()", "throws: {}"), UNWRITABLE),
        (run("same", "expected: {}"), UNWRITABLE),
        (run("fractions.Fraction(1, 2)", "expected: {}"), WRONG),
        (run("knot()", "throws: {type: LookupError}"), PASS),
        (run("knot()", "expected: 1"), THREW),
        (run("sys.exit(0)", "throws: {}"), WRONG),
        (run("[os.environ['TZ'], hash('a') == hash('a'), os.environ['PYTHONHASHSEED']]", "expected: [UTC, true, '0']"), PASS),
        ("export: Account, kwargs: {balance: 1}, steps: [{call: deposit, kwargs: {amount: 2}}, {get: balance, expected: 3}, {call: deposit, args: [0], throws: {message: positive}}, {call: audit, expected: 3}]".into(), PASS),
        ("export: Account, steps: [{call: withdraw, throws: {}}]".into(), THREW),
        ("export: Account, args: [1, 2, 3], steps: [{get: balance, throws: {}}]".into(), THREW),
        ("export: run, args: ['iter([1, 2])'], steps: [{call: __iter__}, {call: __next__, expected: 1}]".into(), PASS),
 (run("str(__import__('zoneinfo').ZoneInfo('UTC'))", "expected: UTC"), PASS),
 ("steps: [{call: os.path.join, args: [a, b], expected: a/b}]".into(), PASS),
        (run("[print('x', end=''), os.write(1, bytes([255, 0]))] and 1", "expected: 1, public: true"), PASS),
        (run("[os.write(1, b'x' * 10 ** 6) for _ in range(100)] and 1", "expected: 1, public: true, case_timeout_secs: 60"), PASS),
        (run("threading.Thread(target=time.sleep, args=[1000]).start()", "expected: null"), PASS),
        (run("sys.stdin.read()", "expected: ''"), PASS),
    ];
    let rows: Vec<_> = rows
        .iter()
        .map(|(case, cause)| (case.as_str(), *cause))
        .collect();
    for settings in [
        "case_timeout_secs: 60",
        "case_timeout_secs: 60\nisolation: shared\nenv: {LANG: C}",
    ] {
        assert_rows(&fixture, "python", settings, "module: m", &rows);
    }
}

#[test]
fn half_a_surrogate_pair_goes_there_and_back() {
    let fixture = Fixture::new(&[
        ("m.py", "def f(text): return text"),
        ("m.cjs", "exports.f = (text) => text;"),
    ]);
    for (runtime, module) in [("python", "m"), ("node", "m.cjs")] {
        let plan = serde_json::json!({ "protocol": "holdout-v1", "image": crate::support::image(runtime), "runtime": runtime,
            "groups": [{ "name": "a", "module": module, "export": "f", "cases": [{ "args": ["HALF"], "expected": "HALF" }] }] });
        fixture
            .plan(
                "plan.json",
                plan.to_string().replace("HALF", r"\udc00a\ud800"),
            )
            .run()
            .verified();
    }
}

#[test]
fn modules_are_found_from_the_root_or_src_and_may_be_named_like_the_workers_own() {
    let fixture = Fixture::new(&[
        ("src/pack/__init__.py", ""),
        ("src/pack/one.py", "ONE = 1"),
        (
            "src/pack/inner.py",
            "from .one import ONE\ndef f(): return ONE",
        ),
        (
            "tools/script.py",
            "import beside\ndef f(): return beside.ONE",
        ),
        ("tools/beside.py", "ONE = 1"),
        ("json.py", "def f(): return 1"),
        ("types.py", "raise SystemExit('not the standard one')"),
        ("asyncio.py", "raise SystemExit('not the standard one')"),
        (
            "uses.py",
            "import json, dataclasses\nasync def f(): return json.f()",
        ),
    ]);
    let modules = [
        "pack.inner",
        "src/pack/inner.py",
        "tools/script.py",
        "json",
        "uses",
    ]
    .map(|module| (module, "{expected: 1}"));
    for isolation in ["process", "container"] {
        fixture
            .v1(
                "python",
                &format!("isolation: {isolation}\n{}", groups(&modules)),
            )
            .run()
            .verified();
    }
}

#[test]
fn neither_the_image_nor_committed_bytecode_stands_in_for_a_module() {
    let fixture = Fixture::new(&[
        ("m.py", "def f(): return 1"),
        ("email/utils.py", "def f(): return 1"),
    ]);
    fixture
        .v1("python", &groups(&[("textwrap", "{throws: {}}")]))
        .run()
        .cannot_verify("LOAD_FAILED")
        .says("is not in the tree");
    fixture
        .v1("python", &groups(&[("email.utils", "{expected: 1}")]))
        .run()
        .cannot_verify("LOAD_FAILED")
        .says("is the image's");

    let compile = [
        "-m",
        "compileall",
        "-q",
        "--invalidation-mode=unchecked-hash",
    ];
    crate::support::succeed(
        std::process::Command::new("python3")
            .args(compile)
            .arg(fixture.candidate("m.py")),
    );
    fixture.commit(&[("m.py", "def f(): return 2")]);
    assert!(fixture.git(&["ls-files"]).contains(".pyc"));
    fixture
        .v1("python", &groups(&[("m", "{expected: 1}")]))
        .run()
        .red();
}

#[test]
fn a_module_is_loaded_once_unless_a_fork_would_break_it() {
    let loaded_here = "import os\nLOADER = os.getpid()\n";
    let fixture = Fixture::new(&[
        (
            "plain.py",
            &format!("{loaded_here}def f(): return LOADER == os.getpid()"),
        ),
        (
            "threads.py",
            "from concurrent.futures import ThreadPoolExecutor\npool = ThreadPoolExecutor(1)\npool.submit(int).result()\ndef f(): return pool.submit(int).result()",
        ),
        (
            "seeded.py",
            "import random\nrandom.seed(42)\ndef f(): return random.randrange(10 ** 6)",
        ),
        (
            "opens.py",
            "file = open(__file__, 'rb', 0)\ndef f(): return file.read(4).decode()",
        ),
    ]);
    for (module, expected) in [
        ("plain", "false"),
        ("threads", "0"),
        ("opens", "file"),
        ("seeded", "670487"),
    ] {
        let cases = vec![format!("{{expected: {expected}}}"); 3].join(",");
        fixture
            .v1("python", &groups(&[(module, &cases)]))
            .run_with(&["--jobs", "1"])
            .verified();
    }
}

#[test]
fn a_load_error_shows_in_full() {
    let fixture = Fixture::new(&[
        ("broken.py", "print('before')\nimport requests_not_there"),
        ("exits.py", "import os\nos._exit(0)"),
        ("other.py", "def g(): pass"),
    ]);
    let outcome = fixture
        .v1(
            "python",
            &groups(&["broken", "exits", "other"].map(|module| (module, "{throws: {}}"))),
        )
        .run();
    outcome
        .cannot_verify("LOAD_FAILED")
        .counts(3, 0, 0)
        .says("| before")
        .says("broken.py\", line 2")
        .says("installed in the image");
    outcome
        .says("ended with exit code 0")
        .says("no function named f. It has: g");
}
