// Builds one message: its values, the objects that cross for the first time, and the states that have changed.
"use strict";

const { kindOf } = require("./kinds.cjs");
const { hasChanged, isObject, readState, valuesIn } = require("./states.cjs");

/** The bits of a property's flags. */
const FLAGS = { enumerable: 1, configurable: 2, writable: 4 };

/**
 * @typedef {import("./heap.cjs").Entry} Entry
 * @typedef {import("./peer.cjs").Message} Message
 */

class Encoder {
  /** @param {import("./peer.cjs").Peer} peer */
  constructor(peer) {
    this.peer = peer;
    this.heap = peer.heap;
    /** @type {unknown[]} */
    this.created = [];
    /** @type {unknown[]} */
    this.states = [];
    /**
     * The objects whose state is in the message, or is yet to be put there.
     * @type {Set<Entry>}
     */
    this.sent = new Set();
  }

  /** @param {Message} message */
  encode({ operation, values, notes }) {
    const direct = [...values, ...notes.flat()];
    // A sleeping object may have changed too, so it is woken before the search for changes.
    for (const value of direct) this.heap.notice(value);
    const encodedValues = this.list(values);
    const encodedNotes = notes.map((note) => this.list(note));
    this.addStates(this.sent);
    for (const value of direct) this.heap.notice(value);

    // Sending a state wakes what it holds, and the loop then reaches those objects too.
    for (const entry of this.heap.watched) {
      if (this.sent.has(entry) || !(entry.isStale || isReadableAndChanged(entry))) continue;
      if (!entry.isStale) this.heap.changeCount += 1;
      this.addStates([entry]);
    }
    return [operation, encodedValues, encodedNotes, this.created, this.states];
  }

  /**
   * Adds the states of these objects, and of the new ones that they lead to. It does not recurse, because a linked list
   * may be deeper than the stack.
   * @param {Iterable<Entry>} entries
   */
  addStates(entries) {
    const queue = [...entries];
    for (const entry of queue) {
      this.sent.add(entry);
      entry.isStale = false;
      if (entry.isOwn) entry.view = this.peer.rules.viewOf(entry);
      entry.state = readState(entry);
      for (const value of valuesIn(entry.state)) {
        if (this.isNew(value)) queue.push(this.create(/** @type {object} */ (value)));
      }
      this.states.push(this.stateOf(entry));
    }
    for (const entry of queue) this.heap.wake(valuesIn(entry.state));
  }

  /** @param {Entry} entry */
  stateOf({ id, state }) {
    const properties = state.properties.map((property, at) => {
      let flags = 0;
      if (property.enumerable) flags |= FLAGS.enumerable;
      if (property.configurable) flags |= FLAGS.configurable;
      if (property.writable) flags |= FLAGS.writable;
      const start = [this.value(state.keys[at]), flags];
      if (property.isRemote) return start;
      return [...start, ...this.list("value" in property ? [property.value] : [property.get, property.set])];
    });
    return [id, this.value(state.prototype), state.isExtensible, properties, this.list(state.contents)];
  }

  /** @param {unknown[]} values */
  list(values) {
    return values.map((value) => this.value(value));
  }

  /**
   * @param {unknown} value
   * @returns {unknown}
   */
  value(value) {
    if (!isObject(value)) return this.peer.primitives.encode(value);
    const builtin = this.peer.builtins.byValue.get(value);
    if (builtin !== undefined) return ["builtin", builtin.name];
    return ["object", (this.heap.byObject.get(value) ?? this.create(value)).id];
  }

  /** @param {unknown} value */
  isNew(value) {
    return isObject(value) && !this.heap.byObject.has(value) && !this.peer.builtins.byValue.has(value);
  }

  /** @param {object} object */
  create(object) {
    const kind = kindOf(object);
    this.peer.rules.noticeExport?.(object);
    const entry = this.heap.add(this.heap.nextId(), object, kind);
    this.created.push([entry.id, kind.name, this.list(kind.seed?.(object) ?? [])]);
    this.sent.add(entry);
    if (kind.name === "promise") this.peer.reportSettling(entry);
    return entry;
  }
}

/** @param {Entry} entry */
function isReadableAndChanged(entry) {
  try {
    return hasChanged(entry);
  } catch {
    // A revoked proxy or a detached buffer keeps its last state.
    return false;
  }
}

module.exports = { Encoder, FLAGS };
