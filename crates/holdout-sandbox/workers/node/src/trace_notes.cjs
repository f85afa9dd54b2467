// Writes down the arguments and results that a project's tests saw, without disturbing those.
// authoring/record/trace.rs describes the lines.
"use strict";

const { openSync, writeSync } = require("node:fs");
const { types } = require("node:util");
const { Ready } = require("./forms.cjs");
const output = require("./output.cjs");
const parts = require("./parts.cjs");
const values = require("./values.cjs");

// Tests remove these, to see a library do without.
const { stringify } = JSON;
const { getOwnPropertySymbols } = Object;
const MAX_DEPTH = 128;
// trace.rs has the same limit.
const MAX_STEPS = 200;
const CONSOLE_METHODS = ["log", "info", "debug", "warn", "error", "table", "dir"];

/** @typedef {Record<string, string>} Note Its fields are JSON already. */
/** @typedef {(work: () => void) => void} Unobserved */

const calls = openSync("/workspace/.holdout-record/calls", "a");
const runId = `${process.pid}-${process.hrtime.bigint()}`;
const realConsole = CONSOLE_METHODS.map((name) => Reflect.get(console, name));
/** @type {WeakMap<object, { note: Note, steps: number }>} The objects that noted calls have made. */
const instances = new WeakMap();
/** @type {(() => void)[]} */
const readsAtExit = [];
let lastNumber = 0;

function newId() {
  return stringify(`${runId}-${++lastNumber}`);
}

/** @param {Note} note */
function write(note) {
  quietly(() => writeSync(calls, `${asJson(note)}\n`));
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
 * The form of a value that a worker can make again. None of the value's own code runs.
 * @param {any} value
 * @param {string} module
 * @returns {string}
 */
function argument(value, module, depth = 0) {
  if (depth > MAX_DEPTH) throw new TypeError("a value that holds itself");
  if (typeof value === "function" || typeof value === "symbol") throw new TypeError(`a ${typeof value}`);
  if (typeof value !== "object" || value === null) return values.encode(value);
  if (types.isProxy(value)) throw new TypeError("a proxy");
  const prototype = Object.getPrototypeOf(value);
  const isLeaf = [Date, RegExp, ArrayBuffer, URL].some((type) => prototype === type.prototype);
  const isView = Buffer.isBuffer(value) || (ArrayBuffer.isView(value) && parts.isBuiltInPrototype(prototype));
  if (isLeaf || isView) return values.encode(value);
  /** @param {any} item */
  const inner = (item) => argument(item, module, depth + 1);
  if (prototype === Set.prototype) return `{"$holdout":"set","value":${inner([...value])}}`;
  if (prototype === Map.prototype) return `{"$holdout":"map","value":${inner([...value])}}`;
  const fields = Object.entries(Object.getOwnPropertyDescriptors(value));
  const hasSymbols = getOwnPropertySymbols(value).length > 0;
  if (prototype === Array.prototype && !hasSymbols && value.length <= values.MAX_BYTES) {
    const hasOnlyItems = fields.every(([key, field]) => "value" in field && /^(\d+|length)$/.test(key));
    const item = (/** @type {any} */ it, /** @type {number} */ index) =>
      index in value ? inner(it) : '{"$holdout":"hole"}';
    if (hasOnlyItems) return `[${Array.from(value, item).join(",")}]`;
  }
  const isPlain =
    !hasSymbols && fields.every(([key, field]) => "value" in field && field.enumerable && key !== "$holdout");
  if ((prototype === Object.prototype || prototype === null) && isPlain && !instances.has(value)) {
    return `{${fields.map(([key, field]) => `${stringify(key)}:${inner(field.value)}`).join(",")}}`;
  }
  const { note, steps } = instances.get(value) ?? {};
  if (note?.args && note.module === module && steps === 0 && !note.subclass) {
    return `{"$holdout":"new","value":{"export":${note.export},"args":${note.args}}}`;
  }
  throw new TypeError(`a value of type ${parts.className(value)}`);
}

/**
 * Adds the outcome to the note, or has it written once it is known.
 * @param {Note} note
 * @param {any} result
 * @param {Unobserved} unobserved
 */
function noteResult(note, result, unobserved) {
  /** @param {Note} outcome */
  const later = (outcome) => write({ outcome_of: note.id, ...outcome });
  /**
   * @param {any} value
   * @param {(outcome: Note) => void} keep
   */
  const take = (value, keep) => {
    if (value instanceof Ready || runsNoCode(value, new Set())) return keep(returned(value));
    // A getter could change how the test ends, so it is read when the tests are over.
    if (readsAtExit.length === 0) process.on("exit", readAll);
    readsAtExit.push(() => unobserved(() => later({ ...returned(value), read_late: "true" })));
  };
  if (types.isPromise(result)) {
    // What is printed while a promise is pending may come from anywhere.
    const settled = (/** @type {any} */ value) =>
      take(value, (outcome) => later({ ...outcome, output_stubbed: "true" }));
    Promise.prototype.then.call(result, settled, (error) => unobserved(() => later(threw(error))));
  } else if (types.isGeneratorObject(result)) {
    watchItems(
      result,
      (items) => take(items, later),
      (error) => unobserved(() => later(threw(error))),
    );
  } else {
    take(result, (outcome) => Object.assign(note, outcome, { output_stubbed: `${isOutputStubbed()}` }));
  }
}

function readAll() {
  for (const read of readsAtExit.splice(0)) read();
}

/**
 * Notes a generator's items as the test takes them.
 * @param {any} generator
 * @param {(items: any[]) => void} onEnd
 * @param {(error: any) => void} onError
 */
function watchItems(generator, onEnd, onError) {
  /** @type {any[]} */
  const items = [];
  const { next } = generator;
  const seen = (/** @type {IteratorResult<any>} */ step) => (step.done ? onEnd(items) : items.push(step.value));
  /** @param {any[]} args */
  const value = (...args) => {
    try {
      const step = Reflect.apply(next, generator, args);
      if (types.isPromise(step)) /** @type {Promise<any>} */ (step).then(seen, onError);
      else seen(step);
      return step;
    } catch (error) {
      onError(error);
      throw error;
    }
  };
  quietly(() => Object.defineProperty(generator, "next", { value, configurable: true, writable: true }));
}

/**
 * Whether writing the value would call no getter, view or iterator.
 * @param {any} value
 * @param {Set<object>} checked
 * @returns {boolean}
 */
function runsNoCode(value, checked) {
  if (typeof value !== "object" || value === null || checked.has(value) || ArrayBuffer.isView(value)) return true;
  if (types.isProxy(value) || checked.size > 100000) return false;
  checked.add(value);
  const isPassive = () => {
    const hasContents = [Array, Set, Map, Date, RegExp].some((type) => value instanceof type);
    const own = Reflect.ownKeys(value).map((key) => Object.getOwnPropertyDescriptor(value, key) ?? {});
    if (own.some((field) => field.get) || parts.isIterator(value, Symbol.iterator)) return false;
    const { properties, views } = parts.partsOf(value, hasContents);
    if (!parts.isPlain(value) && (views.size > 0 || properties.some((key) => !Object.hasOwn(value, key)))) return false;
    const items = value instanceof Set || value instanceof Map ? [...value] : [];
    return [...own.map((field) => field.value), ...items].every((item) => runsNoCode(item, checked));
  };
  return quietly(isPassive) === true;
}

/**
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
 * @param {any} error
 * @returns {Note}
 */
function threw(error) {
  return { threw: stringify(values.errorTypes(error)), fields: values.errorFields(error) };
}

/**
 * @param {Note} note
 * @param {any[]} args
 */
function noteChangedArguments(note, args) {
  if (quietly(() => argument(args, note.module)) === note.args) return;
  const outcome = runsNoCode(args, new Set()) ? returned(args) : { no_form: '"an argument has gained a getter"' };
  note.args_after = asJson(outcome);
}

/**
 * Notes what a step has made of its object. Private fields would be in its form, and must stay free to change.
 * @param {Note} note
 * @param {any} self
 */
function noteState(note, self) {
  if ((instances.get(self)?.steps ?? 0) > MAX_STEPS || !runsNoCode(self, new Set())) return;
  const state = asJson(returned(self));
  if (!/[{,]"_[^"]*":/.test(state)) note.state = state;
}

/** @param {Note} note */
function asJson(note) {
  return `{${Object.entries(note).map(([key, json]) => `"${key}":${json}`)}}`;
}

/** Whether a mock of the test's gets what the call prints. */
function isOutputStubbed() {
  const isReplaced = CONSOLE_METHODS.some((name, index) => Reflect.get(console, name) !== realConsole[index]);
  return isReplaced || !output.taps.has(process.stdout.write) || !output.taps.has(process.stderr.write);
}

module.exports = { argument, instances, newId, noteChangedArguments, noteResult, noteState, quietly, threw, write };
