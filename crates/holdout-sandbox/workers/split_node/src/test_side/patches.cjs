// Notices what a test replaces in Node's own objects, and has the code's side replace it too.
//
// It compares those objects with their first state before each message. So it needs to know nothing of `jest.spyOn`,
// sinon or fake timers, and sees a plain assignment too.
"use strict";

const { PLACES } = require("../bridge/places.cjs");
const { isObject } = require("../bridge/states.cjs");

const { getOwnPropertyDescriptor } = Reflect;
/** The guard and the bridge have versions of their own of these. */
const NEVER_FORWARDED = new Set(["eval", "Function", "global", "globalThis", "process"]);
/** Node defines these globals with a getter. Reading the others would load the modules behind them. */
const GETTERS_TO_WATCH = new Set(["crypto", "performance"]);
/** A test changes these lists in place as often as it replaces them. */
const LISTS = new Set(["argv", "execArgv"]);

/**
 * @typedef {object} Watch
 * @property {string} place
 * @property {any} object
 * @property {string[]} keys
 * @property {unknown[]} originals
 * @property {unknown[]} sent
 * @property {Set<string>} [knownKeys] The keys that the object had at first, if new ones are forwarded.
 * @property {string[]} addedKeys
 */

class Patches {
  /** @param {import("../guard/guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    this.peer = guard.peer;
    /** @type {Watch[]} */
    this.watches = [];
    this.peer.beforeSending.push(() => this.noteChanges());
    this.peer.operations.set("read added", (place, key) => this.readAdded(place, key));
  }

  /** Takes the current realm as it is now for unpatched. */
  startWatching() {
    this.peer.notes.push(["unpatch all"]);
    this.watches = Object.entries(PLACES).flatMap(([place, { find, keys: listed, takesNewKeys }]) => {
      const object = find(this.peer.builtins);
      if (object === undefined) return [];
      const keys = listed ?? Object.getOwnPropertyNames(object).filter((key) => isWatched(object, key));
      const originals = keys.map((key) => look(object, key));
      const knownKeys = takesNewKeys ? new Set(Object.keys(object)) : undefined;
      return [{ place, object, keys, originals, sent: [...originals], knownKeys, addedKeys: [] }];
    });
  }

  noteChanges() {
    for (const watch of this.watches) {
      const { place, object, keys, originals, sent } = watch;
      for (let at = 0; at < keys.length; at++) {
        const seen = look(object, keys[at]);
        if (Object.is(seen, sent[at])) continue;
        sent[at] = seen;
        if (Object.is(seen, originals[at])) this.peer.notes.push(["unpatch", place, keys[at]]);
        else this.notePatch(watch, keys[at], originals[at]);
      }
      if (watch.knownKeys !== undefined) this.noteNewKeys(watch, watch.knownKeys);
    }
  }

  /**
   * @param {Watch} watch
   * @param {string} key
   * @param {unknown} original
   */
  notePatch({ place, object }, key, original) {
    const value = object[key];
    // The code may call a fake wherever it may call the original: `setTimeout` itself, and also `Date.now`.
    const { replacements } = this.guard.origins;
    if (isObject(value) && isObject(original)) {
      const parts = Object.getOwnPropertyNames(original).concat("now");
      for (const part of [value, ...parts.map((name) => getOwnPropertyDescriptor(value, name)?.value)]) {
        if (typeof part === "function") replacements.add(part);
      }
    }
    this.peer.notes.push(["patch", place, key, value]);
  }

  /**
   * A new global may be a table of expected values, or the runner's `expect`. So the code is told only its name.
   * @param {Watch} watch
   * @param {Set<string>} knownKeys
   */
  noteNewKeys(watch, knownKeys) {
    const added = Object.keys(watch.object).filter((key) => !knownKeys.has(key) && !watch.keys.includes(key));
    for (const key of added) {
      if (!watch.addedKeys.includes(key)) this.peer.notes.push(["add", watch.place, key]);
    }
    for (const key of watch.addedKeys) {
      if (!added.includes(key)) this.peer.notes.push(["unpatch", watch.place, key]);
    }
    watch.addedKeys = added;
  }

  /**
   * @param {any} place
   * @param {any} key
   */
  readAdded(place, key) {
    const { ledger } = this.guard;
    const watch = this.watches.find((other) => other.place === place && other.addedKeys.includes(key));
    if (watch === undefined) return undefined;
    ledger.demand(ledger.allowsInAnyTest("reads global", place, key), `the code read the tests' ${place}.${key}`);
    return watch.object[key];
  }
}

/**
 * @param {object} object
 * @param {string} key
 */
function isWatched(object, key) {
  if (NEVER_FORWARDED.has(key)) return false;
  const descriptor = getOwnPropertyDescriptor(object, key);
  // Jest gives a realm its timers and `fetch` through getters that are enumerable, as Node's lazy ones are not.
  const isFunctionOfNode = typeof getOwnPropertyDescriptor(globalThis, key)?.value === "function";
  return descriptor?.get === undefined || GETTERS_TO_WATCH.has(key) || (object !== globalThis && isFunctionOfNode);
}

/**
 * Gives something that differs whenever the property does.
 * @param {any} object
 * @param {string} key
 */
function look(object, key) {
  return LISTS.has(key) ? String(object[key]?.join?.("\0")) : object[key];
}

module.exports = { Patches };
