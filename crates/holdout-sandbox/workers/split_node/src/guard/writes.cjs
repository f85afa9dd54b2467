// Checks what the code changes in the tests' own objects.
//
// An argument is often the expected value too, and a plain object often serves as a spy. So the code may add to an
// object, but may change what is there only in the tests in which trusted code does.
"use strict";

const { hasChanged, isSameList, isSameProperty, propertiesByKey } = require("../bridge/states.cjs");
const { fingerprintOf, isMock } = require("./origins.cjs");
const { CONVERSIONS } = require("./properties.cjs");

/**
 * @typedef {import("../bridge/heap.cjs").Entry} Entry
 * @typedef {import("../bridge/states.cjs").State} State
 * @typedef {import("../bridge/states.cjs").Key} Key
 */

/**
 * Jest takes a function with `calls` for a spy of Jasmine's.
 * @type {Set<Key>}
 */
const KEYS_OF_SPIES = new Set(["calls", "mock"]);

class Writes {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    this.ledger = guard.ledger;
    /** @type {WeakMap<object, Set<Key>>} */
    this.addedKeys = new WeakMap();
    /** Whether the code has changed what the running test had put into an object. */
    this.hasOverwritten = false;
  }

  /**
   * @param {object} object
   * @param {Key} key
   */
  wasAddedByCode(object, key) {
    return this.addedKeys.get(object)?.has(key) === true;
  }

  /**
   * @param {Entry} entry
   * @param {State} state
   */
  admits(entry, state) {
    const before = propertiesByKey(entry.state);
    const after = propertiesByKey(state);
    const isChanged = (/** @type {Key} */ key) => {
      const property = after.get(key);
      const was = before.get(key);
      if (property === undefined || was === undefined) return true;
      // Freezing an argument changes no value, and a match moves `lastIndex`.
      const isSame = isSameProperty({ ...property, writable: was.writable, configurable: was.configurable }, was);
      return !isSame && !(entry.kind.name === "regexp" && key === "lastIndex");
    };
    const keys = [...new Set([...before.keys(), ...after.keys()])].filter(isChanged);
    if (!keys.every((key) => this.admitsKey(entry, key))) return false;
    if (state.prototype !== entry.state.prototype && !this.mayChange(entry, "its prototype")) return false;
    const keptKeys = state.keys.filter((key) => before.has(key));
    const keptBefore = entry.state.keys.filter((key) => after.has(key));
    const isRestAsBefore = isSameList(state.contents, entry.state.contents) && isSameList(keptKeys, keptBefore);
    return isRestAsBefore || this.mayChange(entry, "its contents");
  }

  /**
   * @param {Entry} entry
   * @param {Key} key
   */
  admitsKey(entry, key) {
    const { object } = entry;
    if (this.wasAddedByCode(object, key)) return true;
    if (isMock(object) && (key in object || KEYS_OF_SPIES.has(key)) && key !== "name" && key !== "length") {
      this.ledger.record(`the code wrote to ${String(key)} of a test's mock`);
      return false;
    }
    const speaksForObject = CONVERSIONS.has(/** @type {any} */ (key)) || String(key).startsWith("Symbol(Symbol.");
    if (key in object || speaksForObject || !this.takesNewKeys(entry)) return this.mayChange(entry, String(key));
    this.addedKeys.set(object, (this.addedKeys.get(object) ?? new Set()).add(key));
    return true;
  }

  /**
   * The method of one of the test's objects, called on another, could make any change to that for the code.
   * @param {Function} method
   * @param {unknown} receiver
   * @param {() => unknown} perform
   */
  watchReceiver(method, receiver, perform) {
    const ignoresReceiver = this.guard.origins.isWrittenInTests(method) && !/\bthis\b/.test(fingerprintOf(method));
    const entry = ignoresReceiver ? undefined : this.guard.peer.heap.byObject.get(receiver);
    try {
      return perform();
    } finally {
      if (entry?.isOwn && hasChanged(entry) && !hasMethod(entry.object, method))
        this.mayChange(entry, "by a foreign method");
    }
  }

  /**
   * A new key on a prototype, or on a library's function, would reach objects that the code was never handed.
   * @param {Entry} entry
   */
  takesNewKeys({ object, kind }) {
    if (typeof object === "function") return this.guard.origins.isMeantForCode(object);
    const isPrototype = Object.hasOwn(object, "constructor") || this.guard.peer.heap.stateful.facades.has(object);
    return kind.name !== "array" && !isPrototype && this.guard.access.libraryClassOf(object) === undefined;
  }

  /**
   * Plain data has one permit for each test, and any other object one for each part.
   * @param {Entry} entry
   * @param {string} part
   */
  mayChange({ object, state }, part) {
    const isOfBuiltinClass = state.prototype === null || this.guard.peer.builtins.byValue.has(state.prototype);
    const isData = isOfBuiltinClass && typeof object !== "function" && !Object.hasOwn(object, "constructor");
    this.hasOverwritten ||= !isData;
    const isAllowed = isData ? this.ledger.allows("changes data") : this.ledger.allows("changes", part);
    return this.ledger.check(isAllowed, `the code changed a test's object (${part})`);
  }
}

/**
 * @param {object | null} object
 * @param {Function} method
 * @returns {boolean}
 */
function hasMethod(object, method) {
  if (object === null) return false;
  const descriptors = Reflect.ownKeys(object).map((key) => Reflect.getOwnPropertyDescriptor(object, key));
  const isOwn = descriptors.some((found) => [found?.value, found?.get, found?.set].includes(method));
  return isOwn || hasMethod(Object.getPrototypeOf(object), method);
}

module.exports = { Writes };
