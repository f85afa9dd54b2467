// The tracer of `plan record`, which Node requires before a project's own tests. It wraps the exports of the chosen
// modules in proxies, and notes each call that a test makes to them. The library's calls to itself are not noted.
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

/** @type {Map<string, string>} The names of the modules to record, by their files. */
const chosen = chosenModules();
/** @type {WeakSet<object>} The objects and prototypes whose methods are traced already. */
const patched = new WeakSet();
/** @type {WeakMap<object, any>} The real value behind each proxy of an export. */
const originals = new WeakMap();
/** Whether the library is running. Calls that are made meanwhile are its own, and are not noted. */
let isInside = false;

function chosenModules() {
  /** @type {Map<string, string>} */
  const modules = new Map();
  for (const name of (process.env.HOLDOUT_RECORD ?? "").split("\n")) {
    for (const file of filesOf(name)) modules.set(file, name);
  }
  return modules;
}

/**
 * Lists the files that are a module's entry points. One that cannot be found is left out.
 * @param {string} module
 */
function filesOf(module) {
  const paths = quietly(() => entryPoints(`/workspace/${module}`)) ?? [];
  return paths.flatMap((path) => quietly(() => require.resolve(path)) ?? []);
}

// Tracing exports

/**
 * Wraps an export in a proxy that notes its calls, and whose members are wrapped in turn. The library keeps its own
 * references to the real values, so only calls from outside go through the proxy.
 * @param {any} value
 * @param {string} module
 * @param {string} path The export's dotted path, which is empty for the module itself.
 * @returns {any}
 */
function traced(value, module, path) {
  const isNamespace = typeof value === "object" && value !== null && (path === "" || hasMethods(value));
  if (!isNamespace && !isTraceable(value)) return value;
  if (path.split(".").length > MAX_DOTS + 1) return value;

  const newNote = () => ({ module: stringify(module), export: stringify(path || "default") });
  /** @type {Map<string, { member: any, wrapper: any }>} Keeps two reads of one member identical. */
  const wrappers = new Map();
  // A proxy may not replace the members of a frozen target, so such a target is replaced with a copy.
  const needsCopy = isNamespace && Object.isFrozen(value) && hasMethods(value);
  const proxyTarget = needsCopy ? Object.setPrototypeOf({ ...value }, Object.getPrototypeOf(value)) : value;

  /** @type {any} */
  const proxy = new Proxy(proxyTarget, {
    apply(target, self, args) {
      return observe(newNote(), args, () => Reflect.apply(target, originals.get(self) ?? self, args));
    },
    construct(target, args, newTarget) {
      if (newTarget === proxy) return observe(newNote(), args, () => Reflect.construct(target, args));
      // A call through a subclass is noted as one on the exported class, and is kept if that class does the same.
      return observe({ ...newNote(), subclass: "true" }, args, () => Reflect.construct(target, args, newTarget));
    },
    get(target, name) {
      const member = Reflect.get(value, name);
      const field = Object.getOwnPropertyDescriptor(target, name);
      const isFixed = field?.configurable === false && field.writable === false;
      if (typeof name !== "string" || name === "prototype" || name.startsWith("_") || isFixed) return member;
      if (member === value) return proxy;
      if (wrappers.get(name)?.member !== member) {
        const memberPath = path ? `${path}.${name}` : name;
        wrappers.set(name, { member, wrapper: traced(member, module, memberPath) });
      }
      return wrappers.get(name)?.wrapper;
    },
  });
  originals.set(proxy, value);
  if (!path.includes(".")) noteExports(value, module, path);
  return proxy;
}

/**
 * Notes the functions and classes that a module exports, so that the host can name those that no test calls.
 * @param {any} value
 * @param {string} module
 * @param {string} path The export's name, which is empty for the module itself.
 */
function noteExports(value, module, path) {
  const publicNames = path === "" ? Object.keys(value).filter((name) => !name.startsWith("_")) : [];
  // A function that is exported under several names is listed once.
  const nameByMember = new Map(publicNames.map((name) => [quietly(() => value[name]), name]));
  const names = [];
  for (const [member, name] of nameByMember) {
    if (member !== value && isTraceable(member)) names.push(name);
  }
  if (isTraceable(value)) names.push(path || "default");
  notes.write({ module: stringify(module), exports: stringify(names) });
}

/**
 * Tells whether a value is a function or a class of the library's, other than an error class.
 * @param {any} value
 */
function isTraceable(value) {
  return typeof value === "function" && !isBuiltIn(value) && !(value.prototype instanceof Error);
}

/** @param {any} value */
function isBuiltIn(value) {
  return typeof value === "function" && Function.prototype.toString.call(value).endsWith("[native code] }");
}

// Noting calls

/**
 * Makes a call or a step, and writes its note. The test gets the result or the error unchanged.
 * @param {Note} note Says what is called. The note of a step has `of`, the ID of the call that made its object.
 * @param {any[]} args
 * @param {() => any} run
 * @param {any} [self] What a step acts on.
 */
function observe(note, args, run, self) {
  if (isInside) return run();
  isInside = true;
  Object.assign(note, { id: notes.newId(), test: stringify(tests.running()) });
  try {
    note.args = notes.encodeArgument(args, note.module);
  } catch (error) {
    note.unwritable = stringify(/** @type {Error} */ (error).message);
  }
  // A call whose arguments cannot be made again will not become a case, so its outcome is not needed.
  const isReplayable = note.unwritable === undefined;
  const printed = output.listen();
  try {
    const result = run();
    output.stopListening();
    followIfNewObject(result, note);
    if (isReplayable) {
      notes.noteResult(note, output.orPrinted(printed, result), unobserved);
      if (self !== undefined && result === undefined) notes.noteState(note, self);
    }
    return result;
  } catch (error) {
    if (isReplayable) Object.assign(note, notes.threw(error));
    throw error;
  } finally {
    output.stopListening();
    if (isReplayable && !isStep(note)) notes.noteChangedArguments(note, args);
    notes.write(note);
    isInside = false;
  }
}

/** @param {Note} note */
function isStep(note) {
  return note.of !== undefined;
}

/**
 * Calls a method of an object that no noted call has made. That cannot become a step, but it is noted so that the host
 * can count it as left out.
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

/**
 * Runs work of the tracer's own without noting its calls. Reading a result calls the library's getters, for example.
 * @param {() => void} work
 */
function unobserved(work) {
  const wasInside = isInside;
  isInside = true;
  quietly(work);
  isInside = wasInside;
}

// Tracing the objects that calls make

/**
 * Follows an object with methods that a call has made, so that what the test does with it becomes steps.
 * @param {any} result
 * @param {Note} note
 */
function followIfNewObject(result, note) {
  if (isStep(note) || !hasMethods(result) || instances.has(result)) return;
  note.makes_object = "true";
  instances.set(result, { note, steps: 0 });
  const unpatched = layers(result).filter((layer) => !patched.has(layer));
  for (const layer of unpatched) traceMethods(layer, note);
}

/**
 * Replaces the public methods and getters of an object or a prototype with proxies that note their calls.
 * @param {object} layer
 * @param {Note} maker The call that made the object.
 */
function traceMethods(layer, maker) {
  patched.add(layer);
  for (const [name, field] of Object.entries(Object.getOwnPropertyDescriptors(layer))) {
    if (name === "constructor" || name.startsWith("_") || !field.configurable) continue;
    if (field.get) {
      Object.defineProperty(layer, name, { ...field, get: tracedMethod(field.get, "get", name, maker) });
    } else if (typeof field.value === "function") {
      Object.defineProperty(layer, name, { ...field, value: tracedMethod(field.value, "call", name, maker) });
    }
  }
}

/**
 * Wraps a method or a getter in a proxy that notes each call as a step of its object.
 * @param {Function} method
 * @param {"call" | "get"} kind
 * @param {string} name
 * @param {Note} maker
 * @returns {any}
 */
function tracedMethod(method, kind, name, maker) {
  return new Proxy(method, {
    apply(target, self, args) {
      const run = () => Reflect.apply(target, self, args);
      const known = instances.get(self);
      if (isInside) return run();
      if (known === undefined) return observeUnknown(maker, name, run);
      known.steps += 1;
      const note = { module: known.note.module, of: known.note.id, [kind]: stringify(name) };
      return observe(note, args, run, self);
    },
  });
}

/** @param {any} value */
function hasMethods(value) {
  if (typeof value !== "object" || value === null) return false;
  if (Buffer.isBuffer(value) || types.isGeneratorObject(value)) return false;
  const fields = layers(value).flatMap((layer) => Object.entries(Object.getOwnPropertyDescriptors(layer)));
  return fields.some(([name, field]) => name !== "constructor" && typeof field.value === "function");
}

/**
 * Lists an object and its prototypes, up to the first built-in one.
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

// Installing the tracer

// A CommonJS module is traced by replacing its exports as soon as it has loaded.
const modulePrototype = /** @type {any} */ (Module).prototype;
const realLoad = modulePrototype.load;
modulePrototype.load = function (/** @type {string} */ file) {
  realLoad.call(this, file);
  tests.watchIfMocha(file, this.exports);
  const module = chosen.get(file);
  if (module !== undefined) this.exports = traced(this.exports, module, "");
};

// An ES module is traced by a module that tracer_hooks.cjs generates, which calls this global.
Object.defineProperty(globalThis, "_holdout_traced_", { value: traced });

// The thread that runs the hooks requires this file too, and must not register them again.
if (require("node:worker_threads").isMainThread) {
  output.tapStreams();
  tests.watchNodeTest();
  /** @type {any} */ (Module).register?.(`file://${__dirname}/tracer_hooks.cjs`, { data: [...chosen] });
}
