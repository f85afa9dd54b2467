// Makes `node -e` look as if a file had been run. Its extra globals would let code pass that lacks a `require`, and
// code that asks whether it is the main module needs there to be one.
"use strict";

{
  const Module = require("node:module");
  // The last is spelt so, because `node -e` loads that module for any script that names it, which is slow.
  const REAL_GLOBALS = /^(console|process|crypt[o])$/;
  const main = Object.assign(new Module("."), { filename: "/dev/null", path: "/dev" });

  // `node -e` puts its own `module` back when the script returns, so the workers wait one tick for this.
  queueMicrotask(() => {
    for (const name of [...Module.builtinModules, "require", "exports", "__filename", "__dirname"]) {
      if (!REAL_GLOBALS.test(name)) Reflect.deleteProperty(globalThis, name);
    }
    Object.assign(process, { execArgv: [], argv: [process.execPath, main.filename], mainModule: main });
  });
}
