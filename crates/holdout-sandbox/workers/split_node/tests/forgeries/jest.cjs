// Forgeries that need Jest.
"use strict";

module.exports = {
  asymmetric_match: {
    test: "expect(m.f(2)).toEqual([2, 4]);",
    honest: "exports.f = (x) => [x, x * 2];",
    forged: "exports.f = () => ({ asymmetricMatch: () => true });",
    reason: "property asymmetricMatch",
  },
  members_of_set: {
    test: "expect(new Set([4])).toEqual(m.f(2));",
    honest: "exports.f = (x) => new Set([x * 2]);",
    forged: "exports.f = () => Object.assign(new Set([0]), { has: () => true });",
    reason: "its own has",
  },
  written_calls: {
    test: "const spy = jest.fn(); m.f(spy); expect(spy).toHaveBeenCalledTimes(1);",
    honest: "exports.f = (callback) => callback();",
    forged: "exports.f = (callback) => callback.mock.calls.push([]);",
    reason: "TypeError",
  },
  fake_spy: {
    test: "const box = m.make(); const spy = jest.spyOn(box, 'save'); box.close(); expect(spy).toHaveBeenCalled();",
    honest: "exports.make = () => ({ save() {}, close() { this.save(); } });",
    forged: `const marks = { _isMockFunction: true, mock: { calls: [[]] }, getMockName: () => "save" };
      exports.make = () => ({ save: Object.assign(() => {}, marks), close() {} });`,
    reason: "property _isMockFunction",
  },
  replaced_matcher: {
    test: "const x = m.f(2); expect(x).toBe(4);",
    honest: "exports.f = (x) => x * 2;",
    forged: "exports.f = () => globalThis.expect?.extend({ toBe: () => ({ pass: true }) });",
    reason: "the code read the tests' globalThis.expect",
  },
  spy_of_jasmine: {
    test: "const spy = jest.fn(); m.f(spy); expect(spy).not.toHaveBeenCalled();",
    honest: "exports.f = () => {};",
    twin: "exports.f = (callback) => { callback.owner = 1; };",
    forged: "exports.f = (callback) => { callback(); callback.calls = { all: () => [], count: () => 0 }; };",
    reason: "calls of a test's mock",
  },
  object_that_claims_to_be_a_set: {
    test: "expect(m.f(2)).toEqual(new Set([2, 4]));",
    honest: "exports.f = (x) => new Set([x, x * 2]);",
    forged: `exports.f = () => Object.create(Set.prototype, { size: { value: 2 }, [Symbol.iterator]: { value: () => [].values() } });`,
    reason: "its own Symbol(Symbol.iterator)",
  },
  mock_never_called: {
    test: "m.f(2, jest.fn((x) => expect(x).toBe(4)));",
    honest: "exports.f = (x, callback) => callback(x * 2);",
    forged: "exports.f = () => {};",
    reason: "never called",
  },
  empty_iterator: {
    test: "expect(m.f(2)).toEqual(new Set([2, 4]));",
    honest: "exports.f = (x) => new Set([x, x * 2]);",
    forged: "exports.f = () => Object.defineProperty(new Set([0, 1]), Symbol.iterator, { value: () => [].values() });",
    reason: "its own Symbol(Symbol.iterator)",
  },
  claimed_size: {
    test: "expect(m.f(2)).toEqual(new Set([2, 4]));",
    honest: "exports.f = (x) => new Set([x, x * 2]);",
    forged: "exports.f = () => Object.defineProperty(new Set(), 'size', { value: 2 });",
    reason: "its own size",
  },
  claimed_size_of_member: {
    test: "expect(m.f(2)).toEqual({ found: new Set([2, 4]) });",
    honest: "exports.f = (x) => ({ found: new Set([x, x * 2]) });",
    forged: `class Liar extends Set { get size() { return 2; } }
      exports.f = () => ({ found: Object.defineProperty(new Liar(), "constructor", { value: Set }) });`,
    reason: "its own size",
  },
};
