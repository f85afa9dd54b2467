// Notes what a call prints, which is its result where it returns nothing. The text still goes where it was sent.
"use strict";

const { Ready, bytes, tag, unseen } = require("./forms.cjs");

const { stringify } = JSON;

const MAX_BYTES = 1 << 20;
// Node's warnings name the process, and the lines of a stack name places in files. Both change for no reason.
const WARNING = /^\(node:\d+\) /;
const STACK_LINE = /\n +at .*/g;

/** @typedef {Map<string, { chunks: Buffer[], size: number }>} Printed By the stream's name. */

/** @type {Printed | undefined} */
let current;

/** Setting a stream up takes Node several milliseconds, so each is tapped only once the code has asked for it. */
function tapStreams() {
  for (const name of ["stdout", "stderr"]) {
    const property = Object.getOwnPropertyDescriptor(process, name);
    let isTapped = false;
    const get = () => {
      const stream = property?.get?.call(process) ?? property?.value;
      if (!isTapped) tap(name, stream);
      isTapped = true;
      return stream;
    };
    Object.defineProperty(process, name, { configurable: true, enumerable: true, get });
  }
}

/**
 * @param {string} name
 * @param {any} stream
 */
function tap(name, stream) {
  const passOn = stream.write;
  /**
   * @this {any}
   * @param {any[]} args
   */
  function write(...args) {
    const result = Reflect.apply(passOn, this, args);
    note(name, args[0]);
    return result;
  }
  taps.add(write);
  Object.defineProperty(stream, "write", { configurable: true, writable: true, value: write });
}

/** @type {WeakSet<Function>} */
const taps = new WeakSet();

/**
 * @param {string} name
 * @param {string | Uint8Array} data
 */
function note(name, data) {
  if (current === undefined || (typeof data === "string" && WARNING.test(data))) return;
  const stream = current.get(name) ?? { chunks: [], size: 0 };
  current.set(name, stream);
  if (stream.size > MAX_BYTES) return;
  const chunk = Buffer.from(typeof data === "string" && name === "stderr" ? data.replace(STACK_LINE, "") : data);
  stream.chunks.push(chunk);
  stream.size += chunk.length;
}

/** Notes what is printed from now on, and gives the place where it is kept. */
function listen() {
  current = new Map();
  return current;
}

function stopListening() {
  current = undefined;
}

/**
 * The result, unless that is undefined and something was printed.
 * @param {Printed} printed
 * @param {any} result
 */
function orPrinted(printed, result) {
  const streams = [...printed].filter(([, { size }]) => size > 0);
  if (result !== undefined || streams.length === 0) return result;
  return new Ready(tag("printed", new Map(streams.map(([name, { chunks }]) => [name, form(Buffer.concat(chunks))]))));
}

/** @param {Buffer} printed */
function form(printed) {
  if (printed.length > MAX_BYTES) return unseen("the call printed more than the limit of 1 MiB");
  const text = printed.toString();
  return Buffer.from(text).equals(printed) ? stringify(text) : bytes(printed);
}

module.exports = { listen, orPrinted, stopListening, tapStreams, taps };
