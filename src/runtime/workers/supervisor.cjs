// The first process of a Node lane. It starts the process that loads the candidate, gives it descriptor 3 for
// questions and answers and 4 for the replies of async tools, and passes frames between that and the host. frames.rs
// describes them.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");

const FRAME_BYTES = 16 << 20;
const NEWLINE = 10;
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
workspace.exports?.fill();

/** @type {import("node:child_process").ChildProcess | undefined} */
let child;
/** @type {Buffer | null} Where an earlier child found the files of the current module, as a line of JSON. */
let knownPaths = null;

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
  return new Promise((resolve) => {
    asked.removeAllListeners("close").on("close", (code, signal) => {
      child = undefined;
      if (isAnswered) return resolve(Buffer.concat(chunks));
      if (output === "keep") send(2, Buffer.from(`\nThe process ended with ${signal ?? `exit code ${code}`}.\n`));
      // Only when the container has ended does the engine say whether memory ran out.
      if (signal === "SIGKILL") process.exit(1);
      resolve(null);
    });
    channel.removeAllListeners("data").on("data", (chunk) => {
      if (isAnswered) return;
      let rest = chunk;
      for (let end = rest.indexOf(NEWLINE); end >= 0 && !isAnswered; end = rest.indexOf(NEWLINE)) {
        const line = Buffer.concat([...chunks.splice(0), rest.subarray(0, end + 1)]);
        [rest, size, isAnswered] = [rest.subarray(end + 1), 0, firstWord(line) !== "call"];
        if (isAnswered) chunks.push(line);
        else send(1, line);
      }
      chunks.push(rest);
      size += rest.length;
      isAnswered ||= size > FRAME_BYTES;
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
