// The worker's channel to the supervisor, and the case's tools. A tool is a function that the candidate gets as an
// argument, and whose calls the host records and answers. src/channel/tool_calls.rs in this crate describes the frames.
"use strict";

const { readSync, writeSync } = require("node:fs");
const values = require("./values.cjs");

const CHANNEL = 3;
/** A synchronous tool blocks on `CHANNEL`, so the replies that the event loop waits for need another descriptor. */
const ASYNC_REPLY_CHANNEL = 4;
const NEWLINE = 10;
const LINGER_MS = 100;
const LINGER_STEP_MS = 5;

// These are saved before the candidate is loaded, because it may replace them, as fake timers do.
const { parse, stringify } = JSON;
const afterMs = setTimeout;
const nextTurn = setImmediate;

const readBuffer = Buffer.allocUnsafe(1 << 16);

/**
 * What a tool needs from the loaded module to turn a reply into a value or an error.
 * @typedef {{ decode: (value: any) => any, errorClass: (name: string) => any }} Context
 */

/** @type {Map<string, Function>} The case's tools by handle, so that one handle always gives the same function. */
const toolsByHandle = new Map();
/** @type {Map<number, (body: any) => void>} What takes the reply of each async call in flight, by the call's ID. */
const waiting = new Map();
/** @type {import("node:net").Socket | undefined} This is opened at the first call of an async tool. */
let asyncReplies;
let lastCallId = 0;

/** Blocks until a line has arrived, and returns it. Ends the process if the supervisor has closed the channel. */
function readLine() {
  const chunks = [];
  for (;;) {
    const size = readSync(CHANNEL, readBuffer);
    if (size === 0) process.exit(0);
    chunks.push(Buffer.from(readBuffer.subarray(0, size)));
    if (readBuffer[size - 1] === NEWLINE) return Buffer.concat(chunks).toString();
  }
}

/** @param {string} line */
function writeLine(line) {
  let rest = Buffer.from(`${line}\n`);
  while (rest.length > 0) {
    const written = writeSync(CHANNEL, rest);
    rest = rest.subarray(written);
  }
}

/**
 * Returns the function that stands for a tool. The host may delay the replies of one that is `held`.
 * @param {{ name: string, handle: string, async: boolean, held: boolean }} tool
 * @param {Context} context
 */
function make({ name, handle, async: isAsync, held: isHeld }, context) {
  /** @param {any[]} args */
  const syncTool = (...args) => {
    sendCall(handle, args);
    const { id, body } = parseReply(readLine());
    if (isHeld) confirmReply(id);
    return returnOrThrow(body, context);
  };
  /** @param {any[]} args */
  const asyncTool = async (...args) => {
    const id = sendCall(handle, args);
    const body = await asyncReplyTo(id, isHeld);
    return returnOrThrow(body, context);
  };

  let tool = toolsByHandle.get(handle);
  if (tool === undefined) {
    tool = isAsync ? asyncTool : syncTool;
    Object.defineProperty(tool, "name", { value: name });
    toolsByHandle.set(handle, tool);
  }
  values.toolNames.set(tool, name);
  return tool;
}

/**
 * Tells the host of a call, and returns the call's ID.
 * @param {string} handle
 * @param {any[]} args
 */
function sendCall(handle, args) {
  let argsField = "";
  try {
    argsField = `,"args":${values.encode(args)}`;
  } catch {
    // The call counts even if its arguments have no form, so it is sent without them.
  }
  lastCallId += 1;
  writeLine(`call {"id":${lastCallId},"handle":${stringify(handle)}${argsField}}`);
  return lastCallId;
}

/**
 * Tells the host that the candidate can have seen a reply. Until then the host counts a held call as in flight.
 * @param {number} id
 */
function confirmReply(id) {
  writeLine(`took ${id}`);
}

/**
 * Returns a promise of the body of the host's reply to an async call.
 * @param {number} id
 * @param {boolean} isHeld
 */
function asyncReplyTo(id, isHeld) {
  asyncReplies ??= openAsyncReplies();
  asyncReplies.ref();
  return new Promise((resolve) => {
    waiting.set(id, (body) => {
      if (isHeld) confirmReply(id);
      resolve(body);
    });
  });
}

/** Opens the channel of async replies, and hands each reply that arrives to the call that waits for it. */
function openAsyncReplies() {
  const { Socket } = require("node:net");
  const socket = new Socket({ fd: ASYNC_REPLY_CHANNEL, readable: true, writable: false });
  socket.setEncoding("utf8");
  let unfinishedLine = "";
  socket.on("data", (chunk) => {
    const lines = `${chunk}`.split("\n");
    lines[0] = unfinishedLine + lines[0];
    unfinishedLine = lines.pop() ?? "";
    for (const { id, body } of lines.map(parseReply)) {
      waiting.get(id)?.(body);
      waiting.delete(id);
    }
    // An idle socket must not keep the process alive, so that a case whose promise can never settle still ends it.
    if (waiting.size === 0) socket.unref();
  });
  return socket;
}

/**
 * Parses a line of the form `reply ID BODY` or `later ID BODY`.
 * @param {string} line
 * @returns {{ id: number, body: any }}
 */
function parseReply(line) {
  const id = Number(line.split(" ", 2)[1]);
  const body = parse(line.slice(line.indexOf("{")));
  return { id, body };
}

/**
 * Returns the value of a reply, or throws the error that it describes.
 * @param {{ value?: any, throws?: { type?: string, message?: string, fields?: any } }} body
 * @param {Context} context
 */
function returnOrThrow({ value, throws }, { decode, errorClass }) {
  if (throws === undefined) return decode(value);
  const { type = "Error", message = "", fields = {} } = throws;
  const knownClass = errorClass(type);
  // The class's own constructor may want other arguments, so only that of `Error` is run.
  const error = Reflect.construct(Error, [message], knownClass ?? Error);
  const name = type.slice(type.lastIndexOf(".") + 1);
  if (error.name !== name) Object.defineProperty(error, "name", { value: name, writable: true, configurable: true });
  // The fields are defined and not assigned, because the class may have a getter of the same name.
  throw Object.defineProperties(error, Object.getOwnPropertyDescriptors(decode(fields)));
}

/** Counts the timers and the file operations that are pending in this process. */
function unfinishedWork() {
  /** @type {string[]} */
  const kinds = /** @type {any} */ (process).getActiveResourcesInfo();
  return kinds.filter((kind) => kind === "Timeout" || kind.startsWith("FSReq")).length;
}

/**
 * Waits a moment for the timers and calls that a case has left pending, so that the host also sees a call that the
 * candidate did not wait for.
 * @param {number} workBefore What `unfinishedWork` returned before the case.
 */
async function linger(workBefore) {
  for (let waitedMs = 0; waitedMs < LINGER_MS; waitedMs += LINGER_STEP_MS) {
    const isPending = waiting.size > 0 || unfinishedWork() > workBefore;
    if (!isPending) return;
    await new Promise((resolve) => afterMs(() => nextTurn(resolve), LINGER_STEP_MS));
  }
}

/** Forgets the case's tools. A call that is still in flight never returns, so its case cannot go on in the next. */
function endCase() {
  toolsByHandle.clear();
  waiting.clear();
  asyncReplies?.unref();
}

module.exports = { endCase, linger, make, readLine, unfinishedWork, writeLine };
