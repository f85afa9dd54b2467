// Counts the uses of what is kept from the code. A test may make each as often as it did beside trusted code, through the
// same calls. One more could be the code's choice, and have the test compare its expected values with themselves.
"use strict";

class Uses {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.job = guard.job;
    this.ledger = guard.ledger;
    /** The file that is being collected, or that has the last test to begin. */
    this.fileOfTests = "";
    /** The last hook to begin. Hooks that tests share have no ID, and one must not use the permit of another. */
    this.hook = "";
    /** @type {Map<string, number>} */
    this.counts = new Map();
  }

  /**
   * Counts one use, and tells whether it has a permit.
   * @param {string} kind
   * @param {string} what
   * @param {import("./callers.cjs").Place[]} places
   */
  allows(kind, what, places) {
    const { testId } = this.ledger;
    // mocha has one set of modules for all files, so any file may be the first to load a helper.
    const file = this.job.runner === "mocha" ? "" : this.fileOfTests;
    const use = [kind, what, file, testId === "" ? this.hook : "", ...places].join("\n");
    const key = `${testId}\n${use}`;
    const count = (this.counts.get(key) ?? 0) + 1;
    this.counts.set(key, count);
    return this.ledger.allows(use, count);
  }
}

module.exports = { Uses };
