// Writes the tracer's notes: the arguments and the results that a project's tests saw. It must not change how a test
// ends, so it runs none of a value's own code while the tests run. src/authoring/record/trace.rs describes the lines.
"use strict";

const { openSync, writeSync } = require("node:fs");
const { types } = require("node:util");
const { Ready } = require("./forms.cjs");
const output = require("./output.cjs");
const parts = require("./parts.cjs");
const values = require("./values.cjs");

// These are saved, because tests remove them to check that a library works without them.
const { stringify } = JSON;
const { getOwnPropertySymbols } = Object;

const MAX_DEPTH = 128;
/** trace.rs has the same limit. */
const MAX_STEPS = 200;
/** A value with more objects than this is assumed to run code when it is written. */
const MAX_CHECKED_OBJECTS = 100000;
const CONSOLE_METHODS = ["log", "info", "debug", "warn", "error", "table", "dir"];

/** @typedef {Record<string, string>} Note One line of the file. Its values are JSON text already. */
/** @typedef {(work: () => void) => void} Unobserved Runs work whose calls to the library are not noted. */

const callsFile = openSync("/workspace/.holdout-record/calls", "a");
const runId = `${process.pid}-${process.hrtime.bigint()}`;
const realConsole = CONSOLE_METHODS.map((name) => Reflect.get(console, name));
/**
 * For each object that a noted call has made: that call's note, and how many steps the tests have taken on the object.
 * @type {WeakMap<object, { note: Note, steps: number }>}
 */
const instances = new WeakMap();
/** @type {(() => void)[]} The reads of results that must wait until the tests are over. */
const readsAtExit = [];
let lastNumber = 0;

function newId() {
  lastNumber += 1;
  return stringify(`${runId}-${lastNumber}`);
}

/** @param {Note} note */
function write(note) {
  quietly(() => writeSync(callsFile, `${asJson(note)}\n`));
}

/**
 * Returns what the work returns, or undefined if it throws.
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
 * Writes an argument in a form from which a worker can make it again. None of the value's own code runs. If there is no
 * such form, this throws an error whose message names the obstacle.
 * @param {any} value
 * @param {string} module The module that is being called, as JSON.
 * @returns {string}
 */
function encodeArgument(value, module, depth = 0) {
  if (depth > MAX_DEPTH) throw new TypeError("a value that holds itself");
  if (typeof value === "function" || typeof value === "symbol") throw new TypeError(`a ${typeof value}`);
  if (typeof value !== "object" || value === null) return values.encode(value);
  if (types.isProxy(value)) throw new TypeError("a proxy");

  const prototype = Object.getPrototypeOf(value);
  const isLeaf = [Date, RegExp, ArrayBuffer, URL].some((type) => prototype === type.prototype);
  const isBinary = Buffer.isBuffer(value) || (ArrayBuffer.isView(value) && parts.isBuiltInPrototype(prototype));
  if (isLeaf || isBinary) return values.encode(value);

  /** @param {any} item */
  const encodeItem = (item) => encodeArgument(item, module, depth + 1);
  if (prototype === Set.prototype) return `{"$holdout":"set","value":${encodeItem([...value])}}`;
  if (prototype === Map.prototype) return `{"$holdout":"map","value":${encodeItem([...value])}}`;

  const fields = Object.entries(Object.getOwnPropertyDescriptors(value));
  const hasSymbols = getOwnPropertySymbols(value).length > 0;
  const isArray = prototype === Array.prototype && !hasSymbols && value.length <= values.MAX_BYTES;
  if (isArray && fields.every(isArrayField)) {
    const items = Array.from(value, (item, index) => (index in value ? encodeItem(item) : '{"$holdout":"hole"}'));
    return `[${items.join(",")}]`;
  }

  const isLiteral = (prototype === Object.prototype || prototype === null) && !hasSymbols && fields.every(isPlainField);
  if (isLiteral && !instances.has(value)) {
    const members = fields.map(([key, field]) => `${stringify(key)}:${encodeItem(field.value)}`);
    return `{${members.join(",")}}`;
  }
  return encodeInstance(value, module);
}

/** @param {[string, PropertyDescriptor]} entry */
function isArrayField([key, field]) {
  return "value" in field && /^(\d+|length)$/.test(key);
}

/** @param {[string, PropertyDescriptor]} entry */
function isPlainField([key, field]) {
  return "value" in field && field.enumerable && key !== "$holdout";
}

/**
 * Writes an instance as the call that made it. That gives the same object only if the call went straight to an export
 * of this module, and no step has been taken on the object since.
 * @param {object} value
 * @param {string} module
 */
function encodeInstance(value, module) {
  const { note, steps } = instances.get(value) ?? {};
  if (note?.args && note.module === module && steps === 0 && !note.subclass) {
    return `{"$holdout":"new","value":{"export":${note.export},"args":${note.args}}}`;
  }
  throw new TypeError(`a value of type ${parts.className(value)}`);
}

/**
 * Adds a call's outcome to its note. An outcome that is not known yet, as that of a promise or a generator, gets a line
 * of its own later.
 * @param {Note} note
 * @param {any} result
 * @param {Unobserved} unobserved
 */
function noteResult(note, result, unobserved) {
  /** @param {Note} outcome */
  const writeOutcome = (outcome) => write({ outcome_of: note.id, ...outcome });
  /** @param {any} error */
  const writeError = (error) => unobserved(() => writeOutcome(threw(error)));
  /**
   * Passes the value's outcome to `keep` if it can be read at once. A getter could change how the test ends, so a value
   * that would run code is read when the tests are over.
   * @param {any} value
   * @param {(outcome: Note) => void} keep
   */
  const readWhenSafe = (value, keep) => {
    if (value instanceof Ready || runsNoCode(value, new Set())) return keep(returned(value));
    readAtExit(() => unobserved(() => writeOutcome({ ...returned(value), read_late: "true" })));
  };

  if (types.isPromise(result)) {
    // What is printed while a promise is pending may come from anywhere, so the call's output counts as not seen.
    /** @param {any} value */
    const onResolved = (value) =>
      readWhenSafe(value, (outcome) => writeOutcome({ ...outcome, output_stubbed: "true" }));
    Promise.prototype.then.call(result, onResolved, writeError);
  } else if (types.isGeneratorObject(result)) {
    watchItems(result, (items) => readWhenSafe(items, writeOutcome), writeError);
  } else {
    readWhenSafe(result, (outcome) => Object.assign(note, outcome, { output_stubbed: `${isOutputStubbed()}` }));
  }
}

/** @param {() => void} read */
function readAtExit(read) {
  if (readsAtExit.length === 0) process.on("exit", runReadsAtExit);
  readsAtExit.push(read);
}

function runReadsAtExit() {
  for (const read of readsAtExit.splice(0)) read();
}

/**
 * Collects a generator's items as the test takes them, by replacing its `next`.
 * @param {any} generator
 * @param {(items: any[]) => void} onEnd
 * @param {(error: any) => void} onError
 */
function watchItems(generator, onEnd, onError) {
  /** @type {any[]} */
  const items = [];
  const { next } = generator;
  /** @param {IteratorResult<any>} step */
  const onStep = (step) => {
    if (step.done) onEnd(items);
    else items.push(step.value);
  };
  /** @param {any[]} args */
  const watchedNext = (...args) => {
    try {
      const step = Reflect.apply(next, generator, args);
      if (types.isPromise(step)) /** @type {Promise<any>} */ (step).then(onStep, onError);
      else onStep(step);
      return step;
    } catch (error) {
      onError(error);
      throw error;
    }
  };
  quietly(() => Object.defineProperty(generator, "next", { value: watchedNext, configurable: true, writable: true }));
}

/**
 * Tells whether the value can be written without calling a getter, a view or an iterator.
 * @param {any} value
 * @param {Set<object>} checked The objects that have been met so far.
 * @returns {boolean}
 */
function runsNoCode(value, checked) {
  if (typeof value !== "object" || value === null) return true;
  if (checked.has(value) || ArrayBuffer.isView(value)) return true;
  if (types.isProxy(value) || checked.size > MAX_CHECKED_OBJECTS) return false;
  checked.add(value);
  return quietly(() => partsRunNoCode(value, checked)) === true;
}

/**
 * @param {any} value An object that is not a proxy.
 * @param {Set<object>} checked
 * @returns {boolean}
 */
function partsRunNoCode(value, checked) {
  const hasContents = [Array, Set, Map, Date, RegExp].some((type) => value instanceof type);
  const own = Reflect.ownKeys(value).map((key) => Object.getOwnPropertyDescriptor(value, key) ?? {});
  if (own.some((field) => field.get) || parts.isIterator(value, Symbol.iterator)) return false;
  const { properties, views } = parts.partsOf(value, hasContents);
  if (!parts.isPlain(value)) {
    const hasComputedParts = views.size > 0 || properties.some((key) => !Object.hasOwn(value, key));
    if (hasComputedParts) return false;
  }
  const items = value instanceof Set || value instanceof Map ? [...value] : [];
  const stored = [...own.map((field) => field.value), ...items];
  return stored.every((item) => runsNoCode(item, checked));
}

/**
 * Makes the outcome for a returned value.
 * @param {any} value
 * @returns {Note}
 */
function returned(value) {
  try {
    return { returned: values.encode(value) };
  } catch (error) {
    return { no_form: stringify(`${/** @type {any} */ (error)?.message}`) };
  }
}

/**
 * Makes the outcome for a thrown value.
 * @param {any} error
 * @returns {Note}
 */
function threw(error) {
  return { threw: stringify(values.errorTypes(error)), fields: values.errorFields(error) };
}

/**
 * Adds the arguments to the note once more, if the call has changed them.
 * @param {Note} note
 * @param {any[]} args
 */
function noteChangedArguments(note, args) {
  const argsAfter = quietly(() => encodeArgument(args, note.module));
  if (argsAfter === note.args) return;
  const outcome = runsNoCode(args, new Set()) ? returned(args) : { no_form: '"an argument has gained a getter"' };
  note.args_after = asJson(outcome);
}

/**
 * Adds to a step's note the state in which the step has left its object. A state with private fields is left out,
 * because those must stay free to change.
 * @param {Note} note
 * @param {any} self
 */
function noteState(note, self) {
  const steps = instances.get(self)?.steps ?? 0;
  if (steps > MAX_STEPS || !runsNoCode(self, new Set())) return;
  const state = asJson(returned(self));
  const hasPrivateField = /[{,]"_[^"]*":/.test(state);
  if (!hasPrivateField) note.state = state;
}

/** @param {Note} note */
function asJson(note) {
  const members = Object.entries(note).map(([key, json]) => `"${key}":${json}`);
  return `{${members.join(",")}}`;
}

/** Tells whether the test has mocked the console or a stream, so that the tracer cannot see what a call prints. */
function isOutputStubbed() {
  const isReplaced = CONSOLE_METHODS.some((name, index) => Reflect.get(console, name) !== realConsole[index]);
  return isReplaced || !output.taps.has(process.stdout.write) || !output.taps.has(process.stderr.write);
}

module.exports = {
  encodeArgument,
  instances,
  newId,
  noteChangedArguments,
  noteResult,
  noteState,
  quietly,
  threw,
  write,
};
