// Remembers what was refused, and what trusted code was seen to need.
//
// Some things are honest in one suite and a cheat in another, such as swallowing an assertion. So the run beside
// trusted code reports a *permit* for each such thing that happens, and the candidate may do only what has one. A
// permit is a digest, so it tells the host nothing about a hidden test.
"use strict";

const { createHash } = require("node:crypto");
const { BridgeError } = require("../bridge/errors.cjs");

const { stringify } = JSON;
const PERMIT_DIGITS = 16;

class Ledger {
  /** @param {string[] | undefined} permits There are none beside trusted code. */
  constructor(permits) {
    this.isLearning = permits === undefined;
    this.permits = new Set(permits);
    /** @type {string[]} */
    this.unreported = [];
    /** The ID of the running test. It is empty during collection, and in a hook that several tests share. */
    this.testId = "";
    /** @type {string | undefined} */
    this.firstRefusal = undefined;
    /** @type {string | undefined} */
    this.firstDoubt = undefined;
  }

  /**
   * Tells whether this may happen in the running test. Beside trusted code it may, and is granted to the candidate too.
   * @param {...(string | number)} what
   */
  allows(...what) {
    return this.allowsInAnyTest(this.testId, ...what);
  }

  /** @param {...(string | number)} what */
  allowsInAnyTest(...what) {
    const permit = digestOf(what);
    if (this.isLearning && !this.permits.has(permit)) {
      this.permits.add(permit);
      this.unreported.push(permit);
    }
    return this.permits.has(permit);
  }

  /**
   * Tells whether trusted code did this in the running test. It grants nothing.
   * @param {...(string | number)} what
   */
  wasSeen(...what) {
    return this.wasSeenInAnyTest(this.testId, ...what);
  }

  /**
   * Does what `wasSeen` does, for a permit that holds in any test.
   * @param {...(string | number)} what
   */
  wasSeenInAnyTest(...what) {
    return this.permits.has(digestOf(what));
  }

  /**
   * Fails the running test unless something has its permit, and goes on either way.
   * @param {boolean} isAllowed
   * @param {string} deed
   */
  check(isAllowed, deed) {
    if (!isAllowed) this.record(`${deed}, unlike the trusted code`);
    return isAllowed;
  }

  /**
   * Does what `check` does, but throws rather than go on.
   * @param {boolean} isAllowed
   * @param {string} deed
   */
  demand(isAllowed, deed) {
    if (!isAllowed) this.refuse(`${deed}, unlike the trusted code`);
  }

  /**
   * @param {string} reason
   * @returns {never}
   */
  refuse(reason) {
    this.record(reason);
    throw new BridgeError(reason);
  }

  /**
   * Fails the running test, even if somebody catches every error.
   * @param {string} reason
   */
  record(reason) {
    this.firstRefusal ??= reason;
  }

  /**
   * Does what `check` does, for a deed that only makes a pass worthless. If the test fails anyway, its own reason is
   * better.
   * @param {boolean} isAllowed
   * @param {string} deed
   */
  checkPass(isAllowed, deed) {
    if (!isAllowed) this.firstDoubt ??= `${deed}, unlike the trusted code`;
  }

  /** @param {boolean} hasFailed */
  takeRefusal(hasFailed) {
    const reason = this.firstRefusal ?? (hasFailed ? undefined : this.firstDoubt);
    this.firstRefusal = undefined;
    this.firstDoubt = undefined;
    return reason;
  }

  takeNewPermits() {
    return this.unreported.splice(0);
  }
}

/** @param {(string | number)[]} what */
function digestOf(what) {
  return createHash("sha256").update(stringify(what)).digest("hex").slice(0, PERMIT_DIGITS);
}

module.exports = { Ledger };
