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

/** An ES module's imports are checked where they are resolved. Node then loads those that are CommonJS from here. */
const ES_LOADER = "node:internal/modules/esm/";
/** These load a module for whoever asks. */
const COMMONJS_LOADER = /^node:internal\/modules\/(?!esm\/)|\/jest-runtime\/build\//;

/** Where a call stands in a file as it ran. Lines and columns count from 1. */
class Place {
  /** @param {NodeJS.CallSite} frame */
  constructor(frame) {
    this.file = fileOf(frame);
    this.line = frame.getLineNumber() ?? 0;
    this.column = frame.getColumnNumber() ?? 0;
  }

  toString() {
    return `${this.file}:${this.line}:${this.column}`;
  }
}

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
      place: inTest ? String(new Place(inTest)) : "",
    };
  }

  /**
   * Lists the calls in the tests that have led here, from the innermost outwards. The list ends at the runner, a module
   * loader or the code, since what lies beyond those differs between honest runs.
   */
  placesInTests() {
    const places = [];
    for (const frame of stack(Number.POSITIVE_INFINITY)) {
      const file = fileOf(frame);
      if (this.job.testFiles.has(file)) places.push(new Place(frame));
      else if (file.startsWith(ES_LOADER) || (places.length > 0 && isRunner(file))) break;
    }
    return places;
  }

  /** Tells whether a runner, or the loader of ES modules, is waiting for the `require` that is being checked. */
  isRunnerLoading() {
    const files = stack(Number.POSITIVE_INFINITY)
      .filter((/** @type {any} */ frame) => !frame.isAsync())
      .map(fileOf);
    return files.some(
      (file) => file.startsWith(`${OWN_FOLDER}runners/`) || (RUNNER.test(file) && !COMMONJS_LOADER.test(file)),
    );
  }

  /** Lists every file of the tests that is on the stack. */
  filesOfTests() {
    const files = stack(Number.POSITIVE_INFINITY).map(fileOf);
    return files.filter((file) => this.job.testFiles.has(file));
  }
}

/**
 * Tells whether a file is of a runner, of Node's module loader or of holdout.
 * @param {string} file
 */
function isRunner(file) {
  return file.startsWith(OWN_FOLDER) || RUNNER.test(file);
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

module.exports = { COMPILER, Callers, Place, isRunner };
