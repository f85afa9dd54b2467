// Runs one file of `node:test` in this process. A subtest belongs to its parent, which fails with it.
//
// `node:test` has no public way to run a chosen few tests, and its reporters hear of a test only after the next has
// begun.
// So this file wraps three methods of its internal class `Test`. If a later Node drops one, no test is reported as
// passed.
"use strict";

const { createHook } = require("node:async_hooks");
const { createRequire } = require("node:module");
const { pathToFileURL } = require("node:url");
const { exit } = require("./events.cjs");
const { nameOfSuite } = require("./suites.cjs");

/** @typedef {import("./session.cjs").Test} Test */

class NodeFile {
  /**
   * @param {import("./session.cjs").Session} session
   * @param {string} path
   */
  constructor(session, path) {
    this.session = session;
    this.path = path;
    this.isCollecting = true;
    /**
     * Holdout's record of each of Node's tests. A test that is not chosen has none.
     * @type {Map<any, Test | undefined>}
     */
    this.tests = new Map();
    /**
     * What has failed the file as a whole.
     * @type {unknown[]}
     */
    this.errors = [];
    /**
     * The errors that nobody caught, and for which Node has failed no test.
     * @type {Set<unknown>}
     */
    this.uncaught = new Set();
    /**
     * The tests and subtests that are running, the innermost last.
     * @type {Set<any>}
     */
    this.running = new Set();
  }

  /**
   * Loads the file. The process then ends by itself, once its tests have.
   * @param {string[]} preloads
   */
  async start(preloads) {
    const { session } = this;
    session.beginCollecting(this.path);
    onFirstTest((prototype) => this.wrap(prototype));
    process.on("exit", (code) => this.finish(code));
    process.on("uncaughtExceptionMonitor", (error) => this.noticeUncaught(error));
    try {
      const { resolve } = createRequire(`${session.job.tree}/`);
      for (const file of [...preloads.map((name) => resolve(name)), this.path]) await import(pathToFileURL(file).href);
    } catch (error) {
      this.errors.push(error);
    }
    this.endCollecting();
  }

  /** The first test may begin while the file is still loading. */
  endCollecting() {
    if (!this.isCollecting) return;
    this.isCollecting = false;
    if (!this.session.endCollecting(this.path, this.errors)) exit(0);
  }

  /** @param {any} prototype */
  wrap(prototype) {
    const self = this;
    // Node has its own listener from now on, so this one does not keep a rejection from ending the process.
    process.on("unhandledRejection", (error) => this.noticeUncaught(error));
    const { start, run, addReadySubtest } = prototype;
    prototype.start = function (/** @type {unknown[]} */ ...values) {
      // The bridge has to know which one test is running.
      if (this.parent !== null && !hasTestAbove(this)) this.parent.concurrency = 1;
      return start.apply(this, values);
    };
    prototype.run = function (/** @type {unknown[]} */ ...values) {
      if (isCase(this)) self.begin(this);
      if (this.constructor.name === "TestHook") self.beginHook(this);
      if (this.constructor.name === "Test" && this.parent) self.running.add(this);
      return run.apply(this, values);
    };
    // Node calls this once the outcome of a test is final, and before it starts the next.
    prototype.addReadySubtest = function (/** @type {any} */ child) {
      self.end(child);
      return addReadySubtest.call(this, child);
    };
  }

  /**
   * Node blames the test that has started the failing work, and cannot follow work through the code's container. So the
   * running test gets the blame. A failed assertion still fails the whole file, as it may be that of any test.
   * @param {any} error
   */
  noticeUncaught(error) {
    this.uncaught.add(error);
    const test = [...this.running].at(-1);
    if (this.session.job.role !== "tests" || test === undefined || /Assertion/.test(error?.name)) return;
    if (!this.session.side.allowsStrayError(String(error?.message))) this.errors.push(error);
    process.nextTick(() => {
      if (test.error || test.endTime || test.abortController === undefined) return;
      this.uncaught.delete(error);
      test.fail(error);
      test.abortController.abort();
    });
  }

  /** @param {any} test */
  find(test) {
    this.endCollecting();
    if (!this.tests.has(test)) {
      const line = test.loc?.file?.endsWith(this.path) ? test.loc.line : null;
      this.tests.set(test, this.session.announce(this.path, titlesOf(test), line));
    }
    return this.tests.get(test);
  }

  /** @param {any} test */
  begin(test) {
    const found = this.find(test);
    if (found === undefined) {
      test.fn = () => {};
      test.skip();
      return;
    }
    this.session.begin(found);
    this.session.side.checkBody(test.fn);
    if (test.timeout) test.timeout *= this.session.side.timeoutFactor;
  }

  /** @param {any} hook */
  beginHook({ parentTest, loc }) {
    // The `before` of the whole file runs while the file is still loading, and counts as a part of that.
    if (this.isCollecting && !parentTest?.parent) return;
    this.session.side.noticeHook(
      [nameOfSuite(parentTest ?? {}, "name", "subtests"), loc?.line, loc?.column].join("\n"),
    );
  }

  /** @param {any} test */
  end(test) {
    const { session } = this;
    this.running.delete(test);
    this.uncaught.delete(test.error?.cause);
    if (hasTestAbove(test)) {
      if (test.skipped || test.isTodo) session.side.noticeSkippedPart();
      return;
    }
    if (!isCase(test)) {
      if (!test.passed && test.error?.failureType !== "subtestsFailed") this.failAllIn(test, causeOf(test));
      return;
    }
    const found = this.find(test);
    if (found === undefined || found.stage === "ended") return;
    // A test that its suite has cancelled has not begun.
    session.begin(found);
    if (test.skipped || test.isTodo || test.expectFailure)
      found.skipReason = "the test is skipped, or expected to fail";
    else if (test.passed === true) found.hasPassed = true;
    else session.fail(found, causeOf(test));
    session.end();
  }

  /**
   * @param {any} suite
   * @param {unknown} error
   */
  failAllIn(suite, error) {
    for (const [test, found] of this.tests) {
      if (found !== undefined && ancestorsOf(test).includes(suite)) this.session.fail(found, error);
    }
  }

  /**
   * An error that comes after its test has ended, or from the file's `after`, fails every test of the file.
   * @param {number} code
   */
  finish(code) {
    this.endCollecting();
    const chosen = [...this.tests.values()].filter((test) => test !== undefined);
    const [first] = this.tests.keys();
    const failedHooks = (first?.root.hooks.after ?? []).filter((/** @type {any} */ hook) => hook.error);
    if (code !== 0) this.errors.push(...this.uncaught, ...failedHooks.map(causeOf));
    if (code !== 0 && chosen.every((test) => test?.failure === undefined)) {
      this.errors.push(new Error("node:test has failed the file, outside its tests"));
    }
    if (this.errors.length > 0) {
      for (const test of chosen) this.session.fail(/** @type {Test} */ (test), this.errors[0]);
    }
    this.session.endFile();
    exit(0);
  }
}

/**
 * Each test is an async resource. The first is the root, which Node makes before any other.
 * @param {(prototype: object) => void} notice
 */
function onFirstTest(notice) {
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test") return;
      hook.disable();
      notice(Object.getPrototypeOf(resource));
    },
  }).enable();
}

/**
 * Lists the suites and tests that a test is in, the outermost first and without the root.
 * @param {any} test
 * @returns {any[]}
 */
function ancestorsOf({ parent }) {
  return parent?.parent ? [...ancestorsOf(parent), parent] : [];
}

/** @param {any} test */
function hasTestAbove(test) {
  return ancestorsOf(test).some((ancestor) => ancestor.constructor.name === "Test");
}

/** @param {any} test */
function isCase(test) {
  return test.constructor.name === "Test" && Boolean(test.parent) && !hasTestAbove(test);
}

/** @param {any} test */
function titlesOf(test) {
  return [...ancestorsOf(test), test].map(({ name }) => name);
}

/**
 * Node wraps each error, and says of a parent only that a subtest has failed.
 * @param {any} test
 * @returns {unknown}
 */
function causeOf({ error, subtests }) {
  const failed = subtests.find((/** @type {any} */ subtest) => !subtest.passed);
  if (error?.failureType === "subtestsFailed" && failed !== undefined) return causeOf(failed);
  return typeof error?.cause === "object" ? error.cause : error;
}

module.exports = { NodeFile };
