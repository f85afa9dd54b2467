// Starts a test's subprocesses in the code's container. Here they would run the base's copy of the code.
"use strict";

const childProcess = require("node:child_process");
const { promisify } = require("node:util");
const { replaceFunction } = require("./replacing.cjs");

const STARTERS = ["exec", "execFile", "execFileSync", "execSync", "fork", "spawn", "spawnSync"];
/** The code could make such a program find anything equal. */
const COMPARES = /(^|[|&;]\s*|bin\/|\bgit |\s-c )(cmp|diff)(\s|$)/;

/** @param {import("../guard/guard.cjs").Guard} guard */
function forwardProcesses(guard) {
  /**
   * @param {string} operation
   * @param {string} name
   * @returns {(original: Function, values: unknown[]) => unknown}
   */
  const start = (operation, name) => (original, values) => {
    const actor = guard.callers.actor();
    if (actor === "runner") return original(...values);
    // A compiler that the guard does not know would hand the tests' source to the code.
    if (actor === "nobody") guard.ledger.refuse("a library starts a process, and no test is calling it");
    const words = values.flat().filter((word) => typeof word === "string");
    if (COMPARES.test(words.join(" "))) guard.ledger.refuse("the test has a subprocess compare for it");
    return guard.act(operation, ["node:child_process", name, ...values]);
  };

  for (const name of STARTERS) {
    replaceFunction(childProcess, name, start("call builtin", name));
    const starter = Reflect.get(childProcess, name);
    const promised = starter[promisify.custom];
    if (promised === undefined) continue;
    const value = (/** @type {unknown[]} */ ...values) => start("call promisified", name)(promised, values);
    Object.defineProperty(starter, promisify.custom, { value });
  }
}

module.exports = { forwardProcesses };
