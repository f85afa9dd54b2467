// The flags with which Node starts `main.cjs`.
"use strict";

/** @param {{ role: string, node_flags?: string[] }} job */
function flagsFor({ role, node_flags: ofSuite = [] }) {
  if (role !== "tests") return ofSuite;
  const flags = [...ofSuite, "--disallow-code-generation-from-strings"];
  // Without hooks in its own thread, Node would `require` an ES module behind the back of the guard.
  if (!("registerHooks" in require("node:module")) && Reflect.get(process.features, "require_module")) {
    flags.push("--no-experimental-require-module");
  }
  return flags;
}

module.exports = { flagsFor };
