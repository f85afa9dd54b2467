// The first process of each container of a split run. It starts the real program, and ends when that does.
//
// The host passes this text to `node --eval`, so it can load no other file of holdout's. Never start it outside a
// container: it writes to /tmp, /shared and /workspace.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");

const PROGRAMS = "/tmp/.holdout";
const OLDEST_NODE = 20;

/** @param {Record<string, string>} files */
function writePrograms(files) {
  for (const [name, text] of Object.entries(files)) {
    const file = path.join(PROGRAMS, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  }
}

/**
 * Returns what keeps the job from running, if anything does.
 * @param {any} job
 */
function prepare(job) {
  if (Number.parseInt(process.versions.node, 10) < OLDEST_NODE) {
    return `Split tests need Node ${OLDEST_NODE} or later, and the image has ${process.version}.`;
  }
  try {
    if (job.copies_tree) fs.cpSync("/snapshot", "/workspace", { recursive: true, verbatimSymlinks: true });
  } catch (error) {
    const advice = "Raise limits.tmp_mib in the plan, or set workspace: read-only.";
    return `The tree cannot be copied into the container. ${advice}\n${String(error).slice(0, 500)}`;
  }
  return undefined;
}

/** @param {any} job */
function end(job) {
  // The test container may still be waiting for a connection.
  if (job.role === "code") fs.writeFileSync("/shared/ended", "");
  process.exit(0);
}

/** @param {string} line */
function start(line) {
  const { files, job } = JSON.parse(line);
  writePrograms(files);
  const obstacle = prepare(job);
  if (obstacle !== undefined) {
    fs.writeSync(1, `${job.key ?? ""}${JSON.stringify({ event: "fatal", cause: "runner", text: obstacle })}\n`);
    end(job);
  }
  const flags = require(`${PROGRAMS}/flags.cjs`).flagsFor(job);
  // The program's descriptor 3 is the stream of events, and all that it prints is a log.
  const program = spawn(process.execPath, [...flags, `${PROGRAMS}/main.cjs`], { stdio: ["pipe", 2, 2, 1] });
  program.stdin?.end(JSON.stringify(job));
  program.on("exit", () => end(job));
}

// The input ends when holdout dies, and then nobody would remove this container.
readline
  .createInterface({ input: process.stdin })
  .once("line", start)
  .on("close", () => process.exit(1));
