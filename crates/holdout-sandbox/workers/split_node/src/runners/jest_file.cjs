// Follows the events of jest-circus for one file of tests.
"use strict";

const { explain } = require("./explaining.cjs");
const { nameOfSuite } = require("./suites.cjs");

class JestFile {
  /**
   * @param {import("./session.cjs").Session} session
   * @param {string} path
   */
  constructor(session, path) {
    this.session = session;
    this.path = path;
    this.isAttached = false;
    this.isCollected = false;
    /** @type {Map<any, import("./session.cjs").Test>} */
    this.tests = new Map();
    /**
     * The test whose `test_done` has come. Jest's own listeners may add errors after ours has heard that.
     * @type {any}
     */
    this.finished = undefined;
    session.beginCollecting(path);
  }

  /** @param {any} runtime */
  attach(runtime) {
    if (this.isAttached) return;
    this.isAttached = true;
    const environment = runtime._environment;
    const ownListener = environment.handleTestEvent?.bind(environment);
    environment.handleTestEvent = (/** @type {any} */ event, /** @type {any} */ state) => {
      this.hear(event, state);
      return ownListener?.(event, state);
    };
    this.session.side.beginJestFile(runtime);
  }

  /**
   * @param {any} event
   * @param {any} state
   */
  hear({ name, test, hook }, state) {
    if (name === "error") return;
    // Jest has cleared the errors of the attempt, and the test goes on.
    if (name === "test_retry") this.finished = undefined;
    this.endFinishedTest();
    if (name === "run_start") {
      this.isCollected = true;
      const isUsable = this.session.endCollecting(this.path, []);
      this.announce(state.rootDescribeBlock, [], isUsable);
      state.testTimeout *= this.session.side.timeoutFactor;
    }
    if (name === "hook_start")
      this.session.side.noticeHook([nameOfSuite(hook.parent, "name", "children"), hook.type, hook.fn].join("\n"));
    const found = this.tests.get(test);
    if (found === undefined || found.stage === "ended") return;
    if (name === "test_start") {
      this.session.begin(found);
      this.session.side.checkBody(test.fn);
    }
    if (name === "test_skip" || name === "test_todo") found.skipReason = "the test is skipped";
    if (name === "test_fn_success") found.hasPassed = true;
    if (name === "test_done" || found.skipReason !== undefined) this.finished = test;
  }

  /**
   * @param {any} block
   * @param {string[]} titles
   * @param {boolean} isUsable
   */
  announce(block, titles, isUsable) {
    for (const child of block.children) {
      const path = [...titles, String(child.name)];
      if (child.type === "describeBlock") {
        this.announce(child, path, isUsable);
        continue;
      }
      const found = isUsable ? this.session.announce(this.path, path, this.lineOf(child)) : undefined;
      if (found === undefined) child.mode = "skip";
      else this.tests.set(child, found);
      // The bridge has to know which one test is running.
      child.concurrent = false;
      if (child.timeout) child.timeout *= this.session.side.timeoutFactor;
    }
  }

  /** @param {any} test */
  lineOf(test) {
    return explain(test.asyncError, this.path, "").line;
  }

  endFinishedTest() {
    const test = this.finished;
    const found = this.tests.get(test);
    this.finished = undefined;
    if (found === undefined) return;
    if (test.failing) found.skipReason = "the test is marked as expected to fail";
    if (test.errors.length > 0) this.session.fail(found, errorIn(test.errors[0]));
    this.session.end();
  }

  /**
   * Jest's own result has the last word on failures, such as that of an `afterAll` or of an error that came late.
   * @param {any} result
   */
  finish({ testExecError, failureMessage }) {
    this.endFinishedTest();
    const error = testExecError && {
      name: "Error",
      stack: testExecError.stack,
      message: testExecError.message || failureMessage,
    };
    if (!this.isCollected) {
      this.session.endCollecting(this.path, [error ?? new Error("the file did not run under jest-circus")]);
      return;
    }
    for (const [test, found] of this.tests) {
      if (test.errors.length > 0) this.session.fail(found, errorIn(test.errors[0]));
      else if (error) this.session.fail(found, error);
    }
    this.session.endFile();
  }
}

/**
 * jest-circus keeps some errors with a second one, whose stack shows where the test was declared.
 * @param {unknown} entry
 */
function errorIn(entry) {
  return Array.isArray(entry) ? entry[0] : entry;
}

module.exports = { JestFile };
