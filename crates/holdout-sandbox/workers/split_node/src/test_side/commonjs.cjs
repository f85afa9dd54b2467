// Makes `require` of the code give its twin, and checks every other file that is run.
"use strict";

const { isModuleOfCode } = require("../guard/paths.cjs");

/** @type {any} */
const Module = require("node:module");
const { _load: load } = Module;

class CommonJs {
  /** @param {import("./modules.cjs").Modules} modules */
  constructor(modules) {
    this.modules = modules;
    this.guard = modules.guard;
    this.job = modules.guard.job;
    /** @type {Set<string>} */
    this.loadedCode = new Set();
    /**
     * The modules that Node is loading from their files. Any other that is compiled has had its source from elsewhere.
     * @type {WeakSet<object>}
     */
    this.fromFiles = new WeakSet();
  }

  install() {
    const self = this;
    const { load: loadFile, _compile: compile } = Module.prototype;
    Module._load = (/** @type {string} */ request, /** @type {any} */ parent, /** @type {unknown[]} */ ...rest) => {
      return this.load(request, parent, rest);
    };
    Module.prototype.load = function (/** @type {string} */ file, /** @type {unknown[]} */ ...rest) {
      self.guard.execution.checkFile(file);
      self.fromFiles.add(this);
      loadFile.call(this, file, ...rest);
      self.guard.imports.watchExports(this, file);
    };
    Module.prototype._compile = function (
      /** @type {any} */ source,
      /** @type {string} */ file,
      /** @type {any[]} */ ...rest
    ) {
      const text = String(source);
      if (!self.fromFiles.delete(this)) self.guard.execution.checkSource(text);
      else if (self.job.testFiles.has(file)) self.guard.imports.addCompiledTest(file, text);
      return compile.call(this, text, file, ...rest);
    };
    for (const file of this.job.withheldFiles) if (file.endsWith(".json")) this.watchImportedJson(file);
  }

  /**
   * The loader of ES modules puts JSON straight into the cache.
   * @param {string} file
   */
  watchImportedJson(file) {
    const set = (/** @type {any} */ value) => {
      Reflect.defineProperty(Module._cache, file, { value, writable: true, enumerable: true });
      if (value?.loaded) this.guard.imports.watchExports(value, file);
    };
    Reflect.defineProperty(Module._cache, file, { set, configurable: true });
  }

  /**
   * @param {string} request
   * @param {{ filename?: string } | undefined} parent
   * @param {unknown[]} rest
   */
  load(request, parent, rest) {
    if (Module.isBuiltin(request)) return load(request, parent, ...rest);
    const from = parent?.filename ?? `${this.job.tree}/`;
    const isFromTest = this.job.testFiles.has(from);
    let file;
    try {
      file = Module._resolveFilename(request, parent, false);
    } catch (error) {
      if (!isFromTest) throw error;
      return this.modules.loadUnresolved("require", request, from);
    }
    if (this.job.withheldFiles.has(file)) this.guard.imports.checkRequire(file, request, from);
    const isCode = isModuleOfCode(this.job, file, from);
    return isCode ? this.loadCode(request, from, file) : this.loadLocal(request, parent, rest, file);
  }

  /**
   * A test gets a fresh copy of a module by deleting it from `require.cache`, so the twin stands there too.
   * @param {string} request
   * @param {string} from
   * @param {string} file
   */
  loadCode(request, from, file) {
    if (Module._cache[file]?.loaded) return Module._cache[file].exports;
    const stale = [...this.loadedCode].filter((other) => Module._cache[other] === undefined);
    for (const other of stale) this.loadedCode.delete(other);
    const exports = this.modules.load("require", request, from, stale);
    Module._cache[file] = Object.assign(new Module(file), { filename: file, exports, loaded: true });
    this.loadedCode.add(file);
    return exports;
  }

  /**
   * A package that teaches Node to compile, such as `ts-node/register`, is loaded beside the code too.
   * @param {string} request
   * @param {{ filename?: string } | undefined} parent
   * @param {unknown[]} rest
   * @param {string} file
   */
  loadLocal(request, parent, rest, file) {
    const before = Object.values(Module._extensions);
    const exports = load(request, parent, ...rest);
    const hasRegistered = Object.values(Module._extensions).some((handler) => !before.includes(handler));
    const isAskedFor = parent?.filename === undefined || this.job.isInRepository(parent.filename);
    if (hasRegistered && !this.job.isInRepository(file) && isAskedFor) {
      this.modules.load("require", file, `${this.job.tree}/`, []);
    }
    return exports;
  }
}

module.exports = { CommonJs };
