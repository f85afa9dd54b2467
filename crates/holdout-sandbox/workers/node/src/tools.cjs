// The worker's channel, and the functions whose calls go through it to the host. witness.rs describes the frames.
"use strict";

const { readSync, writeSync } = require("node:fs");
const values = require("./values.cjs");

const CHANNEL = 3;
// A plain tool blocks on the channel, so the replies that the event loop waits for need another.
const LATER = 4;
const LINGER_MS = 100;

const { parse, stringify } = JSON;
const [afterMs, nextTurn] = [setTimeout, setImmediate];
const buffer = Buffer.allocUnsafe(1 << 16);

/** @typedef {{ decode: (value: any) => any, errorClass: (name: string) => any }} Context */

/** @type {Map<string, Function>} By handle. */
const made = new Map();
/** @type {Map<number, (body: any) => void>} By the call's identity. */
const waiting = new Map();
/** @type {import("node:net").Socket | undefined} */
let later;
let lastId = 0;

function readLine() {
  const chunks = [];
  for (;;) {
    const size = readSync(CHANNEL, buffer);
    if (size === 0) process.exit(0);
    chunks.push(Buffer.from(buffer.subarray(0, size)));
    if (buffer[size - 1] === 10) return Buffer.concat(chunks).toString();
  }
}

/** @param {string} line */
function writeLine(line) {
  for (let rest = Buffer.from(`${line}\n`); rest.length > 0; ) rest = rest.subarray(writeSync(CHANNEL, rest));
}

/**
 * @param {{ name: string, handle: string, async: boolean, held: boolean }} tool
 * @param {Context} context
 */
function make({ name, handle, async, held }, context) {
  /** @param {any[]} args */
  const plain = (...args) => {
    start(handle, args);
    const [id, body] = openReply(readLine());
    if (held) confirmReply(id);
    return outcome(body, context);
  };
  /** @param {any[]} args */
  const promising = async (...args) => outcome(await replyTo(start(handle, args), held), context);
  const tool = made.get(handle) ?? Object.defineProperty(async ? promising : plain, "name", { value: name });
  made.set(handle, tool);
  values.toolNames.set(tool, name);
  return tool;
}

/**
 * @param {string} handle
 * @param {any[]} args
 */
function start(handle, args) {
  let written = "";
  try {
    written = `,"args":${values.encode(args)}`;
  } catch {
    // The call counts, though its arguments have no form.
  }
  writeLine(`call {"id":${++lastId},"handle":${stringify(handle)}${written}}`);
  return lastId;
}

/**
 * The host counts a held call as in flight until it hears that the code can have seen the reply.
 * @param {number} id
 */
function confirmReply(id) {
  writeLine(`took ${id}`);
}

/**
 * @param {number} id
 * @param {boolean} isHeld
 */
function replyTo(id, isHeld) {
  if (later === undefined) {
    let text = "";
    later = new (require("node:net").Socket)({ fd: LATER, readable: true, writable: false }).setEncoding("utf8");
    later.on("data", (chunk) => {
      const lines = `${chunk}`.split("\n");
      lines[0] = text + lines[0];
      text = lines.pop() ?? "";
      for (const [replied, body] of lines.map(openReply)) {
        waiting.get(replied)?.(body);
        waiting.delete(replied);
      }
      // A case that waits for nothing must still end the process.
      if (waiting.size === 0) later?.unref();
    });
  }
  later.ref();
  return new Promise((resolve) => {
    waiting.set(id, (body) => {
      if (isHeld) confirmReply(id);
      resolve(body);
    });
  });
}

/**
 * @param {string} line
 * @returns {[number, any]}
 */
function openReply(line) {
  return [Number(line.split(" ", 2)[1]), parse(line.slice(line.indexOf("{")))];
}

/**
 * @param {{ value?: any, throws?: { type?: string, message?: string, fields?: any } }} body
 * @param {Context} context
 */
function outcome({ value, throws }, { decode, errorClass }) {
  if (throws === undefined) return decode(value);
  const { type = "Error", message = "", fields = {} } = throws;
  const known = errorClass(type);
  // A class's own constructor may want other arguments, so it is not run.
  const error = Reflect.construct(Error, [message], known ?? Error);
  const name = type.slice(type.lastIndexOf(".") + 1);
  if (error.name !== name) Object.defineProperty(error, "name", { value: name, writable: true, configurable: true });
  // Not assigned, as the class may have a getter of that name.
  throw Object.defineProperties(error, Object.getOwnPropertyDescriptors(decode(fields)));
}

function unfinishedWork() {
  /** @type {string[]} */
  const kinds = /** @type {any} */ (process).getActiveResourcesInfo();
  return kinds.filter((kind) => kind === "Timeout" || kind.startsWith("FSReq")).length;
}

/**
 * Lets timers and calls that the case has left run for a moment, so that a call which nobody waits for is seen.
 * @param {number} before What `unfinishedWork` gave before the case.
 */
async function linger(before) {
  for (let waited = 0; waited < LINGER_MS && (waiting.size > 0 || unfinishedWork() > before); waited += 5) {
    await new Promise((resolve) => afterMs(() => nextTurn(resolve), 5));
  }
}

/** A call that is still in flight never ends, so that its case does not go on in the next. */
function endCase() {
  made.clear();
  waiting.clear();
  later?.unref();
}

module.exports = { endCase, linger, make, readLine, unfinishedWork, writeLine };
