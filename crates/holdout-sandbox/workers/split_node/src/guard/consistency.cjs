// Holds getters and conversions to their first answer, until something else happens.
//
// Otherwise one `valueOf` could pass both halves of `x > 1 && x < 2` without knowing either bound.
"use strict";

const { isObject } = require("../bridge/states.cjs");

/** How many values of an answer are compared. */
const MAX_PARTS = 1000;

class Consistency {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.heap = guard.peer.heap;
    this.ledger = guard.ledger;
    /** @type {Map<unknown, Map<unknown, string>>} */
    this.answers = new Map();
    this.changeCount = 0;
  }

  /** A call, or a turn of the code's event loop, may change any answer. */
  forget() {
    this.answers.clear();
  }

  /**
   * @param {unknown} receiver
   * @param {unknown} question
   * @param {unknown} answer
   */
  check(receiver, question, answer) {
    if (this.changeCount !== this.heap.changeCount) this.forget();
    this.changeCount = this.heap.changeCount;
    const answers = this.answers.get(receiver) ?? new Map();
    this.answers.set(receiver, answers);
    const summary = this.summarise(answer);
    if ((answers.get(question) ?? summary) !== summary) {
      this.ledger.demand(this.ledger.allows("varies"), `the code gave two answers for ${String(question)}`);
    }
    answers.set(question, summary);
  }

  /**
   * Describes an answer by its data, because an honest getter may make a new copy each time.
   * @param {unknown} answer
   */
  summarise(answer) {
    const parts = [answer];
    const words = [];
    for (let at = 0; at < parts.length && at < MAX_PARTS; at++) {
      const part = parts[at];
      words.push(isObject(part) ? typeof part : `${typeof part} ${String(part)}`);
      const state = typeof part === "object" ? this.heap.byObject.get(part)?.state : undefined;
      if (state === undefined || parts.length > MAX_PARTS) continue;
      state.keys.forEach((key, position) => {
        if (key !== "stack") parts.push(key, state.properties[position].value);
      });
      for (const member of state.contents) parts.push(member);
    }
    return words.join("\0");
  }
}

module.exports = { Consistency };
