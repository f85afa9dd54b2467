// Reads one message: makes its new twins, and writes the states that it carries.
//
// In the test container the message is hostile. So this file runs no function of the other side's, assigns no property,
// and lets the side's rules see each builtin and each state before it takes effect.
"use strict";

const { FLAGS } = require("./encoder.cjs");
const { expectInMessage } = require("./errors.cjs");
const { kindNamed } = require("./kinds.cjs");
const { isObject, isSameList, readState, valuesIn, writeProperties } = require("./states.cjs");

/**
 * @typedef {import("./heap.cjs").Entry} Entry
 * @typedef {import("./states.cjs").State} State
 */

class Decoder {
  /** @param {import("./peer.cjs").Peer} peer */
  constructor(peer) {
    this.peer = peer;
    this.heap = peer.heap;
  }

  /**
   * @param {unknown} json
   * @returns {import("./peer.cjs").Message}
   */
  decode(json) {
    const [operation, encodedValues, encodedNotes, created, states] = asList(json);
    expectInMessage(typeof operation === "string");
    for (const item of asList(created)) this.makeTwin(asList(item));
    const entries = asList(states).map((item) => this.writeState(asList(item)));
    const values = this.list(encodedValues);
    const notes = asList(encodedNotes).map((note) => this.list(note));

    // A twin's view depends on its prototypes, which are all in place only now.
    for (const entry of entries) {
      if (!entry.isOwn) entry.view = this.heap.defaultView(entry);
      entry.state = readState(entry);
    }
    for (const entry of entries) this.heap.wake([...(entry.isOwn ? [] : [entry.object]), ...valuesIn(entry.state)]);
    for (const value of [...values, ...notes.flat()]) this.heap.notice(value);
    this.peer.rules.checkStates?.();
    return { operation, values, notes };
  }

  /** @param {any[]} item */
  makeTwin([id, kindName, encodedSeed]) {
    expectInMessage(Number.isInteger(id) && Math.sign(id) === -this.heap.sign && !this.heap.byId.has(id));
    const kind = kindNamed(kindName);
    const seed = asList(encodedSeed).map((part) => this.peer.primitives.decode(part));
    const twin = kind.make ? kind.make(...seed) : this.peer.makeActiveTwin(id, kind.name);
    const entry = this.heap.add(id, twin, kind);
    entry.state = readState(entry);
  }

  /** @param {any[]} item */
  writeState([id, ...fields]) {
    const entry = this.heap.entryFor(id);
    const { object, kind, state: before } = entry;
    const sent = entry.isOwn ? this.keepingRealm(before, this.state(fields)) : this.state(fields);
    const state = this.peer.rules.admitState?.(entry, sent) ?? sent;

    writeProperties(entry, state, (key, property) => {
      return entry.isOwn ? undefined : this.peer.describeRemote(object, key, property.enumerable);
    });
    if (!isSameList(state.contents, before.contents)) kind.write?.(object, state.contents);
    if (state.prototype !== before.prototype) {
      Reflect.setPrototypeOf(object, this.heap.stateful.realPrototype(state.prototype));
    }
    if (!state.isExtensible) Reflect.preventExtensions(object);
    // The twin holds a copy of each property that was added to it. Those have to become remote.
    entry.isStale = entry.view.isRemote !== undefined;
    return entry;
  }

  /**
   * @param {any[]} fields
   * @returns {State}
   */
  state([encodedPrototype, isExtensible, properties, contents]) {
    const prototype = this.value(encodedPrototype, true) ?? null;
    expectInMessage(prototype === null || isObject(prototype));
    const items = asList(properties).map(asList);
    return {
      prototype,
      isExtensible: isExtensible === true,
      keys: items.map(([key]) => this.key(key)),
      properties: items.map(([, flags, ...parts]) => this.property(flags, this.list(parts))),
      contents: this.list(contents),
    };
  }

  /**
   * Under Jest, two realms have a builtin of each name. Where a name is unchanged, so is the builtin.
   * @param {State} before
   * @param {State} state
   */
  keepingRealm(before, state) {
    const { byValue } = this.peer.builtins;
    const kept = (/** @type {any} */ old, /** @type {any} */ value) => {
      return byValue.has(value) && byValue.get(value)?.name === byValue.get(old)?.name ? old : value;
    };
    state.prototype = kept(before.prototype, state.prototype);
    state.properties.forEach((property, at) => {
      if (byValue.has(property.value)) {
        property.value = kept(before.properties[before.keys.indexOf(state.keys[at])]?.value, property.value);
      }
    });
    return state;
  }

  /** @param {unknown} json */
  key(json) {
    const key = this.peer.primitives.decode(json);
    expectInMessage(typeof key === "string" || typeof key === "symbol");
    return key;
  }

  /**
   * @param {number} flags
   * @param {any[]} parts A remote property has none, a data property its value, and any other a getter and a setter.
   * @returns {import("./states.cjs").Property}
   */
  property(flags, parts) {
    expectInMessage(Number.isInteger(flags));
    const enumerable = (flags & FLAGS.enumerable) !== 0;
    const configurable = (flags & FLAGS.configurable) !== 0;
    if (parts.length === 0) return { isRemote: true, enumerable };
    if (parts.length === 1)
      return { value: parts[0], writable: (flags & FLAGS.writable) !== 0, enumerable, configurable };
    expectInMessage(parts.every((part) => part === undefined || typeof part === "function"));
    return { get: parts[0], set: parts[1], enumerable, configurable };
  }

  /** @param {unknown} json */
  list(json) {
    return asList(json).map((item) => this.value(item));
  }

  /**
   * @param {unknown} json
   * @returns {any}
   */
  value(json, isPrototype = false) {
    const { rules, builtins, primitives } = this.peer;
    if (typeof json === "string") rules.noticeText?.(json);
    if (!Array.isArray(json)) return primitives.decode(json);
    if (json[0] === "object") {
      const entry = this.heap.entryFor(json[1]);
      if (entry.isOwn) rules.noticeOwn?.(entry);
      return entry.object;
    }
    if (json[0] !== "builtin") return primitives.decode(json);
    const builtin = builtins.byName.get(json[1]);
    expectInMessage(builtin);
    return rules.admitBuiltin?.(builtin, isPrototype) ?? builtin.value;
  }
}

/**
 * @param {unknown} json
 * @returns {any[]}
 */
function asList(json) {
  expectInMessage(Array.isArray(json));
  return json;
}

module.exports = { Decoder };
