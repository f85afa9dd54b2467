// Tells from the stack on whose behalf something happens.
"use strict";

const path = require("node:path");
const { fileURLToPath } = require("node:url");

const OWN_FOLDER = `${path.dirname(__dirname)}/`;
/**
 * The runners and Node's module loader. Their mocks and fake timers are left out, because those act for the code too.
 */
const RUNNER =
  /^node:internal\/(modules\/|test_runner\/snapshot)|\/(@jest\/(?!fake-timers)[a-z-]+|jest(?!-mock)[a-z-]*|mocha)\/(build|lib)\//;
/** These compile the tests for the runner, and some of them write their caches later, from an empty stack. */
const COMPILER = /\/(@babel|@swc|@swc-node|esbuild|source-map-support|sucrase|ts-jest|ts-node|tsx|typescript)\//;
const FAKE_TIMERS = /\/fake-timers\/|\/mock_timers$/;
/** How far `site` looks. An assertion library has a dozen frames between a test and the code. */
const FRAMES_TO_A_TEST = 30;

class Callers {
  /** @param {import("../job.cjs").Job} job */
  constructor(job) {
    this.job = job;
  }

  /**
   * Looks outwards from the innermost frame. An ordinary library acts for whoever called it.
   * @returns {"test" | "code" | "runner" | "nobody"}
   */
  actor() {
    let hasCompiler = false;
    for (const frame of stack(Number.POSITIVE_INFINITY)) {
      const file = fileOf(frame);
      if (this.job.testFiles.has(file)) return "test";
      if (file === `${OWN_FOLDER}bridge/peer.cjs` && frame.getFunctionName() === "answer") return "code";
      // The code may have given any function to a fake timer.
      if (FAKE_TIMERS.test(file)) return "code";
      if (RUNNER.test(file)) return "runner";
      hasCompiler ||= COMPILER.test(file);
    }
    return hasCompiler ? "runner" : "nobody";
  }

  /**
   * Describes the call that has reached the bridge.
   * - `isNative` says that a built-in function made it, such as `Array.prototype.map`.
   * - `file` is that of the nearest frame which has source, or empty.
   * - `place` is the innermost position in the tests, or empty.
   */
  site() {
    const outside = stack(FRAMES_TO_A_TEST).filter((frame) => !fileOf(frame).startsWith(OWN_FOLDER));
    const inTest = outside.find((frame) => this.job.testFiles.has(fileOf(frame)));
    return {
      isNative: outside.length > 0 && fileOf(outside[0]) === "",
      file: outside.map(fileOf).find((file) => file !== "") ?? "",
      place: inTest ? `${fileOf(inTest)}:${inTest.getLineNumber()}:${inTest.getColumnNumber()}` : "",
    };
  }
}

/**
 * @param {number} limit
 * @returns {NodeJS.CallSite[]}
 */
function stack(limit) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_error, frames) => frames;
  Error.stackTraceLimit = limit;
  try {
    const holder = { stack: [] };
    Error.captureStackTrace(holder, stack);
    return holder.stack;
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** @param {NodeJS.CallSite} frame */
function fileOf(frame) {
  const name = frame.getFileName() ?? "";
  return name.startsWith("file:") ? fileURLToPath(name) : name;
}

module.exports = { COMPILER, Callers };
