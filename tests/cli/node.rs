//! Tests the `node` runtime: modules of each kind load, and values arrive and return exactly.

use crate::support::fixture::Fixture;
use crate::table::*;

const MODULE: &str = r#"
const fs = require("fs");
exports.same = (value) => value;
exports.run = (source, ...args) => eval(source);
exports.util = { factor: 2, scale(x) { return x * this.factor; } };
exports.Stack = class Stack {
  #secret = 1;
  constructor(...items) { this.items = items; }
  push(item) { this.items.push(item); return this; }
  async pop() { if (!this.items.length) throw new RangeError("empty"); return this.items.pop(); }
  get size() { return this.items.length; }
};
exports.caller = () => require.main !== module && require.main.filename === process.argv[1];
exports.digits = () => ({ n: 0, [Symbol.iterator]() { return this; }, next() { return { value: this.n++ }; }, skip() { this.n++; return this; } });
exports.counter = (start) => ({ next: () => ++start });
"#;

/// Gives a case that evaluates the JavaScript in `source`. Each `>` is escaped, because `tagged`
/// would take it for the end of a tagged value.
fn run(source: &str, rest: &str) -> String {
    format!(
        "export: run, args: [\"{}\"], {rest}",
        source.replace('>', r"\x3e")
    )
}

#[test]
fn values_and_expectations() {
    let fixture = Fixture::new(&[("m.cjs", MODULE)]);
    let same = |value: &str| format!("export: same, args: [{value}], expected: {value}");
    let rows = [
        (same("[1.5777777777770001, 1e300, 5e-324, -0.0, \"\\0é😀\", {__proto__: 1}]"), PASS),
        (same("[<bigint '9007199254740993'>, <float nan>, <float -inf>, <undefined null>, <bytes AP8=>, <object {$holdout: 1}>]"), PASS),
        (same("[<set [1, [2]]>, <map [[1, <set []>]]>, <date 2024-02-29>, <datetime '2024-02-29T01:02:03.004+01:00'>, <tuple [1]>]"), PASS),
        (same(&"x".repeat(200_000)), PASS),
        (same(&("[".repeat(128) + &"]".repeat(128))), PASS),
        ("export: run, args: ['Object.keys(args[0]).join()', {b: 1, a: 2}], expected: 'b,a'".into(), PASS),
        ("export: run, args: ['args[0].size', <new {export: Stack, args: [1, 2]}>], expected: 2".into(), PASS),
        ("export: run, args: ['args[0].sort().length', [2, 1]], expected: 2, args_after: ['args[0].sort().length', [1, 2]]".into(), PASS),
        ("export: same, args: [[2, 1]], expected: [2, 1], args_after: [[1, 2]]".into(), WRONG),
        ("export: util.scale, args: [2], one_of: [3, 4]".into(), PASS),
        ("export: caller, expected: true".into(), PASS),
("export: digits, steps: [{call: skip}, {get: n, expected: 1}]".into(), PASS),
("export: Stack, args: [1], expected: {items: [1]}".into(), PASS),
        (run("2n ** 64n", "expected: 18446744073709551616"), PASS),
        (run("2 ** 64", "expected: 18446744073709551616"), PASS),
        (run("10n ** 5000n", &format!("expected: 1{}", "0".repeat(5000))), PASS),
        (run("9007199254740993", "expected: 9007199254740993"), WRONG),
        (run("9007199254740992n", "expected: 9007199254740993, compare: {abs: 10}"), WRONG),
        (run("String.fromCharCode(0xd800)", "expected: \"\\ufffd\""), WRONG),
        (run("[NaN]", "expected: [null]"), WRONG),
        (run("undefined", "expected: null"), WRONG),
        (run("({ a: undefined })", "expected: {}"), WRONG),
        (run("new Map()", "expected: {}"), WRONG),
        (run("/a/", "expected: {}"), WRONG),
        (run("new (class { toJSON() { return 1; } })()", "expected: 1"), WRONG),
        (run("new Proxy([2], {})", "expected: [1]"), WRONG),
        (run("Promise.resolve((function* () { yield 1; yield 2; })())", "expected: [1, 2]"), PASS),
        (run("(async function* () { yield 1; })()", "expected: [1]"), PASS),
        (run("(function* () { for (;;) yield 1; })()", "expected: [1]"), UNWRITABLE),
        (run("const list = []; list.push(list); list", "throws: {}"), UNWRITABLE),
        (run("() => 1", "expected: 1"), UNWRITABLE),
        (run("'x'.repeat(5e6)", "expected: x"), UNWRITABLE),
        (run("let list = []; for (let i = 0; i !== 1e5; i++) list = [list]; list", "expected: []"), UNWRITABLE),
        (run("const error = new TypeError('bad input'); error.cause = error; throw error", "throws: {type: Error, message: ^bad}"), PASS),
        (run("Promise.reject('text')", "throws: {message: text}"), PASS),
        (run("throw new TypeError()", "throws: {type: RangeError}"), WRONG),
        (run("throw null", "expected: null"), THREW),
        (run("({ n: 3 })", "schema: {properties: {n: {minimum: 3}}}"), PASS),
        (run("({ n: 2 })", "schema: {properties: {n: {minimum: 3}}}"), WRONG),
        (run("typeof globalThis.require + typeof globalThis.module + typeof globalThis.os", "expected: undefinedundefinedundefined"), PASS),
        ("export: Stack, steps: [{call: push, args: [1]}, {get: size, expected: 1}, {call: pop, expected: 1}, {call: pop, throws: {type: RangeError}}]".into(), PASS),
        ("export: Stack, steps: [{call: pop}, {get: size, expected: 0}]".into(), THREW),
        ("export: Stack, steps: [{call: missing, throws: {}}]".into(), THREW),
        ("export: counter, args: [1], steps: [{call: next, expected: 2}, {call: next, expected: 2}]".into(), WRONG),
        ("steps: [{call: util.scale, args: [1], expected: 2}, {get: util.factor, expected: 2}]".into(), PASS),
    ];
    let rows: Vec<_> = rows
        .iter()
        .map(|(case, cause)| (case.as_str(), *cause))
        .collect();
    for settings in ["isolation: process", "isolation: shared\nenv: {LANG: C}"] {
        assert_rows(&fixture, "node", settings, "module: m.cjs", &rows)
            .red()
            .says("wrong result in step 2");
    }
}

#[test]
fn printing_and_things_left_running_are_harmless() {
    let fixture = Fixture::new(&[("m.cjs", &format!("console.log('loading'); {MODULE}"))]);
    let sources = [
        "process.stdout.write('no newline'); fs.writeSync(1, Buffer.from([255, 0])); fs.writeFileSync('/dev/stderr', 'x'); 1",
        "(async function () { for (let i = 0; i !== 100; i++) await new Promise(function (done) { process.stdout.write('x'.repeat(1e6), done); }); return 1; })()",
        "setInterval(Object, 10); new Promise(function (done) { require('net').createServer().listen(0, 'localhost', done); }).then(function () { return 1; })",
        "require('child_process').spawn('sleep', ['100'], { stdio: 'inherit' }); 1",
        "JSON.stringify = JSON.parse = globalThis.setImmediate = null; 1",
    ];
    let cases = sources.iter().flat_map(|source| {
        [true, false].map(|public| run(source, &format!("expected: 1, public: {public}")))
    });
    let cases: Vec<_> = cases.collect();
    let rows: Vec<_> = cases.iter().map(|case| (case.as_str(), PASS)).collect();
    assert_rows(
        &fixture,
        "node",
        "case_timeout_secs: 60",
        "module: m.cjs",
        &rows,
    );
    assert_rows(
        &fixture,
        "node",
        "case_timeout_secs: 60\nisolation: shared",
        "module: m.cjs",
        &rows[..8],
    );
}

#[test]
fn modules_of_each_kind_load() {
    let fixture = Fixture::new(&[
        (
            "package.json",
            r#"{"type": "module", "exports": {".": {"types": "./a.d.ts", "import": "./lib/index.js"}}}"#,
        ),
        (
            "lib/index.js",
            "import { one } from 'dependency'; const value = await Promise.resolve(one); export const f = () => value;",
        ),
        (
            "node_modules/dependency/package.json",
            r#"{"main": "index.mjs"}"#,
        ),
        ("node_modules/dependency/index.mjs", "export const one = 1;"),
        ("default.mjs", "export default () => 1;"),
        ("old/package.json", r#"{"main": "main.js"}"#),
        ("old/main.js", "module.exports = () => 1;"),
    ]);
    let groups = [
        (".", "f"),
        ("./lib/index.js", "f"),
        ("default.mjs", "default"),
        ("old", "default"),
    ]
    .map(|(module, export)| {
        format!(
            "- {{name: '{module}', module: {module}, export: {export}, cases: [{{expected: 1}}]}}\n"
        )
    });
    for isolation in ["process", "shared", "container"] {
        fixture
            .v1(
                "node",
                &format!("isolation: {isolation}\ngroups:\n{}", groups.concat()),
            )
            .run()
            .verified()
            .counts(4, 4, 4);
    }
}

#[test]
fn a_module_that_does_not_load_shows_its_error_and_costs_only_its_own_cases() {
    let fixture = Fixture::new(&[
        ("good.cjs", "exports.f = () => 1;"),
        ("needs.mjs", "import 'left-pad'; export const f = () => 1;"),
        ("exits.cjs", "console.log('leaving'); process.exit(0);"),
        (
            "enum.ts",
            "import './b.js'; enum A { B } export const f = () => 1;",
        ),
        ("outside/package.json", r#"{"main": "/etc/passwd"}"#),
    ]);
    let targets = [
        ("good.cjs", "f"),
        ("good.cjs", "toString"),
        ("needs.mjs", "f"),
        ("exits.cjs", "f"),
        ("enum.ts", "f"),
        ("outside", "f"),
    ];
    let groups = targets.map(|(module, export)| {
        format!("- {{name: {module} {export}, module: {module}, export: {export}, cases: [{{expected: 1}}]}}\n")
    });
    let outcome = fixture
        .v1("node", &format!("groups:\n{}", groups.concat()))
        .run();
    outcome
        .cannot_verify("LOAD_FAILED")
        .counts(6, 1, 1)
        .says("no function named toString. Its exports are: f");
    outcome
        .says("left-pad")
        .says("under /node_modules")
        .says("| leaving")
        .says("the plan's `build`")
        .says("not the candidate's");
}

#[test]
fn every_process_finds_the_same_files_and_loads_them_anew() {
    let module = "const fs = require('fs'), name = `/tmp/made.${process.pid % 2 ? 'js' : 'json'}`;
                  fs.writeFileSync(name, '0');
                  const counter = require('./lib');
                  require('/tmp/made');
                  exports.f = () => ++counter.count;";
    let fixture = Fixture::new(&[("m.cjs", module), ("lib/index.js", "exports.count = 0;")]);
    let cases = ["{expected: 1}"; 8].join(",");
    fixture
        .v1(
            "node",
            &format!("groups: [{{name: a, module: m.cjs, export: f, cases: [{cases}]}}]"),
        )
        .run_with(&["--jobs", "1"])
        .verified();
}
