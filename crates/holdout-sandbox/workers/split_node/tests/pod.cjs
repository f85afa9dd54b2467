// Runs the programs of split tests as plain processes, in the host's place. Nothing is isolated.
"use strict";

const assert = require("node:assert");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { text } = require("node:stream/consumers");
const { flagsFor } = require("../src/flags.cjs");

const PROGRAM = path.join(__dirname, "../src/main.cjs");
const KEY = "0123456789abcdef";
const TEST_FILE = /(^|\/)(tests?|__tests__|__mocks__|__fixtures__|__snapshots__)\/|(^|[./])(tests?|spec)\.[cm]?[jt]s$/;

const trees = [];
process.on("exit", () => {
  for (const tree of trees) fs.rmSync(tree, { recursive: true });
});

/** What the host would have heard. */
class Run {
  constructor(events, log) {
    this.events = events;
    this.log = log;
    this.ends = new Map();
    for (const end of this.of("end")) {
      if ((this.ends.get(end.id)?.outcome ?? "passed") === "passed") this.ends.set(end.id, end);
    }
    this.passed = [...this.ends.values()].filter((end) => end.outcome === "passed").map((end) => end.id);
    this.permits = this.of("permits").flatMap((event) => event.permits);
  }

  of(kind) {
    return this.events.filter(({ event }) => event === kind);
  }

  problems() {
    const failed = [...this.ends.values()].filter((end) => end.outcome !== "passed");
    const events = [...failed, ...this.of("uncollected"), ...this.of("fatal")];
    const lines = events.map((event) => `${event.id ?? event.file ?? ""} ${event.reason ?? ""}\n${event.text}`);
    return [...lines, ...(this.of("done").length === 0 ? [`There was no "done".\n${this.log}`] : [])].join("\n\n");
  }
}

function start(tree, job) {
  const { NODE_TEST_CONTEXT: _, ...env } = process.env;
  const options = { cwd: tree, env, detached: true, stdio: ["pipe", "pipe", "pipe", "pipe"] };
  const child = spawn(process.execPath, [...flagsFor(job), PROGRAM], options);
  child.stdin.end(JSON.stringify(job));
  child.log = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      child.log = (child.log + chunk).slice(-4000);
    });
  }
  return child;
}

/** Ends a process with all that it has started, as the removal of a container would. */
function stop(child) {
  try {
    process.kill(-child.pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

async function hear(runner, code, timeout) {
  const timer = setTimeout(() => stop(runner), timeout);
  const [output] = await Promise.all([text(runner.stdio[3]), once(runner, "exit")]);
  clearTimeout(timer);
  const lines = output.split("\n").filter(Boolean);
  for (const line of lines) assert(line.startsWith(KEY), line);
  const events = lines.map((line) => JSON.parse(line.slice(KEY.length)));
  return new Run(events, runner.log + (code?.log ?? ""));
}

async function runPlain(tree, { timeout = 300_000, ...job }) {
  const runner = start(tree, { role: "plain", key: KEY, seed: 1, ...job });
  return hear(runner, undefined, timeout).finally(() => stop(runner));
}

/** `code` lists the files and folders under test. The run is beside trusted code unless `permits` are given. */
async function runSplit(tree, code, { timeout = 300_000, ...job }) {
  const files = filesBelow(tree).map((file) => path.relative(tree, file));
  const tests = files.filter((file) => TEST_FILE.test(file));
  const isCode = (file) => !TEST_FILE.test(file) && code.some((given) => `${file}/`.startsWith(`${given}/`));
  const shared = makeFolder();
  const codeProcess = start(tree, { role: "code", seed: 1, shared });
  const paths = {
    code_files: files.filter(isCode),
    test_files: tests,
    withheld_files: tests.filter((file) => /\.([cm]?[jt]s|expected(\.json)?|snap)$/.test(file)),
  };
  const fields = {
    role: "tests",
    key: KEY,
    seed: 1,
    shared,
    max_round_trips: 30_000,
    can_run_plain: true,
    ...paths,
    ...job,
  };
  const runner = start(tree, fields);
  try {
    return await hear(runner, codeProcess, timeout);
  } finally {
    stop(runner);
    stop(codeProcess);
    fs.rmSync(shared, { recursive: true });
  }
}

function filesBelow(folder) {
  const entries = fs.readdirSync(folder, { withFileTypes: true });
  return entries
    .filter(({ name }) => name !== "node_modules" && name !== ".git")
    .flatMap((entry) => (entry.isDirectory() ? filesBelow(`${folder}/${entry.name}`) : [`${folder}/${entry.name}`]));
}

function makeFolder() {
  return fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "holdout-")));
}

/** Makes a repository that has the runners and assertion libraries installed. It is removed when the process ends. */
function makeTree(files) {
  const tree = makeFolder();
  trees.push(tree);
  fs.symlinkSync(process.env.HOLDOUT_TEST_NODE_MODULES, path.join(tree, "node_modules"));
  return writeFiles(tree, { "package.json": "{}", ...files });
}

function writeFiles(tree, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(tree, name)), { recursive: true });
    fs.writeFileSync(path.join(tree, name), content);
  }
  return tree;
}

module.exports = { makeTree, runPlain, runSplit, writeFiles };
