// Puts a function of holdout's in the place of one of Node's.
"use strict";

/**
 * The replacement keeps the original's properties, because `util.promisify` and libraries such as graceful-fs read
 * them.
 * @param {any} holder
 * @param {string} name
 * @param {(original: Function, values: any[]) => unknown} perform
 */
function replaceFunction(holder, name, perform) {
  const original = holder[name];
  const replacement = (/** @type {unknown[]} */ ...values) => perform(original, values);
  for (const key of Reflect.ownKeys(original)) {
    const descriptor = { ...Reflect.getOwnPropertyDescriptor(original, key), configurable: true };
    if (key !== "prototype") Reflect.defineProperty(replacement, key, descriptor);
  }
  holder[name] = replacement;
}

module.exports = { replaceFunction };
