// Between JavaScript values and their tagged JSON form. Nothing is converted quietly: what has no form is an error.
"use strict";

const { MAX_BYTES, NoForm, TAG, TOO_LARGE, toText, unseen } = require("./forms.cjs");
const { isIterator, partsOf } = require("./parts.cjs");
const { Writer, toolNames } = require("./writer.cjs");
const routes = require("./routes.cjs");

/** @typedef {(kind: "new" | "tool", inner: any) => any} Make */

const HOLE = Symbol("hole");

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
    case "regexp":
      return new RegExp(inner.source, inner.flags);
    case "url":
      return new URL(inner);
    case "typed_array":
      return typedArray(inner.type, decode(inner.items, make));
    case "hole":
      return HOLE;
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
  for (const key of Object.keys(value)) {
    value[key] = decode(value[key], make);
    if (value[key] === HOLE) delete value[key];
  }
  return value;
}

/**
 * @param {string} type
 * @param {any} items
 */
function typedArray(type, items) {
  if (type === "ArrayBuffer") return Uint8Array.from(items).buffer;
  if (type === "DataView") return new DataView(Uint8Array.from(items).buffer);
  return Reflect.get(globalThis, type).from(items, type.startsWith("Big") ? BigInt : Number);
}

/** @param {any} value */
function encode(value) {
  const writer = new Writer();
  const form = writer.whole(value);
  let text = toText(form);
  if (Buffer.byteLength(text) > MAX_BYTES) {
    writer.dropComputed();
    text = toText(form);
  }
  if (Buffer.byteLength(text) > MAX_BYTES) throw new NoForm(TOO_LARGE);
  return text;
}

/**
 * The name of a thrown value's class, then those of its bases.
 * @param {any} error
 */
function errorTypes(error) {
  const types = [];
  for (let type = error; type !== null && type !== undefined && types.length < 64; ) {
    type = Object.getPrototypeOf(type);
    if (type !== null) types.push(`${type.constructor?.name ?? ""}`);
  }
  if (typeof error?.name === "string" && !types.includes(error.name)) types.unshift(error.name);
  return types;
}

/**
 * The form of what a thrown value has besides its class and its message. Anything can be thrown.
 * @param {any} error
 */
function errorFields(error) {
  try {
    if (typeof error === "string" || error === undefined) return "{}";
    if (typeof error !== "object" || error === null) return `{"value":${encode(error)}}`;
    const { fields, properties, views } = partsOf(error, false);
    const keys = [...fields, ...properties].filter((key) => key !== "message" && key !== "name");
    if (error instanceof Error && "code" in error && !keys.includes("code")) keys.push("code");
    const writer = new Writer();
    const form = writer.properties(error, keys, { ...routes.TOP, parents: [error] });
    const json = error instanceof Error ? views.get("json") : undefined;
    if (json) form.set("[json]", writer.optional(json(error), routes.TOP));
    writer.whole(null);
    const text = toText(form);
    if (Buffer.byteLength(text) > MAX_BYTES) throw new NoForm(TOO_LARGE);
    return text;
  } catch (reason) {
    return `{"[all]":${toText(unseen(reason instanceof NoForm ? reason.message : "its fields cannot be read"))}}`;
  }
}

module.exports = { MAX_BYTES, decodeFields, encode, errorFields, errorTypes, isIterator, toolNames };
