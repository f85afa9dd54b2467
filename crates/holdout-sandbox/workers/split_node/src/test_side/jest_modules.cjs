// Does for Jest's own module system what `commonjs.cjs` does for Node's, and lets `jest.mock` reach the code.
//
// Jest has no public hook for either, so this file overrides methods of one `Runtime`.
"use strict";

const { isBuiltin } = require("node:module");
const { isModuleOfCode } = require("../guard/paths.cjs");

class JestModules {
  /** @param {import("./modules.cjs").Modules} modules */
  constructor(modules) {
    this.modules = modules;
    this.guard = modules.guard;
    this.job = modules.guard.job;
    this.peer = modules.guard.peer;
    /** @type {any} */
    this.runtime = undefined;
    this.peer.operations.set("find mock", (from, request) => this.findMock(from, request));
  }

  /** @param {any} runtime It serves one file of tests. */
  attach(runtime) {
    this.runtime = runtime;
    this.guard.act("use jest", [JSON.stringify(runtime._config)]);
    override(runtime, "_loadModule", (original, values) => this.loadModule(original, values));
    override(runtime, "requireModuleOrMock", (original, [from, request]) => {
      const isFromTest = this.job.testFiles.has(from) && !isBuiltin(request) && request !== "@jest/globals";
      return isFromTest ? this.requireFromTest(original, from, request) : original(from, request);
    });
    override(runtime, "transformFile", (original, [file, options]) => {
      const source = original(file, options);
      if (this.job.testFiles.has(file)) this.guard.origins.addCompiledTest(source);
      return source;
    });
    // Only ES modules are compiled this way, and the bridge does not serve Jest's.
    override(runtime, "transformFileAsync", (original, [file, options]) => {
      this.guard.execution.checkFile(file);
      return original(file, options);
    });
    for (const name of ["resetModules", "isolateModules"]) {
      override(runtime, name, (original, values) => {
        this.peer.notes.push(["reset modules"]);
        return original(...values);
      });
    }
  }

  /**
   * @param {Function} original
   * @param {string} from
   * @param {string} request
   */
  requireFromTest(original, from, request) {
    let file;
    try {
      file = this.runtime._resolveCjsModule(from, request);
    } catch {
      return this.requireUnresolved(original, from, request);
    }
    this.guard.paths.checkRequire(file, request, from);
    return original(from, request);
  }

  /**
   * A module that has no file here is a mock, or else one that only the code's container has.
   * @param {Function} original
   * @param {string} from
   * @param {string} request
   */
  requireUnresolved(original, from, request) {
    try {
      return original(from, request);
    } catch {
      return this.modules.loadUnresolved("require", request, from);
    }
  }

  /**
   * @param {Function} original
   * @param {any[]} values
   */
  loadModule(original, values) {
    const [module, from, request, file] = values;
    const isCode = isModuleOfCode(this.job, file, from);
    if (!isCode) {
      this.guard.execution.checkFile(file);
      return original(...values);
    }
    // A setup file has no request.
    module.exports = this.modules.load("require", request ?? file, request ? from : file);
    module.loaded = true;
    return undefined;
  }

  /**
   * Returns a list with the mock that the test has for a module, or an empty one.
   * @param {unknown} from
   * @param {unknown} request
   */
  findMock(from, request) {
    const { runtime } = this;
    if (runtime === undefined || typeof from !== "string" || typeof request !== "string") return [];
    let isMocked = false;
    try {
      isMocked = runtime._shouldMockCjs(from, request, runtime._explicitShouldMock);
    } catch {
      // Only the candidate has this module, so no test has mocked it.
      return [];
    }
    if (!isMocked) return [];
    // With `automock`, Jest runs any module that it is asked for, to learn its shape.
    const { ledger } = this.guard;
    if (runtime._shouldAutoMock) {
      ledger.demand(ledger.allowsInAnyTest("has mocked", request), `the code asked for a mock of ${request}`);
    }
    return [runtime.requireMock(from, request)];
  }
}

/**
 * @param {any} runtime
 * @param {string} name
 * @param {(original: Function, values: any[]) => unknown} perform
 */
function override(runtime, name, perform) {
  const original = runtime[name].bind(runtime);
  runtime[name] = (/** @type {unknown[]} */ ...values) => perform(original, values);
}

module.exports = { JestModules };
