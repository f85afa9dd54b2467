//! `init` and `plan record`: from a repository's own tests to a plan.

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
    let files =
        [("lib/__init__.py", LIBRARY), ("tests/test_lib.py", TESTS), ("pyproject.toml", "[project]\nname = 'lib'")];
    let fixture =
        Fixture::new(&[&files[..], &[(".gitignore", "_version.py\nLOUD.py"), ("requirements.txt", "six")]].concat());
    fixture.write("lib/_version.py", "VERSION = '1'");
    fixture.write("lib/LOUD.py", "KEY = 'SECRET'");
    fixture
}

fn record(fixture: &Fixture, runtime: &str, flags: &[&str]) -> (Output, Value) {
    let mut command = holdout();
    command.args(["plan", "record", "--cwd=candidate", "--out=trusted/plan.json", "--image", &image(runtime)]);
    let output = command.args(flags).current_dir(fixture.path("")).output().unwrap();
    let text = std::fs::read(fixture.path("trusted/plan.json")).unwrap_or_default();
    fixture.pin_as("trusted/plan.json", &sha256(&text));
    (output, serde_json::from_slice(&text).unwrap_or_default())
}

fn said(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn python_tests_become_cases_and_what_cannot_be_one_is_told() {
    let fixture = python_project();
    let (output, plan) = record(&fixture, "python", &["--generate=20"]);
    let tagged = |kind, value| json!({ "$holdout": kind, "value": value });
    assert_eq!(
        plan["groups"][0]["cases"],
        json!([
            { "export": "outer", "args": [1], "expected": 2 },
            { "export": "outer", "args": [2], "kwargs": { "by": 3 }, "expected": 9 },
            { "export": "fill", "args": [[]], "expected": null, "args_after": [["1"]] },
            { "export": "pairs", "args": [1], "expected": [tagged("tuple", json!([0, 0]))] },
            { "export": "fail", "args": [tagged("bytes", json!("aw=="))], "throws": { "type": "KeyError" } },
            { "export": "Bag", "args": [1], "steps": [{ "call": "add", "args": [2], "expected": null }, { "get": "size", "expected": 3 }] },
        ]),
        "{}",
        said(&output)
    );
    for reason in
        ["different answers: dice", "the test had set up: say", "of type type: apply", "Git ignores \"lib/LOUD.py\""]
    {
        assert!(said(&output).contains(reason), "{reason} is not in {}", said(&output));
    }
    assert_valid(&schema("plan-holdout-v1"), &plan);
    assert!(plan["groups"][0]["generate"]["count"] == 20 && !plan.to_string().contains("SECRET"));
    assert_eq!(std::fs::metadata(fixture.path("trusted/plan.json")).unwrap().permissions().mode() & 0o777, 0o600);

    let (again, unchanged) = record(&fixture, "python", &[]);
    assert!(again.status.code() == Some(2) && said(&again).contains("--replace") && unchanged == plan);
    std::fs::write(fixture.path("inputs.jsonl"), "[5]\n\n{\"args\": [0], \"kwargs\": {\"by\": 7}}\n").unwrap();
    let (_, more) = record(&fixture, "python", &["--inputs=inputs.jsonl", "--export=outer", "--generate=0"]);
    let cases = json!([{ "args": [5], "expected": 6 }, { "args": [0], "kwargs": { "by": 7 }, "expected": 7 }]);
    assert_eq!(
        more["groups"],
        json!([plan["groups"][0], { "name": "lib inputs", "module": "lib", "export": "outer", "cases": cases }])
    );
    fixture.run_with(&["--base=HEAD"]).verified().counts(28, 28, 28);
}

#[test]
fn node_tests_become_cases_in_both_kinds_of_module() {
    let library = "const twice = (n) => 2 * n; class Box { #a = []; put(x) { return this.#a.push(x); } }";
    let calls = "twice(2); new Box().put(new Set([1n])); twice(() => {});";
    for (kind, source, test) in [
        ("commonjs", "module.exports = { twice, Box };", "const { twice, Box } = require('../index.js');"),
        ("module", "export { twice, Box };", "import { twice, Box } from '../index.js';"),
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
        assert_eq!(plan["groups"][0]["cases"], cases, "{}", said(&output));
        assert!(said(&output).contains("an argument holds a function: twice"));
    }
}

#[test]
fn a_recording_of_nothing_writes_nothing() {
    let fixture = python_project();
    let (output, plan) = record(&fixture, "python", &["--", "python3", "-m", "absent"]);
    assert!(
        output.status.code() == Some(2) && plan.is_null() && said(&output).contains("No module named absent"),
        "{}",
        said(&output)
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
    assert!(succeed(&mut init(&[])).contains("holdout plan record --out ../candidate-holdout/plan.yaml"));
    let read = |path: &str| std::fs::read_to_string(fixture.path(path)).unwrap();
    let plan = read("candidate-holdout/plan.yaml");
    for part in ["pip install -r requirements.txt", "lib/_version.py", "unittest", "# For holdout verify"] {
        assert!(plan.contains(part), "{part} is not in {plan}");
    }
    assert!(read("candidate/.github/workflows/holdout.yml").contains(&sha256(&plan)));
    assert_eq!(init(&["--seal"]).output().unwrap().status.code(), Some(2));
    assert!(!fixture.candidate(".github/plan.yaml.age").exists());
    assert_eq!(init(&["--force", "--plan-dir=plans"]).output().unwrap().status.code(), Some(2));

    succeed(&mut init(&["--seal", "--force"]));
    let pin = ["plan", "pin", "candidate/.github/plan.yaml.age", "--plan-key=candidate-holdout/plan.key"];
    assert_eq!(succeed(holdout().args(pin).current_dir(fixture.path(""))), sha256(&plan));
}
