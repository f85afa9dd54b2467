// What an object lets a caller see: its fields, its getters, and the views that its class offers, such as `toJSON`.
"use strict";

const { MAX_BYTES, NoForm, TOO_LARGE } = require("./forms.cjs");

// An error's message is for people, and may change.
const MESSAGE_NAMES = ["message", "stack"];
// A message of one word is often a code, such as `invalid_grant`.
const CODE = /^[!-~]*$/;
// How deep in an error's `toJSON` its message is looked for.
const MESSAGE_DEPTH = 4;
// Node keeps its own bookkeeping under these, and under the second in an event emitter.
const NODE_SYMBOL = /^(nodejs\.|async_id|trigger_async)/;
const EMITTER_SYMBOL = /^(k[A-Z]|shapeMode$)/;

/**
 * @typedef {object} Parts
 * @property {string[]} fields
 * @property {(string | symbol)[]} properties Getters, constants of the class, and own keys that are not enumerable.
 * @property {Map<string, (instance: any) => any>} views
 * @property {boolean} isOpaque Whether it may have state that its fields do not show.
 * @property {boolean} hasNativeState Whether the language or Node keeps its state, where no getter shows all of it.
 */

/**
 * @param {any} value
 * @param {boolean} hasContents Whether it is an array, a map or the like, whose items are written apart.
 * @returns {Parts}
 */
function partsOf(value, hasContents) {
  const isError = value instanceof Error;
  const prototypes = prototypesOf(value);
  const builtIn = prototypes.findIndex(isBuiltInPrototype);
  const own = builtIn < 0 ? prototypes : prototypes.slice(0, builtIn);
  const isItem = (/** @type {string} */ key) => hasContents && /^(length|lastIndex|\d+)$/.test(key);
  const isShown = (/** @type {string} */ key) => !isItem(key) && !(isError && isMessage(value, key));
  const fields = Object.keys(value).filter(isShown);
  const hasNativeState = builtIn >= 0 && !hasContents && !isError;

  const unlisted = Object.getOwnPropertyNames(value).filter((key) => !isEnumerable(value, key) && isPublic(key));
  const inherited = own.flatMap(readableNames).filter((key) => !Object.hasOwn(value, key));
  const names = [...new Set([...unlisted, ...inherited])].filter(isShown).sort();
  const symbols = Object.getOwnPropertySymbols(value).filter(
    (key) => !hasNativeState && isEnumerable(value, key) && !isNodeSymbol(value, key),
  );
  const views = hasContents || isError ? ownViewsOf(own, isError) : viewsOf(value);
  // The getters of Node's own errors, such as a DOMException, tell which error it is.
  if (isError && own.length === 0) names.push(...["name", "code"].filter((key) => hasGetter(prototypes, key)));
  // Private names, weak maps and closures are out of sight, so any method may have state to work on.
  const isOpaque = isError || hasNativeState || symbols.length > 0 || own.some(hasMethodsOrPrivateNames);
  return { fields, properties: [...names, ...symbols], views, isOpaque, hasNativeState };
}

/**
 * A cause that is a text or another error explains the error, as its message does.
 * @param {any} error
 * @param {string} key
 */
function isMessage(error, key) {
  const isExplanation = key === "cause" && (typeof error.cause !== "object" || error.cause instanceof Error);
  return isExplanation || MESSAGE_NAMES.includes(key);
}

/**
 * What an error's `toJSON` gives while its message and stack are placeholders. Both are put back afterwards.
 * @param {any} error
 * @param {[string, string][]} texts The name and the real text of each.
 */
function jsonWithPlaceholders(error, texts) {
  const descriptors = Object.getOwnPropertyDescriptors(error);
  try {
    for (const [name] of texts) Reflect.defineProperty(error, name, { value: `[${name}]`, configurable: true });
    return error.toJSON();
  } catch {
    return undefined;
  } finally {
    for (const [name, text] of texts) {
      if (!Object.hasOwn(descriptors, name)) Reflect.deleteProperty(error, name);
      else Reflect.defineProperty(error, name, descriptors[name]);
      if (error[name] !== text) Reflect.set(error, name, text);
    }
  }
}

/**
 * Keeps a placeholder only where `toJSON` copied the message or the stack whole. A field that merely has the same
 * words, such as a status text, is still compared.
 * @param {any} real
 * @param {any} masked The same part of what `jsonWithPlaceholders` gave.
 * @param {[string, string][]} texts
 * @returns {unknown}
 */
function withoutMessage(real, masked, texts, depth = 0) {
  if (typeof masked === "string") {
    const filled = texts.reduce((text, [name, words]) => text.split(`[${name}]`).join(words), masked);
    return filled === real ? masked : real;
  }
  const isPlain = typeof real === "object" && real !== null && Object.getPrototypeOf(real) === Object.prototype;
  if (real === masked || depth > MESSAGE_DEPTH || !(isPlain || Array.isArray(real))) return real;
  const copy = isPlain ? { ...real } : Object.assign(new Array(real.length), real);
  for (const key of Object.keys(copy)) copy[key] = withoutMessage(copy[key], masked?.[key], texts, depth + 1);
  return copy;
}

/**
 * @param {object} value
 * @param {symbol} key
 */
function isNodeSymbol(value, { description = "" }) {
  return NODE_SYMBOL.test(description) || ("_events" in value && EMITTER_SYMBOL.test(description));
}

/**
 * @param {object[]} prototypes
 * @param {string} key
 */
function hasGetter(prototypes, key) {
  return prototypes.some((prototype) => Object.getOwnPropertyDescriptor(prototype, key)?.get);
}

/**
 * For a subclass of one of the language's classes, whose own `toJSON` may show private state.
 * @param {object[]} prototypes Those that are not the language's.
 * @param {boolean} isError
 * @returns {Parts["views"]}
 */
function ownViewsOf(prototypes, isError) {
  /** @param {any} instance */
  const json = (instance) => {
    if (!isError) return instance.toJSON();
    const texts = MESSAGE_NAMES.map((name) => /** @type {[string, string]} */ ([name, instance[name]]));
    const prose = texts.filter(([, text]) => typeof text === "string" && !CODE.test(text));
    // A real call comes first and last, so that a `toJSON` that caches or stores what it reads keeps no placeholder.
    instance.toJSON();
    // With no texts, this makes a copy that the last call cannot overwrite.
    const masked = withoutMessage(jsonWithPlaceholders(instance, prose), undefined, []);
    const result = instance.toJSON();
    if (typeof result !== "object" || result === null) return null;
    const entries = Object.entries(result).filter(([key]) => !isMessage(result, key));
    return withoutMessage(Object.fromEntries(entries), masked, prose);
  };
  return new Map(prototypes.some((prototype) => Object.hasOwn(prototype, "toJSON")) ? [["json", json]] : []);
}

/**
 * Those of its classes, without `Object.prototype`.
 * @param {object} value
 */
function prototypesOf(value) {
  const prototypes = [];
  for (let next = Object.getPrototypeOf(value); next !== null && !isRoot(next); next = Object.getPrototypeOf(next)) {
    if (prototypes.push(next) > 128) throw new NoForm("the result holds an object with over 128 prototypes");
  }
  return prototypes;
}

/**
 * Also of another realm, such as a test runner's.
 * @param {any} prototype
 */
function isRoot(prototype) {
  return Object.getPrototypeOf(prototype) === null && Object.hasOwn(prototype, "isPrototypeOf");
}

/** @type {WeakMap<object, boolean>} */
const builtIns = new WeakMap();

/** @param {any} prototype */
function isBuiltInPrototype(prototype) {
  if (!builtIns.has(prototype)) {
    const type = Object.hasOwn(prototype, "constructor") ? prototype.constructor : undefined;
    const global = typeof type === "function" && Object.getOwnPropertyDescriptor(globalThis, type.name);
    // What the code itself puts on the global object is enumerable.
    const isGlobal = global && !global.enumerable && Reflect.get(globalThis, type.name) === type;
    const isNative = typeof type === "function" && sourceOf(type).endsWith("[native code] }");
    builtIns.set(prototype, Boolean(isGlobal || isNative));
  }
  return builtIns.get(prototype);
}

/** @param {Function} type */
function sourceOf(type) {
  return Function.prototype.toString.call(type);
}

/**
 * The getters of a prototype, and its constants.
 * @param {any} prototype
 */
function readableNames(prototype) {
  const isClass = Object.hasOwn(prototype, "constructor");
  const isReadable = (/** @type {PropertyDescriptor} */ { get, value }) =>
    get !== undefined || (typeof value !== "function" && !(isClass && typeof value === "object"));
  const members = Object.entries(Object.getOwnPropertyDescriptors(prototype));
  return members.filter(([key, member]) => isPublic(key) && isReadable(member)).map(([key]) => key);
}

/** @param {any} prototype */
function hasMethodsOrPrivateNames(prototype) {
  const type = Object.hasOwn(prototype, "constructor") ? prototype.constructor : undefined;
  const members = Reflect.ownKeys(prototype).filter((key) => key !== "constructor");
  return members.length > 0 || (typeof type === "function" && /#|Weak|\.set\(this/.test(sourceOf(type)));
}

/** @param {any} value */
function viewsOf(value) {
  /** @type {Parts["views"]} */
  const views = new Map();
  const inspect = Symbol.for("nodejs.util.inspect.custom");
  if (typeof value.toJSON === "function") views.set("json", (instance) => instance.toJSON());
  if (typeof value[Symbol.iterator] === "function") views.set("items", listed);
  if (overrides(value, "toString")) views.set("str", (instance) => instance.toString());
  if (overrides(value, "valueOf")) views.set("value", (instance) => instance.valueOf());
  if (views.size === 0 && overrides(value, Symbol.toPrimitive)) views.set("str", (instance) => `${instance}`);
  if (views.size === 0 && overrides(value, inspect) && !prototypesOf(value).some(isBuiltInPrototype)) {
    views.set("repr", (instance) => require("node:util").inspect(instance, { depth: null }));
  }
  return views;
}

/**
 * @param {any} value
 * @param {string | symbol} method
 */
function overrides(value, method) {
  return [value, ...prototypesOf(value)].some((layer) => Object.hasOwn(layer, method));
}

/**
 * An iterator may have no end. Each item takes at least two bytes, so a longer list is past the limit.
 * @param {Iterable<any>} items
 */
function listed(items) {
  const list = [];
  for (const item of items) if (list.push(item) > MAX_BYTES / 2) throw new NoForm(TOO_LARGE);
  return list;
}

/**
 * @param {object} value
 * @param {string | symbol} key
 */
function isEnumerable(value, key) {
  return Object.prototype.propertyIsEnumerable.call(value, key);
}

/** @param {string} key */
function isPublic(key) {
  return !key.startsWith("_") && key !== "constructor";
}

/** @param {object} value */
function className(value) {
  const name = prototypesOf(value).find((prototype) => Object.hasOwn(prototype, "constructor"))?.constructor?.name;
  return typeof name === "string" ? name : "Object";
}

/**
 * An object literal with nothing but its fields.
 * @param {object} value
 */
function isPlain(value) {
  const prototype = Object.getPrototypeOf(value);
  if (prototype !== null && !isRoot(prototype)) return false;
  return Reflect.ownKeys(value).length === Object.keys(value).length;
}

/**
 * @param {any} value
 * @param {symbol} protocol
 */
function isIterator(value, protocol) {
  return typeof value?.[protocol] === "function" && typeof value.next === "function";
}

module.exports = { className, isBuiltInPrototype, isIterator, isPlain, listed, partsOf };
