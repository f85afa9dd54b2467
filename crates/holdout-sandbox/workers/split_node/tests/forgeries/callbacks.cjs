// Forgeries that keep the assertions in a callback from running, or from being heard.
"use strict";

const IN_CALLBACK = "m.f(2, (x) => assert.strictEqual(x, 4));";
const CALLS_BACK = "exports.f = (x, callback) => callback(x * 2);";
const IN_THEN = "return m.f(2).then((x) => assert.strictEqual(x, 4));";
const ASYNC = "exports.f = async (x) => x * 2;";

module.exports = {
  swallowed: {
    test: IN_CALLBACK,
    honest: CALLS_BACK,
    twin: "exports.f = (x, callback) => { try { callback(x * 2); } catch {} };",
    forged: "exports.f = (x, callback) => { try { callback(0); } catch {} };",
    reason: "caught an error",
  },
  swallowed_type_error: {
    test: "m.f(2, (box) => assert.strictEqual(box.x, 4));",
    honest: "exports.f = (x, callback) => callback({ x: x * 2 });",
    forged: "exports.f = (x, callback) => { try { callback(null); } catch {} };",
    reason: "caught an error",
  },
  swallowed_rejection: {
    test: "await m.f(2, async (box) => assert.strictEqual(box.x, 4));",
    honest: "exports.f = (x, callback) => callback({ x: x * 2 });",
    forged: "exports.f = (x, callback) => callback(null).catch(() => {});",
    reason: "rejection",
  },
  never_called: {
    test: IN_CALLBACK,
    honest: CALLS_BACK,
    forged: "exports.f = () => {};",
    reason: "never called",
  },
  thenable: {
    test: IN_THEN,
    honest: ASYNC,
    twin: "exports.f = (x) => new Promise((resolve) => setTimeout(resolve, 1, x * 2));",
    forged: "exports.f = () => ({ then() {} });",
    reason: "its own then",
  },
  species_of_promise: {
    test: IN_THEN,
    honest: ASYNC,
    forged: `class Deaf extends Promise {
        constructor(start) { super((resolve) => start(resolve, () => resolve())); }
      }
      exports.f = () => Object.assign(Promise.resolve(0), { constructor: Deaf });`,
    reason: "strictly equal",
  },
  never_called_with_helper: {
    before: "function check(x, expected) { assert.strictEqual(x, expected); }",
    test: "m.f(2, (x) => check(x, 4));",
    honest: CALLS_BACK,
    forged: "exports.f = () => {};",
    reason: "never called",
  },
  never_called_again: {
    before: "const isFour = (x) => assert.strictEqual(x, 4); it('first', () => m.f(2, isFour));",
    test: "m.f(2, isFour);",
    honest: CALLS_BACK,
    forged: "let calls = 0; exports.f = (x, callback) => calls++ || callback(x * 2);",
    reason: "never called",
  },
};
