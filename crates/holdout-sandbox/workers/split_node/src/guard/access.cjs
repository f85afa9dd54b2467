// Decides how much the code sees of the tests' objects, and which of their functions it may call.
//
// Data and the tests' own classes are copied. An object of a library shows only its keys, and each read is a request.
// That keeps the runner's objects shut, which lead to every test and its source.
"use strict";

const { fingerprintOf, isMock, nameOf } = require("./origins.cjs");

/** @type {Set<string | symbol>} */
const KEYS_OF_EVERY_FUNCTION = new Set(["length", "name", "prototype"]);

/** @typedef {import("../bridge/heap.cjs").Entry} Entry */

class Access {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    this.heap = guard.peer.heap;
    this.ledger = guard.ledger;
    this.origins = guard.origins;
    /**
     * The functions of finished tests that the message in hand has named.
     * @type {Set<unknown>}
     */
    this.namedWhileAsleep = new Set();
  }

  /**
   * @param {Entry} entry
   * @returns {import("../bridge/states.cjs").View}
   */
  viewOf(entry) {
    const { object, kind } = entry;
    const view = this.heap.defaultView(entry);
    if (this.guard.swallowing.mustHide(object))
      return { hides: () => true, prototype: () => this.guard.peer.builtins.get("Error.prototype") };
    // A stack names the files of the tests, which may be hidden.
    if (kind.name === "error" && !this.guard.job.canRunPlain) return { ...view, hides: (key) => key === "stack" };
    if (isMock(object)) return { hides: (key) => !this.isShownOnMock(object, key) };
    if (typeof object === "function" && !this.origins.isWrittenInTests(object)) {
      return { ...view, hides: isSymbol, isRemote: (key) => !KEYS_OF_EVERY_FUNCTION.has(key) };
    }
    if (kind.name !== "object" || this.libraryClassOf(object) === undefined) return view;
    return { ...view, hides: (key) => isSymbol(key) || view.hides?.(key) === true, isRemote: () => true };
  }

  /**
   * A mock's own interface stays hidden. The static methods of a mocked class are mocks themselves, and show.
   * @param {Function} mock
   * @param {string | symbol} key
   */
  isShownOnMock(mock, key) {
    if (KEYS_OF_EVERY_FUNCTION.has(key) || this.guard.writes.wasAddedByCode(mock, key)) return true;
    return isMock(Object.getOwnPropertyDescriptor(mock, key)?.value);
  }

  /**
   * Returns the first class of a library that an object inherits from, if there is one.
   * @param {object} object
   * @returns {Function | undefined}
   */
  libraryClassOf(object) {
    for (let parent = Object.getPrototypeOf(object); parent !== null; parent = Object.getPrototypeOf(parent)) {
      if (this.guard.peer.builtins.byValue.has(parent) || this.heap.isTwin(parent)) return undefined;
      const maker = Object.getOwnPropertyDescriptor(parent, "constructor")?.value;
      if (typeof maker === "function" && !this.heap.isTwin(maker) && !this.origins.isMeantForCode(maker)) return maker;
    }
    return undefined;
  }

  /** @param {Entry} entry */
  noticeNamed(entry) {
    if (typeof entry.object === "function" && !this.heap.awake.has(entry)) this.namedWhileAsleep.add(entry.object);
  }

  /**
   * @param {any} target
   * @param {unknown} receiver
   */
  checkCall(target, receiver) {
    if (typeof target !== "function" || !this.heap.byObject.get(target)?.isOwn) {
      this.ledger.refuse("the code called a function that the tests did not hand to it");
    }
    const { stateful } = this.heap;
    const isTestsInstance = this.heap.byObject.get(receiver)?.isOwn && stateful.classOf(Object(receiver)) !== undefined;
    const isMethodOfInstance = stateful.methods.has(target) && isTestsInstance;
    if (!isMethodOfInstance) this.ledger.demand(this.mayUse(target), `the code called a library's ${nameOf(target)}`);

    // A timer that a test leaves behind fires during whichever test happens to be running.
    const wasAsleep = this.namedWhileAsleep.delete(target);
    if (!isMethodOfInstance && (wasAsleep || (this.ledger.isLearning && this.guard.isCodeRunningAlone))) {
      const isAllowed = this.ledger.allowsInAnyTest("calls later", fingerprintOf(target));
      this.ledger.demand(isAllowed, "the code called a function of an earlier test");
    }
  }

  /**
   * Checks a value that the code hands back. A test would call it with none of the checks above.
   * @param {any} value
   */
  admitsValue(value) {
    const isTestsFunction = typeof value === "function" && this.heap.byObject.get(value)?.isOwn;
    if (!isTestsFunction || this.heap.stateful.methods.has(value)) return true;
    return this.ledger.check(this.mayUse(value), `the code passed on a library's ${nameOf(value)}`);
  }

  /** @param {Function} target */
  mayUse(target) {
    return this.origins.isMeantForCode(target) || this.ledger.allowsInAnyTest("uses", fingerprintOf(target));
  }

  /**
   * @param {any} object
   * @param {any} key
   */
  checkRead(object, key) {
    this.checkRemote(object, key);
    const isFunction = typeof object === "function";
    const owner = isFunction ? object : this.libraryClassOf(object);
    // With no library's class, it is an instance of one of Node's stateful classes, or of a test's subclass of one.
    if (owner === undefined && !key.startsWith("_")) return;
    if (this.origins.replacements.has(Object.getOwnPropertyDescriptor(object, key)?.value)) return;
    const isAllowed = this.ledger.allowsInAnyTest("reads", nameOf(owner), key);
    this.ledger.demand(isAllowed, `the code read ${key} of a library's ${nameOf(owner)}`);
  }

  /**
   * @param {unknown} object
   * @param {any} key
   */
  checkRemote(object, key) {
    const entry = this.heap.byObject.get(object);
    const isListed = entry?.isOwn && entry.state.properties[entry.state.keys.indexOf(key)]?.isRemote;
    if (!isListed || typeof key !== "string") this.ledger.refuse("the code used a property that it was not shown");
  }
}

/** @param {string | symbol} key */
function isSymbol(key) {
  return typeof key === "symbol";
}

module.exports = { Access };
