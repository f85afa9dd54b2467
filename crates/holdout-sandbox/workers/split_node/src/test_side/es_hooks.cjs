// Decides which imports are the code's. Each such import gets a URL of holdout's, which says all that is needed to load
// it.
"use strict";

const { fileURLToPath, pathToFileURL } = require("node:url");
const { whyNotToRun } = require("../guard/execution.cjs");
const { isModuleOfCode } = require("../guard/paths.cjs");

const PREFIX = `${pathToFileURL(__dirname)}/twin.mjs?`;

/**
 * @typedef {object} Import
 * @property {string} specifier
 * @property {string} parent
 * @property {object} attributes
 * @property {boolean} isResolved Whether the test container has the file.
 * @property {string} [refusal]
 */

/**
 * @param {import("../job.cjs").Job} job
 * @param {(file: string, specifier: string, from: string) => void} report Hears of each import of a withheld file.
 */
function makeResolver(job, report) {
  /** @param {any} context */
  const parentOf = ({ parentURL }) => (parentURL?.startsWith("file:") ? parentURL : `${pathToFileURL(job.tree)}/`);
  /** @param {any} context */
  const isFromTest = (context) => job.testFiles.has(fileURLToPath(parentOf(context)));
  /**
   * @param {string} specifier
   * @param {any} context
   * @param {Partial<Import>} details
   */
  const divert = (specifier, context, details) => {
    const wanted = { specifier, parent: parentOf(context), attributes: context.importAttributes, ...details };
    const url = PREFIX + encodeURIComponent(JSON.stringify(wanted));
    return { url, format: "module", importAttributes: {}, shortCircuit: true };
  };

  return {
    /**
     * @param {string} specifier
     * @param {any} context
     * @param {{ url: string }} resolved
     */
    afterSuccess(specifier, context, resolved) {
      if (resolved.url.startsWith("node:")) return resolved;
      if (!resolved.url.startsWith("file:")) {
        return divert("", context, { refusal: "the test imports text that could have come from the code" });
      }
      const file = fileURLToPath(resolved.url);
      const from = fileURLToPath(parentOf(context));
      if (isModuleOfCode(job, file, from)) return divert(specifier, context, { isResolved: true });
      if (job.withheldFiles.has(file) && !from.endsWith("/")) report(file, specifier, from);
      const refusal = whyNotToRun(job, file);
      return refusal === undefined ? resolved : divert("", context, { refusal });
    },

    /**
     * @param {string} specifier
     * @param {any} context
     * @param {unknown} error
     */
    afterFailure(specifier, context, error) {
      if (!isFromTest(context)) throw error;
      return divert(specifier, context, { isResolved: false });
    },
  };
}

/**
 * @param {string} url
 * @returns {Import | undefined}
 */
function importFor(url) {
  return url.startsWith(PREFIX) ? JSON.parse(decodeURIComponent(url.slice(PREFIX.length))) : undefined;
}

module.exports = { importFor, makeResolver };
