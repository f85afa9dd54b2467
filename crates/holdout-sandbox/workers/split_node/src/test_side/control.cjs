// The control. A test that passes when every call gives this object would pass on the code's word alone.
"use strict";

const { FORBIDDEN } = require("../guard/properties.cjs");

/** The guard keeps these from any object of the code's, and `then` would make every `await` hang. */
const ABSENT = new Set(["then", ...FORBIDDEN]);

/**
 * @param {object} objectPrototype That of the tests' realm, where some libraries put their `should`.
 * @returns {any}
 */
function makeAgreeable(objectPrototype) {
  // A bound function can be called and constructed, and has no fixed `prototype` that a proxy would have to give.
  const target = class {}.bind(undefined);
  /** @type {any} */
  const agreeable = new Proxy(target, {
    apply: () => agreeable,
    construct: () => agreeable,
    has: () => true,
    set: () => true,
    get(_target, key) {
      if (key === Symbol.toPrimitive) return () => true;
      if (key === Symbol.iterator) return () => [].values();
      if (key in objectPrototype) return Reflect.get(objectPrototype, key, agreeable);
      return typeof key === "symbol" || ABSENT.has(key) ? undefined : agreeable;
    },
  });
  return agreeable;
}

module.exports = { makeAgreeable };
