// Loads the code's modules as the test that asks for them would.
"use strict";

/** @type {any} */
const Module = require("node:module");
const { parse } = JSON;

class Modules {
  /**
   * @param {import("../bridge/peer.cjs").Peer} peer
   * @param {import("./loop.cjs").Loop} loop
   * @param {import("./timers.cjs").Timers} timers
   */
  constructor(peer, loop, timers) {
    this.peer = peer;
    this.loop = loop;
    this.timers = timers;
    peer.operations.set("require", (request, folder, stale) => this.require(request, folder, parse(stale ?? "[]")));
    loop.addAsync("import", (specifier, folder, attributes) =>
      this.import(specifier, folder, parse(attributes ?? "{}")),
    );
  }

  /**
   * @param {string} request
   * @param {string} folder
   * @param {string[]} stale The files that the test has taken out of its `require.cache`.
   */
  require(request, folder, stale) {
    for (const file of stale) delete Module._cache[file];
    return this.kept(moduleIn(folder).require(request));
  }

  /**
   * @param {string} specifier
   * @param {string} folder
   * @param {object} attributes
   * @returns {Promise<[unknown]>}
   */
  async import(specifier, folder, attributes) {
    // `import()` resolves from the file in which it is written, and takes no other.
    const importer = moduleIn(folder);
    importer._compile("module.exports = (specifier, options) => import(specifier, options);", importer.filename);
    this.timers.areLocal = true;
    try {
      return [this.kept(await importer.exports(specifier, { with: attributes }))];
    } finally {
      this.timers.areLocal = false;
    }
  }

  /**
   * A module may first be loaded inside a test, and serves later tests all the same.
   * @param {unknown} exports
   */
  kept(exports) {
    this.peer.heap.keep(exports);
    return exports;
  }
}

/**
 * Makes a module that has no file, and resolves requests as one in `folder` does.
 * @param {string} folder
 */
function moduleIn(folder) {
  const filename = `${folder}test.cjs`;
  return Object.assign(new Module(filename), { filename, paths: Module._nodeModulePaths(folder) });
}

module.exports = { Modules };
