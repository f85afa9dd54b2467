// Has the code's side load a module for a test.
//
// The code's side resolves the request by itself, from the test's folder. So a change that breaks `main` or `exports`
// in package.json fails, and one that moves a file behind them passes.
"use strict";

const path = require("node:path");
const { firstLine } = require("../runners/events.cjs");

const IS_PATH = /^(\/|file:)/;
/** These names are never those of a package. `@/` and `~` are the usual aliases of a project's own source. */
const IS_OWN_NAME = /^([.#~]|@\/)/;

class Modules {
  /** @param {import("../guard/guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    /**
     * The message of each error with which one of the project's own modules was not found, and the file that asked.
     * @type {[string, string][]}
     */
    this.missing = [];
  }

  /**
   * @param {"require" | "import"} operation
   * @param {string} request
   * @param {string} from The file that asks. The code learns only its folder, because a test's name may be hidden.
   * @param {unknown} [detail] The files to load afresh for `require`, or the attributes for `import`.
   */
  load(operation, request, from, detail) {
    const folder = from.endsWith("/") ? from : `${path.dirname(from)}/`;
    if (operation === "import") this.guard.execution.checkImport(request);
    const exports = this.guard.act(operation, [request, folder, JSON.stringify(detail)]);
    this.guard.peer.heap.keep(exports);
    return exports;
  }

  /**
   * Loads a module that this container lacks, such as the output of a build. The code must not stand in for a missing
   * assertion library, so trusted code has to have had that module too, or to have failed for the lack of it.
   * @param {"require" | "import"} operation
   * @param {string} request
   * @param {string} from
   * @param {unknown} [detail]
   */
  loadUnresolved(operation, request, from, detail) {
    const { ledger } = this.guard;
    // The path of a temporary file differs in each run.
    const name = IS_PATH.test(request) ? this.guard.callers.site().place : request;
    let exports;
    try {
      exports = this.load(operation, request, from, detail);
    } catch (/** @type {any} */ error) {
      if (ledger.isLearning && IS_OWN_NAME.test(request)) this.missing.push([firstLine(String(error?.message)), from]);
      throw error;
    }
    const isNew = IS_OWN_NAME.test(request) && this.guard.imports.needsNewModules(from);
    const isAllowed = ledger.allowsInAnyTest("provides", name, path.dirname(from));
    ledger.demand(isNew || isAllowed, `the code has a module ${request}`);
    return exports;
  }

  /**
   * A new test may be of modules that only the candidate has. One that does without a missing module gets none, because
   * it may take its expected values from there.
   * @param {string} explanation That of a test or a file that has failed.
   */
  noticeFailure(explanation) {
    for (const [message, from] of this.missing) {
      if (explanation.includes(message)) this.guard.ledger.allowsInAnyTest("needs new modules", from);
    }
  }
}

module.exports = { Modules };
