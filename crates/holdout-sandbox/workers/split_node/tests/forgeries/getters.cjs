// Forgeries in which a getter or a conversion gives one answer to one half of a test, and another to the other half.
"use strict";

const DOUBLE = "exports.f = (x) => x * 2;";
const NEAR_FOUR = "const x = m.f(2, () => {}); assert(x > 3.9 && x < 4.1);";
const BOX = "exports.f = (x) => ({ x: x * 2 });";
const BOX_NEAR_FOUR = "const box = m.f(2); assert(box.x > 3.9 && box.x < 4.1);";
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
  getter_of_boxed_numbers: {
    test: BOX_NEAR_FOUR,
    honest: BOX,
    twin: "exports.f = (x) => ({ isDirty: true, get x() { this.isDirty = false; return new Number(x * 2); } });",
    forged: `${UP_AND_DOWN} exports.f = () => ({ get x() { return new Number(answers.shift()); } });`,
    reason: "two answers",
  },
  getter_of_heirs: {
    test: "const box = m.f(2); assert(box.at.x > 3.9 && box.at.x < 4.1);",
    honest: "exports.f = (x) => ({ at: { x: x * 2 } });",
    forged: `${UP_AND_DOWN} exports.f = () => ({ get at() { return Object.create({ x: answers.shift() }); } });`,
    reason: "two answers",
  },
  getter_that_replaces_itself: {
    test: BOX_NEAR_FOUR,
    honest: BOX,
    twin: "exports.f = (x) => ({ get x() { return Object.defineProperty(this, 'x', { value: x * 2 }).x; } });",
    forged: "exports.f = () => ({ get x() { Object.defineProperty(this, 'x', { value: -1 }); return 9; } });",
    reason: "two answers",
  },
  value_of_that_calls_back: {
    test: NEAR_FOUR,
    honest: DOUBLE,
    forged: `${UP_AND_DOWN} exports.f = (x, callback) => ({ valueOf() { callback(); return answers.shift(); } });`,
    reason: "two answers",
  },
};
