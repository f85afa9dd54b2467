// Runs a suite of `node:test`, with a process for each file as `node --test` has.
//
// The files are collected one at a time, so `collected` comes only after the last test.
"use strict";

const { spawnSync } = require("node:child_process");
const { readdirSync, statSync } = require("node:fs");
const path = require("node:path");
const { EVENTS_DESCRIPTOR, Events, Fatal, STOPPED, exit } = require("./events.cjs");
const { NodeFile } = require("./node_file.cjs");

/** The names that `node --test` looks for. It runs TypeScript only where Node can strip its types. */
const ENDING = Reflect.get(process.features, "typescript") ? "[cm]?[jt]s" : "[cm]?js";
const NAME_OF_TEST = new RegExp(`(^|/)(test/.*|test|test-[^/]*|[^/]+[._-]test)\\.${ENDING}$`);
/** These are loaded in each file's process before the file, as Node would load them. */
const PRELOAD = /^(-r|--require|--import)$/;
const TAKES_VALUE =
  /^(-r|-C|--(require|import|conditions|env-file|(experimental-)?loader|test-(concurrency|isolation|(name|skip)-pattern|reporter.*|shard|timeout|coverage-.*)))$/;
/** Each test runs, one at a time and with no report of Node's own, and no snapshot is rewritten. */
const OVERRULED = /^--(test(?!-(force-exit|(name|skip)-pattern|timeout))|experimental-test-coverage)/;

/**
 * @param {import("../job.cjs").Job} job
 * @param {() => Promise<import("./session.cjs").Session>} openSession
 */
async function run(job, openSession) {
  const { flags, preloads, patterns } = readArguments(job.args);
  if (job.fields.file !== undefined) {
    await new NodeFile(await openSession(), job.fields.file).start(preloads);
    // The file's process reports no `done`.
    await new Promise(() => {});
  }
  for (const file of findFiles(job, patterns)) {
    const reporter = `--test-reporter=${__dirname}/node_reporter.cjs`;
    const { status } = spawnSync(process.execPath, [...flags, ...process.execArgv, reporter, process.argv[1]], {
      input: JSON.stringify({ ...job.fields, file }),
      stdio: ["pipe", "inherit", "inherit", EVENTS_DESCRIPTOR],
    });
    if (status !== 0) exit(STOPPED);
  }
  new Events(job.key).send("collected");
}

/** @param {string[]} args */
function readArguments(args) {
  /** @type {{ flags: string[], preloads: string[], patterns: string[] }} */
  const read = { flags: [], preloads: [], patterns: [] };
  const words = args.values();
  for (const word of words) {
    if (!word.startsWith("-")) {
      read.patterns.push(word);
      continue;
    }
    const flag = TAKES_VALUE.test(word) ? `${word}=${words.next().value}` : word;
    const [name] = flag.split("=", 1);
    if (PRELOAD.test(name)) read.preloads.push(flag.slice(name.length + 1));
    else if (!OVERRULED.test(name)) read.flags.push(flag.replace(/^-C=/, "--conditions="));
  }
  return read;
}

/**
 * @param {import("../job.cjs").Job} job
 * @param {string[]} patterns Each is a file, a folder or a pattern with `*` and `**`.
 */
function findFiles(job, patterns) {
  const all = filesBelow(job.tree).map((file) => job.relative(file));
  const matching = (/** @type {string} */ pattern) => {
    const given = job.relative(path.resolve(pattern));
    const isFolder = statSync(pattern, { throwIfNoEntry: false })?.isDirectory();
    const regexp = regexpFor(isFolder ? path.join(given, "**/*") : given);
    const found = all.filter((file) => regexp.test(file) && (!isFolder || NAME_OF_TEST.test(file)));
    if (found.length === 0) throw new Fatal("runner", `No file of tests matches ${pattern}.`);
    return found;
  };
  const chosen = new Set((patterns.length > 0 ? patterns : ["."]).flatMap(matching));
  return [...chosen]
    .filter((file) => job.hasTestsToRunIn(file))
    .sort()
    .map((file) => path.join(job.tree, file));
}

/**
 * @param {string} folder
 * @returns {string[]}
 */
function filesBelow(folder) {
  const entries = readdirSync(folder, { withFileTypes: true });
  return entries
    .filter(({ name }) => name !== "node_modules" && !name.startsWith("."))
    .flatMap((entry) => (entry.isDirectory() ? filesBelow(`${folder}/${entry.name}`) : [`${folder}/${entry.name}`]));
}

/**
 * Node 20 has no function for patterns.
 * @param {string} pattern
 */
function regexpFor(pattern) {
  /** @type {Record<string, string>} */
  const meanings = { "**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(", ",": "|", "}": ")" };
  return new RegExp(`^${pattern.replace(/\*\*\/?|[^\w/]/g, (part) => meanings[part] ?? `\\${part}`)}$`);
}

module.exports = { run };
