// Has the code's side load a module for a test.
//
// The code's side resolves the request by itself, from the test's folder. So a change that breaks `main` or `exports`
// in package.json fails, and one that moves a file behind them passes.
"use strict";

const path = require("node:path");

class Modules {
  /** @param {import("../guard/guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
  }

  /**
   * @param {"require" | "import"} operation
   * @param {string} request
   * @param {string} from The file that asks. The code learns only its folder, because a test's name may be hidden.
   * @param {unknown} [detail] The files to load afresh for `require`, or the attributes for `import`.
   */
  load(operation, request, from, detail) {
    const folder = from.endsWith("/") ? from : `${path.dirname(from)}/`;
    const exports = this.guard.act(operation, [request, folder, JSON.stringify(detail)]);
    this.guard.peer.heap.keep(exports);
    return exports;
  }

  /**
   * Loads a module that this container lacks, such as the output of a build. The code must not stand in for a missing
   * assertion library, so trusted code has to have had that module too.
   * @param {"require" | "import"} operation
   * @param {string} request
   * @param {string} from
   * @param {unknown} [detail]
   */
  loadUnresolved(operation, request, from, detail) {
    const { ledger } = this.guard;
    const exports = this.load(operation, request, from, detail);
    // The path of a temporary file differs in each run.
    const name = /^(\/|file:)/.test(request) ? this.guard.callers.site().place : request;
    ledger.demand(ledger.allowsInAnyTest("provides", name, path.dirname(from)), `the code has a module ${request}`);
    return exports;
  }
}

module.exports = { Modules };
