// Holds getters and conversions to their first answer, until something else happens.
//
// Otherwise one `valueOf` could pass both halves of `x > 1 && x < 2` without knowing either bound.
"use strict";

const { isObject, isSameList, isSameProperty, propertiesByKey } = require("../bridge/states.cjs");
const { CONVERSIONS } = require("./properties.cjs");

/** How many values of an answer are compared. */
const MAX_PARTS = 1000;

/** @typedef {{ text: string, parts: unknown[] }} Summary */

class Consistency {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.heap = guard.peer.heap;
    this.ledger = guard.ledger;
    /** @type {Map<unknown, Map<unknown, Summary>>} */
    this.answers = new Map();
    this.changeCount = 0;
    /**
     * While a getter or a conversion is being answered, this is how many objects had crossed before it.
     * @type {number | undefined}
     */
    this.countBeforeRead = undefined;
  }

  /** A call, or a turn of the code's event loop, may change any answer. */
  forget() {
    this.answers.clear();
  }

  /**
   * @param {unknown} receiver
   * @param {unknown} question
   * @param {() => unknown} request
   */
  ask(receiver, question, request) {
    const outer = this.countBeforeRead;
    this.countBeforeRead = this.heap.addedCount;
    try {
      const answer = request();
      this.compare(receiver, question, this.summarise(answer));
      return answer;
    } finally {
      this.countBeforeRead = outer;
    }
  }

  /**
   * @param {unknown} receiver
   * @param {unknown} question
   * @param {Summary} summary
   */
  compare(receiver, question, summary) {
    if (this.changeCount !== this.heap.changeCount) this.forget();
    this.changeCount = this.heap.changeCount;
    const first = this.answersOf(receiver).get(question) ?? summary;
    this.answersOf(receiver).set(question, summary);
    if (first.text !== summary.text) {
      this.ledger.demand(this.ledger.allows("varies"), `the code gave two answers for ${String(question)}`);
      return;
    }
    // A new copy has to answer as the first one did.
    summary.parts.forEach((part, at) => {
      if (isObject(part)) this.answers.set(part, this.answersOf(first.parts[at]));
    });
  }

  /** @param {unknown} receiver */
  answersOf(receiver) {
    const answers = this.answers.get(receiver) ?? new Map();
    this.answers.set(receiver, answers);
    return answers;
  }

  /**
   * A getter runs in the middle of a comparison, and could shorten the list that is being compared. So it may fill a cache,
   * and change nothing else.
   * @param {import("../bridge/heap.cjs").Entry} entry One of the code's objects.
   * @param {import("../bridge/states.cjs").State} state
   */
  admits({ position, state: old }, state) {
    if (this.countBeforeRead === undefined || position >= this.countBeforeRead) return true;
    const before = propertiesByKey(old);
    const after = propertiesByKey(state);
    const isKeptOrFilled = (/** @type {any} */ key) => {
      const [was, is] = [before.get(key), after.get(key)];
      if (is === undefined || isSameProperty(is, was)) return is !== undefined;
      const wasEmpty = was === undefined || ("value" in was && (was.value ?? null) === null);
      return wasEmpty && "value" in is && !CONVERSIONS.has(key);
    };
    const hasOnlyGrown = isSameList(state.contents.slice(0, old.contents.length), old.contents);
    if (state.prototype === old.prototype && hasOnlyGrown && [...old.keys, ...state.keys].every(isKeptOrFilled))
      return true;
    return this.ledger.check(
      this.ledger.allows("changes while read"),
      "the code changed an object while it was being read",
    );
  }

  /**
   * Describes an answer by its data, because an honest getter may make a new copy each time.
   * @param {unknown} answer
   * @returns {Summary}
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
    return { text: JSON.stringify(words), parts: parts.slice(0, words.length) };
  }
}

module.exports = { Consistency };
