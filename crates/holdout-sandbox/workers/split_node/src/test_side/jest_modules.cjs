// Does for Jest's own module system what `commonjs.cjs` does for Node's, and lets `jest.mock` reach the code.
//
// Jest has no public hook for either, so this file overrides methods of one `Runtime`.
"use strict";

const { isBuiltin } = require("node:module");
const { isModuleOfCode } = require("../guard/paths.cjs");
const { bound, internalsOf } = require("./jest_internals.cjs");

class JestModules {
  /**
   * @param {import("./modules.cjs").Modules} modules
   * @param {any} runtime It serves one file of tests.
   */
  constructor(modules, runtime) {
    this.modules = modules;
    this.guard = modules.guard;
    this.job = modules.guard.job;
    this.peer = modules.guard.peer;
    this.runtime = runtime;
    this.internals = internalsOf(runtime);
    /** The request that has been checked, and that Jest is serving. Jest passes it from one method to the next. */
    this.served = "";
  }

  install() {
    const { runtime, internals } = this;
    this.peer.operations.set("find mock", (from, request) => this.findMock(from, request));
    this.guard.act("use jest", [JSON.stringify(runtime._config)]);
    override(...internals.loadModule, (original, values) => this.loadModule(original, values));
    override(...internals.transform, (original, [file, options]) => {
      const source = original(file, options);
      if (!this.job.testFiles.has(file)) return source;
      // Before version 30, Jest puts the head of a function in front, which moves each column of the first line.
      this.guard.imports.addCompiledTest(file, runtime.wrapCodeInModuleWrapper?.(source) ?? source);
      return source;
    });
    override(runtime, "requireModuleOrMock", (original, [from, request]) => this.require(original, from, request));
    override(runtime, "requireActual", (original, [from, request]) => {
      this.checkFile(attempt(internals.resolve, from, request), from, request);
      return original(from, request);
    });
    for (const name of ["requireMock", "_generateMock"]) {
      override(runtime, name, (original, [from, request]) => {
        if (this.served !== `${from}\n${request}`) this.checkMock(from, request);
        return this.serve(original, from, request);
      });
    }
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
  require(original, from, request) {
    if (isBuiltin(request) || request === "@jest/globals") return this.serve(original, from, request);
    const { resolve, resolveManualMock, isMocked } = this.internals;
    const file = attempt(resolve, from, request);
    // A library that gets a mock in place of its own dependency has not named it for a test.
    const mayNameMock = !from.includes("/node_modules/");
    const manualMock = mayNameMock ? attempt(resolveManualMock, from, request) : undefined;
    const isMock = this.job.withheldFiles.has(manualMock ?? "") || (mayNameMock && attempt(isMocked, from, request));
    if (isMock) this.checkMock(from, request);
    else this.checkFile(file, from, request);

    if (file !== undefined || !this.job.testFiles.has(from)) return this.serve(original, from, request);
    // A module that has no file here is a mock, or else one that only the code's container has.
    try {
      return this.serve(original, from, request);
    } catch {
      return this.modules.loadUnresolved("require", request, from);
    }
  }

  /**
   * @param {string | undefined} file
   * @param {string} from
   * @param {string} request
   */
  checkFile(file, from, request) {
    if (file !== undefined && this.job.withheldFiles.has(file)) this.guard.imports.checkRequire(file, request, from);
  }

  /**
   * Any mock may hold expected values, whether it comes from a file, a factory or the shape of a module.
   * @param {string} from
   * @param {string} request
   */
  checkMock(from, request) {
    const { resolve, resolveManualMock } = this.internals;
    const module = attempt(resolveManualMock, from, request) ?? attempt(resolve, from, request) ?? request;
    this.guard.imports.checkRequire(module, request, from);
  }

  /**
   * @param {Function} original
   * @param {string} from
   * @param {string} request
   */
  serve(original, from, request) {
    const outer = this.served;
    this.served = `${from}\n${request}`;
    try {
      return original(from, request);
    } finally {
      this.served = outer;
    }
  }

  /**
   * @param {Function} original
   * @param {any[]} values
   */
  loadModule(original, values) {
    const [module, from, request, file] = values;
    if (isModuleOfCode(this.job, file, from)) {
      // A setup file has no request.
      module.exports = this.modules.load("require", request ?? file, request ? from : file);
      module.loaded = true;
      return;
    }
    this.guard.execution.checkFile(file);
    original(...values);
    this.guard.imports.watchExports(module, file);
  }

  /**
   * Returns a list with the mock that the test has for a module, or an empty one.
   * @param {unknown} from
   * @param {unknown} request
   */
  findMock(from, request) {
    if (typeof from !== "string" || typeof request !== "string") return [];
    // If Jest cannot find the module, only the candidate has it, and no test has mocked it.
    if (!attempt(this.internals.isMocked, from, request)) return [];
    // With `automock`, Jest runs any module that it is asked for, to learn its shape.
    const { ledger } = this.guard;
    if (this.internals.mocksAll()) {
      ledger.demand(ledger.allowsInAnyTest("has mocked", request), `the code asked for a mock of ${request}`);
    }
    return [this.serve(bound(this.runtime, "requireMock"), from, request)];
  }
}

/**
 * Gives undefined where Jest cannot find the module.
 * @template T
 * @param {(from: string, request: string) => T} lookUp
 * @param {string} from
 * @param {string} request
 */
function attempt(lookUp, from, request) {
  try {
    return lookUp(from, request);
  } catch {
    return undefined;
  }
}

/**
 * @param {any} holder
 * @param {string} name
 * @param {(original: Function, values: any[]) => unknown} perform
 */
function override(holder, name, perform) {
  const original = bound(holder, name);
  holder[name] = (/** @type {unknown[]} */ ...values) => perform(original, values);
}

module.exports = { JestModules };
