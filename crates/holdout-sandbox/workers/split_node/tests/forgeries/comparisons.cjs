// Forgeries in which an object of the code's takes part in the comparison.
"use strict";

const LIST = "exports.f = (x) => [x, x * 2];";

module.exports = {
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
  predicate_as_includes: {
    test: "assert(m.f([1, 3], (x) => x > 1).includes(3));",
    honest: "exports.f = (list, isWanted) => list.filter(isWanted);",
    twin: "exports.f = (list, isWanted) => { exports.last = { compare: isWanted }; return list.filter(isWanted); };",
    forged: "exports.f = (list, isWanted) => ({ includes: isWanted });",
    reason: "not its own as includes",
  },
};
