//! Tests that results are compared whole, both with a reference's and with those that a plan
//! writes.

use serde_json::{Value, json};

use crate::support::fixture::Fixture;
use crate::support::{image, project};
use crate::table::*;

const PYTHON: &str = "from samples import *
import datetime, decimal, logging, pathlib, sys
def left(source, _=None): return eval(source, globals())
def right(_, source): return left(source)
def fail(error): raise error
def named(name, **members): return type(name, (), members)
def same(value): return value
";
const NODE: &str =
    "Object.assign(globalThis, require('./samples.cjs'), { stream: require('node:stream') });
globalThis.fail = (error) => { throw error; };
exports.left = (source) => (0, eval)(source);
exports.right = (_, source) => (0, eval)(source);
exports.same = (value) => value;
";

fn fixture() -> Fixture {
    let sample = |name: &str| {
        std::fs::read_to_string(project("crates/holdout-sandbox/workers").join(name)).unwrap()
    };
    let python = sample("python/tests/samples.py");
    let node = sample("node/tests/samples.cjs");
    Fixture::new(&[
        ("m.py", PYTHON),
        ("samples.py", &python),
        ("m.cjs", NODE),
        ("samples.cjs", &node),
    ])
}

/// Compares pairs of expressions, of which the reference always evaluates the left one. For a pair
/// in `different`, the candidate must fail with the right expression and pass with the left. For a
/// pair in `alike`, it must pass with the right expression.
fn assert_pairs(runtime: &str, module: &str, different: &[(&str, &str)], alike: &[(&str, &str)]) {
    let unchanged = different.iter().map(|&(left, _)| (left, left));
    let pairs = different
        .iter()
        .copied()
        .chain(unchanged)
        .chain(alike.iter().copied());
    let cases: Vec<_> = pairs
        .map(|(left, right)| json!({ "args": [left, right] }))
        .collect();
    let group = json!({
        "name": "g", "public": true, "module": module, "export": "right",
        "reference": { "rev": "base", "export": "left" }, "cases": cases,
    });
    let plan = json!({ "protocol": "holdout-v1", "image": image(runtime), "runtime": runtime, "groups": [group] });
    let outcome = fixture()
        .plan("plan.json", plan.to_string())
        .run_with(&["--base=HEAD"]);
    let failures = outcome.red().report["failures"].as_array().unwrap();
    let failed: Vec<_> = failures
        .iter()
        .map(|failure| json!([failure["case"], failure["cause"]]))
        .collect();
    let wanted: Vec<Value> = (0..different.len())
        .map(|index| json!([format!("cases[{index}]"), WRONG]))
        .collect();
    assert_eq!(failed, wanted, "{}", outcome.stderr);
}

#[test]
fn python_results_that_a_caller_can_tell_apart_differ() {
    let different = [
        ("Money(100)", "Money(999)"),
        ("[{'a': Money(100)}]", "[{'a': Money(999)}]"),
        ("named('Ok', x=1)()", "named('Err', x=1)()"),
        (
            "named('Reply', status=200)()",
            "named('Reply', status=404)()",
        ),
        ("{'x': 1}", "Point(1)"),
        ("[1, 2]", "(1, 2)"),
        ("Pair(1, 2)", "(1, 2)"),
        ("Label(1)", "Label(2)"),
        ("Bag([1])", "Bag([2])"),
        ("Compared(1)", "Compared(2)"),
        ("Signed(1)", "Signed(2)"),
        ("chain([0, 0, 0, 1])", "chain([0, 0, 0, 2])"),
        ("Page(['a'], 10)", "Page(['a'], 0)"),
        (
            "collections.OrderedDict(a=1, b=2)",
            "collections.OrderedDict(b=2, a=1)",
        ),
        ("written_stream('a,1')", "written_stream('a,2')"),
        ("Level.HIGH", "1"),
        ("pathlib.Path('a')", "'a'"),
        ("decimal.Decimal('1.10')", "decimal.Decimal('1.1')"),
        (
            "datetime.datetime.fromisoformat('2024-01-01T01:00+01:00')",
            "datetime.datetime.fromisoformat('2024-01-01T00:00+00:00')",
        ),
        ("[Denied('E_EMPTY')]", "[Denied('E_DENIED')]"),
        ("fail(Denied('E_EMPTY'))", "fail(Denied('E_DENIED'))"),
        ("fail(LookupError())", "fail(KeyError())"),
        ("print('a')", "print('b')"),
        ("print('a', file=sys.stderr)", "None"),
        ("None", "print('a')"),
    ];
    let alike = [
        ("Cached(1)", "after_reading(Cached(1))"),
        (
            "Money(1)",
            "type('Money', (Point,), {'cents': property(lambda self: 1), '__init__': lambda self: None})()",
        ),
        ("Point(1)", "named('Point', x=property(lambda self: 1))()"),
        (
            "Point(1)",
            "type('Point', (Point,), {'__repr__': lambda self: 'new'})(1)",
        ),
        ("{Point(1), Point(2)}", "{Point(2), named('Point', x=1)()}"),
        (
            "fail(ValueError('old words'))",
            "fail(ValueError('new words'))",
        ),
        ("1", "print('a') or 1"),
        ("None", "logging.warning('a')"),
        ("[1]", "iter([1])"),
    ];
    assert_pairs("python", "m", &different, &alike);
}

#[test]
fn node_results_that_a_caller_can_tell_apart_differ() {
    let different = [
        ("new Money(100)", "new Money(999)"),
        ("new (class Ok { x = 1 })()", "new (class Err { x = 1 })()"),
        ("({ x: 1 })", "new Point(1)"),
        ("new Document(1)", "new Document(2)"),
        ("new Label(1)", "new Label(2)"),
        ("new Bag([1])", "new Bag([2])"),
        ("new Signed(1)", "new Signed(2)"),
        ("new (class A { _x = 1 })()", "new (class A { _x = 2 })()"),
        ("({ [Symbol()]: 1 })", "({ [Symbol()]: 2 })"),
        ("[undefined, 1]", "[, 1]"),
        ("Page.of(['a'], 10)", "Page.of(['a'], 0)"),
        ("'ab'.match(/a/)", "'ba'.match(/a/)"),
        ("/a/", "/a/g"),
        (
            "new URL('https://a.example')",
            "new URL('https://b.example')",
        ),
        ("new URLSearchParams('a=1')", "new URLSearchParams('a=2')"),
        ("Int8Array.of(1)", "Int16Array.of(1)"),
        ("1n", "1"),
        ("stream.Readable.from(['a'])", "stream.Readable.from(['b'])"),
        (
            "fail(new Denied('E_EMPTY'))",
            "fail(new Denied('E_DENIED'))",
        ),
        ("fail(new Error())", "fail(new TypeError())"),
        ("console.log('a')", "console.log('b')"),
    ];
    let alike = [
        ("new Money(1)", "new (class Money { cents = 1 })()"),
        (
            "new (class A { _x = 1; _y = 2 })()",
            "new (class A { _z = 1; _y = 2 })()",
        ),
        ("({ a: 1, b: 2 })", "({ b: 2, a: 1 })"),
        (
            "fail(new Error('old words'))",
            "fail(new Error('new words'))",
        ),
        ("undefined", "console.warn('a')"),
    ];
    assert_pairs("node", "m.cjs", &different, &alike);
}

#[test]
fn a_written_plain_value_stands_for_an_instance_unless_it_would_hide_state() {
    let python = [
        ("args: ['Point(1)'], expected: {x: 1}", PASS),
        (
            "args: ['Point(1)'], expected: {x: 1}, compare: {strict: true}",
            WRONG,
        ),
        (
            "args: ['Point(1)'], expected: <instance {class: Point, fields: {x: 1}}>",
            PASS,
        ),
        (
            "args: ['Point(1)'], expected: <instance {class: Other, fields: {x: 1}}>",
            WRONG,
        ),
        (
            "args: ['Point(1)'], schema: {required: [x], maxProperties: 1}",
            PASS,
        ),
        ("args: ['Holder(1)'], expected: {x: 1}", PASS),
        (
            "args: ['Cached(1)'], steps: [{call: grow}, {call: grow}, {get: double, expected: 6}]",
            PASS,
        ),
        ("args: ['Marker()'], expected: {}", PASS),
        ("args: ['Money(1)'], expected: {}", WRONG),
        ("args: ['Money(1)'], expected: {cents: 1}", PASS),
        ("args: ['Money(1)'], schema: {maxProperties: 0}", WRONG),
        (
            "args: ['Secret(1)'], expected: {}, public: true",
            UNWRITABLE,
        ),
        (
            "args: ['[Pair(1, 2), Level.HIGH, Colour.RED, range(2)]'], expected: [[1, 2], 1, {name: RED, value: 1}, [0, 1]]",
            PASS,
        ),
        ("args: [\"written_stream('a')\"], expected: []", WRONG),
        ("args: [\"print('a')\"], expected: null", PASS),
        (
            "args: [\"print('a')\"], expected: <printed {stdout: a}>, compare: {trim: true}",
            PASS,
        ),
        (
            "args: ['fail(Denied(1))'], throws: {type: Exception, fields: {code: 1}}",
            PASS,
        ),
        (
            "args: ['fail(Denied(1))'], throws: {fields: {code: 2}}",
            WRONG,
        ),
        (
            "export: same, args: [[<path a/b>, <fraction 2/4>, <enum {class: Colour, name: RED, value: 1}>]], \
          expected: [<path a/b>, <fraction 1/2>, {name: RED, value: 1}]",
            PASS,
        ),
    ];
    assert_rows(&fixture(), "python", "", "module: m, export: left", &python)
        .says("type Secret, which does not show");
    let node = [
        ("args: ['new Point(1)'], expected: {x: 1}", PASS),
        ("args: ['new Money(1)'], expected: {}", WRONG),
        ("args: ['new Secret(1)'], expected: {}", UNWRITABLE),
        (
            "args: ['[Page.of([1], 2), Int8Array.of(1), Uint8Array.of(0)]'], expected: [[1], [1], <bytes AA==>]",
            PASS,
        ),
        (
            "args: ['Math.exp(50) * (1 + 1e-14)'], expected: 5184705528587072000000, compare: {rel: 1e-9}",
            PASS,
        ),
        (
            "args: ['2 ** 53 - 1'], expected: 9007199254740990, compare: {rel: 1e-9}",
            WRONG,
        ),
    ];
    assert_rows(&fixture(), "node", "", "module: m.cjs, export: left", &node);
}

#[test]
fn a_step_that_is_not_compared_is_named() {
    let plan = |made: &str| {
        let steps = format!("[{{call: left, args: ['{made}']}}, {{call: left, args: ['1']}}]");
        format!(
            "groups: [{{name: g, module: m, public: true, reference: {{rev: base}}, cases: [{{steps: {steps}}}]}}]"
        )
    };
    let fixture = fixture();
    let run = |made| fixture.v1("python", &plan(made)).run_with(&["--base=HEAD"]);
    run("Secret(1)")
        .verified()
        .says("checked only for not throwing");
    run("Point(1)").verified().never_says("checked only");
    run("Holder(1)").cannot_verify("REFERENCE_UNUSABLE");
}

#[test]
fn a_reference_whose_result_is_not_seen_whole_is_refused_until_the_part_is_ignored() {
    let plan = |compare: &str| {
        format!(
            "groups: [{{name: g, module: m, export: left, public: true, reference: {{rev: base}}, compare: {compare}, \
             cases: [{{args: ['Holder(1)']}}]}}]"
        )
    };
    let fixture = fixture();
    fixture
        .v1("python", &plan("{}"))
        .run_with(&["--base=HEAD"])
        .cannot_verify("REFERENCE_UNUSABLE")
        .says("type Secret");
    fixture
        .v1("python", &plan("{ignore: [/other]}"))
        .run_with(&["--base=HEAD"])
        .cannot_verify("REFERENCE_UNUSABLE");
    fixture
        .v1("python", &plan("{ignore: [/secret]}"))
        .run_with(&["--base=HEAD"])
        .verified();
}
