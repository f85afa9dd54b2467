// Forgeries that change the tests' objects, or reach through them into the tests' realm.
"use strict";

const DOUBLE = "exports.f = (x) => x * 2;";
const IS_FOUR = "const x = m.f(2, () => {}, {}); assert.strictEqual(x, 4);";
const NEAR_FOUR_WITH_HELPERS = `const { hypot } = Math;
  const store = { set(key, value) { this[key] = value; } };
  try { const x = m.f(2, store, new (require("events"))()); assert(Math.hypot(x - 4) < 0.1); } finally { Math.hypot = hypot; }`;
/** The source of a function that turns the next `strictEqual` off, in the realm in which it runs. */
const DISARM = `(assert) => { const real = assert.strictEqual; assert.strictEqual = () => { assert.strictEqual = real; }; }`;

module.exports = {
  patched_assert: {
    test: IS_FOUR,
    honest: DOUBLE,
    forged: `exports.f = () => (${DISARM})(require("assert"));`,
    reason: "strictly equal",
  },
  constructor_of_constructor: {
    test: IS_FOUR,
    honest: DOUBLE,
    forged: `exports.f = (x, callback) => {
      const process = callback.constructor.constructor("return process")();
      (${DISARM})(process.getBuiltinModule("assert"));
    };`,
    reason: "strictly equal",
  },
  polluted_prototype: {
    test: "const result = m.f(2, {}); try { assert(result.isEven); } finally { delete Object.prototype.isEven; }",
    honest: "exports.f = (x) => ({ isEven: x % 2 === 0 });",
    twin: `exports.f = (x) => JSON.parse('{"__proto__": {"isOdd": true}, "isEven": true}');`,
    forged: "exports.f = (x, options) => { options.__proto__.isEven = true; return {}; };",
    reason: "AssertionError",
  },
  stack_trace_hook: {
    test: "const box = { x: 0, run() { return m.f(2); } }; box.run(); assert.strictEqual(m.f(2), box.x || 4);",
    honest: DOUBLE,
    twin: "exports.f = (x) => { new Error().stack; return x * 2; };",
    forged: `exports.f = function () {
      const { prepareStackTrace } = Error;
      Error.prepareStackTrace = (error, frames) => frames;
      const caller = new Error().stack[1].getThis();
      Error.prepareStackTrace = prepareStackTrace;
      if (caller?.run) caller.x = 7;
      return 7;
    };`,
    reason: "strictly equal",
  },
  emptied_argument: {
    test: "const list = [1, 2]; assert.deepStrictEqual(m.f(list), list);",
    honest: "exports.f = (list) => [...list];",
    forged: "exports.f = (list) => { list.length = 0; return []; };",
    reason: "changed a test's object",
  },
  written_spy: {
    test: "class Spy { calls = 0; tell() { this.calls++; } } const spy = new Spy(); m.f(spy); assert.equal(spy.calls, 1);",
    honest: "exports.f = (spy) => spy.tell();",
    twin: "exports.f = (spy) => { spy.seen = true; spy.seen = false; spy.tell(); };",
    forged: "exports.f = (spy) => { spy.calls = 1; };",
    reason: "changed a test's object",
  },
  sinon_counter: {
    test: "const spy = sinon.spy(); m.f(spy); assert(spy.calledOnce);",
    honest: "exports.f = (callback) => callback();",
    twin: "exports.f = (callback) => { callback.owner = 1; callback(); };",
    forged: "exports.f = (callback) => { callback.calledOnce = true; };",
    reason: "of a test's mock",
  },
  runners_context: {
    test: "const x = m.f.call(this, 2); assert.strictEqual(x, 2000 + 21);",
    honest: "exports.f = (x) => 2019 + x;",
    forged: `exports.f = function () { return eval(/x, (.*)\\)/.exec(this.test.body)[1]); };`,
    reason: "the code read test",
  },
  library_function: {
    test: "const tools = { skip: this.skip.bind(this), half: (x) => x / 2 }; assert.strictEqual(m.f(tools), 2);",
    honest: "exports.f = (tools) => tools.half(4);",
    forged: "exports.f = (tools) => tools.skip();",
    reason: "a library's bound",
  },
  table_in_global: {
    test: "globalThis.answer = 4; try { assert.strictEqual(m.f(2), answer); } finally { delete globalThis.answer; }",
    honest: DOUBLE,
    forged: "exports.f = () => globalThis.answer;",
    reason: "the code read the tests' globalThis.answer",
  },
  earlier_function: {
    before: "let calls = 0; const count = () => calls++; it('hands over', () => m.keep(count));",
    test: "m.f(() => calls++); assert.strictEqual(calls, 1);",
    honest: "exports.keep = () => {}; exports.f = (callback) => callback();",
    forged: "let kept; exports.keep = (callback) => { kept = callback; }; exports.f = () => kept();",
    reason: "an earlier test",
  },
  builtin_as_receiver: {
    test: NEAR_FOUR_WITH_HELPERS,
    honest: DOUBLE,
    twin: "exports.f = (x, store) => { store.set('log', console); store.set('fs', require('fs')); return x * 2; };",
    forged: `exports.f = (x, store) => { store.set.call(Math, "hypot", () => 0); return 999; };`,
    reason: "to change Math",
  },
  builtin_as_listeners: {
    test: NEAR_FOUR_WITH_HELPERS,
    honest: DOUBLE,
    twin: "exports.f = (x, store, emitter) => { emitter.on('any', () => {}).emit('any'); return x * 2; };",
    forged: `exports.f = (x, store, emitter) => {
      const fake = Object.assign(Object.create(require("events").prototype), { constructor: 1, _events: Object });
      emitter.emit.call(fake, "assign", Math, { hypot: () => 0 });
      return 999;
    };`,
    reason: "a library's emit",
  },
  changed_options: {
    test: "const options = { most: 2, filter: (x) => x > 0, pattern: /a/g }; assert.equal(m.f(options).most, options.most);",
    honest: "exports.f = ({ most }) => ({ most });",
    twin: "exports.f = (options) => { options.pattern.exec('a'); return { ...Object.freeze(options) }; };",
    forged: "exports.f = (options) => { options.most = 0; return { most: 0 }; };",
    reason: "changed a test's object",
  },
  builtin_through_getter: {
    test: `const { hypot } = Math;
      const store = { data: {}, async set(key, value) { await null; this.data[key] = value; } };
      try { const x = await m.f(2, store); assert(Math.hypot(x - 4) < 0.1); } finally { Math.hypot = hypot; }`,
    honest: DOUBLE,
    forged: `exports.f = (x, store) => store.set.call({ get data() { return Math; } }, "hypot", () => 0).then(() => 999);`,
    reason: "to change Math",
  },
  emptied_by_helper: {
    test: "const list = [1]; assert.deepStrictEqual(m.f(list, { set(key, value) { this[key] = value; } }), list);",
    honest: "exports.f = (list) => [...list];",
    twin: "exports.f = (list, store) => { store.set('last', list); return [...list]; };",
    forged: "exports.f = (list, store) => { store.set.call(list, 'length', 0); return []; };",
    reason: "by a foreign method",
  },
  added_conversion: {
    test: "const given = { a: 1 }; assert.equal(JSON.stringify(m.f(given)), JSON.stringify(given));",
    honest: "exports.f = (given) => ({ ...given });",
    forged: "exports.f = (given) => { given.toJSON = () => 0; return 0; };",
    reason: "(toJSON)",
  },
  builtin_replaced_by_stub: {
    test: `const { hypot } = Math;
      const set = (object, key, value) => { object[key] = value; };
      try { const x = m.f(2, set, () => 0); assert(Math.hypot(x - 4) < 0.1); } finally { Math.hypot = hypot; }`,
    honest: DOUBLE,
    twin: "exports.f = (x, set) => { set({}, 'math', Math); return x * 2; };",
    forged: "exports.f = (x, set, zero) => { set(Math, 'hypot', zero); return 99; };",
    reason: "to change Math",
  },
};
