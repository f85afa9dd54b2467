// The module hooks with which tracer.cjs traces ES modules. An ES module's exports cannot be replaced, so its importers
// get a generated module that exports a traced version of each.
"use strict";

const { pathToFileURL } = require("node:url");

/** Ends the URL of a generated module. */
const SUFFIX = "?holdout-traced";

/** @type {Map<string, string>} The names of the modules to record, by their URLs. */
let chosen = new Map();
/** @type {Set<string>} The URLs of the chosen modules and of all that they import. These get the real modules. */
const library = new Set();

/** @param {[string, string][]} files The file and the name of each chosen module. */
exports.initialize = (files) => {
  chosen = new Map(files.map(([file, name]) => [pathToFileURL(file).href, name]));
  for (const url of chosen.keys()) {
    library.add(url);
    library.add(url + SUFFIX);
  }
};

/**
 * Sends an import of a chosen module to the generated one, unless the library itself or the tracer imports it.
 * @param {string} specifier
 * @param {any} context
 * @param {Function} next
 */
exports.resolve = async (specifier, context, next) => {
  const found = await next(specifier, context);
  if (library.has(context.parentURL)) {
    library.add(found.url);
    return found;
  }
  const isFromTracer = context.parentURL?.includes(".holdout-record");
  if (isFromTracer || !chosen.has(found.url)) return found;
  return { ...found, url: found.url + SUFFIX };
};

/**
 * Generates the module for a URL that `resolve` has marked, if the real one is an ES module.
 * @param {string} url
 * @param {any} context
 * @param {Function} next
 */
exports.load = async (url, context, next) => {
  const realUrl = url.endsWith(SUFFIX) ? url.slice(0, -SUFFIX.length) : undefined;
  const loaded = await next(realUrl ?? url, context);
  if (realUrl === undefined || !/^module/.test(loaded.format)) return loaded;

  const module = JSON.stringify(chosen.get(realUrl));
  const exportNames = Object.keys(await import(realUrl));
  const exportLines = exportNames.map((name, index) => {
    const key = JSON.stringify(name);
    return `const e${index} = _holdout_traced_(real[${key}], ${module}, ${key}); export { e${index} as ${key} };`;
  });
  const importLine = `import * as real from ${JSON.stringify(realUrl)};`;
  return { format: "module", shortCircuit: true, source: [importLine, ...exportLines].join("\n") };
};
