// The first process of a Node worker's container. It never loads the candidate itself. It starts a child that does
// (worker.cjs), passes frames between that child and the host, and cleans the container up when the child has ended.
//
// The host's frames arrive on stdin and are answered on stdout; src/channel/frames.rs in this crate describes them. The
// child has descriptor 3 for questions and answers, and descriptor 4 for the replies of async tools.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");

const STDOUT = 1;
const STDERR = 2;
const CHANNEL = 3;
const ASYNC_REPLY_CHANNEL = 4;

const MAX_FRAME_BYTES = 16 << 20;
const NEWLINE = 10;
/** How often the candidate's threads are looked at, while the host waits for them to come to rest. */
const LOOK_EVERY_MS = 5;
/** The unit in which /proc counts processor time. */
const TICK_MS = 10;
const SCRATCH_FOLDERS = ["/tmp", "/dev/shm"];
/** The files in which cgroup v2 and v1 count the processes that were killed for lack of memory. */
const MEMORY_EVENTS = ["/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"];
/** The host takes this code for a lack of memory, even if the engine has missed the kernel's event. */
const EXIT_OUT_OF_MEMORY = 137;

// src/drivers/functions/mod.rs builds these arguments. The worker's files come last, as pairs of a name and a source.
const [isolation, output, access, plainScopeSource, workspaceSource, ...workerFiles] = process.argv.slice(1);
const hasChildPerCase = isolation === "process";
const keepsOutput = output === "keep";

// The worker's files become one script for `node -e`, in which each has a scope of its own and can require the
// earlier ones.
const definitions = workerFiles.map((text, index) => {
  const isName = index % 2 === 0;
  return isName ? `define("./${text}", ` : `(module) => {${text}});`;
});
const childScript = `${plainScopeSource}
((load) => {
  const parts = {};
  const require = (name) => parts[name] ?? load(name);
  const define = (name, body) => { const module = {}; body(module); parts[name] = module.exports; };
  ${definitions.join("")}
})(require)`;

/** @type {{ exports?: typeof import("./workspace.cjs") }} The module has no exports if the workspace is read-only. */
const workspace = {};
if (access === "writable") {
  const defineWorkspace = new Function("module", "require", workspaceSource);
  defineWorkspace(workspace, require);
}
try {
  workspace.exports?.fill();
} catch (error) {
  console.error(`The writable copy of the tree must fit in limits.tmp_mib: ${/** @type {any} */ (error).code}.`);
  process.exit(1);
}

/**
 * What the child has sent since the current request.
 * @typedef {object} Traffic
 * @property {number} chunks How many reads of the channel it took.
 * @property {boolean} hasUnreportedCall Whether a tool was called since the last `rested` or `busy` report.
 */

/** @type {import("node:child_process").ChildProcess | undefined} */
let child;
/** @type {Buffer | null} Where an earlier child found the files of the current module, as a line of JSON. */
let knownPaths = null;
/** @type {Traffic | undefined} This is set only while a request waits for its answer. */
let currentTraffic;

// Serving the host

/**
 * Handles one line from the host. A tool's reply goes to the child, `rest` starts a watch, and any other line is a
 * request that starts with its ID.
 * @param {Buffer} line
 */
async function serve(line) {
  const word = firstWord(line);
  if (word === "reply" || word === "later") {
    const descriptor = word === "reply" ? CHANNEL : ASYNC_REPLY_CHANNEL;
    const channel = /** @type {import("node:net").Socket | undefined} */ (child?.stdio[descriptor]);
    channel?.write(line);
    return;
  }
  if (word === "rest") {
    const [, sleepMs, workMs] = line.toString().split(" ");
    return reportRest(Number(sleepMs), Number(workMs));
  }

  const id = word;
  const answer = await perform(line.subarray(id.length + 1));
  const state = finishRequest();
  // The engine does not keep stderr in order with stdout, so this marker tells the host where the case's output ends.
  if (keepsOutput) send(STDERR, Buffer.from(`\0${id}\0`));
  send(STDOUT, Buffer.concat([Buffer.from(`${id} ${state} `), answer ?? Buffer.from("null\n")]));
}

/**
 * @param {Buffer} request
 * @returns {Promise<Buffer | null>}
 */
function perform(request) {
  const operation = firstWord(request);
  if (operation === "hello") return hello();
  if (operation === "load") return load(request);
  return ask(request, { endsChild: hasChildPerCase });
}

/**
 * Cleans up if the child has ended, and returns the state for the answer's frame: `more` if the child lives on, `anew`
 * if the next request will get a new child, or `last` if the container must be replaced.
 */
function finishRequest() {
  if (child !== undefined) return "more";
  return cleanUp() ? "anew" : "last";
}

/** Ends the child, if there is one, so that the next module gets a new one. */
async function hello() {
  const ending = child;
  child = undefined;
  knownPaths = null;
  if (ending) {
    await new Promise((resolve) => {
      ending.removeAllListeners("close").on("close", resolve);
      ending.kill("SIGKILL");
    });
  }
  return Buffer.from("true\n");
}

/**
 * Has the child load a module. The tree cannot change, so each later child is told where the first one found the
 * module's files. That spares it the search, which is a third of the time of loading.
 * @param {Buffer} request
 */
async function load(request) {
  if (knownPaths) await ask(Buffer.concat([Buffer.from("paths "), knownPaths]), { endsChild: false });
  const answer = await ask(request, { endsChild: false });
  if (hasChildPerCase && child) knownPaths ??= await ask(Buffer.from("paths {}\n"), { endsChild: false });
  return answer;
}

// The child

function hasRunOutOfMemory() {
  return MEMORY_EVENTS.some((file) => fs.existsSync(file) && /^oom_kill [1-9]/m.test(fs.readFileSync(file, "utf8")));
}

/**
 * Sends a request to the child, and starts one first if there is none. Resolves to the child's answer, or to null if it
 * ended without one.
 * @param {Buffer} request
 * @param {{ endsChild: boolean }} options With `endsChild`, the answer is held back until the child has been killed.
 * @returns {Promise<Buffer | null>}
 */
function ask(request, { endsChild }) {
  child ??= startChild();
  const asked = child;
  const channel = /** @type {import("node:net").Socket} */ (asked.stdio[CHANNEL]);
  const reader = new AnswerReader();
  currentTraffic = reader.traffic;
  return new Promise((resolve) => {
    asked.removeAllListeners("close").on("close", (code, signal) => {
      child = undefined;
      currentTraffic = undefined;
      if (reader.isAnswered) return resolve(reader.answer());
      if (keepsOutput) send(STDERR, Buffer.from(`\nThe process ended with ${signal ?? `exit code ${code}`}.\n`));
      // The kill may mean that memory ran out, and the engine says so only when the container has ended.
      if (signal === "SIGKILL") process.exit(hasRunOutOfMemory() ? EXIT_OUT_OF_MEMORY : 1);
      resolve(null);
    });
    channel.removeAllListeners("data").on("data", (chunk) => {
      if (reader.isAnswered) return;
      reader.take(chunk);
      if (!reader.isAnswered) return;
      currentTraffic = undefined;
      if (endsChild) asked.kill("SIGKILL");
      else resolve(reader.answer());
    });
    channel.write(request);
  });
}

/** Reads what the child sends for one request. It passes tool frames on to the host, and keeps the answer. */
class AnswerReader {
  /** @type {Traffic} */
  traffic = { chunks: 0, hasUnreportedCall: false };
  isAnswered = false;
  /** @type {Buffer[]} The start of an unfinished line, or the answer once `isAnswered` is set. */
  pending = [];
  unfinishedBytes = 0;

  /** @param {Buffer} chunk */
  take(chunk) {
    this.traffic.chunks += 1;
    let rest = chunk;
    while (!this.isAnswered) {
      const end = rest.indexOf(NEWLINE);
      if (end < 0) break;
      const line = Buffer.concat([...this.pending.splice(0), rest.subarray(0, end + 1)]);
      rest = rest.subarray(end + 1);
      this.unfinishedBytes = 0;
      this.takeLine(line);
    }
    this.pending.push(rest);
    this.unfinishedBytes += rest.length;
    // A line that outgrows the limit is passed on unfinished, so that it cannot fill this process's memory.
    if (this.unfinishedBytes > MAX_FRAME_BYTES) this.isAnswered = true;
  }

  /** @param {Buffer} line */
  takeLine(line) {
    const word = firstWord(line);
    if (word === "call") this.traffic.hasUnreportedCall = true;
    if (word === "call" || word === "took") {
      send(STDOUT, line);
    } else {
      this.pending.push(line);
      this.isAnswered = true;
    }
  }

  answer() {
    return Buffer.concat(this.pending);
  }
}

function startChild() {
  const sink = openOutputSink();
  const started = spawn(process.execPath, ["-e", childScript, isolation], {
    stdio: ["ignore", sink, sink, "pipe", "pipe"],
  });
  if (sink !== "ignore" && sink !== STDERR) fs.closeSync(sink);
  for (const channel of started.stdio) channel?.on("error", () => {});
  // A process that the child started could hold the child's descriptors open, and then `close` would never come.
  started.on("exit", killOthers);
  return started;
}

/**
 * Opens the place that gets what the child prints.
 * @returns {number | "ignore"}
 */
function openOutputSink() {
  if (!keepsOutput) return "ignore";
  try {
    // Stderr is opened anew, so that the child can make it non-blocking without affecting this process.
    return fs.openSync("/proc/self/fd/2", "w");
  } catch {
    return STDERR;
  }
}

/**
 * Removes what the last child left behind, and returns whether the container is as good as new. It is not if a process
 * was left, because Node cannot reap orphans.
 */
function cleanUp() {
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

/** Kills every other process in the container, and returns whether there were any. */
function killOthers() {
  try {
    return process.kill(-1, "SIGKILL");
  } catch {
    return false;
  }
}

// Watching the candidate come to rest, for cases with `max_concurrent`

/**
 * Watches the candidate, and sends the host one report. The report is `rested` once the candidate is asleep and has
 * either slept for `sleepMs` or called a tool. It is `busy` if the candidate uses `workMs` of processor time first.
 * @param {number} sleepMs
 * @param {number} workMs
 */
async function reportRest(sleepMs, workMs) {
  const traffic = currentTraffic;
  if (traffic === undefined) return;
  let workLimitMs = processorTimeMs() + workMs;
  let sleptMs = 0;
  let pauseMs = 0;
  /** @type {{ state: string | null, atMs: number }} */
  let lastLook = { state: null, atMs: 0 };
  for (;;) {
    let state = sleepState();
    if (state !== null && !(await staysAsleep(state, traffic))) {
      // Code that polls may wake during every look, and would take minutes to use up its allowance by work alone.
      workLimitMs -= LOOK_EVERY_MS;
      state = null;
    }
    // The case may have been answered meanwhile, and no report may follow its answer.
    if (currentTraffic !== traffic) return;

    const atMs = Number(process.hrtime.bigint()) / 1e6;
    const isAsleep = state !== null;
    if (isAsleep) {
      // A candidate that has run since the last look may have spent most of that time waiting for a processor, so only
      // the planned pause counts as sleep.
      const hasRun = state !== lastLook.state;
      sleptMs += hasRun ? pauseMs : atMs - lastLook.atMs;
    }
    const isRested = isAsleep && (sleptMs >= sleepMs || traffic.hasUnreportedCall);
    if (isRested || processorTimeMs() >= workLimitMs) {
      traffic.hasUnreportedCall = false;
      const report = isRested ? "rested" : "busy";
      send(STDOUT, Buffer.from(`${report} ${Math.floor(sleptMs)}\n`));
      return;
    }

    lastLook = { state, atMs };
    const missingMs = Math.max(1, Math.ceil(sleepMs - sleptMs));
    pauseMs = Math.min(LOOK_EVERY_MS, missingMs);
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

/**
 * Tells whether the candidate has slept on since `sleepState` returned `state`, with no frame still on its way.
 * @param {string} state
 * @param {Traffic} traffic
 */
async function staysAsleep(state, traffic) {
  const chunksBefore = traffic.chunks;
  // The second turn of the event loop is sure to have read all that the candidate wrote before it fell asleep.
  await new Promise(setImmediate);
  await new Promise(setImmediate);
  const isSending = child?.stdio.some((channel) => /** @type {any} */ (channel)?.writableLength > 0);
  return !isSending && traffic.chunks === chunksBefore && sleepState() === state;
}

/**
 * Returns null unless all of the candidate's threads are asleep. If they are, it returns their counts of context
 * switches, as a text that changes whenever one of them has run. A thread that waits for a processor is not asleep, so
 * a busy machine cannot make the candidate seem to be at rest.
 * @returns {string | null}
 */
function sleepState() {
  let state = "";
  try {
    for (const id of otherProcesses()) {
      for (const thread of fs.readdirSync(`/proc/${id}/task`)) {
        const status = fs.readFileSync(`/proc/${id}/task/${thread}/status`, "latin1");
        // The letters stand for sleeping, zombie and stopped.
        if (!/^State:\s+[SZT]/m.test(status)) return null;
        state += `${thread} ${status.match(/ctxt_switches:\s+\d+/g)} `;
      }
    }
  } catch {
    // A thread has just ended, so the candidate was not at rest.
    return null;
  }
  return state || null;
}

/** Returns the processor time that the candidate has used so far. */
function processorTimeMs() {
  let ticks = 0;
  for (const id of otherProcesses()) {
    try {
      const stat = fs.readFileSync(`/proc/${id}/stat`, "latin1");
      const fieldsAfterName = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      // These four are the user time and the system time, of the process and of the children that it has reaped.
      for (const field of fieldsAfterName.slice(11, 15)) ticks += Number(field);
    } catch {
      // The process has ended, and its time counts as its parent's.
    }
  }
  return ticks * TICK_MS;
}

/** Lists the IDs of the container's other processes, which are all the candidate's. */
function otherProcesses() {
  return fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name) && Number(name) !== process.pid);
}

// Lines

/**
 * Returns the text before a line's first space, or an empty string if its first 64 bytes hold no space.
 * @param {Buffer} line
 */
function firstWord(line) {
  const space = line.subarray(0, 64).indexOf(" ");
  return line.toString("latin1", 0, Math.max(0, space));
}

/**
 * @param {number} descriptor
 * @param {Buffer} bytes
 */
function send(descriptor, bytes) {
  let rest = bytes;
  while (rest.length > 0) {
    const written = fs.writeSync(descriptor, rest);
    rest = rest.subarray(written);
  }
}

/** @type {Buffer[]} The start of a line from the host whose end has not arrived yet. */
const unfinishedLine = [];
process.stdin.on("data", (chunk) => {
  let rest = Buffer.from(chunk);
  for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
    // This is not awaited. The host sends one request at a time, but the replies of tools arrive while that is served.
    serve(Buffer.concat([...unfinishedLine.splice(0), rest.subarray(0, end + 1)]));
    rest = rest.subarray(end + 1);
  }
  unfinishedLine.push(rest);
});
// The input ends when holdout does, even in the middle of a case, and the container ends with this process.
process.stdin.on("end", () => process.exit(0));
