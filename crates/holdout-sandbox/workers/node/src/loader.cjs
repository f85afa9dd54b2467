// Loads a module of the candidate's, whichever kind it is, and finds its exports.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");

const WORKSPACE = "/workspace";
// A Node that can `require` an ES module prefers what a package offers for both ways.
const SYNCHRONOUS = /** @type {any} */ (process.features).require_module ? ["module-sync"] : [];
const CONDITIONS = ["node", "node-addons", "default", ...SYNCHRONOUS];
const USE_BUILD = "Compile it with the plan's `build`, and name the output as `module`.";

/** @type {any} */
const requireInWorkspace = Module.createRequire(`${WORKSPACE}/`);

/**
 * A wrapper, so that an export named `then` is never awaited.
 * @typedef {{ exports: any, hasOtherEntry: boolean }} Loaded
 */

/**
 * @param {string} name
 * @param {number} entry Which of a package's entry points, from 0.
 * @returns {Promise<Loaded>}
 */
async function load(name, entry) {
  const paths = entryPoints(`${WORKSPACE}/${name}`);
  const hasOtherEntry = paths.length > 1;
  const file = requireInWorkspace.resolve(paths[entry]);
  if (!file.startsWith(`${WORKSPACE}/`)) throw new Error(`${name} leads to ${file}, which is not the candidate's`);
  if (/\.[cm]?ts$/.test(file) && !(/** @type {any} */ (process.features).typescript)) {
    throw new Error(`Node ${process.versions.node} does not strip types from ${name}. ${USE_BUILD}`);
  }
  try {
    if (!/\.m[jt]s$/.test(file)) return { exports: requireInWorkspace(file), hasOtherEntry };
  } catch (error) {
    if (!/^ERR_REQUIRE_(ESM|ASYNC_MODULE)$/.test(/** @type {any} */ (error)?.code)) throw error;
  }
  return { exports: await import(require("node:url").pathToFileURL(file).href), hasOtherEntry };
}

/**
 * What `import` and `require` would load. A package may name a file for each, and a caller may use either.
 * @param {string} path
 * @returns {string[]}
 */
function entryPoints(path) {
  if (!fs.statSync(path).isDirectory()) return [path];
  const manifest = `${path}/package.json`;
  const exports = fs.existsSync(manifest) ? requireInWorkspace(manifest).exports : undefined;
  const exported = ["import", "require"].map((way) => mainExport(exports, [way, ...CONDITIONS]));
  const files = [...new Set(exported)].filter((file) => file !== undefined);
  // With the slash, Node does not take a file of the same name for the folder.
  return files.length === 0 ? [`${path}/`] : files.map((file) => `${path}/${file}`);
}

/**
 * Node applies `exports` only to a package that is imported by name.
 * @param {any} exports
 * @param {string[]} conditions
 * @returns {string | undefined}
 */
function mainExport(exports, conditions) {
  if (typeof exports !== "object" || exports === null) return exports ?? undefined;
  const keys = Object.keys(exports).filter((key) => Array.isArray(exports) || key === "." || conditions.includes(key));
  return keys.map((key) => mainExport(exports[key], conditions)).find((path) => path !== undefined);
}

/**
 * Gives the object that holds the last name of a dotted path, and what it holds.
 * @param {any} root
 * @param {string} path
 * @returns {[any, any]}
 */
function lookUp(root, path) {
  let [holder, value] = [undefined, root];
  for (const name of path.split(".")) [holder, value] = [value, value?.[name]];
  return [holder, value];
}

/**
 * @param {Loaded} loaded
 * @param {string} path
 * @returns {[any, Function]}
 */
function findExport({ exports }, path) {
  const [first] = path.split(".");
  const root = first === "default" && exports?.default === undefined ? { default: exports } : exports;
  const [holder, value] = lookUp(root, path);
  const isBuiltIn = [Object, Function].some(
    ({ prototype }) => Object.getOwnPropertyDescriptor(prototype, path)?.value === value,
  );
  if (typeof value === "function" && !isBuiltIn) return [holder, value];
  const names = Object.keys(Object(exports)).slice(0, 50).join(", ") || "none";
  throw new TypeError(`The module exports no function named ${path}. Its exports are: ${names}.`);
}

/**
 * What to do about a common reason not to load.
 * @param {any} error
 */
function advice(error) {
  const text = String(error?.stack);
  if (error?.code === "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX") return `Stripping types is not enough here. ${USE_BUILD}`;
  if (/MODULE_NOT_FOUND$/.test(error?.code)) {
    return /\.js'[\s\S]*\.[cm]?ts\b/.test(text)
      ? `Node does not take ./a.js to mean ./a.ts. ${USE_BUILD}`
      : "A dependency must be in the image, under /node_modules. Files that git ignores are not copied.";
  }
  if (/import statement outside a module|Unexpected token 'export'/.test(text)) {
    return 'For an ES module, name the file .mjs or put "type": "module" in package.json.';
  }
  return "";
}

/**
 * Adds to what `require` remembers of its searches, and gives what else it has found in read-only places.
 * @param {Record<string, string>} known
 */
function sharePaths(known) {
  const cache = Object.assign(/** @type {any} */ (Module)._pathCache ?? {}, known);
  return Object.fromEntries(
    Object.entries(cache).filter(([key, path]) => !(key in known) && !/^\/(tmp|dev)\//.test(path)),
  );
}

module.exports = { advice, entryPoints, findExport, load, lookUp, sharePaths };
