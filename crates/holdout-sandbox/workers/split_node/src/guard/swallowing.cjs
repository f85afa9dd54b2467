// Keeps the code from hiding a failure in one of the tests' callbacks, or from leaving such a callback out.
"use strict";

const { types } = require("node:util");
const { fingerprintOf } = require("./origins.cjs");

const HAS_ASSERTIONS = /\b(_?assert|assume|expect|should)|\bt\.[a-z]/;
const CALLED_NAME = /(?<![\w$])(\w+)\(/g;

class Swallowing {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    this.ledger = guard.ledger;
    /**
     * The texts of the callbacks with assertions that the code has called in the running test.
     * @type {Set<string>}
     */
    this.called = new Set();
    /**
     * The promises of those that have not finished.
     * @type {Set<unknown>}
     */
    this.unfinished = new Set();
    /**
     * What `fs` and `child_process` have thrown in the code's container.
     * @type {WeakSet<object>}
     */
    this.errorsOfBuiltins = new WeakSet();
    /** @type {Map<string, boolean>} */
    this.haveAssertions = new Map();
    /** @type {Map<string, boolean>} */
    this.helpers = new Map();
  }

  /**
   * A failed assertion holds the expected value and the test's source, so without a permit the code sees none of it.
   * @param {object} object
   */
  mustHide(object) {
    if (!isFailedAssertion(object)) return false;
    const isAllowed = this.ledger.allows("sees a failure");
    this.ledger.checkPass(isAllowed, "the code was given a failed assertion");
    return !isAllowed;
  }

  /**
   * Returns the text of a callback, or of the function behind a mock of Jest's, if that has assertions.
   * @param {any} value
   */
  textWithAssertions(value) {
    const callback = (value._isMockFunction === true && value.getMockImplementation()) || value;
    const text = fingerprintOf(callback);
    if (!this.haveAssertions.has(text)) {
      const calledNames = [...text.matchAll(CALLED_NAME)].map((match) => match[1]);
      const looksSo = () => HAS_ASSERTIONS.test(text) || calledNames.some((name) => this.isHelperWithAssertions(name));
      this.haveAssertions.set(text, this.guard.origins.isWrittenInTests(callback) && looksSo());
    }
    return this.haveAssertions.get(text) ? text : undefined;
  }

  /**
   * Looks for assertions shortly after a definition of this name.
   * @param {string} name
   */
  isHelperWithAssertions(name) {
    if (!this.helpers.has(name)) {
      const definition = new RegExp(
        `(function\\s+${name}\\s*\\(|\\b${name}\\s*=[^=>])[^]{0,300}?(${HAS_ASSERTIONS.source})`,
      );
      this.helpers.set(
        name,
        this.guard.origins.sources.some((source) => definition.test(source)),
      );
    }
    return this.helpers.get(name);
  }

  /**
   * Runs a callback for the code.
   * @param {Function} target
   * @param {() => unknown} perform
   */
  watchCall(target, perform) {
    const text = this.textWithAssertions(target);
    if (text !== undefined) this.called.add(text);
    try {
      const result = perform();
      if (text !== undefined && types.isPromise(result)) {
        const finish = () => this.unfinished.delete(result);
        this.unfinished.add(result);
        Promise.prototype.then.call(result, finish, finish);
      }
      return result;
    } catch (error) {
      this.noticeThrown(target, error);
      throw error;
    }
  }

  /**
   * Any error counts, because a `TypeError` keeps the assertions after it from running. It makes no difference whether
   * the code throws it again: a test that passes has had it swallowed somewhere.
   * @param {Function} target
   * @param {unknown} error
   */
  noticeThrown(target, error) {
    // A spy that passes a call on to `fs` gets the errors of the code's own container.
    if (this.errorsOfBuiltins.has(Object(error)) && !this.guard.origins.isWrittenInTests(target)) return;
    const isAllowed = this.ledger.allows("catches", fingerprintOf(target), this.kindOf(error));
    this.ledger.checkPass(isAllowed, "the code caught an error of a test's callback");
  }

  /** @param {unknown} error */
  noticeRejection(error) {
    const isAllowed = this.ledger.allows("handles", this.kindOf(error));
    this.ledger.checkPass(isAllowed, "the code handled the rejection of a test's promise");
  }

  /** @param {any} error */
  kindOf(error) {
    if (this.guard.peer.heap.isTwin(error)) return "the code's";
    return types.isNativeError(error) ? String(error.name) : typeof error;
  }

  endTest() {
    const { ledger } = this;
    for (const text of this.called) ledger.allows("calls back", text);
    for (const { object, isOwn } of this.guard.peer.heap.awake) {
      const text = isOwn && typeof object === "function" ? this.textWithAssertions(object) : undefined;
      if (text === undefined || this.called.has(text)) continue;
      ledger.checkPass(!ledger.wasSeen("calls back", text), "the code never called a callback with assertions");
    }
    if (this.unfinished.size > 0) {
      ledger.checkPass(ledger.allows("leaves unfinished"), "the code left a callback with assertions waiting");
    }
  }

  forget() {
    this.unfinished.clear();
    this.called.clear();
  }
}

/** @param {object} object */
function isFailedAssertion(object) {
  if (types.isProxy(object) || typeof object === "function") return false;
  // chai's errors are no native errors, sinon's have no class of their own, and Jest's are named `Error`.
  const maker = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(object) ?? {}, "constructor")?.value;
  const names = [maker?.name, Object.getOwnPropertyDescriptor(object, "name")?.value];
  const isNamedSo = names.some((name) => typeof name === "string" && /Assert(ion)?Error$/.test(name));
  return isNamedSo || (types.isNativeError(object) && "matcherResult" in object);
}

module.exports = { Swallowing };
