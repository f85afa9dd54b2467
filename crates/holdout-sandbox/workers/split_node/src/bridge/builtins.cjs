// Names the objects that both processes have, such as `Array.prototype`. They cross by name and are never copied, so
// neither side can change the other's.
"use strict";

const EventEmitter = require("node:events");

/** The methods of these classes work on a twin as they do on its original. */
const DATA_CLASSES =
  `Object Array Boolean Number String Symbol BigInt Date RegExp Map Set Promise ArrayBuffer Buffer URL
  Error AggregateError EvalError RangeError ReferenceError SyntaxError TypeError URIError
  Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array Float32Array Float64Array
  BigInt64Array BigUint64Array`.split(/\s+/);

/** An instance of these has state that cannot be copied, so its methods have to run beside the original. */
const STATEFUL_CLASSES = `WeakMap WeakSet WeakRef DataView AbortController AbortSignal Event EventTarget URLSearchParams
  TextDecoder TextEncoder`.split(/\s+/);
const STREAM_CLASSES = ["Stream", "Readable", "Writable", "Duplex", "Transform", "PassThrough"];

/** These are stateful too, and also lead out of the process. */
const SYSTEM_CLASSES = {
  child_process: ["ChildProcess"],
  fs: ["ReadStream", "WriteStream"],
  http: ["ClientRequest", "IncomingMessage", "Server", "ServerResponse"],
  net: ["Server", "Socket"],
};

/** The modules in which a test's spies and stubs reach the code. */
const MODULES = `child_process crypto dns fs fs/promises http https net os path readline timers timers/promises
  tty`.split(/\s+/);

/** This is run in a realm to find the prototypes that have no global name. */
const UNNAMED_PROTOTYPES = `({
  functions: { Function() {}, async AsyncFunction() {}, *GeneratorFunction() {}, async *AsyncGeneratorFunction() {} },
  iterators: {
    Generator: (function* () {}).prototype,
    AsyncGenerator: (async function* () {}).prototype,
    ArrayIterator: [].values(),
    MapIterator: new Map().values(),
    SetIterator: new Set().values(),
    StringIterator: ""[Symbol.iterator](),
    RegExpStringIterator: "".matchAll(/./g),
  },
})`;

/**
 * @typedef {object} Builtin
 * @property {string} name
 * @property {any} value
 * @property {boolean} isStateful Whether it is the prototype of a stateful class.
 * @property {boolean} isPowerful Whether it can do more than compute, and so may be a way out for the code.
 */

class Builtins {
  constructor() {
    /** @type {Map<string, Builtin>} */
    this.byName = new Map();
    /** @type {WeakMap<object, Builtin>} */
    this.byValue = new WeakMap();
    this.addModules();
  }

  /**
   * Makes each name stand for the object of this realm. Jest makes a realm for each file of tests. The objects of
   * earlier realms keep their names, because Node's own modules go on making instances of the first.
   * @param {any} global
   * @param {(source: string) => any} evaluate Runs source in the realm.
   */
  useRealm(global, evaluate) {
    for (const name of DATA_CLASSES) this.addClass(name, global[name]);
    for (const name of STATEFUL_CLASSES) this.addClass(name, global[name], { isStateful: true });
    const { functions, iterators } = evaluate(UNNAMED_PROTOTYPES);
    for (const name in functions) this.add(`${name}.prototype`, Object.getPrototypeOf(functions[name]));
    for (const name in iterators) {
      this.add(`${name}.prototype`, Object.getPrototypeOf(iterators[name]), { isStateful: true });
    }
    for (const name of ["JSON", "Math", "console"]) this.add(name, global[name]);
    for (const name of ["Function", "Reflect", "process"]) this.add(name, global[name], { isPowerful: true });
    for (const name of ["env", "stdin", "stdout", "stderr"]) {
      this.add(`process.${name}`, global.process[name], { isPowerful: true });
    }
    this.add("globalThis", global, { isPowerful: true });
  }

  /**
   * Returns the object of the current realm that has this name.
   * @param {string} name
   */
  get(name) {
    return this.byName.get(name)?.value;
  }

  addModules() {
    this.addClass("EventEmitter", EventEmitter, { isStateful: true });
    for (const name of STREAM_CLASSES) {
      this.addClass(name, /** @type {any} */ (require("node:stream"))[name], { isStateful: true });
    }
    for (const [module, names] of Object.entries(SYSTEM_CLASSES)) {
      for (const name of names) {
        this.addClass(`${module}.${name}`, require(`node:${module}`)[name], { isStateful: true, isPowerful: true });
      }
    }
    for (const module of MODULES) this.add(`node:${module}`, require(`node:${module}`), { isPowerful: true });
  }

  /**
   * @param {string} name
   * @param {Function | undefined} constructorFunction
   * @param {Partial<Builtin>} traits
   */
  addClass(name, constructorFunction, traits = {}) {
    this.add(name, constructorFunction, { ...traits, isStateful: false });
    this.add(`${name}.prototype`, constructorFunction?.prototype, { isStateful: traits.isStateful });
  }

  /**
   * @param {string} name
   * @param {any} value It is undefined where the realm lacks it, as jsdom's lacks some of Node's globals.
   * @param {Partial<Builtin>} traits
   */
  add(name, value, { isStateful = false, isPowerful = false } = {}) {
    if (value === undefined) return;
    const builtin = { name, value, isStateful, isPowerful };
    this.byName.set(name, builtin);
    this.byValue.set(value, builtin);
  }
}

module.exports = { Builtins, MODULES };
