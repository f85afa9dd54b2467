// Lets the other side use instances of Node's stateful classes, such as streams, event emitters and generators.
//
// The twin of a stream has none of the stream's state, so the other side's own `Readable.prototype.pipe` would not work
// on it. It therefore inherits from the twin of a *facade*: an object that lists all methods of the class, and so has
// them run here. The facade inherits from the class's prototype, which keeps `instanceof` true on both sides.
"use strict";

const INTERNAL_NAME = /^_(events|eventsCount|maxListeners|readableState|writableState|handle)$/;
const INTERNAL_SYMBOL_OF_EMITTER = /^(kCapture|shapeMode|kEmitting)$/;

class StatefulClasses {
  /** @param {import("./builtins.cjs").Builtins} builtins */
  constructor(builtins) {
    this.builtins = builtins;
    /** @type {WeakMap<object, object>} */
    this.facadesByPrototype = new WeakMap();
    /** @type {WeakSet<object>} */
    this.facades = new WeakSet();
    /**
     * The methods, getters and setters that the facades list.
     * @type {WeakSet<Function>}
     */
    this.methods = new WeakSet();
  }

  /**
   * Returns the name of the nearest stateful prototype that an object inherits from, if there is one.
   * @param {object} object
   */
  classOf(object) {
    for (let parent = Object.getPrototypeOf(object); parent !== null; parent = Object.getPrototypeOf(parent)) {
      const builtin = this.builtins.byValue.get(parent);
      if (builtin !== undefined) return builtin.isStateful ? builtin.name : undefined;
    }
    return undefined;
  }

  /**
   * Returns what the twin of one of this side's objects is to inherit from.
   * @param {object} object
   * @returns {object | null}
   */
  prototypeToShow(object) {
    const prototype = Object.getPrototypeOf(object);
    if (!this.builtins.byValue.get(prototype)?.isStateful || this.facades.has(object)) return prototype;
    return this.facadesByPrototype.get(prototype) ?? this.makeFacade(prototype);
  }

  /**
   * Undoes `prototypeToShow`.
   * @param {object | null} shown
   */
  realPrototype(shown) {
    return shown !== null && this.facades.has(shown) ? Object.getPrototypeOf(shown) : shown;
  }

  /** @param {object} prototype */
  makeFacade(prototype) {
    const facade = Object.create(prototype);
    // The last prototype of the chain is `Object.prototype`, which works on any object.
    for (let parent = prototype; Object.getPrototypeOf(parent) !== null; parent = Object.getPrototypeOf(parent)) {
      for (const key of Reflect.ownKeys(parent)) {
        const descriptor = /** @type {PropertyDescriptor} */ (Reflect.getOwnPropertyDescriptor(parent, key));
        const methods = [descriptor.value, descriptor.get, descriptor.set].filter((part) => typeof part === "function");
        if (key === "constructor" || methods.length === 0 || Object.hasOwn(facade, key)) continue;
        Object.defineProperty(facade, key, descriptor);
        for (const method of methods) this.methods.add(method);
      }
    }
    this.facades.add(facade);
    this.facadesByPrototype.set(prototype, facade);
    return facade;
  }
}

/**
 * Tells whether an instance is mostly Node's, as a socket is. A plain event emitter is mostly its subclass's.
 * @param {string | undefined} className
 */
function isMostlyState(className) {
  return className !== undefined && className !== "EventEmitter.prototype";
}

/**
 * Tells whether a key holds Node's own state of an instance, which stays on its side.
 * @param {string} className
 * @param {string | symbol} key
 */
function isInternalKey(className, key) {
  if (typeof key === "string") return INTERNAL_NAME.test(key);
  return isMostlyState(className) || INTERNAL_SYMBOL_OF_EMITTER.test(key.description ?? "");
}

module.exports = { StatefulClasses, isInternalKey, isMostlyState };
