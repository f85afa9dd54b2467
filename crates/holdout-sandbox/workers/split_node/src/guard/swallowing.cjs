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
     * The texts of the callbacks with assertions that the running test has handed over.
     * @type {Set<string>}
     */
    this.handed = new Set();
    /** @type {Set<string>} */
    this.called = new Set();
    /** @type {Map<string, boolean>} */
    this.helpers = new Map();
  }

  /** @param {object} object */
  noticeExport(object) {
    if (isFailedAssertion(object)) {
      this.ledger.checkPass(this.ledger.allows("sees a failure"), "the code was given a failed assertion");
    }
    this.noticeHanded(object);
  }

  /** @param {unknown} value */
  noticeHanded(value) {
    const { origins, peer } = this.guard;
    if (typeof value !== "function" || peer.heap.isTwin(value) || !origins.isWrittenInTests(value)) return;
    const text = fingerprintOf(value);
    if (this.handed.has(text)) return;
    const calledNames = [...text.matchAll(CALLED_NAME)].map((match) => match[1]);
    if (HAS_ASSERTIONS.test(text) || calledNames.some((name) => this.isHelperWithAssertions(name)))
      this.handed.add(text);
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

  /** @param {Function} target */
  noticeCall(target) {
    if (this.handed.size > 0) this.called.add(fingerprintOf(target));
  }

  /**
   * Any error counts, because a `TypeError` keeps the assertions after it from running. It makes no difference whether the
   * code throws it again: a test that passes has had it swallowed somewhere.
   * @param {Function} target
   * @param {unknown} error
   */
  noticeThrown(target, error) {
    // A spy that passes a call on to `fs` gets the errors of the code's own container.
    if (this.guard.peer.heap.isTwin(error) && !this.guard.origins.isWrittenInTests(target)) return;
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
    for (const text of this.handed) {
      if (this.called.has(text)) this.ledger.allows("calls back", text);
      else
        this.ledger.checkPass(
          !this.ledger.wasSeen("calls back", text),
          "the code never called a callback with assertions",
        );
    }
    this.forget();
  }

  forget() {
    this.handed.clear();
    this.called.clear();
  }
}

/** @param {object} object */
function isFailedAssertion(object) {
  if (types.isProxy(object) || typeof object === "function") return false;
  // chai's errors are no native errors, and Jest's are named `Error`.
  const maker = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(object) ?? {}, "constructor")?.value;
  return /AssertionError$/.test(maker?.name) || (types.isNativeError(object) && "matcherResult" in object);
}

module.exports = { Swallowing };
