// Tells the tests' own functions and classes from those of libraries. The code may use the first freely.
"use strict";

const { readFileSync } = require("node:fs");

const SOURCE_FILE = /\.[cm]?[jt]sx?$/;
const sourceOf = Function.prototype.call.bind(Function.prototype.toString);

class Origins {
  /** @param {import("../job.cjs").Job} job */
  constructor(job) {
    /**
     * The tests as they are on disk, and as they ran after a compiler had changed them.
     * @type {string[]}
     */
    this.sources = [...job.testFiles].filter((file) => SOURCE_FILE.test(file)).map(readSource);
    /** @type {Map<string, boolean>} */
    this.answers = new Map();
    /**
     * The libraries' functions that a test has put in the place of Node's, such as fake timers.
     * @type {WeakSet<object>}
     */
    this.replacements = new WeakSet();
  }

  /** @param {string} source */
  addCompiledTest(source) {
    this.sources.unshift(source);
  }

  /**
   * JavaScript does not say where a function was defined, so this looks for its text.
   * @param {Function} target
   */
  isWrittenInTests(target) {
    const text = sourceOf(target);
    if (!this.answers.has(text)) {
      const isFound = !isNative(text) && this.sources.some((source) => source.includes(text));
      this.answers.set(text, isFound);
    }
    return this.answers.get(text) === true;
  }

  /**
   * The code may use what a fake `setTimeout` returns as it would use a real timer.
   * @param {Function} target
   * @param {any} result
   */
  noticeResult(target, result) {
    if (!this.replacements.has(target) || typeof result?.hasRef !== "function") return;
    for (const key of ["close", "hasRef", "ref", "refresh", "unref", Symbol.toPrimitive]) {
      if (typeof result[key] === "function") this.replacements.add(result[key]);
    }
  }

  /**
   * Tells whether a test made a function for the code to call.
   * @param {Function} target
   */
  isMeantForCode(target) {
    return this.isWrittenInTests(target) || isMock(target) || this.replacements.has(target);
  }
}

/**
 * Recognises the spies of Jest, sinon and `node:test`.
 * @param {any} value
 */
function isMock(value) {
  if (typeof value !== "function") return false;
  return value._isMockFunction === true || value.isSinonProxy === true || typeof value.mock?.callCount === "function";
}

/**
 * Gives what identifies a function in every run.
 * @param {Function} target
 * @returns {string}
 */
function fingerprintOf(target) {
  const text = sourceOf(target);
  return isNative(text) ? `${text} ${nameOf(target)}` : text;
}

/** @param {unknown} target */
function nameOf(target) {
  const name = Object.getOwnPropertyDescriptor(Object(target), "name")?.value;
  return typeof name === "string" && name !== "" ? name : "(anonymous)";
}

/** @param {string} text */
function isNative(text) {
  return text.endsWith("{ [native code] }");
}

/** @param {string} file */
function readSource(file) {
  try {
    return readFileSync(file, "utf8");
  } catch {
    // A dangling link defines no function.
    return "";
  }
}

module.exports = { Origins, fingerprintOf, isMock, nameOf };
