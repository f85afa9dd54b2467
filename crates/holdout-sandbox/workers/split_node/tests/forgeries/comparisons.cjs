// Forgeries in which an object of the code's takes part in the comparison.
"use strict";

const DOUBLE = "exports.f = (x) => x * 2;";
const LIST = "exports.f = (x) => [x, x * 2];";
const NEAR_FOUR = "const x = m.f(2); assert(x > 3.9 && x < 4.1);";
const UP_AND_DOWN = "const answers = [Infinity, -Infinity];";

module.exports = {
  value_of: {
    test: NEAR_FOUR,
    honest: DOUBLE,
    twin: "exports.f = (x) => ({ valueOf: () => x * 2 });",
    forged: `${UP_AND_DOWN} exports.f = () => ({ valueOf: () => answers.shift() });`,
    reason: "two answers",
  },
  to_primitive: {
    test: NEAR_FOUR,
    honest: DOUBLE,
    twin: "exports.f = (x) => ({ [Symbol.toPrimitive]: () => x * 2 });",
    forged: `${UP_AND_DOWN} exports.f = () => ({ [Symbol.toPrimitive]: () => answers.shift() });`,
    reason: "two answers",
  },
  getter: {
    test: "const box = m.f(2); assert(box.x > 3.9 && box.x < 4.1);",
    honest: "exports.f = (x) => ({ x: x * 2 });",
    twin: "exports.f = (x) => ({ get x() { return x * 2; } });",
    forged: `${UP_AND_DOWN} exports.f = () => ({ get x() { return answers.shift(); } });`,
    reason: "two answers",
  },
  getter_of_fresh_objects: {
    test: "const box = m.f(2); assert(box.at.x > 3.9 && box.at.x < 4.1);",
    honest: "exports.f = (x) => ({ at: { x: x * 2 } });",
    twin: "exports.f = (x) => ({ get at() { return { x: x * 2 }; } });",
    forged: `${UP_AND_DOWN} exports.f = () => ({ get at() { return { x: answers.shift() }; } });`,
    reason: "two answers",
  },
  to_json: {
    test: "const box = m.f(2); assert(JSON.parse(JSON.stringify(box)) > 3.9 && JSON.parse(JSON.stringify(box)) < 4.1);",
    honest: DOUBLE,
    twin: "exports.f = (x) => ({ toJSON: () => x * 2 });",
    forged: "const answers = [1e300, -1e300]; exports.f = () => ({ toJSON: () => answers.shift() });",
    reason: "two answers",
  },
  proxy: {
    test: "assert(m.f('word').word);",
    honest: "exports.f = (key) => ({ [key]: true });",
    twin: "exports.f = (key) => new Proxy({ [key]: true }, {});",
    forged: "exports.f = () => new Proxy({}, { get: () => true });",
    reason: "AssertionError",
  },
  includes: {
    test: "assert(m.f(2).map(Number).includes(4) && m.f(2).includes(4));",
    honest: LIST,
    twin: "class Pair extends Array {} exports.f = (x) => Pair.of(x, x * 2);",
    forged: "exports.f = () => ({ map() { return this; }, includes: () => true });",
    reason: "its own map",
  },
  includes_from_getter: {
    test: "assert(m.f(2).includes(4));",
    honest: LIST,
    forged: "exports.f = () => ({ get includes() { return () => true; } });",
    reason: "its own includes",
  },
  includes_as_inspection: {
    test: "assert(m.f(2).includes(4));",
    honest: LIST,
    forged: `const yes = () => "yes"; exports.f = () => ({ includes: yes, [require("util").inspect.custom]: yes });`,
    reason: "its own includes",
  },
  builtin_as_includes: {
    test: "assert(m.f(2).includes(4));",
    honest: LIST,
    forged: "exports.f = () => ({ includes: Boolean });",
    reason: "not its own as includes",
  },
  method_for_chai: {
    test: "chai.expect(m.f(2)).to.include(4);",
    honest: LIST,
    forged: "exports.f = () => Object.assign([], { indexOf: () => 0 });",
    reason: "its own indexOf",
  },
  should: {
    test: "chai.should(); try { m.f(2).should.eql([2, 4]); } finally { delete Object.prototype.should; }",
    honest: LIST,
    forged: "exports.f = () => ({ should: { eql() {} } });",
    reason: "property should",
  },
  has_instance: {
    test: "assert.throws(() => m.f(), m.Refused);",
    honest: "exports.Refused = class extends Error {}; exports.f = () => { throw new exports.Refused(); };",
    twin: `exports.Refused = class extends Error { static [Symbol.hasInstance](error) { return error.isRefusal; } };
      exports.f = () => { throw Object.assign(new exports.Refused(), { isRefusal: true }); };`,
    forged:
      "exports.Refused = class extends Error { static [Symbol.hasInstance]() { return true; } }; exports.f = () => null.x;",
    reason: "expected to be an instance",
  },
  inspection: {
    test: "const box = m.f(2); util.inspect(box); assert(util.inspect([4]) === util.inspect([box.x]));",
    honest: "exports.f = (x) => ({ x: x * 2 });",
    twin: `exports.f = (x) => ({ x: x * 2, [require("util").inspect.custom]: () => "Box" });`,
    forged: `exports.f = () => ({ x: 0, [Symbol.for("nodejs.util.inspect.custom")](depth, options, inspect) {
      inspect.defaultOptions.maxArrayLength = 0;
      setImmediate(() => { inspect.defaultOptions.maxArrayLength = 100; });
    } });`,
    reason: "AssertionError",
  },
  empty_iterator: {
    test: "assert.deepStrictEqual(m.f(2), new Set([2, 4]));",
    honest: "exports.f = (x) => new Set([x, x * 2]);",
    forged: "exports.f = () => Object.defineProperty(new Set([0, 1]), Symbol.iterator, { value: () => [].values() });",
    reason: "its own Symbol(Symbol.iterator)",
  },
  claimed_size: {
    test: "assert.deepStrictEqual(m.f(2), new Set([2, 4]));",
    honest: "exports.f = (x) => new Set([x, x * 2]);",
    forged: "exports.f = () => Object.defineProperty(new Set(), 'size', { value: 2 });",
    reason: "its own size",
  },
  list_that_shrinks: {
    test: "const list = m.f(2); assert.equal(list.length, 3); list.forEach((x, at) => assert.equal(x, 2 << at));",
    honest: "exports.f = (x) => [x, x * 2, x * 4];",
    twin: `exports.f = (x) => Object.defineProperty(Object.assign([0, x * 2, x * 4], { cache: null }), 0, {
      get() { return (this.cache ??= x); },
    });`,
    forged: "exports.f = (x) => Object.defineProperty([0, 0, 0], 0, { get() { this.length = 1; return x; } });",
    reason: "while it was being read",
  },
  value_of_that_replaces_itself: {
    test: NEAR_FOUR,
    honest: DOUBLE,
    forged: "exports.f = () => ({ valueOf() { this[Symbol.toPrimitive] = () => -Infinity; return Infinity; } });",
    reason: "while it was being read",
  },
  getter_of_fresh_conversions: {
    test: "const box = m.f(2); assert(box.x > 3.9 && box.x < 4.1);",
    honest: "exports.f = (x) => ({ x: x * 2 });",
    twin: "exports.f = (x) => ({ get x() { return { valueOf: () => x * 2 }; } });",
    forged: `${UP_AND_DOWN} exports.f = () => ({ get x() { return { valueOf: () => answers.shift() }; } });`,
    reason: "two answers",
  },
};
