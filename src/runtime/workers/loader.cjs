// Loads a module of the candidate's, whichever kind it is, and finds its exports.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");

const WORKSPACE = "/workspace";
const CONDITIONS = ["node", "import", "require", "default"];
const USE_BUILD = "Compile it with the plan's `build`, and name the output as `module`.";

/** @type {any} */
const requireInWorkspace = Module.createRequire(`${WORKSPACE}/`);

/** @typedef {{ exports: any }} Loaded A wrapper, so that an export named `then` is never awaited. */

/**
 * @param {string} name
 * @returns {Promise<Loaded>}
 */
async function load(name) {
  const file = entryPoint(`${WORKSPACE}/${name}`);
  if (!file.startsWith(`${WORKSPACE}/`)) throw new Error(`${name} leads to ${file}, which is not the candidate's`);
  if (/\.[cm]?ts$/.test(file) && !(/** @type {any} */ (process.features).typescript)) {
    throw new Error(`Node ${process.versions.node} does not strip types from ${name}. ${USE_BUILD}`);
  }
  try {
    if (!/\.m[jt]s$/.test(file)) return { exports: requireInWorkspace(file) };
  } catch (error) {
    if (!/^ERR_REQUIRE_(ESM|ASYNC_MODULE)$/.test(/** @type {any} */ (error)?.code)) throw error;
  }
  return { exports: await import(require("node:url").pathToFileURL(file).href) };
}

/**
 * @param {string} path
 * @returns {string}
 */
function entryPoint(path) {
  const manifest = `${path}/package.json`;
  const isPackage = fs.statSync(path).isDirectory() && fs.existsSync(manifest);
  const exported = isPackage ? mainExport(requireInWorkspace(manifest).exports) : undefined;
  return requireInWorkspace.resolve(exported === undefined ? path : `${path}/${exported}`);
}

/**
 * Node applies `exports` only to a package that is imported by name.
 * @param {any} exports
 * @returns {string | undefined}
 */
function mainExport(exports) {
  if (typeof exports !== "object" || exports === null) return exports ?? undefined;
  const keys = Object.keys(exports).filter((key) => Array.isArray(exports) || key === "." || CONDITIONS.includes(key));
  return keys.map((key) => mainExport(exports[key])).find((path) => path !== undefined);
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

module.exports = { advice, entryPoint, findExport, load, lookUp, sharePaths };
