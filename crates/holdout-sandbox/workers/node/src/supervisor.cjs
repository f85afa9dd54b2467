// The first process of a Node lane. It starts the process that loads the candidate, gives it descriptor 3 for
// questions and answers and 4 for the replies of async tools, and passes frames between that and the host. frames.rs
// describes them.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");

const FRAME_BYTES = 16 << 20;
const NEWLINE = 10;
/** How often the code's threads are looked at, while the host waits for them to come to rest. */
const LOOK_EVERY_MS = 5;
/** The unit in which /proc counts processor time. */
const TICK_MS = 10;
const SCRATCH_FOLDERS = ["/tmp", "/dev/shm"];

const [mode, output, access, plainScope, workspaceSource, ...parts] = process.argv.slice(1);

// The worker's files become one script, each in a scope of its own. They come as pairs of a name and a source.
const definitions = parts.map((part, index) => (index % 2 === 0 ? `define("./${part}", ` : `(module) => {${part}});`));
const program = `${plainScope}
((load) => {
  const parts = {};
  const require = (name) => parts[name] ?? load(name);
  const define = (name, body) => { const module = {}; body(module); parts[name] = module.exports; };
  ${definitions.join("")}
})(require)`;

/** @type {{ exports?: typeof import("./workspace.cjs") }} */
const workspace = {};
if (access === "writable") new Function("module", "require", workspaceSource)(workspace, require);
try {
  workspace.exports?.fill();
} catch (error) {
  console.error(`The writable copy of the tree must fit in limits.tmp_mib: ${/** @type {any} */ (error).code}.`);
  process.exit(1);
}

/** @type {import("node:child_process").ChildProcess | undefined} */
let child;
/** @type {Buffer | null} Where an earlier child found the files of the current module, as a line of JSON. */
let knownPaths = null;
/**
 * What has passed on the channel in the case that is running.
 * @typedef {{ chunks: number, hasUnreportedCall: boolean }} Traffic
 * @type {Traffic | undefined}
 */
let traffic;

/**
 * @param {number} descriptor
 * @param {Buffer} bytes
 */
function send(descriptor, bytes) {
  for (let rest = bytes; rest.length > 0; ) rest = rest.subarray(fs.writeSync(descriptor, rest));
}

/** Kills every other process. Gives whether there were any. */
function killOthers() {
  try {
    return process.kill(-1, "SIGKILL");
  } catch {
    return false;
  }
}

/** Gives whether the container is as good as new. Node cannot reap orphans, so one of those ends the lane. */
function tidy() {
  if (killOthers()) return false;
  try {
    for (const folder of SCRATCH_FOLDERS) {
      for (const name of fs.readdirSync(folder)) fs.rmSync(`${folder}/${name}`, { recursive: true });
    }
    workspace.exports?.restore();
    return true;
  } catch {
    return false;
  }
}

function start() {
  /** @type {number | "ignore"} */
  let sink = "ignore";
  if (output === "keep") {
    try {
      // Opened anew, so that the child's non-blocking mode is its own.
      sink = fs.openSync("/proc/self/fd/2", "w");
    } catch {
      sink = 2;
    }
  }
  const started = spawn(process.execPath, ["-e", program, mode], { stdio: ["ignore", sink, sink, "pipe", "pipe"] });
  if (sink !== "ignore" && sink !== 2) fs.closeSync(sink);
  for (const channel of started.stdio) channel?.on("error", () => {});
  // A process that the child started could hold its descriptor open for ever.
  started.on("exit", killOthers);
  return started;
}

/**
 * Gives the child's answer, or null if it ended without one.
 * @param {Buffer} request
 * @param {boolean} isLast Whether the child must end once it has answered.
 * @returns {Promise<Buffer | null>}
 */
function ask(request, isLast) {
  child ??= start();
  const asked = child;
  const channel = /** @type {import("node:net").Socket} */ (asked.stdio[3]);
  /** @type {Buffer[]} */
  const chunks = [];
  let size = 0;
  let isAnswered = false;
  const seen = { chunks: 0, hasUnreportedCall: false };
  traffic = seen;
  return new Promise((resolve) => {
    asked.removeAllListeners("close").on("close", (code, signal) => {
      child = undefined;
      traffic = undefined;
      if (isAnswered) return resolve(Buffer.concat(chunks));
      if (output === "keep") send(2, Buffer.from(`\nThe process ended with ${signal ?? `exit code ${code}`}.\n`));
      // Only when the container has ended does the engine say whether memory ran out.
      if (signal === "SIGKILL") process.exit(1);
      resolve(null);
    });
    channel.removeAllListeners("data").on("data", (chunk) => {
      if (isAnswered) return;
      seen.chunks += 1;
      let rest = chunk;
      for (let end = rest.indexOf(NEWLINE); end >= 0 && !isAnswered; end = rest.indexOf(NEWLINE)) {
        const line = Buffer.concat([...chunks.splice(0), rest.subarray(0, end + 1)]);
        const word = firstWord(line);
        rest = rest.subarray(end + 1);
        size = 0;
        isAnswered = word !== "call" && word !== "took";
        seen.hasUnreportedCall ||= word === "call";
        if (isAnswered) chunks.push(line);
        else send(1, line);
      }
      chunks.push(rest);
      size += rest.length;
      isAnswered ||= size > FRAME_BYTES;
      if (isAnswered) traffic = undefined;
      if (isAnswered && isLast) asked.kill("SIGKILL");
      else if (isAnswered) resolve(Buffer.concat(chunks));
    });
    channel.write(request);
  });
}

/** Ends the child, if there is one, so that the next module gets a new one. */
async function hello() {
  const ending = child;
  child = undefined;
  knownPaths = null;
  if (ending) await new Promise((resolve) => ending.removeAllListeners("close").on("close", resolve).kill("SIGKILL"));
  return Buffer.from("true\n");
}

/**
 * The tree cannot change, so each child after the first is spared the search for files. That is a third of loading.
 * @param {Buffer} request
 */
async function load(request) {
  if (knownPaths) await ask(Buffer.concat([Buffer.from("paths "), knownPaths]), false);
  const answer = await ask(request, false);
  if (mode === "process" && child) knownPaths ??= await ask(Buffer.from("paths {}\n"), false);
  return answer;
}

/** The IDs of the container's other processes, which are all the candidate's. */
function otherProcesses() {
  return fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name) && Number(name) !== process.pid);
}

/**
 * Gives a text that changes whenever one of the code's threads has run, or null unless all of them are asleep. A thread
 * that waits for a processor is not asleep, so a busy machine cannot make the code seem to be at rest.
 * @returns {string | null}
 */
function sleepingThreads() {
  let description = "";
  try {
    for (const id of otherProcesses()) {
      for (const thread of fs.readdirSync(`/proc/${id}/task`)) {
        const status = fs.readFileSync(`/proc/${id}/task/${thread}/status`, "latin1");
        if (!/^State:\s+[SZT]/m.test(status)) return null;
        description += `${thread} ${status.match(/ctxt_switches:\s+\d+/g)} `;
      }
    }
  } catch {
    // A thread has just ended, so the code was not at rest.
    return null;
  }
  return description || null;
}

/** The processor time that the code has used so far. */
function workedMs() {
  let ticks = 0;
  for (const id of otherProcesses()) {
    try {
      const stat = fs.readFileSync(`/proc/${id}/stat`, "latin1");
      const fieldsAfterName = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      for (const field of fieldsAfterName.slice(11, 15)) ticks += Number(field);
    } catch {
      // The process has ended, and its time now counts as its parent's.
    }
  }
  return ticks * TICK_MS;
}

/**
 * Gives whether the code has slept on since `sleepingThreads` gave `state`, with no frame still on its way.
 * @param {string} state
 * @param {Traffic} seen
 */
async function staysAsleep(state, seen) {
  const chunks = seen.chunks;
  // The second turn of the event loop is sure to have read all that the code wrote before it fell asleep.
  await new Promise(setImmediate);
  await new Promise(setImmediate);
  const isSending = child?.stdio.some((channel) => /** @type {any} */ (channel)?.writableLength > 0);
  return !isSending && seen.chunks === chunks && sleepingThreads() === state;
}

/**
 * Tells the host once the code is at rest, and has either slept for `sleepMs` or made a call. Code that has used
 * `workMs` of processor time by then is reported as busy.
 * @param {number} sleepMs
 * @param {number} workMs
 */
async function reportRest(sleepMs, workMs) {
  const seen = traffic;
  if (seen === undefined) return;
  let workLimit = workedMs() + workMs;
  let sleptMs = 0;
  let pauseMs = 0;
  /** @type {{ state: string | null, at: number }} */
  let last = { state: null, at: 0 };
  for (;;) {
    let state = sleepingThreads();
    if (state !== null && !(await staysAsleep(state, seen))) {
      // Code that polls may wake during every look, and would take minutes to use up its allowance by work alone.
      workLimit -= LOOK_EVERY_MS;
      state = null;
    }
    // No report may follow the case's answer.
    if (traffic !== seen) return;
    const at = Number(process.hrtime.bigint()) / 1e6;
    // If the code has run since the last look, it may have spent most of that time waiting for a processor.
    if (state !== null) sleptMs += state === last.state ? at - last.at : pauseMs;
    const isRested = state !== null && (sleptMs >= sleepMs || seen.hasUnreportedCall);
    if (isRested || workedMs() >= workLimit) {
      seen.hasUnreportedCall = false;
      return send(1, Buffer.from(`${isRested ? "rested" : "busy"} ${Math.floor(sleptMs)}\n`));
    }
    last = { state, at };
    pauseMs = Math.min(LOOK_EVERY_MS, Math.max(1, Math.ceil(sleepMs - sleptMs)));
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

/** @param {Buffer} line */
function firstWord(line) {
  return line.toString("latin1", 0, Math.max(0, line.subarray(0, 64).indexOf(" ")));
}

/** @param {Buffer} line */
async function serve(line) {
  const id = firstWord(line);
  if (id === "reply" || id === "later") {
    /** @type {import("node:net").Socket | undefined} */ (child?.stdio[id === "reply" ? 3 : 4])?.write(line);
    return;
  }
  if (id === "rest") {
    const [, sleepMs, workMs] = line.toString().split(" ");
    return reportRest(Number(sleepMs), Number(workMs));
  }
  const request = line.subarray(id.length + 1);
  const operation = firstWord(request);
  const answer = await (operation === "hello"
    ? hello()
    : operation === "load"
      ? load(request)
      : ask(request, mode === "process"));
  const state = child !== undefined ? "more" : tidy() ? "anew" : "last";
  if (output === "keep") send(2, Buffer.from(`\0${id}\0`));
  send(1, Buffer.concat([Buffer.from(`${id} ${state} `), answer ?? Buffer.from("null\n")]));
}

/** @type {Buffer[]} The start of a line. The host sends one request at a time, and replies in between. */
const received = [];
process.stdin.on("data", (chunk) => {
  let rest = Buffer.from(chunk);
  for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
    serve(Buffer.concat([...received.splice(0), rest.subarray(0, end + 1)]));
    rest = rest.subarray(end + 1);
  }
  received.push(rest);
});
// The input ends when holdout does, even in the middle of a case, and the container ends with this process.
process.stdin.on("end", () => process.exit(0));
