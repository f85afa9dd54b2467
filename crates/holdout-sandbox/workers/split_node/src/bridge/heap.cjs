// Keeps the objects that have crossed, each under an ID that its twin on the other side has too.
//
// Before each message, a side looks through its *watched* objects and sends those that have changed. When a test ends,
// the objects that only it used fall asleep and are no longer watched. They wake when they cross again.
"use strict";

const { PeerGone, expectInMessage } = require("./errors.cjs");
const { isInternalKey, isMostlyState } = require("./stateful.cjs");
const { EMPTY_STATE, isObject, valuesIn } = require("./states.cjs");

/** The most objects that may have crossed and not been forgotten. */
const MAX_OBJECTS = 500_000;
/** How many sleeping objects are remembered, in case a later test uses one. */
const SLEEPERS_KEPT = 20_000;
const KEYS_OF_EVERY_FUNCTION = new Set(["length", "name", "prototype", "constructor"]);

/**
 * @typedef {import("./states.cjs").Shared & { id: number, position: number, isOwn: boolean, isStale?: boolean }} Entry
 * `position` counts the objects that crossed before this one. `isOwn` says that the object is this side's original.
 * `isStale` has it sent although it has not changed.
 */

class Heap {
  /**
   * @param {1 | -1} sign The tests' IDs are positive, and the code's negative.
   * @param {import("./stateful.cjs").StatefulClasses} stateful
   */
  constructor(sign, stateful) {
    this.sign = sign;
    this.stateful = stateful;
    this.lastId = 0;
    this.addedCount = 0;
    /** @type {Map<number, Entry>} */
    this.byId = new Map();
    /** @type {Map<unknown, Entry>} */
    this.byObject = new Map();
    /** @type {Set<Entry>} */
    this.awake = new Set();
    /** @type {Set<Entry>} */
    this.watched = new Set();
    /**
     * What crossed while no test ran, and so may serve many tests.
     * @type {Set<unknown>}
     */
    this.lasting = new Set();
    /**
     * Every twin that was ever made here, also after it is forgotten.
     * @type {WeakSet<object>}
     */
    this.twins = new WeakSet();
    this.isInTest = false;
    /** How often this side has changed an object that had crossed already. */
    this.changeCount = 0;
  }

  nextId() {
    this.lastId += this.sign;
    return this.lastId;
  }

  /**
   * @param {number} id
   * @param {object} object
   * @param {import("./kinds.cjs").Kind} kind
   */
  add(id, object, kind) {
    if (this.byId.size >= MAX_OBJECTS) throw new PeerGone("more than 500,000 objects have crossed, and are in use");
    /** @type {Entry} */
    const entry = {
      id,
      position: this.addedCount,
      object,
      kind,
      isOwn: Math.sign(id) === this.sign,
      view: {},
      state: EMPTY_STATE,
    };
    this.addedCount += 1;
    this.byId.set(id, entry);
    this.byObject.set(object, entry);
    if (!entry.isOwn) this.twins.add(object);
    return entry;
  }

  /** @param {any} id */
  entryFor(id) {
    const entry = this.byId.get(id);
    expectInMessage(entry);
    return entry;
  }

  /**
   * Tells whether a value stands for one of the other side's objects.
   * @param {any} value
   */
  isTwin(value) {
    return this.twins.has(value);
  }

  /**
   * Returns the view that keeps the state of Node's own classes on its side.
   * @param {Entry} entry
   * @returns {import("./states.cjs").View}
   */
  defaultView({ object, kind, isOwn }) {
    const { stateful } = this;
    const prototype = isOwn ? () => stateful.prototypeToShow(object) : undefined;
    const isInstance = kind.name === "object" && !stateful.facades.has(object) && !Object.hasOwn(object, "constructor");
    const className = isInstance ? stateful.classOf(object) : undefined;
    if (className === undefined) return { prototype };
    // The twin of a facade inherits from such a class too, but is no instance.
    if (!isOwn && stateful.builtins.byValue.has(Object.getPrototypeOf(object))) return {};
    const isRemote = isOwn && isMostlyState(className) ? () => true : undefined;
    return { prototype, isRemote, hides: (key) => isInternalKey(className, key) };
  }

  /**
   * Wakes a value that is itself an argument, a result or the function being called.
   * @param {unknown} value
   */
  notice(value) {
    const entry = this.byObject.get(value);
    if (entry === undefined) return;
    if (!this.isInTest) this.lasting.add(value);
    this.watched.add(entry);
    this.wake([value]);
  }

  /**
   * Wakes the shared objects among `values`, and all that they lead to.
   * @param {unknown[]} values It is used up.
   */
  wake(values) {
    while (values.length > 0) {
      const entry = this.byObject.get(values.pop());
      if (entry === undefined || this.awake.has(entry)) continue;
      this.awake.add(entry);
      if (!isBare(entry)) this.watched.add(entry);
      for (const value of valuesIn(entry.state)) {
        if (isObject(value)) values.push(value);
      }
    }
  }

  /**
   * Keeps an object awake for all later tests, as the exports of a module must be.
   * @param {unknown} value
   */
  keep(value) {
    this.lasting.add(value);
  }

  /** Puts to sleep all but the lasting objects, and what they lead to. */
  endTest() {
    this.isInTest = false;
    this.awake.clear();
    this.watched.clear();
    for (const value of this.lasting) this.notice(value);
  }

  /** Lists the oldest sleeping objects, once there are twice as many as are kept. */
  idsToForget() {
    const excess = this.byId.size - this.awake.size - SLEEPERS_KEPT;
    if (excess < SLEEPERS_KEPT) return [];
    const sleepers = [...this.byId.values()].filter((entry) => !this.awake.has(entry));
    return sleepers.slice(0, excess).map((entry) => entry.id);
  }

  /** @param {number[]} ids */
  forget(ids) {
    for (const id of ids) {
      const entry = this.entryFor(id);
      this.byId.delete(id);
      this.byObject.delete(entry.object);
      this.awake.delete(entry);
      this.watched.delete(entry);
      this.lasting.delete(entry.object);
    }
  }
}

/**
 * Tells whether an object is a function with no properties of its own making, or the empty prototype of one. A library
 * has hundreds of those, and they hardly ever change. They are watched only in a test that uses them directly.
 * @param {Entry} entry
 */
function isBare({ object, kind, state: { keys } }) {
  if (typeof object !== "function") return kind.name === "object" && keys.length === 1 && keys[0] === "constructor";
  return keys.every((key) => KEYS_OF_EVERY_FUNCTION.has(/** @type {string} */ (key)));
}

module.exports = { Heap };
