// Keeps the code from changing the tests' builtins with the help of a test's function.
//
// A helper as plain as `(object, key, value) => { object[key] = value }` would replace `Math.abs`, if the code gave it
// `Math`.
// So each builtin that the code has named is looked at before every message.
"use strict";

const { PLACES } = require("../bridge/places.cjs");
const { isSameProperty } = require("../bridge/states.cjs");

const { defineProperty, deleteProperty, getOwnPropertyDescriptor, ownKeys } = Reflect;

/** @typedef {{ name: string, object: object, originals: Record<string | symbol, PropertyDescriptor> }} Watch */

class Realm {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.peer = guard.peer;
    this.builtins = guard.peer.builtins;
    this.ledger = guard.ledger;
    /** @type {Watch[]} */
    this.watches = [];
    /** @type {Map<string, object>} */
    this.placeholders = new Map();
    this.peer.beforeSending.push(() => this.undoChanges());
  }

  /** Any object leads to `Object` and its prototype, by `constructor` and `__proto__`. */
  startWatching() {
    this.watches = [];
    this.watch("Object");
  }

  /**
   * Returns what the tests get where the code names a builtin. Honest code often keeps `fs` or `process` in a field
   * that no test uses. So without a permit such a builtin fails nothing, and an empty object stands for it.
   * @param {import("../bridge/builtins.cjs").Builtin} builtin
   * @param {boolean} isPrototype Whether an object merely inherits from it.
   */
  admit(builtin, isPrototype) {
    const { name, value, isPowerful } = builtin;
    if (isPowerful && !this.ledger.allowsInAnyTest("names", name)) return this.placeholderFor(builtin);
    // What is powerful has a permit, and changes by itself all the time.
    if (!isPrototype && !isPowerful) this.watch(name);
    return value;
  }

  /** @param {import("../bridge/builtins.cjs").Builtin} builtin */
  placeholderFor(builtin) {
    const placeholder = this.placeholders.get(builtin.name) ?? Object.freeze({});
    this.placeholders.set(builtin.name, placeholder);
    // It goes back to the code as the builtin.
    this.builtins.byValue.set(placeholder, builtin);
    return placeholder;
  }

  /** @param {string} given */
  watch(given) {
    for (const name of [given, `${given}.prototype`]) {
      const object = this.builtins.get(name);
      if (object === undefined || this.watches.some((watch) => watch.object === object)) continue;
      const originals = Object.create(null);
      for (const key of ownKeys(object)) originals[key] = getOwnPropertyDescriptor(object, key);
      this.watches.push({ name, object, originals });
    }
  }

  /** The loops use no method of a builtin, because that may be what has been replaced. */
  undoChanges() {
    for (let at = 0; at < this.watches.length; at++) {
      const watch = this.watches[at];
      const keys = ownKeys(watch.object);
      for (let position = 0; position < keys.length; position++) this.undoChange(watch, keys[position]);
    }
  }

  /**
   * @param {Watch} watch
   * @param {string | symbol} key
   */
  undoChange({ name, object, originals }, key) {
    const original = originals[key];
    const present = /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(object, key));
    if (isSameProperty(present, original)) return;
    // A test's own patch is a function that the code has never seen, unless it is one that is forwarded to the code.
    const part = present.get ?? present.value;
    const { heap } = this.peer;
    const isForwarded = PLACES[name]?.keys?.includes(/** @type {string} */ (key));
    const isKnownToCode = isForwarded ? heap.isTwin(part) : heap.byObject.has(part);
    const isTests = typeof part === "function" && !isKnownToCode && !this.builtins.byValue.has(part);
    if (isTests || key === "stackTraceLimit") return;

    // The change is undone before the ledger is asked, because the ledger uses builtins too.
    if (original === undefined) deleteProperty(object, key);
    else defineProperty(object, key, original);
    const isAllowed = this.ledger.allowsInAnyTest("changes builtin", name, String(key));
    if (this.ledger.check(isAllowed, `the code led a test to change ${name}`)) defineProperty(object, key, present);
  }
}

module.exports = { Realm };
