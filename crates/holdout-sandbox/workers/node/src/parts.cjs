// Finds what an object lets a caller see: its fields, its getters, and the views that its class offers, such as
// `toJSON`. writer.cjs writes the parts that are found here.
"use strict";

const { MAX_BYTES, NoForm, TOO_LARGE } = require("./forms.cjs");

const MAX_PROTOTYPES = 128;
/** These properties of an error are left out, because they are for people and may be reworded. */
const MESSAGE_NAMES = ["message", "stack"];
/** Matches a message of one word. That is often a code, such as `invalid_grant`, so it is not masked. */
const CODE = /^[!-~]*$/;
/** How many levels of an error's `toJSON` are searched for copies of its message. */
const MESSAGE_DEPTH = 4;
/** Matches the symbols under which Node keeps its own bookkeeping in any object. */
const NODE_SYMBOL = /^(nodejs\.|async_id|trigger_async)/;
/** Matches the further symbols that Node uses in an event emitter. */
const EMITTER_SYMBOL = /^(k[A-Z]|shapeMode$)/;
/** Matches the keys that belong to a container's contents. */
const CONTENTS_KEY = /^(length|lastIndex|\d+)$/;
/** Matches the source of a class that may keep state in private names or in weak maps. */
const PRIVATE_STATE = /#|Weak|\.set\(this/;

/** @type {WeakMap<object, boolean>} Caches the answers of `isBuiltInPrototype`. */
const builtIns = new WeakMap();

/** @typedef {[string, string][]} MessageTexts The name and the real text of each property that is masked. */

/**
 * @typedef {object} Parts
 * @property {string[]} fields Own keys that are enumerable.
 * @property {(string | symbol)[]} properties Getters, constants of the class, and own keys that are not enumerable.
 * @property {Map<string, (instance: any) => any>} views How to read each view, by its name in the form.
 * @property {boolean} isOpaque Whether the object may have state that its fields do not show.
 * @property {boolean} hasNativeState Whether the language or Node keeps its state, where no getter shows all of it.
 */

/**
 * Lists the parts of an object that its form must hold.
 * @param {any} value
 * @param {boolean} hasContents Whether it is an array, a map or the like, whose items are written separately.
 * @returns {Parts}
 */
function partsOf(value, hasContents) {
  const isError = value instanceof Error;
  const prototypes = prototypesOf(value);
  const firstBuiltIn = prototypes.findIndex(isBuiltInPrototype);
  const userPrototypes = firstBuiltIn < 0 ? prototypes : prototypes.slice(0, firstBuiltIn);
  const hasNativeState = firstBuiltIn >= 0 && !hasContents && !isError;

  /** @param {string} key */
  const isShown = (key) => {
    if (hasContents && CONTENTS_KEY.test(key)) return false;
    return !(isError && isMessage(value, key));
  };
  const fields = Object.keys(value).filter(isShown);
  const names = propertyNames(value, userPrototypes).filter(isShown).sort();
  const symbols = Object.getOwnPropertySymbols(value).filter(
    (key) => !hasNativeState && isEnumerable(value, key) && !isNodeSymbol(value, key),
  );
  const views = hasContents || isError ? subclassViews(userPrototypes, isError) : viewsOf(value);
  // The getters of Node's own errors, such as a DOMException, tell which error it is.
  if (isError && userPrototypes.length === 0) {
    const getters = ["name", "code"].filter((key) => hasGetter(prototypes, key));
    names.push(...getters);
  }
  // Private names, weak maps and closures are out of sight, so any method may have state to work on.
  const isOpaque = isError || hasNativeState || symbols.length > 0 || userPrototypes.some(hasMethodsOrPrivateNames);
  return { fields, properties: [...names, ...symbols], views, isOpaque, hasNativeState };
}

// Properties

/**
 * Lists the public names that can be read and are not fields, each once.
 * @param {object} value
 * @param {object[]} userPrototypes The value's prototypes, up to the first built-in one.
 */
function propertyNames(value, userPrototypes) {
  const nonEnumerable = Object.getOwnPropertyNames(value).filter((key) => !isEnumerable(value, key) && isPublic(key));
  const inherited = userPrototypes.flatMap(readableNames).filter((key) => !Object.hasOwn(value, key));
  return [...new Set([...nonEnumerable, ...inherited])];
}

/**
 * Lists the names of a prototype's public getters and constants.
 * @param {any} prototype
 */
function readableNames(prototype) {
  const isClass = Object.hasOwn(prototype, "constructor");
  /** @param {PropertyDescriptor} member */
  const isReadable = ({ get, value }) => {
    if (get !== undefined) return true;
    if (typeof value === "function") return false;
    return !(isClass && typeof value === "object");
  };
  const members = Object.entries(Object.getOwnPropertyDescriptors(prototype));
  return members.filter(([key, member]) => isPublic(key) && isReadable(member)).map(([key]) => key);
}

/**
 * @param {object[]} prototypes
 * @param {string} key
 */
function hasGetter(prototypes, key) {
  return prototypes.some((prototype) => Object.getOwnPropertyDescriptor(prototype, key)?.get);
}

/**
 * @param {object} value
 * @param {symbol} key
 */
function isNodeSymbol(value, { description = "" }) {
  return NODE_SYMBOL.test(description) || ("_events" in value && EMITTER_SYMBOL.test(description));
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

// Views

/**
 * Finds the views of an object that is neither a built-in container nor an error.
 * @param {any} value
 */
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
 * Finds the views of a built-in container or an error. Only a subclass's own `toJSON` counts, because that may show
 * private state.
 * @param {object[]} userPrototypes The value's prototypes, up to the first built-in one.
 * @param {boolean} isError
 */
function subclassViews(userPrototypes, isError) {
  /** @type {Parts["views"]} */
  const views = new Map();
  if (userPrototypes.some((prototype) => Object.hasOwn(prototype, "toJSON"))) {
    views.set("json", isError ? errorJson : (instance) => instance.toJSON());
  }
  return views;
}

/**
 * Tells whether the value has the method from anywhere but `Object.prototype`.
 * @param {any} value
 * @param {string | symbol} method
 */
function overrides(value, method) {
  return [value, ...prototypesOf(value)].some((layer) => Object.hasOwn(layer, method));
}

// The messages of errors

/**
 * Tells whether a key holds an explanation for people. A cause counts as one if it is a text or another error.
 * @param {any} error
 * @param {string} key
 */
function isMessage(error, key) {
  const isExplanation = key === "cause" && (typeof error.cause !== "object" || error.cause instanceof Error);
  return isExplanation || MESSAGE_NAMES.includes(key);
}

/**
 * Returns what an error's `toJSON` gives, without the message and the stack, so that rewording those changes nothing.
 * To find where `toJSON` copies them, it is also called while they are placeholders.
 * @param {any} error
 */
function errorJson(error) {
  const texts = MESSAGE_NAMES.map((name) => /** @type {[string, string]} */ ([name, error[name]]));
  const prose = texts.filter(([, text]) => typeof text === "string" && !CODE.test(text));
  // A real call comes first and last, so that a `toJSON` that caches or stores what it reads keeps no placeholder.
  error.toJSON();
  // Given no texts, `withoutMessage` only copies. The copy is needed, because the last call may overwrite the original.
  const masked = withoutMessage(jsonWithPlaceholders(error, prose), undefined, []);
  const real = error.toJSON();
  if (typeof real !== "object" || real === null) return null;
  const entries = Object.entries(real).filter(([key]) => !isMessage(real, key));
  return withoutMessage(Object.fromEntries(entries), masked, prose);
}

/**
 * Calls an error's `toJSON` while its message and stack are placeholders, and then puts both back.
 * @param {any} error
 * @param {MessageTexts} texts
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
      if (Object.hasOwn(descriptors, name)) Reflect.defineProperty(error, name, descriptors[name]);
      else Reflect.deleteProperty(error, name);
      if (error[name] !== text) Reflect.set(error, name, text);
    }
  }
}

/**
 * Copies `real`, with a placeholder wherever `toJSON` copied the message or the stack whole. A field that merely has
 * the same words, such as a status text, stays as it is and is still compared.
 * @param {any} real A part of what `toJSON` gave.
 * @param {any} masked The same part of what `jsonWithPlaceholders` gave.
 * @param {MessageTexts} texts
 * @returns {unknown}
 */
function withoutMessage(real, masked, texts, depth = 0) {
  if (typeof masked === "string") {
    const filledIn = texts.reduce((text, [name, words]) => text.split(`[${name}]`).join(words), masked);
    return filledIn === real ? masked : real;
  }
  const isLiteral = typeof real === "object" && real !== null && Object.getPrototypeOf(real) === Object.prototype;
  if (real === masked || depth > MESSAGE_DEPTH) return real;
  if (!isLiteral && !Array.isArray(real)) return real;
  const copy = isLiteral ? { ...real } : Object.assign(new Array(real.length), real);
  for (const key of Object.keys(copy)) copy[key] = withoutMessage(copy[key], masked?.[key], texts, depth + 1);
  return copy;
}

// Classes

/**
 * Lists a value's prototypes, nearest first and without `Object.prototype`.
 * @param {object} value
 */
function prototypesOf(value) {
  const prototypes = [];
  let prototype = Object.getPrototypeOf(value);
  while (prototype !== null && !isObjectPrototype(prototype)) {
    prototypes.push(prototype);
    if (prototypes.length > MAX_PROTOTYPES) throw new NoForm("the result holds an object with over 128 prototypes");
    prototype = Object.getPrototypeOf(prototype);
  }
  return prototypes;
}

/**
 * Recognises `Object.prototype` by its shape, because another realm, such as a test runner's, has one of its own.
 * @param {any} prototype
 */
function isObjectPrototype(prototype) {
  return Object.getPrototypeOf(prototype) === null && Object.hasOwn(prototype, "isPrototypeOf");
}

/**
 * Tells whether a prototype is that of a class of the language or of Node.
 * @param {any} prototype
 */
function isBuiltInPrototype(prototype) {
  if (!builtIns.has(prototype)) {
    const type = ownConstructor(prototype);
    builtIns.set(prototype, typeof type === "function" && isBuiltInClass(type));
  }
  return builtIns.get(prototype);
}

/** @param {Function} type */
function isBuiltInClass(type) {
  const global = Object.getOwnPropertyDescriptor(globalThis, type.name);
  // A built-in class is not enumerable on the global object, and a class that the candidate assigns there is.
  const isGlobal = global !== undefined && !global.enumerable && Reflect.get(globalThis, type.name) === type;
  const isNative = sourceOf(type).endsWith("[native code] }");
  return isGlobal || isNative;
}

/** @param {any} prototype */
function hasMethodsOrPrivateNames(prototype) {
  const type = ownConstructor(prototype);
  const members = Reflect.ownKeys(prototype).filter((key) => key !== "constructor");
  if (members.length > 0) return true;
  return typeof type === "function" && PRIVATE_STATE.test(sourceOf(type));
}

/** @param {any} prototype */
function ownConstructor(prototype) {
  return Object.hasOwn(prototype, "constructor") ? prototype.constructor : undefined;
}

/** @param {Function} type */
function sourceOf(type) {
  return Function.prototype.toString.call(type);
}

/** @param {object} value */
function className(value) {
  const classPrototype = prototypesOf(value).find((prototype) => Object.hasOwn(prototype, "constructor"));
  const name = classPrototype?.constructor?.name;
  return typeof name === "string" ? name : "Object";
}

/**
 * Tells whether a value is like an object literal: it has no class, and all of its keys are enumerable strings.
 * @param {object} value
 */
function isPlain(value) {
  const prototype = Object.getPrototypeOf(value);
  if (prototype !== null && !isObjectPrototype(prototype)) return false;
  return Reflect.ownKeys(value).length === Object.keys(value).length;
}

// Iterators

/**
 * @param {any} value
 * @param {symbol} protocol `Symbol.iterator` or `Symbol.asyncIterator`.
 */
function isIterator(value, protocol) {
  return typeof value?.[protocol] === "function" && typeof value.next === "function";
}

/**
 * Collects the items into an array. An iterator may have no end, so this throws once the list cannot fit the size
 * limit, at two bytes an item.
 * @param {Iterable<any>} items
 */
function listed(items) {
  const list = [];
  for (const item of items) {
    list.push(item);
    if (list.length > MAX_BYTES / 2) throw new NoForm(TOO_LARGE);
  }
  return list;
}

module.exports = { className, isBuiltInPrototype, isIterator, isPlain, listed, partsOf };
