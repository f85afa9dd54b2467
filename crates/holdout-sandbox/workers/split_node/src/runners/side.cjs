// What a runner asks of the bridge. This class serves a run in one process, and `test_side/side.cjs` extends it.
"use strict";

const { createHash } = require("node:crypto");
const { SeededRandom } = require("../seeding.cjs");

class Side {
  /** The runner's own time limits are multiplied by this. */
  timeoutFactor = 1;

  /** @param {import("../job.cjs").Job} job */
  constructor(job) {
    this.job = job;
    this.random = new SeededRandom(job.seed);
    this.random.install(Math);
  }

  /**
   * Gives a seed that tells the code nothing of the test's name.
   * @param {string} testId
   */
  seedForCode(testId) {
    return createHash("sha256").update(`${this.job.seed} ${testId}`).digest("hex");
  }

  /**
   * Jest has made a realm and a module registry for a file, and has run nothing in them yet.
   * @param {any} runtime
   */
  beginJestFile(runtime) {
    this.random.restart(this.job.relative(runtime._testPath));
    this.random.install(runtime._environment.global.Math);
  }

  /** @param {string} testId */
  beginTest(testId) {
    this.random.restart(testId);
  }

  endTest() {
    return { roundTrips: 0, wasWrittenTo: false };
  }

  /**
   * Gives the reason for which the guard has refused something since the last call.
   * @returns {string | undefined}
   */
  takeRefusal(_hasFailed = false) {
    return undefined;
  }

  /** @returns {string[]} */
  takeNewPermits() {
    return [];
  }

  /**
   * Says why the code's process can no longer be used, once that is so.
   * @returns {string | undefined}
   */
  endOfCode() {
    return undefined;
  }

  /**
   * Fails the running test if its function is the code's own.
   * @param {unknown} _body
   */
  checkBody(_body) {}

  noticeSkippedPart() {}

  /**
   * A file of tests is about to load, or one of its tests to begin.
   * @param {string} _file
   */
  noticeFile(_file) {}

  /**
   * A hook is about to run.
   * @param {string} _name It tells this hook from the others, and is the same in each run.
   */
  noticeHook(_name) {}

  /**
   * @param {string} _explanation
   * @param {string} _file
   */
  noticeFailure(_explanation, _file) {}

  /**
   * A file has loaded, and has hooks or set-up for the tests of other files.
   * @param {string} _file
   */
  noticeSharedFile(_file) {}

  /**
   * Tells whether the running test may take the blame for an error that nobody has caught.
   * @param {string} _message
   */
  allowsStrayError(_message) {
    return true;
  }

  /**
   * Tells whether a file has as many hooks for all tests as beside trusted code. There, any number is allowed and noted.
   * @param {string} _file
   * @param {number} _hooks
   */
  allowsHooks(_file, _hooks) {
    return true;
  }

  /**
   * Tells whether a file did so beside trusted code.
   * @param {string} _file
   */
  isSharedFile(_file) {
    return false;
  }

  /** @param {string} _testId */
  allowsRepeatedName(_testId) {
    return true;
  }

  /**
   * Gives the tests' frames at the time when an error of the code's arrived.
   * @param {unknown} _error
   */
  stackInTests(_error) {
    return "";
  }
}

module.exports = { Side };
