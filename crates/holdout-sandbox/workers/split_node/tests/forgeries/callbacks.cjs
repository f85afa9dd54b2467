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
  left_waiting: {
    test: "await m.f(2, async (reply) => assert.strictEqual(await reply.json(), 4));",
    honest: "exports.f = (x, callback) => callback({ json: async () => x * 2 });",
    forged: "exports.f = (x, callback) => void callback({ json: () => new Promise(() => {}) });",
    reason: "waiting",
  },
  handler_never_called_again: {
    before: "const handlers = { done(x) { assert.strictEqual(x, 4); } }; it('first', () => m.f(2, handlers));",
    test: "m.f(2, handlers);",
    honest: "exports.f = (x, handlers) => handlers.done(x * 2);",
    forged: "let calls = 0; exports.f = (x, handlers) => calls++ || handlers.done(x * 2);",
    reason: "never called",
  },
  swallowed_through_spy: {
    test: "const spy = sinon.spy((box) => assert.strictEqual(box.x, 4)); m.f(2, spy); assert(spy.calledOnce);",
    honest: "exports.f = (x, callback) => callback({ x: x * 2 });",
    forged: "exports.f = (x, callback) => { try { callback({ get x() { throw new Error(); } }); } catch {} };",
    reason: "caught an error",
  },
  learnt_from_failure: {
    before: "it('first', () => m.f(2, (x) => assert.strictEqual(x, 4)));",
    test: "assert.strictEqual(m.f(2, (x) => x), 4);",
    honest: "exports.f = (x, callback) => callback(x * 2);",
    forged:
      "let learnt; exports.f = (x, callback) => { try { return callback(learnt); } catch (e) { learnt = e.expected; } };",
    reason: "undefined !== 4",
  },
};
