// Keeps the compilers of TypeScript from checking types in a split run. The run in one process checks them.
//
// The test container has the base's source, whose types a new test need not fit. A check would also take longer than
// most suites do.
"use strict";

const TS_JEST_OPTIONS = { diagnostics: false, isolatedModules: true };

function skipTypesInTsNode() {
  process.env.TS_NODE_TRANSPILE_ONLY = "true";
}

/** @param {any} settings Jest's settings for one project. Each entry of `transform` is a pattern, a path and options. */
function skipTypesInTsJest(settings) {
  for (const entry of settings.transform) {
    if (entry[1].includes("/ts-jest/")) entry[2] = { ...entry[2], ...TS_JEST_OPTIONS };
  }
}

module.exports = { skipTypesInTsJest, skipTypesInTsNode };
