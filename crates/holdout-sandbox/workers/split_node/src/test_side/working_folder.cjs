// Keeps the code's working folder in step with the tests'.
"use strict";

const path = require("node:path");
const { replaceFunction } = require("./replacing.cjs");

const { cwd } = process;

/** @param {import("../guard/guard.cjs").Guard} guard */
function shareWorkingFolder(guard) {
  /**
   * A test's temporary folder exists only in the code's container, so this process can only pretend to be there.
   * @type {string | undefined}
   */
  let pretended;
  const current = () => pretended ?? cwd();
  replaceFunction(process, "cwd", current);
  replaceFunction(process, "chdir", (original, [given]) => {
    const folder = path.resolve(current(), given);
    try {
      original(folder);
      pretended = undefined;
    } catch {
      guard.act("call builtin", ["node:fs", "accessSync", `${folder}/`]);
      pretended = folder;
    }
  });

  const { peer } = guard;
  let sent = current();
  peer.beforeSending.push(() => {
    if (current() === sent) return;
    sent = current();
    peer.notes.push(["change folder", sent]);
  });
}

module.exports = { shareWorkingFolder };
