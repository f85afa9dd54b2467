// The way from a result to one of its parts, and whether getters make that way go on for ever.
//
// A getter such as `negated` makes a new instance each time, whose own `negated` makes another. A linked list whose
// `next` is a getter looks the same at first, but it must be written to its end.
"use strict";

// More rounds would let a getter such as `squared` make numbers that take minutes to compute.
const ROUNDS = 16;
// How many of the items in a property are searched for the next instance on the way.
const SEARCHED_ITEMS = 64;

/**
 * From an instance to what one of its properties holds.
 * @typedef {{ instance: any, read: (instance: any) => any, isComputed: boolean }} Hop
 */

/**
 * Where in a result a value stands.
 * @typedef {object} Place
 * @property {object[]} parents The containers and instances that hold the value.
 * @property {Hop[]} hops
 * @property {boolean} isComputed Whether a getter or a view gave the value.
 * @property {boolean} isBrief Whether the value belongs to an instance that is written without the instances in it.
 */

/** @type {Place} */
const TOP = { parents: [], hops: [], isComputed: false, isBrief: false };

/**
 * @param {Place} place
 * @param {Hop} hop
 * @returns {Place}
 */
function after(place, hop) {
  return { ...place, hops: [...place.hops, hop], isComputed: place.isComputed || hop.isComputed };
}

/**
 * The hops since the nearest instance of the same class, if a getter or a view is among them.
 * @param {Place} place
 * @param {object} instance
 */
function loopTo({ hops }, instance) {
  const start = hops.map((hop) => isSameKind(hop.instance, instance)).lastIndexOf(true);
  const loop = start < 0 ? [] : hops.slice(start);
  return loop.some((hop) => hop.isComputed) ? loop : [];
}

/**
 * Whether going round the loop keeps making new instances.
 * @param {Hop[]} loop
 */
function isEndless(loop) {
  let reached = goRound(loop, loop[0].instance);
  if (reached === goRound(loop, loop[0].instance)) return false;
  for (let round = 0; round < ROUNDS; round++) reached = goRound(loop, reached);
  return reached !== undefined;
}

/**
 * The instance that the loop leads to from this one, or undefined where the way ends.
 * @param {Hop[]} loop
 * @param {any} start
 */
function goRound(loop, start) {
  let instance = start;
  for (let step = 0; step < loop.length && instance !== undefined; step++) {
    try {
      instance = firstLike(loop[step].read(instance), loop[(step + 1) % loop.length].instance, 3);
    } catch {
      return undefined;
    }
  }
  return instance;
}

/**
 * @param {any} value
 * @param {object} model
 * @param {number} depth
 * @returns {any}
 */
function firstLike(value, model, depth) {
  if (typeof value !== "object" || value === null) return undefined;
  if (isSameKind(value, model)) return value;
  if (depth === 0) return undefined;
  let searched = 0;
  for (const item of Symbol.iterator in value ? value : Object.values(value)) {
    const found = firstLike(item, model, depth - 1);
    if (found !== undefined || ++searched === SEARCHED_ITEMS) return found;
  }
  return undefined;
}

/**
 * @param {object} left
 * @param {object} right
 */
function isSameKind(left, right) {
  return Object.getPrototypeOf(left) === Object.getPrototypeOf(right);
}

module.exports = { TOP, after, isEndless, loopTo };
