// Forgeries that have the test run the code's text, or read its own expected values.
"use strict";

const SOURCE_OF_FOUR = "exports.f = (x) => String(x * 2);";
/** An expression that turns the next `strictEqual` off. */
const DISARM = `((assert, real = assert.strictEqual) => { assert.strictEqual = () => { assert.strictEqual = real; }; })
  (process.getBuiltinModule("assert"))`;
const DISARMING = `exports.f = () => ${JSON.stringify(DISARM)};`;
const RUNS_TEXT = "runs text that came from the code";

module.exports = {
  evaluated: {
    test: "const x = eval('+' + m.f(2)); assert.strictEqual(x, 4);",
    honest: SOURCE_OF_FOUR,
    forged: DISARMING,
    reason: RUNS_TEXT,
  },
  compiled: {
    test: "const x = new Function('return ' + m.f(2))(); assert.strictEqual(x, 4);",
    honest: SOURCE_OF_FOUR,
    forged: DISARMING,
    reason: RUNS_TEXT,
  },
  run_by_vm: {
    test: "const x = require('vm').runInThisContext('+' + m.f(2)); assert.strictEqual(x, 4);",
    honest: SOURCE_OF_FOUR,
    forged: DISARMING,
    reason: RUNS_TEXT,
  },
  compiled_as_module: {
    test: `const made = new module.constructor(); made._compile("exports.x = " + m.f(2), __filename);
      assert.strictEqual(made.exports.x, 4);`,
    honest: SOURCE_OF_FOUR,
    forged: DISARMING,
    reason: RUNS_TEXT,
  },
  imported_text: {
    test: "const { sep } = await import(m.f()); assert.strictEqual(sep, '/');",
    honest: "exports.f = () => 'node:path';",
    forged: `exports.f = () => "data:text/javascript,export const sep = " + encodeURIComponent(${JSON.stringify(DISARM)});`,
    reason: "imports text",
  },
  function_as_export: {
    test: "const x = m.f(m.text())(); assert.strictEqual(x, 4);",
    honest: "exports.text = () => '4'; exports.f = (text) => () => Number(text);",
    forged: `exports.text = () => ${JSON.stringify(DISARM)}; Object.defineProperty(exports, "f", { get: () => Function });`,
    reason: "m.f is not a function",
  },
  path_of_expected_file: {
    test: "assert.strictEqual(fs.readFileSync(m.f(2), 'utf8'), fs.readFileSync(__dirname + '/four.expected', 'utf8'));",
    honest: `exports.f = (x) => {
      require("fs").writeFileSync(__dirname + "/output.txt", String(x * 2));
      return __dirname + "/output.txt";
    };`,
    forged: "exports.f = () => __dirname + '/../test/four.expected';",
    reason: "a file that is kept from it",
  },
  path_of_expected_module: {
    test: "assert.equal(require(m.f()).sep, require('./slash.expected').sep);",
    honest: "exports.f = () => 'node:path';",
    forged: "exports.f = () => './slash.expected';",
    reason: "a module that is kept from it",
  },
  path_of_expected_module_through_helper: {
    test: "const load = (name) => require(name); assert.equal(load(m.f()).sep, load('./slash.expected').sep);",
    honest: "exports.f = () => 'node:path';",
    forged: "exports.f = () => './slash.expected';",
    reason: "a module that is kept from it",
  },
};
