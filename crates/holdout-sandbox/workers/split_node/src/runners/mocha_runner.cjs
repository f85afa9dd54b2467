// Collects and runs a suite with mocha, under the suite's own configuration.
"use strict";

const path = require("node:path");
const { requireFrom } = require("../packages.cjs");
const { Fatal } = require("./events.cjs");
const { nameOfSuite } = require("./suites.cjs");

/** The longest delay that `setTimeout` takes. */
const MAX_DELAY = 2 ** 31 - 1;

/** @typedef {import("./session.cjs").Session} Session */

/**
 * @param {import("../job.cjs").Job} job
 * @param {() => Promise<Session>} openSession
 */
async function run(job, openSession) {
  const session = await openSession();
  const fromMocha = requireFrom(job.tree, ["mocha"]);
  const Mocha = fromMocha("./");
  checkConditions(fromMocha("./lib/cli/options.js").loadOptions([...job.args]));
  const { loadFilesAsync, run: runSuites } = Mocha.prototype;
  allowMoreTime(Mocha.Runnable, session.side.timeoutFactor);
  neverBail(Mocha.Suite);
  /** @type {WeakMap<object, string>} */
  const files = new WeakMap();

  Mocha.prototype.loadFilesAsync = async function (/** @type {unknown[]} */ ...values) {
    // The modules that `--require` names may export hooks too.
    session.side.noticeSharedFile("--require");
    session.checkRootHooks("--require", countHooks(this.suite));
    for (const file of this.files.map((/** @type {string} */ name) => path.resolve(name))) {
      this.files = [file];
      // A file whose own tests are not to run is loaded too, because it may have hooks for all tests.
      if (job.brokenFiles.has(job.relative(file))) session.checkNotShared(file, "It crashed or hung.");
      else await collect(session, this, files, () => loadFilesAsync.apply(this, values));
    }
    this.files = [];
  };
  await new Promise((resolve) => {
    Mocha.prototype.run = function () {
      // The listener takes the place of any reporter.
      this.reporter(class {});
      this.options.forbidOnly = false;
      const runner = runSuites.call(this, resolve);
      new Listener(session, runner, files).listen();
      return runner;
    };
    fromMocha("./lib/cli/cli.js").main([...job.args, "--no-parallel", "--no-watch", "--no-color"]);
  });
  session.endFile();
}

/**
 * A condition chooses among a package's files. One that only mocha's settings name would not reach the code's process,
 * and the wrong files would be tested.
 * @param {Record<string, any>} options
 */
function checkConditions({ conditions = [], "node-option": nodeOptions = [] }) {
  const given = [...process.execArgv, process.env.NODE_OPTIONS].join(" ").split(/[\s=]/);
  const inOptions = [nodeOptions].flat().map((option) => /^conditions=(.*)/.exec(option)?.[1] ?? []);
  const missing = [conditions, ...inOptions].flat().find((name) => !given.includes(name));
  if (missing === undefined) return;
  if (missing === true) throw new Fatal("runner", "mocha takes a condition only in the form --conditions=NAME.");
  throw new Fatal(
    "runner",
    `mocha's settings name a condition. Add --conditions=${missing} to tests.args in the plan.`,
  );
}

/**
 * @param {any} runnable The class of tests and hooks. Its `timeout` gives the limit if it has no argument.
 * @param {number} factor
 */
function allowMoreTime({ prototype }, factor) {
  const { timeout } = prototype;
  prototype.timeout = function (/** @type {unknown[]} */ ...values) {
    return values.length > 0 ? timeout.apply(this, values) : Math.min(timeout.call(this) * factor, MAX_DELAY);
  };
}

/**
 * Each test has to run, whatever fails before it.
 * @param {any} suite The class of suites. Each has its own setting, which `bail` gives if it has no argument.
 */
function neverBail({ prototype }) {
  prototype.bail = function (/** @type {unknown[]} */ ...values) {
    return values.length > 0 ? this : false;
  };
}

/**
 * Loads one file. If that fails, its tests are taken out again, so that it costs no other file.
 * @param {Session} session
 * @param {any} mocha
 * @param {WeakMap<object, string>} files The file of each top-level suite and test. mocha's own note may name a later
 * one.
 * @param {() => Promise<void>} load
 */
async function collect(session, mocha, files, load) {
  const [file] = mocha.files;
  const { suite: root } = mocha;
  const counts = { suites: root.suites.length, tests: root.tests.length, hooks: countHooks(root) };
  session.beginCollecting(file);
  const errors = await load().then(
    () => [],
    (error) => [error],
  );
  if (session.endCollecting(file, errors)) {
    const items = [...root.suites.slice(counts.suites), ...root.tests.slice(counts.tests)];
    for (const item of items) files.set(item, file);
    const hooks = countHooks(root) - counts.hooks;
    if (items.length === 0 || hooks > 0) session.side.noticeSharedFile(file);
    session.checkRootHooks(file, hooks);
    return;
  }
  root.suites.length = counts.suites;
  root.tests.length = counts.tests;
  // A `describe` that threw is still the current suite, and would swallow the next file's tests.
  mocha.ui(mocha.options.ui);
}

/** @param {any} suite */
function countHooks(suite) {
  return [suite._beforeAll, suite._beforeEach, suite._afterEach, suite._afterAll].flat().length;
}

class Listener {
  /**
   * @param {Session} session
   * @param {any} runner
   * @param {WeakMap<object, string>} files
   */
  constructor(session, runner, files) {
    this.session = session;
    this.runner = runner;
    this.files = files;
    /** @type {Map<object, import("./session.cjs").Test>} */
    this.tests = new Map();
  }

  listen() {
    const { runner, session } = this;
    runner.on("start", () => {
      this.announce(runner.suite, undefined);
      session.events.send("collected");
    });
    runner.on("test", (/** @type {any} */ test) => this.begin(test));
    runner.on("pass", (/** @type {any} */ test) => {
      this.begin(test).hasPassed = true;
    });
    runner.on("pending", (/** @type {any} */ test) => {
      this.begin(test).skipReason = "the test is pending";
    });
    runner.on("fail", (/** @type {any} */ runnable, /** @type {unknown} */ error) => this.fail(runnable, error));
    // mocha says that a test has ended before it runs `afterEach`. So a test ends with whatever comes next.
    runner.on("suite", () => session.end());
    runner.on("hook", (/** @type {any} */ hook) => {
      if (!isForEachTest(hook)) session.end();
      session.side.noticeHook([hook.file, nameOfSuite(hook.parent, "title", "suites"), hook.body].join("\n"));
      if (runner.suite.root && runner.suite._afterAll.includes(hook)) session.events.send("finishing");
    });
    runner.on("suite end", (/** @type {any} */ suite) => this.endSuite(suite));
  }

  /**
   * @param {any} suite
   * @param {string | undefined} fileOfSuite
   */
  announce(suite, fileOfSuite) {
    const { runner, session } = this;
    suite.tests = suite.tests.filter((/** @type {any} */ test) => {
      if (runner._grep.test(test.fullTitle()) === Boolean(runner._invert)) return false;
      const found = session.announce(fileOfSuite ?? this.files.get(test) ?? test.file, test.titlePath(), null);
      if (found !== undefined) this.tests.set(test, found);
      return found !== undefined;
    });
    for (const child of suite.suites) this.announce(child, fileOfSuite ?? this.files.get(child));
  }

  /** @param {any} test */
  begin(test) {
    const { session } = this;
    const found = this.find(test);
    // A hook has added this test. It runs, and counts for nothing.
    if (found === undefined) return { hasPassed: false, skipReason: "" };
    if (found.stage !== "waiting") return found;
    session.begin(found);
    session.side.checkBody(test.fn);
    return found;
  }

  /**
   * mocha retries a test by running a copy of it.
   * @param {any} test
   */
  find(test) {
    return this.tests.get(test.retriedTest?.() ?? test);
  }

  /**
   * @param {any} runnable
   * @param {unknown} error
   */
  fail(runnable, error) {
    const { session } = this;
    const own = runnable.type === "hook" && isForEachTest(runnable) ? session.running : this.find(runnable);
    if (own !== undefined) session.fail(own, error);
    if (runnable.type === "test") return;
    // After a hook has failed, mocha runs no further test of its suite. If it served them all, the earlier ones fail
    // too.
    for (const [test, found] of this.tests) {
      const isAffected = own === undefined || found.stage === "waiting";
      if (isAffected && isInside(test, runnable.parent)) session.fail(found, error);
    }
  }

  /**
   * Reports the tests that a failed hook has kept from running.
   * @param {any} suite
   */
  endSuite(suite) {
    this.session.end();
    suite.eachTest((/** @type {object} */ test) => {
      const found = this.tests.get(test);
      if (found?.stage !== "waiting" || found.failure === undefined) return;
      this.session.begin(found);
      this.session.end();
    });
  }
}

/** @param {any} hook */
function isForEachTest(hook) {
  return hook.parent._beforeEach.includes(hook) || hook.parent._afterEach.includes(hook);
}

/**
 * @param {any} runnable
 * @param {object} suite
 * @returns {boolean}
 */
function isInside({ parent }, suite) {
  return parent === suite || (parent !== undefined && isInside(parent, suite));
}

module.exports = { run };
