// Finds the project's own installation of a runner, wherever its package manager has put the parts.
"use strict";

const { createRequire } = require("node:module");
const { Fatal } = require("./runners/events.cjs");

/**
 * Returns a `require` that resolves as the last package of `chain` does. Each package is a dependency of the one
 * before, which is the only place where pnpm lets it be found.
 * @param {string} tree
 * @param {string[]} chain
 */
function requireFrom(tree, chain) {
  let found = createRequire(`${tree}/`);
  for (const name of chain) {
    try {
      found = createRequire(found.resolve(name));
    } catch {
      throw new Fatal("no_runner", `Cannot find the package ${name}.`);
    }
  }
  return found;
}

/** @param {string} tree */
function requireFromJest(tree) {
  return requireFrom(tree, ["jest", "@jest/core"]);
}

module.exports = { requireFrom, requireFromJest };
