// Tracks the route from a result to the part that is being written, and finds routes that getters make endless.
//
// A getter such as `negated` makes a new instance each time, whose own `negated` makes another. A linked list whose
// `next` is a getter looks the same at first, but it must be written to its end.
"use strict";

/**
 * How often a loop is followed before it counts as endless. With more rounds, a getter such as `squared` would make
 * numbers that take minutes to compute.
 */
const ROUNDS = 16;
/** How many items of a container are searched for the next instance of a loop. */
const SEARCHED_ITEMS = 64;
/** How many levels of nested containers are searched for it. */
const SEARCHED_DEPTH = 3;

/**
 * A hop is one step of a route: `read` leads from `instance` to one of its parts.
 * @typedef {{ instance: any, read: (instance: any) => any, isComputed: boolean }} Hop
 */

/**
 * A place says where in a result a value stands.
 * @typedef {object} Place
 * @property {object[]} parents The containers and instances that hold the value.
 * @property {Hop[]} hops The route from the top of the result to the value.
 * @property {boolean} isComputed Whether a getter or a view gave the value.
 * @property {boolean} isBrief Whether the value belongs to an instance that is written without the instances in it.
 */

/** @type {Place} */
const TOP = { parents: [], hops: [], isComputed: false, isBrief: false };

/**
 * Returns the place of a part that the instance stores: a field, or its contents.
 * @param {Place} place
 * @param {object} instance
 * @param {Hop["read"]} read
 */
function afterStored(place, instance, read) {
  return after(place, { instance, read, isComputed: false });
}

/**
 * Returns the place of a part that a getter or a view of the instance gives.
 * @param {Place} place
 * @param {object} instance
 * @param {Hop["read"]} read
 */
function afterComputed(place, instance, read) {
  return after(place, { instance, read, isComputed: true });
}

/**
 * @param {Place} place
 * @param {Hop} hop
 * @returns {Place}
 */
function after(place, hop) {
  return { ...place, hops: [...place.hops, hop], isComputed: place.isComputed || hop.isComputed };
}

/**
 * Returns the hops that led to this instance from the nearest one of the same class. The list is empty unless a getter
 * or a view is among them, because stored parts alone cannot go on for ever.
 * @param {Place} place
 * @param {object} instance
 */
function loopTo({ hops }, instance) {
  const start = hops.map((hop) => isSameClass(hop.instance, instance)).lastIndexOf(true);
  const loop = start < 0 ? [] : hops.slice(start);
  return loop.some((hop) => hop.isComputed) ? loop : [];
}

/**
 * Tells whether following the loop keeps making new instances.
 * @param {Hop[]} loop
 */
function isEndless(loop) {
  let reached = goRound(loop, loop[0].instance);
  // A loop that leads to the same object twice reads instances that exist already, as that of a linked list does.
  if (reached === goRound(loop, loop[0].instance)) return false;
  for (let round = 0; round < ROUNDS; round++) reached = goRound(loop, reached);
  return reached !== undefined;
}

/**
 * Follows the loop once from `start`. Returns the instance that it leads to, or undefined if the route ends.
 * @param {Hop[]} loop
 * @param {any} start
 */
function goRound(loop, start) {
  let instance = start;
  for (let step = 0; step < loop.length && instance !== undefined; step++) {
    try {
      const part = loop[step].read(instance);
      const nextHop = loop[(step + 1) % loop.length];
      instance = findSameClass(part, nextHop.instance, SEARCHED_DEPTH);
    } catch {
      return undefined;
    }
  }
  return instance;
}

/**
 * Finds the first object of the model's class: the value itself, or an item up to `depth` levels inside it.
 * @param {any} value
 * @param {object} model
 * @param {number} depth
 * @returns {any}
 */
function findSameClass(value, model, depth) {
  if (typeof value !== "object" || value === null) return undefined;
  if (isSameClass(value, model)) return value;
  if (depth === 0) return undefined;
  const items = Symbol.iterator in value ? value : Object.values(value);
  let searched = 0;
  for (const item of items) {
    const found = findSameClass(item, model, depth - 1);
    if (found !== undefined) return found;
    searched += 1;
    if (searched === SEARCHED_ITEMS) break;
  }
  return undefined;
}

/**
 * @param {object} left
 * @param {object} right
 */
function isSameClass(left, right) {
  return Object.getPrototypeOf(left) === Object.getPrototypeOf(right);
}

module.exports = { TOP, afterComputed, afterStored, isEndless, loopTo };
