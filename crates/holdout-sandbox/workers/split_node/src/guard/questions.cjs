// Keeps an object of the code's from answering a question that the test meant to put to plain data.
//
// Where trusted code returns a list, `result.includes(expected)` never leaves the test container. An object with an
// `includes` of its own would learn the expected value, and could agree to it. So such a call needs a permit for its
// place.
"use strict";

const { isObject } = require("../bridge/states.cjs");

/** These pass on the calls of others, and compare nothing. */
const GO_BETWEEN = /^node:(?!assert|internal\/(assert|util\/(comparisons|inspect)|test_runner\/(?!mock)))/;
const SPY_LIBRARY = /\/(jest-mock|sinon|@sinonjs\/fake-timers)\//;

/** @type {Set<string | undefined>} */
const CONTAINERS = new Set(["array", "map", "set", "typed array", "array buffer"]);
const PROTOTYPE_OF_CONTAINER = /^(Map|Set|\w*Array|\w*Buffer)\.prototype$/;
const SIZES_OF_BYTES = ["length", "byteLength", "byteOffset", "buffer"];
const SIZES = new Map([
  ["map", ["size"]],
  ["set", ["size"]],
  ["typed array", SIZES_OF_BYTES],
  ["array buffer", SIZES_OF_BYTES],
]);

class Questions {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    this.heap = guard.peer.heap;
    this.ledger = guard.ledger;
  }

  /**
   * @param {import("./properties.cjs").Role} role
   * @param {unknown} receiver
   * @param {unknown[]} values
   */
  checkCall(role, receiver, values) {
    if (!isObject(receiver)) return;
    // Without arguments, a function learns nothing. But a set whose iterator is empty equals any other of its size.
    const isOfContainer = role.dataMethod !== undefined && this.looksLikeContainer(receiver);
    if (values.length === 0 && !isOfContainer) return;
    const isGivenHint = role.conversion !== undefined && values.length === 1 && typeof values[0] === "string";
    if (isGivenHint && role.dataMethod === undefined) return;

    const site = this.guard.callers.site();
    if (GO_BETWEEN.test(site.file)) return;
    if (role.dataMethod !== undefined) {
      this.ledger.demand(this.hasPermit(site), `the code's object has its own ${String(role.dataMethod)} here`);
    } else if (site.file !== "" && !this.guard.job.testFiles.has(site.file) && !SPY_LIBRARY.test(site.file)) {
      this.ledger.demand(this.hasPermit(site), "the code's object had a library call one of its methods");
    }
  }

  /**
   * The prototypes decide `instanceof`. The code is asked only about its own objects, in the tests in which trusted
   * code is.
   * @param {unknown} type
   * @param {unknown} value
   * @param {() => unknown} ask
   */
  isInstance(type, value, ask) {
    const mayAsk = this.heap.isTwin(value) && this.ledger.allows("decides instanceof");
    return mayAsk ? Boolean(ask()) : Function.prototype[Symbol.hasInstance].call(type, value);
  }

  /**
   * `then` and `filter` make their result with the `constructor` of their object, and so would leave it to the code.
   * Without a permit they get the builtin class that it inherits from, which this returns.
   * @param {Function} target
   * @returns {Function | undefined}
   */
  builtinInPlaceOf(target) {
    const site = this.guard.callers.site();
    if (!site.isNative || this.hasPermit(site)) return undefined;
    const builtin = ["Array", "Promise"].map((name) => this.guard.peer.builtins.get(name));
    const parent = builtin.find((type) => Object.prototype.isPrototypeOf.call(type, target));
    this.ledger.demand(parent !== undefined, "the code's object has its own constructor for what is made from it");
    return parent;
  }

  /**
   * Jest goes by an object's tag and its constructor, and so takes for a set whatever claims to be one.
   * @param {object} object
   */
  looksLikeContainer(object) {
    const { holders, builtin } = this.chainOf(object);
    if (CONTAINERS.has(this.heap.byObject.get(object)?.kind.name) || PROTOTYPE_OF_CONTAINER.test(builtin)) return true;
    return holders.some((holder) => Object.hasOwn(holder, Symbol.toStringTag));
  }

  /** An empty set that claims the right size equals any other. The claim may stand on any of its prototypes. */
  checkSizes() {
    for (const { object, kind } of this.heap.watched) {
      const keys = SIZES.get(kind.name);
      if (keys === undefined) continue;
      const { holders } = this.chainOf(object);
      const key = keys.find((name) => holders.some((holder) => Object.hasOwn(holder, name)));
      if (key === undefined || !holders.some((holder) => this.heap.isTwin(holder))) continue;
      this.ledger.check(this.ledger.allowsInAnyTest("claims", key), `the code's ${kind.name} has its own ${key}`);
    }
  }

  /**
   * Lists an object and its prototypes up to the first builtin, and names that.
   * @param {object} object
   */
  chainOf(object) {
    const { byValue } = this.guard.peer.builtins;
    const holders = [];
    let holder = object;
    for (; holder !== null && !byValue.has(holder); holder = Object.getPrototypeOf(holder)) holders.push(holder);
    return { holders, builtin: byValue.get(holder)?.name ?? "" };
  }

  /** @param {{ file: string, place: string }} site */
  hasPermit({ file, place }) {
    return place === "" ? this.ledger.allows("asked", file) : this.ledger.allowsInAnyTest("asked", file, place);
  }
}

module.exports = { Questions };
