// The switch of the mutants that `holdout plan calibrate` puts into the code.
"use strict";

const { exit } = require("../runners/events.cjs");

/**
 * `HOLDOUT_MUTANT` has the number of the mutant that is on. With `HOLDOUT_PROBE`, reaching that mutant ends the process,
 * so that a failure tells that some test reaches it.
 */
function installMutantSwitch() {
  const { HOLDOUT_MUTANT: mutant, HOLDOUT_PROBE: probe } = process.env;
  if (mutant === undefined) return;
  const isOn = (/** @type {number} */ number) => {
    if (number === Number(mutant) && probe !== undefined) exit(1);
    return number === Number(mutant);
  };
  Object.defineProperty(globalThis, "_holdout_", { value: isOn });
}

module.exports = { installMutantSwitch };
