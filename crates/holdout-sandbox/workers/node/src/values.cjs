// Converts between JavaScript values and their tagged JSON form: `decode` makes arguments, and `encode` writes results.
// Nothing is converted quietly: a value that has no form is an error.
"use strict";

const { MAX_BYTES, NoForm, TAG, TOO_LARGE, toText, unseen } = require("./forms.cjs");
const { isIterator, partsOf } = require("./parts.cjs");
const { Writer, toolNames } = require("./writer.cjs");
const routes = require("./routes.cjs");

/**
 * Makes an instance or a tool from its description. The caller provides this, because it has the loaded module.
 * @typedef {(kind: "new" | "tool", inner: any) => any} Make
 */

/** Stands for a missing item of an array, until `decodeFields` deletes that item. */
const HOLE = Symbol("hole");
const TIME_ZONE = /Z|[+-]\d\d:\d\d$/;
const MAX_ERROR_TYPES = 64;

/**
 * Turns a parsed form into the value that it stands for. It changes the parsed objects in place, because in a copy a
 * key named `__proto__` would set the prototype.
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
      if (inner === "nan") return NaN;
      return inner === "inf" ? Infinity : -Infinity;
    case "bytes":
      return Buffer.from(inner, "base64");
    case "date":
      return new Date(inner);
    case "datetime":
      return new Date(TIME_ZONE.test(inner) ? inner : `${inner}Z`);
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
 * Decodes each item of an array or each field of an object in place, and returns that array or object.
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
  const toItem = type.startsWith("Big") ? BigInt : Number;
  return Reflect.get(globalThis, type).from(items, toItem);
}

/**
 * Writes a value as JSON text. Throws `NoForm` if the value cannot be written or is too large.
 * @param {any} value
 */
function encode(value) {
  const writer = new Writer();
  const form = writer.writeWhole(value);
  let text = toText(form);
  if (Buffer.byteLength(text) > MAX_BYTES) {
    writer.dropComputed();
    text = toText(form);
  }
  if (Buffer.byteLength(text) > MAX_BYTES) throw new NoForm(TOO_LARGE);
  return text;
}

/**
 * Lists the name of a thrown value's class, and then the names of its base classes.
 * @param {any} error
 */
function errorTypes(error) {
  const types = [];
  let layer = error;
  while (layer !== null && layer !== undefined && types.length < MAX_ERROR_TYPES) {
    layer = Object.getPrototypeOf(layer);
    if (layer !== null) types.push(`${layer.constructor?.name ?? ""}`);
  }
  if (typeof error?.name === "string" && !types.includes(error.name)) types.unshift(error.name);
  return types;
}

/**
 * Writes what a thrown value has besides its class and its message, as a JSON object. The value need not be an error,
 * because JavaScript can throw anything.
 * @param {any} error
 */
function errorFields(error) {
  try {
    if (typeof error === "string" || error === undefined) return "{}";
    if (typeof error !== "object" || error === null) return `{"value":${encode(error)}}`;
    return thrownObjectFields(error);
  } catch (failure) {
    const reason = failure instanceof NoForm ? failure.message : "its fields cannot be read";
    return `{"[all]":${toText(unseen(reason))}}`;
  }
}

/** @param {object} error */
function thrownObjectFields(error) {
  const { fields, properties, views } = partsOf(error, false);
  const keys = [...fields, ...properties].filter((key) => key !== "message" && key !== "name");
  if (error instanceof Error && "code" in error && !keys.includes("code")) keys.push("code");

  const writer = new Writer();
  const form = writer.properties(error, keys, { ...routes.TOP, parents: [error] });
  const readJson = error instanceof Error ? views.get("json") : undefined;
  if (readJson) form.set("[json]", writer.writeOrMark(readJson(error), routes.TOP));
  // The fields may hold instances, whose getters and views are still deferred. Writing any whole value adds those.
  writer.writeWhole(null);

  const text = toText(form);
  if (Buffer.byteLength(text) > MAX_BYTES) throw new NoForm(TOO_LARGE);
  return text;
}

module.exports = { MAX_BYTES, decodeFields, encode, errorFields, errorTypes, isIterator, toolNames };
