// One end of the bridge. It sends requests, and answers the other side's while it waits.
//
// Only one of the two processes runs at a time, as if they shared a stack. Each message hands over the turn, and with
// it every change that was made to a shared object.
"use strict";

const { Decoder } = require("./decoder.cjs");
const { Encoder } = require("./encoder.cjs");
const { BridgeError, PeerGone, expectInMessage } = require("./errors.cjs");
const { Heap } = require("./heap.cjs");
const { Primitives } = require("./primitives.cjs");
const { StatefulClasses } = require("./stateful.cjs");
const { remoteGetters } = require("./states.cjs");

/** How deep calls may go back and forth. A stack that overflowed in the middle of a message would end the bridge. */
const MAX_DEPTH = 200;

/**
 * @typedef {import("./heap.cjs").Entry} Entry
 *
 * @typedef {object} Message
 * @property {string} operation The name of a request, or `return` or `throw` for a reply.
 * @property {any[]} values
 * @property {any[][]} notes Each is a name and its arguments. Notes ride on any message, and get no reply.
 *
 * The rules are where the two sides differ. In the test container they are the guard's.
 * @typedef {object} Rules
 * @property {(entry: Entry) => import("./states.cjs").View} viewOf
 * @property {(operation: string, values: any[]) => any} use Makes a request for which a twin was used.
 * @property {(operation: string, values: any[], perform: () => unknown) => unknown} serve
 * @property {(entry: Entry, state: import("./states.cjs").State) => import("./states.cjs").State} [admitState]
 * @property {(builtin: import("./builtins.cjs").Builtin, isPrototype: boolean) => unknown} [admitBuiltin]
 * @property {() => void} [checkStates] All states of a message have been written.
 * @property {(object: object) => void} [noticeExport] One of this side's objects crosses for the first time.
 * @property {(entry: Entry) => void} [noticeOwn] The other side has named one of this side's objects.
 * @property {(text: string) => void} [noticeText]
 */

class Peer {
  /**
   * @param {Pick<import("./wire.cjs").Wire, "send" | "receive">} wire
   * @param {1 | -1} sign
   * @param {import("./builtins.cjs").Builtins} builtins
   */
  constructor(wire, sign, builtins) {
    this.wire = wire;
    this.builtins = builtins;
    this.heap = new Heap(sign, new StatefulClasses(builtins));
    this.primitives = new Primitives(this.heap);
    /** @type {Rules} */
    this.rules = {
      viewOf: (entry) => this.heap.defaultView(entry),
      use: (operation, values) => this.request(operation, ...values),
      serve: (_operation, _values, perform) => perform(),
    };
    /** @type {Map<string, (...values: any[]) => unknown>} */
    this.operations = new Map(
      Object.entries({
        call: (target, receiver, ...values) => Reflect.apply(target, receiver, values),
        construct: (target, newTarget, ...values) => Reflect.construct(target, values, newTarget),
        get: (object, key) => Reflect.get(object, key),
        set: (object, key, value) => void Reflect.set(object, key, value),
        settle: (promise, isFulfilled, value) => this.settle(promise, isFulfilled, value),
      }),
    );
    /** @type {Map<string, (...values: any[]) => void>} */
    this.noteHandlers = new Map();
    /**
     * These run before each message, and may add notes to it.
     * @type {(() => void)[]}
     */
    this.beforeSending = [];
    /** @type {any[][]} */
    this.notes = [];
    /** @type {WeakMap<object, { resolve: (value: unknown) => void, reject: (error: unknown) => void }>} */
    this.settlers = new WeakMap();
    /**
     * Why the other side can no longer be used, once that is so.
     * @type {string | undefined}
     */
    this.end = undefined;
    this.depth = 0;
    this.isInMessage = false;
  }

  /**
   * @param {string} operation
   * @param {...unknown} values
   * @returns {any}
   */
  request(operation, ...values) {
    // Reading an object can run the traps of a proxy, and they may call the other side.
    if (this.isInMessage) throw new BridgeError("a proxy used the other side while it was being copied");
    if (this.depth >= MAX_DEPTH) throw new RangeError("Maximum call stack size exceeded");
    this.depth += 1;
    try {
      this.send(operation, values);
      for (;;) {
        const message = this.receive();
        if (message.operation === "return") return message.values[0];
        if (message.operation === "throw") throw message.values[0];
        this.answer(message);
      }
    } finally {
      this.depth -= 1;
    }
  }

  /**
   * Has both sides forget objects. The other side does so once it has replied, because its reply may still name them.
   * @param {number[]} ids
   */
  forget(ids) {
    this.request("forget", ids.join(" "));
    this.heap.forget(ids);
  }

  /** @param {Message} request */
  answer({ operation, values }) {
    let result;
    try {
      const perform = this.operations.get(operation);
      if (perform === undefined) throw this.breakOff(new PeerGone("the code asked for an unknown operation"));
      result = this.rules.serve(operation, values, () => perform(...values));
    } catch (error) {
      this.send("throw", [error]);
      return;
    }
    this.send("return", [result]);
  }

  /**
   * @param {string} operation
   * @param {unknown[]} values
   */
  send(operation, values) {
    this.withinMessage(() => {
      for (const addNotes of this.beforeSending) addNotes();
      this.wire.send(new Encoder(this).encode({ operation, values, notes: this.notes.splice(0) }));
    });
  }

  receive() {
    return this.withinMessage(() => {
      const message = new Decoder(this).decode(this.wire.receive());
      for (const [name, ...values] of message.notes) {
        const handle = this.noteHandlers.get(name);
        expectInMessage(handle);
        handle(...values);
      }
      return message;
    });
  }

  /**
   * Any error in the middle of a message leaves the two heaps out of step, and so ends the bridge.
   * @template T
   * @param {() => T} work
   * @returns {T}
   */
  withinMessage(work) {
    if (this.end !== undefined) throw new PeerGone(this.end);
    this.isInMessage = true;
    try {
      return work();
    } catch (error) {
      throw this.breakOff(error);
    } finally {
      this.isInMessage = false;
    }
  }

  /** @param {any} cause */
  breakOff(cause) {
    this.end ??= cause instanceof PeerGone ? cause.message : `a message could not cross: ${cause?.message}`;
    return new PeerGone(this.end);
  }

  /**
   * Makes the twin of a function or a promise.
   * @param {number} id
   * @param {string} kind
   * @returns {object}
   */
  makeActiveTwin(id, kind) {
    if (kind === "promise") return this.makePromiseTwin();
    const use = (/** @type {string} */ operation, /** @type {unknown[]} */ values) => {
      const entry = this.heap.byId.get(id);
      if (entry === undefined) throw new BridgeError("a function of a much earlier test was called");
      return this.rules.use(operation, [entry.object, ...values]);
    };
    if (kind === "constructor") {
      return /** @this {unknown} */ function (/** @type {unknown[]} */ ...values) {
        return new.target ? use("construct", [new.target, ...values]) : use("call", [this, ...values]);
      };
    }
    // A method has a `this`, and is no constructor.
    return {
      method(/** @type {unknown[]} */ ...values) {
        return use("call", [this, ...values]);
      },
    }.method;
  }

  makePromiseTwin() {
    /** @type {any} */
    let settlers;
    const twin = new Promise((resolve, reject) => {
      settlers = { resolve, reject };
    });
    // The other side may have handled a rejection, and this side cannot know.
    twin.catch(() => {});
    this.settlers.set(twin, settlers);
    return twin;
  }

  /**
   * @param {object} twin
   * @param {boolean} isFulfilled
   * @param {unknown} value
   */
  settle(twin, isFulfilled, value) {
    const settlers = this.settlers.get(twin);
    if (settlers === undefined) throw this.breakOff(new PeerGone("the code settled a promise that is not its own"));
    (isFulfilled ? settlers.resolve : settlers.reject)(value);
  }

  /**
   * Tells the other side once one of this side's promises has settled.
   * @param {Entry} entry
   */
  reportSettling(entry) {
    const report = (/** @type {boolean} */ isFulfilled) => (/** @type {unknown} */ value) => {
      if (this.end !== undefined || !this.heap.byId.has(entry.id)) return;
      this.rules.use("settle", [entry.object, isFulfilled, value]);
    };
    Promise.prototype.then.call(entry.object, report(true), report(false));
  }

  /**
   * @param {object} twin
   * @param {import("./states.cjs").Key} key
   * @param {boolean | undefined} enumerable
   * @returns {PropertyDescriptor}
   */
  describeRemote(twin, key, enumerable) {
    const get = () => this.rules.use("get", [twin, key]);
    remoteGetters.add(get);
    return { get, set: (value) => this.rules.use("set", [twin, key, value]), enumerable, configurable: true };
  }
}

module.exports = { Peer };
