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
    this.hasNoticedChanges = false;
    /**
     * While a getter or a conversion is being answered, this is how many objects had crossed before it.
     * @type {number | undefined}
     */
    this.countBeforeRead = undefined;
  }

  /** A call, or a turn of the code's event loop, may change any answer. A call that a getter makes does not count. */
  forget() {
    if (this.countBeforeRead === undefined) this.answers.clear();
    else this.noticeChangesByTest();
  }

  /** What a test has written to the code's objects is sent with its next request. That may change any answer too. */
  noticeChangesByTest() {
    if (!this.hasNoticedChanges && this.changeCount !== this.heap.changeCount) this.answers.clear();
    this.hasNoticedChanges = true;
  }

  /**
   * @param {unknown} receiver
   * @param {unknown} question
   * @param {() => unknown} request
   */
  ask(receiver, question, request) {
    const outer = this.countBeforeRead;
    if (outer === undefined) this.hasNoticedChanges = false;
    this.countBeforeRead = this.heap.addedCount;
    try {
      const answer = request();
      this.compare(receiver, question, this.summarise(answer));
      // A getter may put its answer in its own place, and nothing else.
      const stored = lookUp(receiver, question);
      if (stored !== undefined && "value" in stored && typeof stored.value !== "function") {
        this.compare(receiver, question, this.summarise(stored.value));
      }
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
    this.noticeChangesByTest();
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
   * A getter runs in the middle of a comparison, and could shorten the list that is being compared. So it may only add
   * to a list, and may change no getter, conversion or prototype. The fields of an object are free, because caches use
   * them.
   * @param {import("../bridge/heap.cjs").Entry} entry One of the code's objects.
   * @param {import("../bridge/states.cjs").State} state
   */
  admits(entry, state) {
    const { position, kind, state: old } = entry;
    const wasKnown =
      this.countBeforeRead !== undefined && position < this.countBeforeRead && this.heap.awake.has(entry);
    if (!wasKnown) return true;
    const before = propertiesByKey(old);
    const after = propertiesByKey(state);
    const isHarmless = (/** @type {any} */ key) => {
      const [was, is] = [before.get(key), after.get(key)];
      if (is !== undefined && isSameProperty(is, was)) return true;
      if (CONVERSIONS.has(key) || (is !== undefined && !("value" in is))) return false;
      if (kind.name !== "array") return is !== undefined || (was !== undefined && "value" in was);
      return key === "length" ? is?.value > was?.value : is !== undefined && (was?.value ?? null) === null && !was?.get;
    };
    const hasOnlyGrown = isSameList(state.contents.slice(0, old.contents.length), old.contents);
    if (state.prototype === old.prototype && hasOnlyGrown && [...old.keys, ...state.keys].every(isHarmless))
      return true;
    const deed = "the code changed an object while it was being read";
    return this.ledger.check(this.ledger.allows("changes while read"), deed);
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
      const entry = typeof part === "object" ? this.heap.byObject.get(part) : undefined;
      if (entry === undefined || parts.length > MAX_PARTS) continue;
      const { kind, state } = entry;
      parts.push(kind.name, ...(kind.seed?.(part) ?? []), state.prototype);
      state.keys.forEach((key, position) => {
        if (key !== "stack") parts.push(key, state.properties[position].value);
      });
      for (const member of state.contents) parts.push(member);
    }
    return { text: JSON.stringify(words), parts: parts.slice(0, words.length) };
  }
}

/**
 * Finds the property that a key now stands for, without running a getter.
 * @param {unknown} object
 * @param {any} key
 * @returns {PropertyDescriptor | undefined}
 */
function lookUp(object, key) {
  if (!isObject(object)) return undefined;
  return Object.getOwnPropertyDescriptor(object, key) ?? lookUp(Object.getPrototypeOf(object), key);
}

module.exports = { Consistency };
