// Module hooks for tracer.cjs. An ES module's exports cannot be replaced, so its importers get another module.
"use strict";

const { pathToFileURL } = require("node:url");

const SUFFIX = "?holdout-traced";

/** @type {Map<string, string>} The chosen modules, by their URLs. */
let chosen = new Map();
/** @type {Set<string>} What the chosen modules import, which must get the real ones. */
const library = new Set();

/** @param {[string, string][]} files */
exports.initialize = (files) => {
  chosen = new Map(files.map(([file, name]) => [pathToFileURL(file).href, name]));
  for (const url of chosen.keys()) library.add(url).add(url + SUFFIX);
};

/**
 * @param {string} specifier
 * @param {any} context
 * @param {Function} next
 */
exports.resolve = async (specifier, context, next) => {
  const found = await next(specifier, context);
  if (library.has(context.parentURL)) library.add(found.url);
  const isFromOutside = !library.has(context.parentURL) && !context.parentURL?.includes(".holdout-record");
  return isFromOutside && chosen.has(found.url) ? { ...found, url: found.url + SUFFIX } : found;
};

/**
 * @param {string} url
 * @param {any} context
 * @param {Function} next
 */
exports.load = async (url, context, next) => {
  const real = url.endsWith(SUFFIX) ? url.slice(0, -SUFFIX.length) : undefined;
  const loaded = await next(real ?? url, context);
  if (real === undefined || !/^module/.test(loaded.format)) return loaded;
  const [from, module] = [real, chosen.get(real)].map((text) => JSON.stringify(text));
  const lines = Object.keys(await import(real)).map((name, index) => {
    const key = JSON.stringify(name);
    return `const e${index} = _holdout_traced_(real[${key}], ${module}, ${key}); export { e${index} as ${key} };`;
  });
  return { format: "module", shortCircuit: true, source: [`import * as real from ${from};`, ...lines].join("\n") };
};
