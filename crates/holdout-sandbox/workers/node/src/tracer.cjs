// Is required before a project's own tests, and notes the outermost calls to the chosen modules.
"use strict";

const Module = require("node:module");
const { types } = require("node:util");
const { entryPoints } = require("./loader.cjs");
const output = require("./output.cjs");
const notes = require("./trace_notes.cjs");
const tests = require("./trace_tests.cjs");

const { stringify } = JSON;
const { instances, quietly } = notes;
/** How many dots an export's path may have. */
const MAX_DOTS = 2;

/** @typedef {import("./trace_notes.cjs").Note} Note */

/** @type {Map<string, string>} The chosen modules, by their files. */
const chosen = new Map(
  (process.env.HOLDOUT_RECORD ?? "").split("\n").flatMap((name) => filesOf(name).map((file) => [file, name])),
);
/** @type {WeakSet<object>} */
const patched = new WeakSet();
let isInside = false;

/** @param {string} module */
function filesOf(module) {
  const paths = quietly(() => entryPoints(`/workspace/${module}`)) ?? [];
  return paths.flatMap((path) => quietly(() => require.resolve(path)) ?? []);
}

/**
 * @param {Note} note
 * @param {any[]} args
 * @param {() => any} run
 * @param {any} [self] What a step acts on.
 */
function observe(note, args, run, self) {
  if (isInside) return run();
  isInside = true;
  Object.assign(note, { id: notes.newId(), test: stringify(tests.running()) });
  try {
    note.args = notes.argument(args, note.module);
  } catch (error) {
    note.unwritable = stringify(/** @type {Error} */ (error).message);
  }
  const isWanted = note.unwritable === undefined;
  const printed = output.listen();
  try {
    const result = run();
    output.stopListening();
    adopt(result, note);
    if (isWanted) notes.noteResult(note, output.orPrinted(printed, result), unobserved);
    if (isWanted && self !== undefined && result === undefined) notes.noteState(note, self);
    return result;
  } catch (error) {
    if (isWanted) Object.assign(note, notes.threw(error));
    throw error;
  } finally {
    output.stopListening();
    if (isWanted && note.of === undefined) notes.noteChangedArguments(note, args);
    notes.write(note);
    isInside = false;
  }
}

/**
 * Follows the object that a call has made, so that what the test does with it becomes steps.
 * @param {any} result
 * @param {Note} note
 */
function adopt(result, note) {
  if (note.of !== undefined || !hasMethods(result) || instances.has(result)) return;
  note.makes_object = "true";
  instances.set(result, { note, steps: 0 });
  traceMethods(result, note);
}

/**
 * For the tracer's own reading of a result, which calls the library's getters.
 * @param {() => void} work
 */
function unobserved(work) {
  const wasInside = isInside;
  isInside = true;
  quietly(work);
  isInside = wasInside;
}

/**
 * A method of an object that no noted call has made cannot be a step. It is counted all the same.
 * @param {Note} maker The call that made another object of the class.
 * @param {string} name
 * @param {() => any} run
 */
function observeUnknown(maker, name, run) {
  const path = `${JSON.parse(maker.export)}.${name}`;
  notes.write({
    module: maker.module,
    export: stringify(path),
    unknown_object: "true",
    test: stringify(tests.running()),
  });
  isInside = true;
  try {
    return run();
  } finally {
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

/**
 * @param {any} instance
 * @param {Note} maker
 */
function traceMethods(instance, maker) {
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
        if (isInside) return run();
        if (known === undefined) return observeUnknown(maker, name, run);
        known.steps += 1;
        return observe({ module: known.note.module, of: known.note.id, [kind]: stringify(name) }, args, run, self);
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
  if ((!isNamespace && !isTraceable(value)) || path.split(".").length > MAX_DOTS + 1) return value;
  const note = () => ({ module: stringify(module), export: stringify(path || "default") });
  /** @type {Map<string, [any, any]>} */
  const known = new Map();
  // A proxy may not replace the members of a frozen target.
  const needsCopy = isNamespace && Object.isFrozen(value) && hasMethods(value);
  /** @type {any} */
  const proxy = new Proxy(needsCopy ? Object.setPrototypeOf({ ...value }, Object.getPrototypeOf(value)) : value, {
    apply: (target, self, args) =>
      observe(note(), args, () => Reflect.apply(target, originals.get(self) ?? self, args)),
    // A call through a subclass is noted as one on the exported class, and kept if that class does the same.
    construct: (target, args, kind) =>
      kind === proxy
        ? observe(note(), args, () => Reflect.construct(target, args))
        : observe({ ...note(), subclass: "true" }, args, () => Reflect.construct(target, args, kind)),
    get(target, name) {
      const member = Reflect.get(value, name);
      const field = Object.getOwnPropertyDescriptor(target, name);
      const isFixed = field?.configurable === false && field.writable === false;
      if (typeof name !== "string" || name === "prototype" || name.startsWith("_") || isFixed) return member;
      if (member === value) return proxy;
      if (known.get(name)?.[0] !== member)
        known.set(name, [member, traced(member, module, path ? `${path}.${name}` : name)]);
      return known.get(name)?.[1];
    },
  });
  originals.set(proxy, value);
  if (!path.includes(".")) noteExports(value, module, path);
  return proxy;
}

/**
 * @param {any} value
 * @param {string} module
 * @param {string} path Empty for the module itself.
 */
function noteExports(value, module, path) {
  const members = path === "" ? Object.keys(value).filter((name) => !name.startsWith("_")) : [];
  const distinct = new Map(members.map((name) => [quietly(() => value[name]), name]));
  const names = [...distinct].filter(([member]) => member !== value && isTraceable(member)).map(([, name]) => name);
  if (isTraceable(value)) names.push(path || "default");
  notes.write({ module: stringify(module), exports: stringify(names) });
}

/** @param {any} value */
function isTraceable(value) {
  return typeof value === "function" && !isBuiltIn(value) && !(value.prototype instanceof Error);
}

/** @type {WeakMap<object, any>} */
const originals = new WeakMap();

const load = /** @type {any} */ (Module).prototype.load;
/** @type {any} */ (Module).prototype.load = function (/** @type {string} */ file) {
  load.call(this, file);
  tests.watchIfMocha(file, this.exports);
  const module = chosen.get(file);
  if (module !== undefined) this.exports = traced(this.exports, module, "");
};

// tracer_hooks.cjs sends imports of an ES module here. Its own thread requires this file too.
Object.defineProperty(globalThis, "_holdout_traced_", { value: traced });
if (require("node:worker_threads").isMainThread) {
  output.tapStreams();
  tests.watchNodeTest();
  /** @type {any} */ (Module).register?.(`file://${__dirname}/tracer_hooks.cjs`, { data: [...chosen] });
}
