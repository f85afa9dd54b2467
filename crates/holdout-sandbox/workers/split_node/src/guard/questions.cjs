// Keeps an object of the code's from answering a question that the test meant to put to plain data.
//
// Where trusted code returns a list, `result.includes(expected)` never leaves the test container. An object with an
// `includes` of its own would learn the expected value, and could agree to it. So such a call needs a permit for its place.
"use strict";

const { isObject } = require("../bridge/states.cjs");

/** These pass on the calls of others, and compare nothing. */
const GO_BETWEEN = /^node:(?!assert|internal\/(assert|util\/(comparisons|inspect)|test_runner\/(?!mock)))/;
const SPY_LIBRARY = /\/(jest-mock|sinon|@sinonjs\/fake-timers)\//;

class Questions {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    this.ledger = guard.ledger;
  }

  /**
   * @param {import("./properties.cjs").Role} role
   * @param {unknown} receiver
   * @param {unknown[]} values
   */
  checkCall(role, receiver, values) {
    // Without arguments, a function learns nothing. Without a receiver, it is no method.
    if (values.length === 0 || !isObject(receiver)) return;
    const isGivenHint = role.isConversion && values.length === 1 && typeof values[0] === "string";
    if (isGivenHint && role.dataMethod === undefined) return;

    const site = this.guard.callers.site();
    if (GO_BETWEEN.test(site.file)) return;
    if (role.dataMethod !== undefined) {
      this.demandPermit(site, `the code's object has its own ${String(role.dataMethod)} here`);
    } else if (site.file !== "" && !this.guard.job.testFiles.has(site.file) && !SPY_LIBRARY.test(site.file)) {
      this.demandPermit(site, "the code's object had a library call one of its methods");
    }
  }

  /**
   * The prototypes decide `instanceof`. The code is asked only about its own objects, in the tests in which trusted code is.
   * @param {unknown} type
   * @param {unknown} value
   * @param {() => unknown} ask
   */
  isInstance(type, value, ask) {
    const mayAsk = this.guard.peer.heap.isTwin(value) && this.ledger.allows("decides instanceof");
    return mayAsk ? ask() === true : Function.prototype[Symbol.hasInstance].call(type, value);
  }

  /** `then` and `filter` make their result with the `constructor` of their object, and so would leave it to the code. */
  checkConstruction() {
    const site = this.guard.callers.site();
    if (site.isNative) this.demandPermit(site, "the code's object has its own constructor for what is made from it");
  }

  /**
   * @param {{ file: string, place: string }} site
   * @param {string} deed
   */
  demandPermit({ file, place }, deed) {
    const isAllowed =
      place === "" ? this.ledger.allows("asked", file) : this.ledger.allowsInAnyTest("asked", file, place);
    this.ledger.demand(isAllowed, deed);
  }
}

module.exports = { Questions };
