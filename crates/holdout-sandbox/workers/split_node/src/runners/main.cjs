// Picks the runner and the side, and reports whatever keeps the runner from finishing.
"use strict";

const { format, stripVTControlCharacters } = require("node:util");
const { Events, Fatal, exit } = require("./events.cjs");
const { Session } = require("./session.cjs");
const { Side } = require("./side.cjs");

/** @param {import("../job.cjs").Job} job */
async function run(job) {
  const events = new Events(job.key);
  reportEarlyExit(events);
  const openSession = async () => {
    const side = job.role === "tests" ? await require("../test_side/side.cjs").SplitSide.connect(job) : new Side(job);
    return new Session(job, events, side);
  };
  try {
    await require(`./${job.runner}_runner.cjs`).run(job, openSession);
  } catch (error) {
    if (error instanceof Fatal) events.stop(error.fatalCause, error.message);
    events.stop("runner", String(/** @type {Error} */ (error)?.stack ?? error));
  }
  events.send("done");
  exit(0);
}

/**
 * A runner that does not accept its arguments or its configuration prints why, and exits.
 * @param {Events} events
 */
function reportEarlyExit(events) {
  const { error: print } = console;
  let printed = "";
  console.error = (...values) => {
    if (!events.hasBegun) printed += `${format(...values)}\n`;
    print(...values);
  };
  process.on("exit", () => {
    if (!events.hasBegun) events.stop("runner", stripVTControlCharacters(printed).trim());
  });
}

module.exports = { run };
