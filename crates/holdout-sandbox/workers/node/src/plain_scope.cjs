// Makes `node -e` look as if a file had been run. `node -e` offers each built-in module as a global, which would let
// code pass that lacks a `require`. It also has no main module, and code may ask whether it is the main one.
"use strict";

{
  const Module = require("node:module");
  // These modules are globals in a file too. The brackets hide the last name, because `node -e` loads that module for
  // any script that contains its name, which is slow.
  const REAL_GLOBALS = /^(console|process|crypt[o])$/;
  const main = Object.assign(new Module("."), { filename: "/dev/null", path: "/dev" });

  // `node -e` puts its own `module` back when the script returns, so the clean-up runs one tick later. The workers
  // wait for that tick before they load the candidate.
  queueMicrotask(() => {
    for (const name of [...Module.builtinModules, "require", "exports", "__filename", "__dirname"]) {
      if (!REAL_GLOBALS.test(name)) Reflect.deleteProperty(globalThis, name);
    }
    Object.assign(process, { execArgv: [], argv: [process.execPath, main.filename], mainModule: main });
  });
}
