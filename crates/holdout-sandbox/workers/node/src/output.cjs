// Captures what a call prints, because that is its result if it returns nothing. The text still reaches its stream.
"use strict";

const { Ready, bytes, tag, unseen } = require("./forms.cjs");

const { stringify } = JSON;

const MAX_BYTES = 1 << 20;
// Node's warnings hold the process ID, and the lines of a stack hold positions in files. Both are left out, because
// they change while the code's behaviour does not.
const WARNING = /^\(node:\d+\) /;
const STACK_LINE = /\n +at .*/g;

/** @typedef {Map<string, { chunks: Buffer[], size: number }>} Printed What was printed, by stream name. */

/** @type {Printed | undefined} The capture of the call that is running. */
let current;
/** @type {WeakSet<Function>} The `write` functions that `tap` made. The tracer tells them from a test's mocks. */
const taps = new WeakSet();

/**
 * Arranges for stdout and stderr to be tapped when the code first uses them. Tapping them at once would make Node set
 * each stream up, which takes several milliseconds.
 */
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
 * Replaces a stream's `write` with one that also captures the data.
 * @param {string} name
 * @param {any} stream
 */
function tap(name, stream) {
  const realWrite = stream.write;
  /**
   * @this {any}
   * @param {any[]} args
   */
  function write(...args) {
    const result = Reflect.apply(realWrite, this, args);
    capture(name, args[0]);
    return result;
  }
  taps.add(write);
  Object.defineProperty(stream, "write", { configurable: true, writable: true, value: write });
}

/**
 * @param {string} name
 * @param {string | Uint8Array} data
 */
function capture(name, data) {
  if (current === undefined) return;
  const isText = typeof data === "string";
  if (isText && WARNING.test(data)) return;
  const stream = current.get(name) ?? { chunks: [], size: 0 };
  current.set(name, stream);
  if (stream.size > MAX_BYTES) return;
  const kept = isText && name === "stderr" ? data.replace(STACK_LINE, "") : data;
  const chunk = Buffer.from(kept);
  stream.chunks.push(chunk);
  stream.size += chunk.length;
}

/** Starts a new capture and returns it. It fills up until `stopListening` is called. */
function listen() {
  current = new Map();
  return current;
}

function stopListening() {
  current = undefined;
}

/**
 * Returns what stands for a call's result: the printed output if the call returned nothing, and otherwise its result.
 * @param {Printed} printed
 * @param {any} result
 */
function orPrinted(printed, result) {
  const streams = [...printed].filter(([, { size }]) => size > 0);
  if (result !== undefined || streams.length === 0) return result;
  const forms = new Map(streams.map(([name, { chunks }]) => [name, printedForm(Buffer.concat(chunks))]));
  return new Ready(tag("printed", forms));
}

/**
 * Writes one stream's output: as a string if it is valid UTF-8, and otherwise as bytes.
 * @param {Buffer} printed
 */
function printedForm(printed) {
  if (printed.length > MAX_BYTES) return unseen("the call printed more than the limit of 1 MiB");
  const text = printed.toString();
  return Buffer.from(text).equals(printed) ? stringify(text) : bytes(printed);
}

module.exports = { listen, orPrinted, stopListening, tapStreams, taps };
