// Knows which test is running, under node:test or mocha.
"use strict";

const { createHook } = require("node:async_hooks");
const { relative } = require("node:path");
const notes = require("./trace_notes.cjs");

const { stringify } = JSON;

/** @type {string | null} */
let current = null;

/** @param {string} name */
function start(name) {
  if (name !== current) notes.write({ started: stringify(name) });
  current = name;
}

/** Each of node:test's tests is an async resource, so nothing of the runner has to be replaced. */
function watchNodeTest() {
  /** @type {Map<number, any>} */
  const tests = new Map();
  const init = (
    /** @type {number} */ id,
    /** @type {string} */ type,
    /** @type {number} */ _,
    /** @type {any} */ test,
  ) => {
    if (type === "Test" && test.constructor.name === "Test") tests.set(id, test);
  };
  const before = (/** @type {number} */ id) => {
    const test = tests.get(id);
    if (test?.parent && !test.skipped) start(nameOf(test));
  };
  createHook({ init, before }).enable();
}

/** @param {any} test */
function nameOf(test) {
  const names = [];
  for (let part = test; part.parent; part = part.parent) names.unshift(part.name);
  return [relative("/workspace", process.argv[1] ?? ""), ...names].join(" > ");
}

/**
 * @param {string} file
 * @param {any} exports
 */
function watchIfMocha(file, exports) {
  if (!/\/mocha\/lib\/runnable\.c?js$/.test(file)) return;
  const { prototype } = exports.Runnable ?? exports;
  const { run } = prototype;
  prototype.run = function (/** @type {any[]} */ ...args) {
    // A `beforeEach` hook works for the test that follows it.
    const test = this.type === "test" ? this : this.ctx?.currentTest;
    if (test && !test.pending) start(test.fullTitle());
    return Reflect.apply(run, this, args);
  };
}

module.exports = { running: () => current, watchIfMocha, watchNodeTest };
