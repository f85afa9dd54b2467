// The kinds of object, and for each how to make a twin and how to copy what its properties do not show.
//
// A twin is a real object of its kind, never a `Proxy`. So the tests compare ordinary data, which cannot answer
// differently from one look to the next.
"use strict";

const { types } = require("node:util");
const { expectInMessage } = require("./errors.cjs");

// These are taken now, because fake timers replace `Date`.
const { Date: RealDate, URL: RealUrl } = globalThis;
const TYPED_ARRAY = Object.getPrototypeOf(Uint8Array.prototype);
const TYPED_ARRAYS = new Map(
  [
    ...[Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array],
    ...[Float32Array, Float64Array, BigInt64Array, BigUint64Array],
  ].map((type) => [type.name, type]),
);
const MAX_BUFFER_BYTES = 32 << 20;

/**
 * @typedef {object} Kind
 * @property {string} name
 * @property {(value: any) => boolean} matches
 * @property {(...seed: any[]) => object} [make] Functions and promises have none, because their twins need the peer.
 * @property {(value: any) => unknown[]} [seed] Gives the primitives that `make` needs. They never change.
 * @property {(value: any) => unknown[]} [read] Gives the contents.
 * @property {(value: any, contents: any[]) => void} [write]
 * @property {(value: any) => (string | symbol)[]} [keys] Gives the own keys that are copied, if not all are.
 */

/** @type {Kind[]} */
const KINDS = [
  { name: "constructor", matches: isConstructor, keys: keysOfFunction },
  { name: "function", matches: (value) => typeof value === "function", keys: keysOfFunction },
  { name: "array", matches: Array.isArray, make: () => [] },
  { name: "error", matches: types.isNativeError, make: () => new Error() },
  // Node keeps its async context in symbols on each promise.
  { name: "promise", matches: types.isPromise, keys: Object.getOwnPropertyNames },
  {
    name: "map",
    matches: types.isMap,
    make: () => new Map(),
    read: (map) => [...Map.prototype.entries.call(map)].flat(),
    write(map, contents) {
      Map.prototype.clear.call(map);
      for (let at = 0; at < contents.length; at += 2) Map.prototype.set.call(map, contents[at], contents[at + 1]);
    },
  },
  {
    name: "set",
    matches: types.isSet,
    make: () => new Set(),
    read: (set) => [...Set.prototype.values.call(set)],
    write(set, contents) {
      Set.prototype.clear.call(set);
      for (const member of contents) Set.prototype.add.call(set, member);
    },
  },
  {
    name: "date",
    matches: types.isDate,
    make: () => new RealDate(0),
    read: (date) => [RealDate.prototype.getTime.call(date)],
    write(date, [time]) {
      expectInMessage(typeof time === "number");
      RealDate.prototype.setTime.call(date, time);
    },
  },
  {
    name: "regexp",
    matches: types.isRegExp,
    seed: (regexp) => [Reflect.get(RegExp.prototype, "source", regexp), Reflect.get(RegExp.prototype, "flags", regexp)],
    make: (source, flags) => new RegExp(source, flags),
  },
  {
    name: "typed array",
    matches: types.isTypedArray,
    seed: (array) => [Reflect.get(TYPED_ARRAY, Symbol.toStringTag, array), bytesOfView(array).length],
    make(name, length) {
      const Type = TYPED_ARRAYS.get(name);
      expectInMessage(Type);
      return new Type(makeArrayBuffer(length));
    },
    read: (array) => [bytesOfView(array).toString("latin1")],
    write: (array, [text]) => writeBytes(bytesOfView(array), text),
    keys: () => [],
  },
  {
    name: "array buffer",
    matches: types.isArrayBuffer,
    seed: (buffer) => [buffer.byteLength],
    make: makeArrayBuffer,
    read: (buffer) => [Buffer.from(buffer).toString("latin1")],
    write: (buffer, [text]) => writeBytes(Buffer.from(buffer), text),
  },
  {
    name: "boxed",
    matches: types.isBoxedPrimitive,
    seed: (box) => [unbox(box)],
    make: Object,
  },
  {
    name: "arguments",
    matches: types.isArgumentsObject,
    make() {
      // biome-ignore lint/complexity/noArguments: nothing else makes an object of this kind.
      return arguments;
    },
    keys: (value) => Reflect.ownKeys(value).filter((key) => key !== "callee"),
  },
  {
    name: "url",
    matches: isUrl,
    make: () => new RealUrl("about:blank"),
    read: (url) => [Reflect.get(RealUrl.prototype, "href", url)],
    write(url, [href]) {
      expectInMessage(typeof href === "string");
      Reflect.set(RealUrl.prototype, "href", href, url);
    },
  },
  { name: "object", matches: () => true, make: () => ({}) },
];
const KINDS_BY_NAME = new Map(KINDS.map((kind) => [kind.name, kind]));

/** @param {object} value */
function kindOf(value) {
  return /** @type {Kind} */ (KINDS.find((kind) => kind.matches(value)));
}

/** @param {any} name */
function kindNamed(name) {
  const kind = KINDS_BY_NAME.get(name);
  expectInMessage(kind);
  return kind;
}

/**
 * Tells whether `new` works on a value, without running it.
 * @param {any} value
 */
function isConstructor(value) {
  if (typeof value !== "function") return false;
  try {
    Reflect.construct(new Proxy(value, { construct: () => ({}) }), []);
    return true;
  } catch {
    return false;
  }
}

/**
 * Leaves out the two properties of a sloppy function that lead up the stack.
 * @param {Function} value
 */
function keysOfFunction(value) {
  return Reflect.ownKeys(value).filter((key) => key !== "arguments" && key !== "caller");
}

/** @param {object} value */
function isUrl(value) {
  try {
    return value instanceof RealUrl && typeof Reflect.get(RealUrl.prototype, "href", value) === "string";
  } catch {
    return false;
  }
}

/** @param {object} box */
function unbox(box) {
  if (types.isStringObject(box)) return String.prototype.valueOf.call(box);
  if (types.isNumberObject(box)) return Number.prototype.valueOf.call(box);
  if (types.isBooleanObject(box)) return Boolean.prototype.valueOf.call(box);
  if (types.isSymbolObject(box)) return Symbol.prototype.valueOf.call(box);
  return BigInt.prototype.valueOf.call(box);
}

/**
 * Returns only the view's own part of its buffer. Small buffers share one pool, whose other parts may hold a test's
 * source.
 * @param {object} view
 */
function bytesOfView(view) {
  const read = (/** @type {string} */ name) => Reflect.get(TYPED_ARRAY, name, view);
  const length = read("byteLength");
  return length === 0 ? Buffer.alloc(0) : Buffer.from(read("buffer"), read("byteOffset"), length);
}

/** @param {number} length */
function makeArrayBuffer(length) {
  expectInMessage(length <= MAX_BUFFER_BYTES);
  return new ArrayBuffer(length);
}

/**
 * @param {Buffer} bytes
 * @param {unknown} text
 */
function writeBytes(bytes, text) {
  expectInMessage(typeof text === "string");
  bytes.write(text, "latin1");
}

module.exports = { kindNamed, kindOf };
