// Between JavaScript values and their tagged JSON form. Nothing is converted quietly: what has no form is an error.
"use strict";

const { stringify } = JSON;

const TAG = "$holdout";
const MAX_DEPTH = 128;
const MAX_BYTES = 4 << 20;
const TOO_LARGE = "the result is larger than the limit of 4 MiB";

/** @typedef {(kind: "new" | "tool", inner: any) => any} Make */

/** @type {WeakMap<Function, string>} */
const toolNames = new WeakMap();

/**
 * Works in place on what JSON.parse gave, which keeps a key named `__proto__` a plain key.
 * @param {any} value
 * @param {Make} make
 * @returns {any}
 */
function decode(value, make) {
  if (typeof value !== "object" || value === null) return value;
  if (!Object.hasOwn(value, TAG)) return decodeFields(value, make);
  const inner = value.value;
  switch (value[TAG]) {
    case "bigint":
      return BigInt(inner);
    case "float":
      return inner === "nan" ? NaN : inner === "inf" ? Infinity : -Infinity;
    case "bytes":
      return Buffer.from(inner, "base64");
    case "date":
      return new Date(inner);
    case "datetime":
      return new Date(/Z|[+-]\d\d:\d\d$/.test(inner) ? inner : `${inner}Z`);
    case "set":
      return new Set(decodeFields(inner, make));
    case "map":
      return new Map(decodeFields(inner, make));
    case "new":
    case "tool":
      return make(value[TAG], inner);
    case "tuple":
    case "object":
      return decodeFields(inner, make);
    default:
      return undefined;
  }
}

/**
 * @param {any} value
 * @param {Make} make
 */
function decodeFields(value, make) {
  for (const key of Object.keys(value)) value[key] = decode(value[key], make);
  return value;
}

/** @param {any} value */
function encode(value) {
  const text = write(value, []);
  if (Buffer.byteLength(text) > MAX_BYTES) throw new RangeError(TOO_LARGE);
  return text;
}

/**
 * @param {any} value
 * @param {object[]} parents
 * @returns {string}
 */
function write(value, parents) {
  switch (typeof value) {
    case "string":
    case "boolean":
      return stringify(value);
    case "number":
      if (!Number.isFinite(value)) return tag("float", value > 0 ? '"inf"' : value < 0 ? '"-inf"' : '"nan"');
      // A large whole number is written in full: its short form names a different integer.
      return Object.is(value, -0) ? "-0.0" : Number.isInteger(value) ? `${BigInt(value)}` : `${value}`;
    case "bigint":
      return tag("bigint", `"${value}"`);
    case "undefined":
      return `{"${TAG}":"undefined"}`;
    case "object":
      if (value === null) return "null";
      if (parents.includes(value)) throw new TypeError("the result holds itself");
      if (parents.length >= MAX_DEPTH) throw new RangeError("the result is deeper than the limit of 128 levels");
      return writeObject(value, [...parents, value]);
    default:
      if (toolNames.has(value)) return tag("tool", stringify(toolNames.get(value)));
      throw new TypeError(`the result holds a ${typeof value}`);
  }
}

/**
 * @param {any} value
 * @param {object[]} parents
 * @returns {string}
 */
function writeObject(value, parents) {
  /** @param {any} item */
  const inner = (item) => write(item, parents);
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (Array.isArray(value)) return `[${join(value, inner)}]`;
  if (value instanceof Date) return tag("datetime", stringify(Date.prototype.toISOString.call(value)));
  if (value instanceof Uint8Array) return tag("bytes", stringify(Buffer.from(value).toString("base64")));
  if (value instanceof ArrayBuffer) return inner(new Uint8Array(value));
  if (value instanceof Set) return tag("set", `[${join(value, inner)}]`);
  if (value instanceof Map) return tag("map", `[${join(value, ([key, item]) => `[${inner(key)},${inner(item)}]`)}]`);
  if (isIterator(value, Symbol.iterator) || (ArrayBuffer.isView(value) && Symbol.iterator in value)) {
    return `[${join(value, inner)}]`;
  }
  const keys = Object.keys(value);
  // A RegExp, an error or a promise keeps its state where fields do not show it.
  if (kind !== "Object" && (keys.length === 0 || kind === "String" || kind === "Error")) {
    throw new TypeError(`the result holds a value of type ${kind}`);
  }
  const fields = `{${join(keys, (key) => `${stringify(key)}:${inner(value[key])}`)}}`;
  return keys.includes(TAG) ? tag("object", fields) : fields;
}

/**
 * Stops at the limit, as a generator may have no end.
 * @param {Iterable<any>} items
 * @param {(item: any) => string} writeItem
 */
function join(items, writeItem) {
  let text = "";
  for (const item of items) {
    text += text === "" ? writeItem(item) : `,${writeItem(item)}`;
    if (text.length > MAX_BYTES) throw new RangeError(TOO_LARGE);
  }
  return text;
}

/**
 * @param {any} value
 * @param {symbol} protocol
 */
function isIterator(value, protocol) {
  return typeof value?.[protocol] === "function" && typeof value.next === "function";
}

/**
 * @param {string} kind
 * @param {string} json
 */
function tag(kind, json) {
  return `{"${TAG}":"${kind}","value":${json}}`;
}

module.exports = { MAX_BYTES, decodeFields, encode, isIterator, toolNames };
