// Makes `Math.random` repeatable, so that a test draws the same numbers beside the base and beside the candidate.
"use strict";

const { createHash } = require("node:crypto");

const HASH_BYTES = 64;
const DRAW_BYTES = 6;

class SeededRandom {
  bytes = Buffer.alloc(0);
  used = 0;

  /** @param {number} seed */
  constructor(seed) {
    this.seed = seed;
    this.restart("");
  }

  /**
   * Starts a sequence that depends only on the run's seed and on `label`.
   * @param {string} label
   */
  restart(label) {
    this.bytes = Buffer.from(`${this.seed} ${label}`);
    this.used = HASH_BYTES;
  }

  /** @param {{ random: () => number }} math */
  install(math) {
    math.random = () => this.next();
  }

  next() {
    if (this.used + DRAW_BYTES > HASH_BYTES) {
      this.bytes = createHash("sha512").update(this.bytes).digest();
      this.used = 0;
    }
    const draw = this.bytes.readUIntBE(this.used, DRAW_BYTES);
    this.used += DRAW_BYTES;
    return draw / 2 ** (8 * DRAW_BYTES);
  }
}

module.exports = { SeededRandom };
