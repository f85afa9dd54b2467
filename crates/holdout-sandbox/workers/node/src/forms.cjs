// The building blocks of a form, which is a value as it is written for the host. docs/values.md lists the kinds.
//
// A form is not built as a plain object for `JSON.stringify`, because that would call the candidate's `toJSON`, and
// would lose the difference between a large integer and a float.
"use strict";

const { stringify } = JSON;

const TAG = "$holdout";
const MAX_BYTES = 4 << 20;
const TOO_LARGE = "the result is larger than the limit of 4 MiB";

/** @typedef {string | any[] | Map<string, any>} Form Finished JSON text, a list of forms, or a map of keys to forms. */

/** Says that a value cannot be written. The message names the type or the limit that is in the way. */
class NoForm extends Error {}

/** Wraps a finished form, so that the writer passes it on and does not take it for a value of the candidate's. */
class Ready {
  /** @param {Form} form */
  constructor(form) {
    this.form = form;
  }
}

/**
 * Makes the form `{"$holdout": kind, "value": value}`, for a value that JSON lacks.
 * @param {string} kind
 * @param {Form} [value]
 * @returns {Map<string, any>}
 */
function tag(kind, value) {
  /** @type {Map<string, Form>} */
  const form = new Map([[TAG, `"${kind}"`]]);
  if (value !== undefined) form.set("value", value);
  return form;
}

/**
 * Makes the marker for a part that could not be written. The host takes it as equal to nothing.
 * @param {string} reason
 */
function unseen(reason) {
  return tag("unseen", stringify(reason));
}

/**
 * @param {number} value
 * @returns {Form}
 */
function number(value) {
  if (!Number.isFinite(value)) return tag("float", nonFiniteName(value));
  if (Object.is(value, -0)) return "-0.0";
  // From 2^53 on every number is whole, because it has been rounded. Written as a float, it gets a float's tolerance.
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER) return value.toExponential();
  return `${value}`;
}

/** @param {number} value */
function nonFiniteName(value) {
  if (value > 0) return '"inf"';
  if (value < 0) return '"-inf"';
  return '"nan"';
}

/** @param {ArrayBufferView | ArrayBuffer} value */
function bytes(value) {
  const view = ArrayBuffer.isView(value) ? Buffer.from(value.buffer, value.byteOffset, value.byteLength) : undefined;
  if (value.byteLength > MAX_BYTES) throw new NoForm(TOO_LARGE);
  const buffer = view ?? Buffer.from(/** @type {ArrayBuffer} */ (value));
  return tag("bytes", stringify(buffer.toString("base64")));
}

/**
 * Joins a form into JSON text.
 * @param {Form} form
 * @returns {string}
 */
function toText(form) {
  if (typeof form === "string") return form;
  if (Array.isArray(form)) return `[${form.map(toText).join(",")}]`;
  const members = Array.from(form, ([key, item]) => `${stringify(key)}:${toText(item)}`);
  return `{${members.join(",")}}`;
}

module.exports = { MAX_BYTES, NoForm, Ready, TAG, TOO_LARGE, bytes, number, tag, toText, unseen };
