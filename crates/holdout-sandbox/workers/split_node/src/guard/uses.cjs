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
    /**
     * Collection and the hooks that tests share have no ID. Their counts go on, or one hook could use another's permit.
     * @type {Map<string, number>}
     */
    this.counts = new Map();
  }

  /**
   * Counts one use, and tells whether it has a permit.
   * @param {string} kind
   * @param {string} what
   * @param {import("./callers.cjs").Place[]} places
   */
  allows(kind, what, places) {
    // mocha has one set of modules for all files, and does not say which file a shared hook serves.
    const scope = this.job.runner === "mocha" ? "" : this.fileOfTests;
    const use = [kind, what, scope, ...places].join("\n");
    const key = `${this.ledger.testId}\n${use}`;
    const count = (this.counts.get(key) ?? 0) + 1;
    this.counts.set(key, count);
    return this.ledger.allows(use, count);
  }
}

module.exports = { Uses };
