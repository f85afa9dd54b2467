// Loads one of the candidate's modules, whether CommonJS or an ES module, and finds its exports.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");

const WORKSPACE = "/workspace";
// A Node that can `require` an ES module also honours the condition `module-sync`, with which a package offers one file
// to both `import` and `require`.
const SYNC_CONDITIONS = /** @type {any} */ (process.features).require_module ? ["module-sync"] : [];
const CONDITIONS = ["node", "node-addons", "default", ...SYNC_CONDITIONS];
const USE_BUILD = "Compile it with the plan's `build`, and name the output as `module`.";
const MAX_LISTED_EXPORTS = 50;

/** @type {any} */
const requireInWorkspace = Module.createRequire(`${WORKSPACE}/`);

/**
 * A loaded module. Its exports are wrapped, because `await` would take an export named `then` for a promise.
 * @typedef {{ exports: any, hasOtherEntry: boolean }} Loaded
 */

/**
 * Loads a file or a package of the workspace. It tries `require` first, and uses `import` where Node demands that.
 * @param {string} name
 * @param {number} entry The index of the entry point to load, as a package may have two.
 * @returns {Promise<Loaded>}
 */
async function load(name, entry) {
  const paths = entryPoints(`${WORKSPACE}/${name}`);
  const hasOtherEntry = paths.length > 1;
  const file = requireInWorkspace.resolve(paths[entry]);
  if (!file.startsWith(`${WORKSPACE}/`)) throw new Error(`${name} leads to ${file}, which is not the candidate's`);
  const isTypeScript = /\.[cm]?ts$/.test(file);
  if (isTypeScript && !(/** @type {any} */ (process.features).typescript)) {
    throw new Error(`Node ${process.versions.node} does not strip types from ${name}. ${USE_BUILD}`);
  }
  try {
    const isEsModule = /\.m[jt]s$/.test(file);
    if (!isEsModule) return { exports: requireInWorkspace(file), hasOtherEntry };
  } catch (error) {
    const needsImport = /^ERR_REQUIRE_(ESM|ASYNC_MODULE)$/.test(/** @type {any} */ (error)?.code);
    if (!needsImport) throw error;
  }
  const url = require("node:url").pathToFileURL(file).href;
  return { exports: await import(url), hasOtherEntry };
}

/**
 * Lists what `import` and `require` would load from a path. A package may name a different file for each, and a caller
 * may use either.
 * @param {string} path
 * @returns {string[]}
 */
function entryPoints(path) {
  if (!fs.statSync(path).isDirectory()) return [path];
  const manifest = `${path}/package.json`;
  const exports = fs.existsSync(manifest) ? requireInWorkspace(manifest).exports : undefined;
  const exported = ["import", "require"].map((way) => mainExport(exports, [way, ...CONDITIONS]));
  const files = [...new Set(exported)].filter((file) => file !== undefined);
  // The trailing slash stops Node from preferring a file that has the folder's name.
  if (files.length === 0) return [`${path}/`];
  return files.map((file) => `${path}/${file}`);
}

/**
 * Finds the main file in the `exports` of a package.json. Node does this only for a package that is imported by name,
 * and the candidate is loaded by path.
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
 * Follows a dotted path. Returns the object that holds the last name, which is a call's `this`, and the value there.
 * @param {any} root
 * @param {string} path
 * @returns {[any, any]}
 */
function lookUp(root, path) {
  let holder;
  let value = root;
  for (const name of path.split(".")) {
    holder = value;
    value = holder?.[name];
  }
  return [holder, value];
}

/**
 * Finds an exported function by its dotted path, and returns its holder and the function. Throws if there is none.
 * @param {Loaded} loaded
 * @param {string} path
 * @returns {[any, Function]}
 */
function findExport({ exports }, path) {
  const [first] = path.split(".");
  // In a module that has no export named `default`, that name means the module itself.
  const meansModule = first === "default" && exports?.default === undefined;
  const root = meansModule ? { default: exports } : exports;
  const [holder, value] = lookUp(root, path);
  // Every module inherits functions such as `toString`, which are not exports.
  const isBuiltIn = [Object, Function].some(
    ({ prototype }) => Object.getOwnPropertyDescriptor(prototype, path)?.value === value,
  );
  if (typeof value === "function" && !isBuiltIn) return [holder, value];
  const names = Object.keys(Object(exports)).slice(0, MAX_LISTED_EXPORTS).join(", ") || "none";
  throw new TypeError(`The module exports no function named ${path}. Its exports are: ${names}.`);
}

/**
 * Says what to do about a common reason why a module fails to load. Returns an empty string for any other reason.
 * @param {any} error
 */
function advice(error) {
  const text = String(error?.stack);
  if (error?.code === "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX") return `Stripping types is not enough here. ${USE_BUILD}`;
  if (/MODULE_NOT_FOUND$/.test(error?.code)) {
    const isJsImportInTypeScript = /\.js'[\s\S]*\.[cm]?ts\b/.test(text);
    if (isJsImportInTypeScript) return `Node does not take ./a.js to mean ./a.ts. ${USE_BUILD}`;
    return "A dependency must be in the image, under /node_modules. Files that git ignores are not copied.";
  }
  if (/import statement outside a module|Unexpected token 'export'/.test(text)) {
    return 'For an ES module, name the file .mjs or put "type": "module" in package.json.';
  }
  return "";
}

/**
 * Adds the paths that an earlier process resolved to the cache of `require`, and returns the cache's other entries.
 * Paths under /tmp and /dev are left out, because the files there can change between cases.
 * @param {Record<string, string>} known
 */
function sharePaths(known) {
  const cache = Object.assign(/** @type {any} */ (Module)._pathCache ?? {}, known);
  const found = Object.entries(cache).filter(([key, path]) => !(key in known) && !/^\/(tmp|dev)\//.test(path));
  return Object.fromEntries(found);
}

module.exports = { advice, entryPoints, findExport, load, lookUp, sharePaths };
