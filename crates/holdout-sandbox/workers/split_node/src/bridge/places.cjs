// Lists the objects of Node's in which a test's spies, stubs and fake timers reach the code.
"use strict";

const { MODULES } = require("./builtins.cjs");

/**
 * A spy may pass its calls on to the original, in the test container. So only these parts of `process` are forwarded,
 * and not `dlopen`, `binding` or `kill`.
 */
const KEYS_OF_PROCESS = `arch argv argv0 cwd emitWarning execArgv execPath exit hrtime memoryUsage nextTick off on once
  pid platform removeListener stderr stdin stdout title umask uptime version versions`.split(/\s+/);
const KEYS_OF_OUTPUT = ["columns", "getColorDepth", "hasColors", "isTTY", "rows", "write"];

/**
 * @typedef {object} Place
 * @property {(builtins: import("./builtins.cjs").Builtins) => any} find
 * @property {string[]} [keys] The default is every key that the object has.
 * @property {boolean} [takesNewKeys]
 */

/** @type {Record<string, Place>} */
const PLACES = {
  globalThis: { find: named("globalThis"), takesNewKeys: true },
  process: { find: named("process"), keys: KEYS_OF_PROCESS, takesNewKeys: true },
  "process.versions": { find: (builtins) => builtins.get("process").versions, keys: ["node"], takesNewKeys: true },
  "process.stdout": { find: named("process.stdout"), keys: KEYS_OF_OUTPUT },
  "process.stderr": { find: named("process.stderr"), keys: KEYS_OF_OUTPUT },
  console: { find: named("console"), keys: ["debug", "dir", "error", "info", "log", "table", "trace", "warn"] },
  Date: { find: named("Date"), keys: ["now"] },
  Math: { find: named("Math"), keys: ["random"] },
  performance: { find: (builtins) => builtins.get("globalThis").performance, keys: ["now"] },
  ...Object.fromEntries(MODULES.map((module) => [`node:${module}`, { find: named(`node:${module}`) }])),
};

/**
 * @param {string} name
 * @returns {Place["find"]}
 */
function named(name) {
  return (builtins) => builtins.get(name);
}

module.exports = { PLACES };
