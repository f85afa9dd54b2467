// Is required before a project's own tests, and notes the outermost calls to the chosen modules.
// authoring/record/trace.rs describes the lines.
"use strict";

const { openSync, writeSync } = require("node:fs");
const Module = require("node:module");
const { types } = require("node:util");
const { entryPoint } = require("./loader.cjs");
const values = require("./values.cjs");

const { stringify } = JSON;
const MAX_DEPTH = 128;
/** How many dots an export's path may have. */
const MAX_DOTS = 2;

/** @typedef {Record<string, string>} Note Its fields are JSON already. */

const calls = openSync("/workspace/.holdout-record/calls", "a");
const runId = `${process.pid}-${process.hrtime.bigint()}`;
/** @type {Map<string, string>} The chosen modules, by their files. */
const chosen = new Map(
  (process.env.HOLDOUT_RECORD ?? "").split("\n").map((name) => [entryPoint(`/workspace/${name}`), name]),
);
/** @type {WeakMap<object, { note: Note, isUsed: boolean }>} */
const instances = new WeakMap();
/** @type {WeakSet<object>} */
const patched = new WeakSet();
let made = 0;
let isInside = false;

/**
 * Only a value that a worker can make again. Nothing is iterated that iterating would use up.
 * @param {any} value
 * @param {string} module
 * @returns {string}
 */
function written(value, module, depth = 0) {
  if (depth > MAX_DEPTH) throw new TypeError("a value that holds itself");
  if (typeof value === "function" || typeof value === "symbol") throw new TypeError(`a ${typeof value}`);
  if (typeof value !== "object" || value === null || value.constructor === Date || Buffer.isBuffer(value)) {
    return values.encode(value);
  }
  /** @param {Iterable<any>} items */
  const list = (items) => `[${Array.from(items, (item) => written(item, module, depth + 1)).join(",")}]`;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) return list(value);
  if (prototype === Set.prototype) return `{"$holdout":"set","value":${list(value)}}`;
  if (prototype === Map.prototype) return `{"$holdout":"map","value":${list(value)}}`;
  const fields = Object.entries(Object.getOwnPropertyDescriptors(value));
  const isPlain = fields.every(([key, field]) => "value" in field && field.enumerable && key !== "$holdout");
  if ((prototype === Object.prototype || prototype === null) && isPlain && !instances.has(value)) {
    return `{${fields.map(([key, field]) => `${stringify(key)}:${written(field.value, module, depth + 1)}`).join(",")}}`;
  }
  const { note, isUsed } = instances.get(value) ?? {};
  if (note?.args && note.module === module && !isUsed) {
    return `{"$holdout":"new","value":{"export":${note.export},"args":${note.args}}}`;
  }
  throw new TypeError(`a value of type ${prototype?.constructor?.name ?? "Object"}`);
}

/**
 * @template T
 * @param {() => T} work
 */
function quietly(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/**
 * @param {Note} note
 * @param {any[]} args
 * @param {() => any} run
 */
function observe(note, args, run) {
  if (isInside) return run();
  isInside = true;
  try {
    note.args = written(args, note.module);
  } catch (error) {
    note.unwritable = stringify(/** @type {Error} */ (error).message);
  }
  try {
    const result = run();
    if (note.of === undefined && hasMethods(result) && !instances.has(result)) {
      note.id = stringify(`${runId}-${made++}`);
      instances.set(result, { note, isUsed: false });
      traceMethods(result);
    } else {
      quietly(() => Object.assign(note, { returned: written(result, "") }));
    }
    return result;
  } catch (error) {
    const thrown = /** @type {any} */ (error);
    note.threw = stringify([thrown?.constructor?.name, thrown?.name].filter((name) => typeof name === "string"));
    throw error;
  } finally {
    quietly(() => Object.assign(note, { changes_args: `${written(args, note.module) !== note.args}` }));
    const fields = Object.entries(note).map(([key, json]) => `"${key}":${json}`);
    quietly(() => writeSync(calls, `{${fields.join(",")}}\n`));
    isInside = false;
  }
}

/** @param {any} value */
function isBuiltIn(value) {
  return typeof value === "function" && Function.prototype.toString.call(value).endsWith("[native code] }");
}

/**
 * The object, and its prototypes as far as they are not the language's.
 * @param {any} value
 */
function layers(value) {
  const all = [value];
  for (let next = Object.getPrototypeOf(value); next !== null; next = Object.getPrototypeOf(next)) {
    if (Object.hasOwn(next, "constructor") && isBuiltIn(next.constructor)) break;
    all.push(next);
  }
  return all;
}

/** @param {any} value */
function hasMethods(value) {
  if (typeof value !== "object" || value === null || Buffer.isBuffer(value) || types.isGeneratorObject(value))
    return false;
  const fields = layers(value).flatMap((layer) => Object.entries(Object.getOwnPropertyDescriptors(layer)));
  return fields.some(([name, field]) => name !== "constructor" && typeof field.value === "function");
}

/** @param {any} instance */
function traceMethods(instance) {
  for (const layer of layers(instance).filter((layer) => !patched.has(layer))) {
    patched.add(layer);
    for (const [name, field] of Object.entries(Object.getOwnPropertyDescriptors(layer))) {
      const [key, kind] = field.get ? ["get", "get"] : ["value", "call"];
      const method = field.get ?? field.value;
      if (name === "constructor" || name.startsWith("_") || typeof method !== "function" || !field.configurable)
        continue;
      /** @type {ProxyHandler<any>["apply"]} */
      const apply = (target, self, args) => {
        const run = () => Reflect.apply(target, self, args);
        const known = instances.get(self);
        if (known === undefined || isInside) return run();
        known.isUsed = true;
        return observe({ module: known.note.module, of: known.note.id, [kind]: stringify(name) }, args, run);
      };
      Object.defineProperty(layer, name, { ...field, [key]: new Proxy(method, { apply }) });
    }
  }
}

/**
 * The library's own calls do not go through this, so only those from outside are seen.
 * @param {any} value
 * @param {string} module
 * @param {string} path Empty for the module itself.
 * @returns {any}
 */
function traced(value, module, path) {
  const isNamespace = typeof value === "object" && value !== null && (path === "" || hasMethods(value));
  const isFunction = typeof value === "function" && !isBuiltIn(value) && !(value.prototype instanceof Error);
  if ((!isNamespace && !isFunction) || path.split(".").length > MAX_DOTS + 1) return value;
  const note = () => ({ module: stringify(module), export: stringify(path || "default") });
  /** @type {Map<string, [any, any]>} */
  const known = new Map();
  // A proxy may not replace the members of a frozen target.
  const needsCopy = isNamespace && Object.isFrozen(value) && hasMethods(value);
  /** @type {any} */
  const proxy = new Proxy(needsCopy ? Object.setPrototypeOf({ ...value }, Object.getPrototypeOf(value)) : value, {
    apply: (target, self, args) =>
      observe(note(), args, () => Reflect.apply(target, originals.get(self) ?? self, args)),
    construct: (target, args, kind) =>
      kind === proxy
        ? observe(note(), args, () => Reflect.construct(target, args))
        : Reflect.construct(target, args, kind),
    get(target, name) {
      const member = Reflect.get(value, name);
      const field = Object.getOwnPropertyDescriptor(target, name);
      const isFixed = field?.configurable === false && field.writable === false;
      if (typeof name !== "string" || name === "prototype" || name.startsWith("_") || isFixed) return member;
      if (known.get(name)?.[0] !== member)
        known.set(name, [member, traced(member, module, path ? `${path}.${name}` : name)]);
      return known.get(name)?.[1];
    },
  });
  originals.set(proxy, value);
  return proxy;
}

/** @type {WeakMap<object, any>} */
const originals = new WeakMap();

const load = /** @type {any} */ (Module).prototype.load;
/** @type {any} */ (Module).prototype.load = function (/** @type {string} */ file) {
  load.call(this, file);
  const module = chosen.get(file);
  if (module !== undefined) this.exports = traced(this.exports, module, "");
};

// tracer_hooks.cjs sends imports of an ES module here. Its own thread requires this file too.
Object.defineProperty(globalThis, "_holdout_traced_", { value: traced });
if (require("node:worker_threads").isMainThread) {
  /** @type {any} */ (Module).register?.(`file://${__dirname}/tracer_hooks.cjs`, { data: [...chosen] });
}
