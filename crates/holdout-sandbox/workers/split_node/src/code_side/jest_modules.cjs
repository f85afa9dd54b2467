// Loads the code as Jest would: compiled by the project's transformers, found by its settings, and given the tests'
// mocks.
"use strict";

const path = require("node:path");
const { readFileSync } = require("node:fs");
const { requireFromJest } = require("../packages.cjs");

/** @type {any} */
const Module = require("node:module");

class JestModules {
  /**
   * @param {import("../job.cjs").Job} job
   * @param {import("./modules.cjs").Modules} modules
   */
  constructor(job, modules) {
    this.job = job;
    this.peer = modules.peer;
    this.settingsText = "";
    /** @type {any} */
    this.settings = undefined;
    /** @type {any} */
    this.transformer = undefined;
    /** A transformer loads modules of its own, and the project's settings. */
    this.isTransforming = false;
    modules.loop.addAsync("use jest", (settings) => this.use(settings));
    this.peer.noteHandlers.set("reset modules", () => this.resetModules());
  }

  /**
   * @param {string} settingsText Jest's settings for the project, as JSON.
   * @returns {Promise<[unknown]>}
   */
  async use(settingsText) {
    this.resetModules();
    if (settingsText === this.settingsText) return [undefined];
    if (this.settings === undefined) this.hookLoading();
    this.settingsText = settingsText;
    this.settings = JSON.parse(settingsText);
    this.isTransforming = true;
    try {
      this.transformer = await requireFromJest(this.job.tree)("@jest/transform").createScriptTransformer(this.settings);
    } finally {
      this.isTransforming = false;
    }
    for (const extension of this.settings.moduleFileExtensions) {
      if (extension !== "json" && extension !== "node") this.hookExtension(`.${extension}`);
    }
    return [undefined];
  }

  resetModules() {
    for (const file of Object.keys(Module._cache)) {
      if (this.job.isInRepository(file)) delete Module._cache[file];
    }
  }

  /** @param {string | undefined} file */
  isCode(file) {
    return !this.isTransforming && file !== undefined && this.job.isInRepository(file);
  }

  hookLoading() {
    const { _load: load } = Module;
    Module._load = (/** @type {string} */ request, /** @type {any} */ parent, /** @type {unknown[]} */ ...rest) => {
      if (!this.isCode(parent?.filename)) return load(request, parent, ...rest);
      // A parent with no file stands for a test, whose own Jest has already looked for a mock.
      const mocks = Module._cache[parent.filename] ? this.peer.request("find mock", parent.filename, request) : [];
      if (mocks.length === 0) return load(this.mapped(request), parent, ...rest);
      this.peer.heap.keep(mocks[0]);
      return mocks[0];
    };
  }

  /**
   * Applies `moduleNameMapper`.
   * @param {string} request
   */
  mapped(request) {
    for (const [pattern, replacements] of this.settings.moduleNameMapper) {
      const match = new RegExp(pattern).exec(request);
      if (match === null) continue;
      const [replacement] = [replacements].flat();
      return replacement.replace(/\$(\d+)/g, (/** @type {string} */ _all, /** @type {number} */ at) => match[at] ?? "");
    }
    return request;
  }

  /** @param {string} extension */
  hookExtension(extension) {
    const original = Module._extensions[extension] ?? Module._extensions[".js"];
    Module._extensions[extension] = (/** @type {any} */ module, /** @type {string} */ file) => {
      // Node leaves a file of an unknown kind to the handler of `.js`.
      if (!this.isCode(file) || path.extname(file) === ".json") return original(module, file);
      return module._compile(this.transform(file), file, "commonjs");
    };
  }

  /** @param {string} file */
  transform(file) {
    this.isTransforming = true;
    try {
      const options = { instrument: false, supportsDynamicImport: false, supportsStaticESM: false };
      return this.transformer.transform(file, options, readFileSync(file, "utf8")).code;
    } finally {
      this.isTransforming = false;
    }
  }
}

module.exports = { JestModules };
