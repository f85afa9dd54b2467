// Tracks which test is running, under node:test or mocha, so that the tracer can name the test that made each call.
"use strict";

const { createHook } = require("node:async_hooks");
const { relative } = require("node:path");
const notes = require("./trace_notes.cjs");

const { stringify } = JSON;

/** @type {string | null} The name of the test that started last. */
let current = null;

/** @param {string} name */
function start(name) {
  if (name !== current) notes.write({ started: stringify(name) });
  current = name;
}

/** Watches node:test through async hooks. Each of its tests is an async resource, so the runner needs no patch. */
function watchNodeTest() {
  /** @type {Map<number, any>} The tests, by their async IDs. */
  const tests = new Map();
  /** @type {(id: number, type: string, triggerId: number, resource: any) => void} */
  const init = (id, type, _triggerId, resource) => {
    if (type === "Test" && resource.constructor.name === "Test") tests.set(id, resource);
  };
  /** @param {number} id */
  const before = (id) => {
    const test = tests.get(id);
    if (test?.parent && !test.skipped) start(nameOf(test));
  };
  createHook({ init, before }).enable();
}

/**
 * Names a test of node:test by its file, the suites around it and its own title.
 * @param {any} test
 */
function nameOf(test) {
  const names = [];
  for (let part = test; part.parent; part = part.parent) names.unshift(part.name);
  const file = relative("/workspace", process.argv[1] ?? "");
  return [file, ...names].join(" > ");
}

/**
 * Patches mocha's `Runnable` to report each test's start, if that is the module that has just been loaded.
 * @param {string} file
 * @param {any} exports
 */
function watchIfMocha(file, exports) {
  if (!/\/mocha\/lib\/runnable\.c?js$/.test(file)) return;
  const { prototype } = exports.Runnable ?? exports;
  const { run } = prototype;
  prototype.run = function (/** @type {any[]} */ ...args) {
    // The calls of a `beforeEach` hook count for the test that follows it.
    const test = this.type === "test" ? this : this.ctx?.currentTest;
    if (test && !test.pending) start(test.fullTitle());
    return Reflect.apply(run, this, args);
  };
}

module.exports = { running: () => current, watchIfMocha, watchNodeTest };
