// A value's written form while it is being made. It is not plain JSON, as `JSON.stringify` would ask `toJSON`, and
// would lose the difference between a large integer and a float.
"use strict";

const { stringify } = JSON;

const TAG = "$holdout";
const MAX_BYTES = 4 << 20;
const TOO_LARGE = "the result is larger than the limit of 4 MiB";

/** @typedef {string | any[] | Map<string, any>} Form JSON text, a list of forms, or an object of them. */

/** A value cannot be written. The message names the type or the limit. */
class NoForm extends Error {}

/** A value that is in its written form already. */
class Ready {
  /** @param {Form} form */
  constructor(form) {
    this.form = form;
  }
}

/**
 * @param {string} kind
 * @param {Form} [value]
 * @returns {Map<string, any>}
 */
function tag(kind, value) {
  /** @type {Map<string, Form>} */
  const form = new Map([[TAG, `"${kind}"`]]);
  return value === undefined ? form : form.set("value", value);
}

/** @param {string} reason */
function unseen(reason) {
  return tag("unseen", stringify(reason));
}

/**
 * @param {number} value
 * @returns {Form}
 */
function number(value) {
  if (!Number.isFinite(value)) return tag("float", value > 0 ? '"inf"' : value < 0 ? '"-inf"' : '"nan"');
  if (Object.is(value, -0)) return "-0.0";
  // From 2^53 on every number is whole, because it has been rounded. Written as a float, it gets a float's tolerance.
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : `${value}`;
}

/** @param {ArrayBufferView | ArrayBuffer} value */
function bytes(value) {
  const view = ArrayBuffer.isView(value) ? Buffer.from(value.buffer, value.byteOffset, value.byteLength) : undefined;
  if (value.byteLength > MAX_BYTES) throw new NoForm(TOO_LARGE);
  return tag("bytes", stringify((view ?? Buffer.from(/** @type {ArrayBuffer} */ (value))).toString("base64")));
}

/**
 * @param {Form} form
 * @returns {string}
 */
function toText(form) {
  if (typeof form === "string") return form;
  if (Array.isArray(form)) return `[${form.map(toText).join(",")}]`;
  return `{${Array.from(form, ([key, item]) => `${stringify(key)}:${toText(item)}`).join(",")}}`;
}

module.exports = { MAX_BYTES, NoForm, Ready, TAG, TOO_LARGE, bytes, number, tag, toText, unseen };
