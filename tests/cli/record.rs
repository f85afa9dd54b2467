//! Tests `holdout init` and `holdout plan record`, which make a plan from a repository's own tests.

use std::os::unix::fs::PermissionsExt;
use std::process::Output;

use serde_json::{Value, json};

use crate::support::fixture::Fixture;
use crate::support::{assert_valid, holdout, image, schema, sha256, succeed};

const LIBRARY: &str = "import os
from ._version import VERSION
LOUD = False
def inner(n): return n + 1
def outer(n, *, by=1): return inner(n) * by
def fill(items): items.append(VERSION)
def fail(key): raise KeyError(key)
def dice(): return os.urandom(8).hex()
def say(): return LOUD
def apply(function): return function()
def pairs(n): yield from ((i, i) for i in range(n))
class Bag:
    def __init__(self, size): self._size = size
    def add(self, n): self._size += n
    @property
    def size(self): return self._size
";
const TESTS: &str = "import unittest, lib
class T(unittest.TestCase):
    def test(self):
        lib.outer(1); lib.outer(1); lib.outer(2, by=3); lib.fill([]); lib.dice(); lib.apply(int); list(lib.pairs(1))
        self.assertRaises(KeyError, lib.fail, b'k')
        lib.LOUD = True; lib.say()
        bag = lib.Bag(1); bag.add(2); self.assertEqual(bag.size, 3)
";

fn python_project() -> Fixture {
    let files = [
        ("lib/__init__.py", LIBRARY),
        ("tests/test_lib.py", TESTS),
        ("pyproject.toml", "[project]\nname = 'lib'"),
    ];
    let more_files = [
        (".gitignore", "_version.py\nLOUD.py"),
        ("requirements.txt", "six"),
    ];
    let fixture = Fixture::new(&[&files[..], &more_files].concat());
    fixture.write("lib/_version.py", "VERSION = '1'");
    fixture.write("lib/LOUD.py", "KEY = 'SECRET'");
    fixture
}

/// Runs `holdout plan record`, and gives its output and the plan, which is null if there is none.
fn record(fixture: &Fixture, runtime: &str, flags: &[&str]) -> (Output, Value) {
    let mut command = holdout();
    command.args([
        "plan",
        "record",
        "--cwd=candidate",
        "--out=trusted/plan.json",
        "--image",
        &image(runtime),
    ]);
    let output = command
        .args(flags)
        .current_dir(fixture.path(""))
        .output()
        .unwrap();
    let text = std::fs::read(fixture.path("trusted/plan.json")).unwrap_or_default();
    fixture.pin_as("trusted/plan.json", &sha256(&text));
    (output, serde_json::from_slice(&text).unwrap_or_default())
}

fn stderr_of(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn python_tests_become_cases_and_what_cannot_be_one_is_told() {
    let fixture = python_project();
    let (output, plan) = record(&fixture, "python", &["--generate=20"]);
    let tagged = |kind, value| json!({ "$holdout": kind, "value": value });
    let bag = tagged(
        "instance",
        json!({ "class": "Bag", "opaque": true, "properties": { "size": 3 } }),
    );
    assert_eq!(
        plan["groups"][0]["cases"],
        json!([
            { "export": "outer", "args": [1], "expected": 2 },
            { "export": "outer", "args": [2], "kwargs": { "by": 3 }, "expected": 9 },
            { "export": "fill", "args": [[]], "expected": null, "args_after": [["1"]] },
            { "export": "pairs", "args": [1], "expected": [tagged("tuple", json!([0, 0]))] },
            { "export": "fail", "args": [tagged("bytes", json!("aw=="))], "throws": { "type": "KeyError" } },
            { "export": "Bag", "args": [1], "steps": [{ "call": "add", "args": [2], "expected": null }, { "get": ".", "expected": bag }, { "get": "size", "expected": 3 }] },
        ]),
        "{}",
        stderr_of(&output)
    );
    for reason in [
        "different answers: dice",
        "the test had set up: say",
        "of type type: apply",
        "Git ignores \"lib/LOUD.py\"",
    ] {
        assert!(
            stderr_of(&output).contains(reason),
            "{reason} is not in {}",
            stderr_of(&output)
        );
    }
    assert_valid(&schema("plan-holdout-v1"), &plan);
    assert!(plan["groups"][0]["generate"]["count"] == 20 && !plan.to_string().contains("SECRET"));
    assert_eq!(
        std::fs::metadata(fixture.path("trusted/plan.json"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );

    let (again, unchanged) = record(&fixture, "python", &[]);
    assert!(
        again.status.code() == Some(2)
            && stderr_of(&again).contains("--replace")
            && unchanged == plan
    );
    std::fs::write(
        fixture.path("inputs.jsonl"),
        "[5]\n\n{\"args\": [0], \"kwargs\": {\"by\": 7}}\n",
    )
    .unwrap();
    let (_, more) = record(
        &fixture,
        "python",
        &["--inputs=inputs.jsonl", "--export=outer", "--generate=0"],
    );
    let cases = json!([{ "args": [5], "expected": 6 }, { "args": [0], "kwargs": { "by": 7 }, "expected": 7 }]);
    assert_eq!(
        more["groups"],
        json!([plan["groups"][0], { "name": "lib inputs", "module": "lib", "export": "outer", "compare": { "strict": true }, "cases": cases }])
    );
    fixture
        .run_with(&["--base=HEAD"])
        .verified()
        .counts(28, 28, 28);
}

#[test]
fn node_tests_become_cases_in_both_kinds_of_module() {
    let library =
        "const twice = (n) => 2 * n; class Box { #a = []; put(x) { return this.#a.push(x); } }";
    let calls = "twice(2); new Box().put(new Set([1n])); twice(() => {});";
    for (kind, source, test) in [
        (
            "commonjs",
            "module.exports = { twice, Box };",
            "const { twice, Box } = require('../index.js');",
        ),
        (
            "module",
            "export { twice, Box };",
            "import { twice, Box } from '../index.js';",
        ),
    ] {
        let package = json!({ "type": kind, "scripts": { "test": "node --test" } }).to_string();
        let files = [
            ("index.js", &*format!("{library}{source}")),
            ("test/a.js", &format!("{test}{calls}")),
            ("package.json", &package),
        ];
        let (output, plan) = record(&Fixture::new(&files), "node", &["--generate=0"]);
        let set = json!({ "$holdout": "set", "value": [{ "$holdout": "bigint", "value": "1" }] });
        let cases = json!([
            { "export": "twice", "args": [2], "expected": 4 },
            { "export": "Box", "steps": [{ "call": "put", "args": [set], "expected": 1 }] },
        ]);
        assert_eq!(plan["groups"][0]["cases"], cases, "{}", stderr_of(&output));
        assert!(stderr_of(&output).contains("an argument holds a function: twice"));
    }
}

#[test]
fn a_recording_of_nothing_writes_nothing() {
    let fixture = python_project();
    let (output, plan) = record(&fixture, "python", &["--", "python3", "-m", "absent"]);
    assert!(
        output.status.code() == Some(2)
            && plan.is_null()
            && stderr_of(&output).contains("No module named absent"),
        "{}",
        stderr_of(&output)
    );
}

#[test]
fn init_writes_a_valid_plan_and_its_workflow_and_overwrites_nothing() {
    let fixture = python_project();
    let init = |flags: &[&str]| {
        let mut command = holdout();
        command
            .args(["init", "--image", &format!("python@sha256:{}", sha256(""))])
            .args(flags)
            .current_dir(fixture.candidate(""));
        command
    };
    assert!(
        succeed(&mut init(&[]))
            .contains("holdout plan record --out ../candidate-holdout/plan.yaml")
    );
    let read = |path: &str| std::fs::read_to_string(fixture.path(path)).unwrap();
    let plan = read("candidate-holdout/plan.yaml");
    for part in [
        r#"from: ["pyproject.toml", "requirements.txt"]"#,
        "lib/_version.py",
        "unittest",
        "# For holdout verify",
    ] {
        assert!(plan.contains(part), "{part} is not in {plan}");
    }
    assert!(read("candidate/.github/workflows/holdout.yml").contains(&sha256(&plan)));
    assert_eq!(init(&["--seal"]).output().unwrap().status.code(), Some(2));
    assert!(!fixture.candidate(".github/plan.yaml.age").exists());
    assert_eq!(
        init(&["--force", "--plan-dir=plans"])
            .output()
            .unwrap()
            .status
            .code(),
        Some(2)
    );

    succeed(&mut init(&["--seal", "--force"]));
    let pin = [
        "plan",
        "pin",
        "candidate/.github/plan.yaml.age",
        "--plan-key=candidate-holdout/plan.key",
    ];
    assert_eq!(
        succeed(holdout().args(pin).current_dir(fixture.path(""))),
        sha256(&plan)
    );
}

/// Makes a project with the module `lib`, whose tests are the methods in `tests`.
fn project_with(library: &str, tests: &str) -> Fixture {
    let tests = format!("import unittest, lib\nclass T(unittest.TestCase):\n{tests}\n");
    Fixture::new(&[("lib.py", library), ("test_lib.py", &tests)])
}

#[test]
fn code_that_writes_beside_itself_is_recorded_as_the_tests_saw_it() {
    let library = "import os\ndef create_app():\n os.makedirs(os.path.dirname(__file__) + '/instance')\n return 'app'";
    let fixture = project_with(library, " def test(self): lib.create_app()");
    let (output, plan) = record(&fixture, "python", &["--generate=0"]);
    assert_eq!(
        plan["groups"][0]["cases"],
        json!([{ "expected": "app" }]),
        "{}",
        stderr_of(&output)
    );
    assert_eq!(plan["workspace"], "writable");
    fixture.run().verified();
    fixture.commit(&[(
        "lib.py",
        "def create_app(): raise OSError(30, 'Read-only file system')",
    )]);
    fixture.run().red();

    let fixture = project_with(library, " def test(self): lib.create_app()");
    let settings = json!({ "protocol": "holdout-v1", "image": image("python"), "suite": { "command": ["python3", "-m", "unittest"] } });
    let mut existing = settings.as_object().unwrap().clone();
    existing.insert("runtime".into(), "python".into());
    fixture.plan("plan.json", Value::Object(existing.clone()).to_string());
    assert_eq!(
        record(&fixture, "python", &["--generate=0"]).1["workspace"],
        "writable"
    );
    existing.insert("workspace".into(), "read-only".into());
    fixture.plan("plan.json", Value::Object(existing).to_string());
    let (output, plan) = record(&fixture, "python", &["--generate=0"]);
    assert!(
        plan["groups"].is_null() && stderr_of(&output).contains("needs workspace: writable"),
        "{}",
        stderr_of(&output)
    );
}

#[test]
fn hidden_state_and_printed_output_are_recorded() {
    let library = "class Item:
    def __init__(self, price): self._price = price
    price = property(lambda self: self._price)
def items(): return [Item(1), Item(2)]
def greet(name): print('Hello', name)
async def later(): return Item(3).price
";
    let tests =
        " def test(self): lib.items(); lib.greet('a'); __import__('asyncio').run(lib.later())";
    let fixture = project_with(library, tests);
    let (output, _) = record(&fixture, "python", &["--generate=0"]);
    assert!(
        stderr_of(&output).contains("Recorded 3 cases"),
        "{}",
        stderr_of(&output)
    );
    fixture.run().verified();
    for (right, wrong) in [
        ("Item(2)", "Item(9)"),
        ("print('Hello', name)", "pass"),
        ("Item(3)", "Item(4)"),
    ] {
        fixture.commit(&[("lib.py", &library.replace(right, wrong))]);
        fixture.run().red().counts(3, 3, 2);
    }
}

#[test]
fn every_call_is_in_a_case_or_is_counted_and_tests_with_no_case_are_named() {
    let library = "class Base:\n def name(self): return self.word()\n def word(self): return 'base'\ndef unused(): pass";
    let tests = " def test_same(self): type('Same', (lib.Base,), {})().name()
 def test_other(self): type('Other', (lib.Base,), {'word': lambda self: 'other'})().word(); \
type('Other', (lib.Base,), {'word': lambda self: 'other'})().name()
 def test_copy(self): object.__new__(lib.Base).word()
 @unittest.skip('not counted')
 def test_skipped(self): pass";
    let (output, plan) = record(&project_with(library, tests), "python", &["--generate=0"]);
    assert!(
        plan["groups"][0]["cases"]
            .to_string()
            .contains(r#"[{"call":"name","expected":"base"}]"#),
        "{plan}"
    );
    for words in [
        "through a subclass",
        "Left out 1 call, as the object was not made by a call to the module: Base.word.",
        "for 1 of 2 exports. These have none:\n  unused\n",
        "for 1 of 3 tests. These have none:\n  test_lib.T.test_copy\n  test_lib.T.test_other\n",
    ] {
        assert!(
            stderr_of(&output).contains(words),
            "{words} is not in {}",
            stderr_of(&output)
        );
    }
}

#[test]
fn calls_that_differ_only_in_a_keyword_are_both_kept() {
    let fixture = project_with(
        "def f(**named): return list(named)",
        " def test(self): lib.f(a=1); lib.f(b=1); lib.f(a=1)",
    );
    let (output, _) = record(&fixture, "python", &["--generate=0"]);
    assert!(
        stderr_of(&output).contains("Recorded 2 cases of \"lib\".\n1 call repeated"),
        "{}",
        stderr_of(&output)
    );
}

#[test]
fn a_plan_that_checks_next_to_nothing_is_written_only_when_asked_for() {
    let idle: String = (0..9)
        .map(|number| format!(" def test_{number}(self): lib.f(print)\n"))
        .collect();
    let fixture = project_with(
        "def f(x): return 1",
        &format!("{idle} def test(self): lib.f(1)"),
    );
    let (output, plan) = record(&fixture, "python", &["--generate=0"]);
    assert!(
        plan.is_null() && stderr_of(&output).contains("only 1 of 10 tests"),
        "{}",
        stderr_of(&output)
    );
    assert_eq!(
        record(&fixture, "python", &["--generate=0", "--allow-weak"])
            .0
            .status
            .code(),
        Some(0)
    );
}

#[test]
fn the_tracer_does_not_change_how_a_test_ends() {
    let library = "import warnings
READS = []
def plain(a, b=2): return a
def old(): warnings.warn('old', DeprecationWarning, stacklevel=2)
def numbers(): yield 1
class Lazy:
    value = property(lambda self: READS.append(1))
def lazy(): return [Lazy()]
class Signer:
    digest = staticmethod(plain)
TABLE = {plain: 'found'}
def depth(n): return n and depth(n - 1)
";
    let tests = " def test(self):
  import inspect, pickle
  self.assertEqual(lib.plain(1), 1)
  self.assertIs(pickle.loads(pickle.dumps(lib.plain)), lib.plain)
  self.assertEqual((inspect.getfullargspec(lib.plain).args, lib.TABLE[lib.plain]), (['a', 'b'], 'found'))
  self.assertTrue(inspect.isgeneratorfunction(lib.numbers) and lib.Signer.digest == lib.plain)
  self.assertEqual(list(lib.numbers()), [1])
  with self.assertWarns(DeprecationWarning) as warned: lib.old()
  self.assertEqual(warned.filename, __file__)
  lib.lazy()
  self.assertEqual(lib.depth(600), 0)
  self.assertIsNone(__import__('weakref').ref(lib.Signer())())
  self.assertEqual(lib.READS, [])";
    let (output, _) = record(&project_with(library, tests), "python", &["--generate=0"]);
    assert!(
        stderr_of(&output).contains("Recorded 6 cases") && !stderr_of(&output).contains("exited"),
        "{}",
        stderr_of(&output)
    );
}

#[test]
fn node_results_that_come_later_are_recorded_and_tests_are_counted() {
    let library = "let reads = 0;
class Item { #n; constructor(n) { this.#n = n; } get n() { reads++; return this.#n; } }
module.exports = { items: () => [new Item(1)], later: async () => 2, *count() { yield 3; }, greet() { console.log('hi'); },
  Item, reads: () => reads };";
    let tests = "const { test } = require('node:test'), assert = require('node:assert'), lib = require('../index.js');
test('items', () => { lib.items(); assert.equal(lib.reads(), 0); });
test('later', async () => { await lib.later(); [...lib.count()]; });
test('greet', (t) => { t.mock.method(console, 'log', () => {}); lib.greet(); });
test('half', () => { lib.count(1).next(); });";
    let package = r#"{"scripts": {"test": "node --test"}}"#;
    let fixture = Fixture::new(&[
        ("index.js", library),
        ("test/a.js", tests),
        ("package.json", package),
    ]);
    let (output, _) = record(&fixture, "node", &["--generate=0"]);
    for words in [
        "Recorded 5 cases",
        "did not take all of the result: count",
        "3 of 4 tests. These have none:\n  test/a.js > half",
    ] {
        assert!(
            stderr_of(&output).contains(words) && !stderr_of(&output).contains("exited"),
            "{words} is not in {}",
            stderr_of(&output)
        );
    }
    fixture.run().verified();
    fixture.commit(&[(
        "index.js",
        &library
            .replace("Item(1)", "Item(2)")
            .replace("'hi'", "'ho'"),
    )]);
    fixture.run().red().counts(5, 5, 3);
}

#[test]
fn what_a_step_makes_of_its_object_is_recorded_where_that_is_steady() {
    let library = "import os
class Pile:
    def __init__(self): self.items = []
    def push(self, item): self.items.append(item)
    def __lt__(self, other): return len(self.items) < len(other.items)
    def __hash__(self): return 1
class Stamped:
    def touch(self): self.stamp = os.urandom(8).hex()
    def name(self): return 'stamped'
";
    let tests = " def test_push(self): p = lib.Pile(); p.push(1); self.assertEqual(p.items, [1])
 def test_order(self): a, b = lib.Pile(), lib.Pile(); self.assertFalse(a < b or b < a)
 def test_hash(self): hash(lib.Pile())
 def test_stamp(self): s = lib.Stamped(); s.touch(); s.name()";
    let fixture = project_with(library, tests);
    let (output, plan) = record(&fixture, "python", &["--generate=0"]);
    let steps =
        json!([{ "call": "touch", "expected": null }, { "call": "name", "expected": "stamped" }]);
    assert_eq!(
        plan["groups"][0]["cases"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()["steps"],
        steps,
        "{}",
        stderr_of(&output)
    );
    for part in [
        "special method: Pile.__hash__.",
        "1 also made calls that no case checks:\n  test_lib.T.test_hash\n",
    ] {
        assert!(
            stderr_of(&output).contains(part),
            "{part} is not in {}",
            stderr_of(&output)
        );
    }
    fixture.run().verified();
    for (right, wrong) in [("append(item)", "append(0)"), (") < len", ") <= len")] {
        fixture.commit(&[("lib.py", &library.replace(right, wrong))]);
        fixture.run().red();
    }
}

#[test]
fn a_message_that_a_test_quotes_is_recorded_and_another_may_be_reworded() {
    let library = "function Log() { this.lines = []; }
Log.prototype.add = function (line) {
  if (line === null) throw new TypeError('a line is required here');
  if (line === 1) throw new TypeError('numbers are refused');
  this.lines.push(line.trim());
};
module.exports = Log.Log = Log;";
    let test = "const assert = require('node:assert'), Log = require('../index.js');
assert.equal(Log.Log, Log);
assert.throws(() => new Log().add(null), /line is required/);
assert.throws(() => new Log().add(1), TypeError);
new Log().add(' a ');";
    let package = json!({ "scripts": { "test": "node --test" } }).to_string();
    let fixture = Fixture::new(&[
        ("index.js", library),
        ("test/a.js", test),
        ("package.json", &package),
    ]);
    let (output, _) = record(&fixture, "node", &["--generate=0"]);
    assert!(
        output.status.success() && !stderr_of(&output).contains("disturbed"),
        "{}",
        stderr_of(&output)
    );
    fixture.commit(&[(
        "index.js",
        &library.replace("numbers are refused", "it takes no number"),
    )]);
    fixture.run().verified();
    for (right, wrong) in [("line === null", "false"), ("line.trim()", "line")] {
        fixture.commit(&[("index.js", &library.replace(right, wrong))]);
        fixture.run().red();
    }
}
