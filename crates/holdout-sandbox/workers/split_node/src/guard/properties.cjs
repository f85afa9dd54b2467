// Checks each property that the code sets, and notes the part that its functions play.
//
// Assertion libraries let some properties decide a comparison. Those never reach the test container.
"use strict";

const { isSameProperty, propertiesByKey } = require("../bridge/states.cjs");

/**
 * Jest and chai let the first decide `toEqual`. With the others, a function passes for a spy and keeps its own count.
 */
const FORBIDDEN = new Set(["asymmetricMatch", "_isMockFunction", "isSinonProxy"]);
/** Some libraries put these on `Object.prototype`, possibly after the code has been loaded. */
const ASSERTION_GETTERS = new Set(["should", "must"]);
const STANDARD_KEYS = new Set(Reflect.ownKeys(Object.prototype));

const CONVERSIONS = new Set([Symbol.toPrimitive, "toJSON", "toString", "valueOf"]);
/**
 * Code often stores a callback under one of these, and none of them answers yes or no.
 * @type {Set<string | symbol>}
 */
const NAMES_OF_OPTIONS = new Set(["compare", "filter", "map", "reduce", "replace", "sort", "write"]);
const INSPECTION = Symbol.for("nodejs.util.inspect.custom");
/** The methods through which a test asks data a question, as in `list.includes(expected)`. */
const METHODS_OF_DATA = new Set(
  [Array, Buffer, Date, Function, Map, Number, Object, Promise, RegExp, Set, String].flatMap(({ prototype }) =>
    Reflect.ownKeys(prototype).filter((key) => {
      const isMethod = typeof Reflect.getOwnPropertyDescriptor(prototype, key)?.value === "function";
      return isMethod && key !== "constructor" && key !== INSPECTION && !CONVERSIONS.has(/** @type {any} */ (key));
    }),
  ),
);

/**
 * @typedef {import("../bridge/states.cjs").Key} Key
 * @typedef {import("../bridge/states.cjs").State} State
 *
 * @typedef {object} Role The places in which one of the code's functions has been seen.
 * @property {Key[]} getterOf
 * @property {Key} [dataMethod]
 * @property {Key} [conversion]
 * @property {boolean} [isInspection]
 * @property {boolean} [isInstanceCheck]
 */

class Properties {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    this.ledger = guard.ledger;
    /** @type {WeakMap<object, Role>} */
    this.roles = new WeakMap();
  }

  /**
   * Returns a state without the properties that are not admitted.
   * @param {State} before
   * @param {State} state
   * @returns {State}
   */
  filter(before, state) {
    const known = propertiesByKey(before);
    const admitted = state.keys.map((key, at) => {
      return isSameProperty(state.properties[at], known.get(key)) || this.admits(key, state.properties[at]);
    });
    return {
      ...state,
      keys: state.keys.filter((_key, at) => admitted[at]),
      properties: state.properties.filter((_property, at) => admitted[at]),
    };
  }

  /**
   * @param {any} key
   * @param {import("../bridge/states.cjs").Property} property
   */
  admits(key, { value, get, set }) {
    // Without this key, `map` and `filter` make a plain list. No test fails for its being there.
    if (key === Symbol.species || !this.admitsKey(key)) return false;
    for (const accessor of [get, set]) {
      if (accessor !== undefined && !this.admitsAsCodes(accessor, key)) return false;
    }
    if (get !== undefined) this.addGetter(get, key);
    return this.admitsValue(key, value);
  }

  /** @param {any} key */
  admitsKey(key) {
    const objectPrototype = this.guard.peer.builtins.get("Object.prototype");
    if (FORBIDDEN.has(key) || (Object.hasOwn(objectPrototype, key) && !STANDARD_KEYS.has(key))) {
      this.ledger.record(`the code's object has a property ${String(key)}, which could decide an assertion`);
      return false;
    }
    if (!ASSERTION_GETTERS.has(key)) return true;
    return this.ledger.check(this.ledger.allowsInAnyTest("has", key), `the code's object has a property ${key}`);
  }

  /**
   * Checks the value of a property, whether it is stored or a getter has given it.
   * @param {any} key
   * @param {any} value
   */
  admitsValue(key, value) {
    if (typeof value !== "function") return true;
    if (CONVERSIONS.has(key)) this.roleOf(value).conversion ??= key;
    if (key === INSPECTION) this.roleOf(value).isInspection = true;
    if (!METHODS_OF_DATA.has(key)) return this.guard.access.admitsValue(value);
    if (key === Symbol.hasInstance) this.roleOf(value).isInstanceCheck = true;
    else this.roleOf(value).dataMethod = key;
    return this.admitsAsCodes(value, key);
  }

  /**
   * Only the calls of the code's own functions are checked. In their place, `Boolean` would say yes to everything.
   * @param {Function} value
   * @param {Key} key
   */
  admitsAsCodes(value, key) {
    if (this.guard.peer.heap.isTwin(value)) return true;
    const isAllowed = this.isTestsOwnUnder(key, value) || this.ledger.allowsInAnyTest("borrows", String(key));
    const deed = `the code used a function that is not its own as ${String(key)}`;
    return this.ledger.check(isAllowed, deed) && this.guard.access.admitsValue(value);
  }

  /**
   * Code often copies its options, and `filter` or `get` is a common name for one.
   * @param {Key} key
   * @param {Function} value
   */
  isTestsOwnUnder(key, value) {
    if (NAMES_OF_OPTIONS.has(key) && this.guard.origins.isMeantForCode(value)) return true;
    return [...this.guard.peer.heap.awake].some(({ isOwn, state }) => {
      return isOwn && state.properties[state.keys.indexOf(key)]?.value === value;
    });
  }

  /**
   * @param {Function} getter
   * @param {Key} key
   */
  addGetter(getter, key) {
    const { getterOf } = this.roleOf(getter);
    if (!getterOf.includes(key)) getterOf.push(key);
  }

  /** @param {Function} value */
  roleOf(value) {
    const role = this.roles.get(value) ?? { getterOf: [] };
    this.roles.set(value, role);
    return role;
  }
}

module.exports = { CONVERSIONS, FORBIDDEN, Properties };
