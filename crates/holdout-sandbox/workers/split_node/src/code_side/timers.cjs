// Gives the code timers that the tests' side keeps, so that both sides' fire in one order.
"use strict";

const { AsyncResource } = require("node:async_hooks");
const timersModule = require("node:timers");

const SETTERS = { setImmediate: "immediate", setInterval: "interval", setTimeout: "timeout" };
const CLEARERS = ["clearImmediate", "clearInterval", "clearTimeout"];

class Timeout {
  #timers;
  #kind;
  #delay;
  #id = 0;
  #hasRef = true;

  /**
   * @param {Timers} timers
   * @param {string} kind
   * @param {number} delay
   * @param {() => void} callback
   */
  constructor(timers, kind, delay, callback) {
    this.#timers = timers;
    this.#kind = kind;
    this.#delay = delay;
    // It is not enumerable, so that a comparison of two objects with timers does not depend on it.
    Object.defineProperty(this, "fire", { value: callback });
    this.refresh();
  }

  refresh() {
    this.close();
    this.#id = this.#timers.start(this, this.#kind, this.#delay);
    return this.#hasRef ? this : this.unref();
  }

  close() {
    this.#timers.change(this.#id, "clear");
    return this;
  }

  ref() {
    this.#hasRef = true;
    this.#timers.change(this.#id, "ref");
    return this;
  }

  unref() {
    this.#hasRef = false;
    this.#timers.change(this.#id, "unref");
    return this;
  }

  hasRef() {
    return this.#hasRef;
  }

  [Symbol.toPrimitive]() {
    return this.#id;
  }
}

class Timers {
  /** @param {import("../bridge/peer.cjs").Peer} peer */
  constructor(peer) {
    this.peer = peer;
    this.lastId = 0;
    /** @type {Map<number, { timer: any, kind: string }>} */
    this.running = new Map();
    /** While a module is being imported, the tests' side waits for it and can fire no timer. */
    this.areLocal = false;
    for (const [name, kind] of Object.entries(SETTERS)) this.replace(name, (values) => this.set(kind, values));
    for (const name of CLEARERS) this.replace(name, ([timer]) => this.clear(timer));
    peer.operations.set("fire timer", (id) => this.fire(id));
  }

  /**
   * @param {string} name
   * @param {(values: any[]) => unknown} perform It gives undefined to leave the call to Node.
   */
  replace(name, perform) {
    const original = Reflect.get(globalThis, name);
    const replacement = (/** @type {unknown[]} */ ...values) => perform(values) ?? original(...values);
    for (const key of ["name", ...Object.getOwnPropertySymbols(original)]) {
      Object.defineProperty(replacement, key, Object.getOwnPropertyDescriptor(original, key) ?? {});
    }
    Reflect.set(globalThis, name, replacement);
    Reflect.set(timersModule, name, replacement);
  }

  /**
   * @param {string} kind
   * @param {any[]} values
   */
  set(kind, [callback, ...values]) {
    if (this.areLocal || typeof callback !== "function") return undefined;
    const delay = kind === "immediate" ? 0 : Number(values.shift() ?? 0);
    const fire = AsyncResource.bind(() => void callback.apply(timer, values));
    /** @type {Timeout} */
    const timer = new Timeout(this, kind, delay, fire);
    return timer;
  }

  /** @param {unknown} timer */
  clear(timer) {
    const isOurs = timer instanceof Timeout || typeof timer === "number" || typeof timer === "string";
    if (isOurs) this.change(Number(timer), "clear");
  }

  /**
   * @param {Timeout} timer
   * @param {string} kind
   * @param {number} delay
   */
  start(timer, kind, delay) {
    this.lastId += 1;
    this.running.set(this.lastId, { timer, kind });
    this.peer.request("set timer", this.lastId, kind, delay);
    return this.lastId;
  }

  /**
   * @param {number} id
   * @param {"clear" | "ref" | "unref"} change
   */
  change(id, change) {
    if (!this.running.has(id)) return;
    if (change === "clear") this.running.delete(id);
    this.peer.request("change timer", id, change);
  }

  /** @param {number} id */
  fire(id) {
    const running = this.running.get(id);
    if (running?.kind !== "interval") this.running.delete(id);
    running?.timer.fire();
  }
}

module.exports = { Timers };
