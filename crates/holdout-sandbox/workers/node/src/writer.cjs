// Walks a result and builds its form, as docs/values.md describes.
//
// The walk has two phases. The first writes what the value stores, all of which must have a form. The second adds what
// getters and views compute, starting with the instances nearest the top. A computed part that has no form is only
// marked `unseen`, because the plan's expectation may not need it.
"use strict";

const forms = require("./forms.cjs");
const parts = require("./parts.cjs");
const routes = require("./routes.cjs");

const { MAX_BYTES, NoForm, Ready, TAG, TOO_LARGE, tag, unseen } = forms;
const { stringify } = JSON;

const MAX_DEPTH = 128;
/** Roughly how many bytes the tag and the keys of one instance take. */
const INSTANCE_BYTES = 48;

/** @typedef {import("./forms.cjs").Form} Form */
/** @typedef {import("./routes.cjs").Place} Place */
/** @typedef {import("./parts.cjs").Parts} Parts */
/** @typedef {(place: Place) => Form} WriteContents */

/** @type {WeakMap<Function, string>} The names of the case's tools, which are the only functions that have a form. */
const toolNames = new WeakMap();

/** Pairs an iterator with the items that the worker has already taken from it. */
class Collected {
  /**
   * @param {any} iterator
   * @param {any[]} items
   */
  constructor(iterator, items) {
    this.iterator = iterator;
    this.items = items;
  }
}

/** Writes one value. A writer cannot be used again, because it keeps that value's size and the instances in it. */
class Writer {
  bytesLeft = MAX_BYTES;
  /** @type {Set<object>} The instances that have been written in full. */
  written = new Set();
  /** @type {(() => void)[]} The second phase's queue. Each task adds one instance's getters and views to its form. */
  deferred = [];
  /** @type {Map<string, any>[]} */
  instanceForms = [];
  /** @type {Map<object, boolean>} Whether a loop of getters is endless, keyed by the loop's last hop. */
  endlessLoops = new Map();

  /**
   * Runs both phases, and returns the value's finished form.
   * @param {any} value
   */
  writeWhole(value) {
    const form = this.write(value, routes.TOP);
    // A task that meets more instances adds their tasks to the end of the queue, and this loop runs those too.
    for (const addComputed of this.deferred) addComputed();
    return form;
  }

  /** Replaces all getters and views with an `unseen` marker. A form that came out too large may fit without them. */
  dropComputed() {
    for (const form of this.instanceForms) {
      const hadViews = form.delete("views");
      if (hadViews || form.has("properties")) {
        form.set("properties", new Map([["[all]", unseen(TOO_LARGE)]]));
      }
    }
  }

  /**
   * Writes what a value stores, and defers its getters and views. Throws `NoForm` if a stored part has no form.
   * @param {any} value
   * @param {Place} place
   * @returns {Form}
   */
  write(value, place) {
    this.spend(typeof value === "string" ? value.length : 2);
    switch (typeof value) {
      case "string":
      case "boolean":
        return stringify(value);
      case "number":
        return forms.number(value);
      case "bigint":
        return tag("bigint", `"${value}"`);
      case "undefined":
        return tag("undefined");
      case "symbol":
        return symbol(value);
      case "function":
        if (toolNames.has(value)) return tag("tool", stringify(toolNames.get(value)));
        throw new NoForm("the result holds a function");
      default:
        if (value === null) return "null";
        if (value instanceof Ready) return value.form;
        return this.object(value, place);
    }
  }

  /**
   * Counts an estimate of a part's size against the limit, so that a huge value is refused before all of it is walked.
   * @param {number} size
   */
  spend(size) {
    this.bytesLeft -= size;
    if (this.bytesLeft < 0) throw new NoForm(TOO_LARGE);
  }

  /**
   * Writes an object of any kind: an iterator, a plain object, a built-in container or an instance.
   * @param {any} given
   * @param {Place} outer
   */
  object(given, outer) {
    const value = given instanceof Collected ? given.iterator : given;
    const cycleStart = outer.parents.indexOf(value);
    if (cycleStart >= 0) return cycle(value, outer.parents.slice(cycleStart), outer);
    if (outer.parents.length >= MAX_DEPTH) throw new NoForm("the result is deeper than the limit of 128 levels");

    const place = { ...outer, parents: [...outer.parents, value] };
    if (given instanceof Collected) return this.iterator(value, given.items, place);
    if (parts.isIterator(value, Symbol.iterator)) return this.iterator(value, parts.listed(value), place);
    if (parts.isPlain(value)) {
      const fields = this.fields(value, Object.keys(value), () => place);
      return fields.has(TAG) ? tag("object", fields) : fields;
    }
    const writeContents = this.contentsWriter(value);
    if (writeContents && hasOnlyContents(value)) return writeContents(place);
    return this.instance(value, writeContents, place);
  }

  /**
   * @param {any} value
   * @param {string[]} keys
   * @param {(key: string) => Place} placeOf
   */
  fields(value, keys, placeOf) {
    this.spend(keys.reduce((size, key) => size + key.length, 0));
    return new Map(keys.map((key) => [key, this.write(value[key], placeOf(key))]));
  }

  /**
   * Chooses how to write the contents of a built-in type or of its subclass, such as an array's items or a date's time.
   * Returns undefined for any other value.
   * @param {any} value
   * @returns {WriteContents | undefined}
   */
  contentsWriter(value) {
    if (Array.isArray(value)) return (place) => this.array(value, place);
    if (value instanceof Set) return (place) => tag("set", this.items(value, place));
    if (value instanceof Map) return (place) => tag("map", this.pairs(value, place));
    if (value instanceof Date) return () => date(value);
    if (value instanceof RegExp) return () => tag("regexp", stringify({ source: value.source, flags: value.flags }));
    if (Buffer.isBuffer(value)) return () => forms.bytes(value);
    if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return (place) => this.typedArray(value, place);
    if (isBoxedPrimitive(value)) return (place) => this.write(value.valueOf(), place);
    if (value[Symbol.toStringTag] === "URL" && value instanceof URL) return () => tag("url", stringify(value.href));
    return undefined;
  }

  /**
   * @param {any[]} value
   * @param {Place} place
   */
  array(value, place) {
    if (value.length > MAX_BYTES / 2) throw new NoForm(TOO_LARGE);
    const items = [];
    for (let index = 0; index < value.length; index++) {
      items.push(index in value ? this.write(value[index], place) : tag("hole"));
    }
    return items;
  }

  /**
   * @param {Iterable<any>} value
   * @param {Place} place
   * @returns {Form[]}
   */
  items(value, place) {
    return parts.listed(value).map((item) => this.write(item, place));
  }

  /**
   * @param {Map<any, any>} value
   * @param {Place} place
   */
  pairs(value, place) {
    return parts.listed(value).map(([key, item]) => [this.write(key, place), this.write(item, place)]);
  }

  /**
   * @param {any} value
   * @param {Place} place
   */
  typedArray(value, place) {
    const type = Object.prototype.toString.call(value).slice("[object ".length, -1);
    const isBytes = ["Uint8Array", "ArrayBuffer", "DataView"].includes(type);
    const items = isBytes ? forms.bytes(value) : this.items(value, place);
    return tag("typed_array", new Map().set("type", stringify(type)).set("items", items));
  }

  /**
   * Writes an iterator as a plain list of its items. One that has public properties too, such as a total, is written
   * as an instance.
   * @param {any} value
   * @param {any[]} items
   * @param {Place} place
   */
  iterator(value, items, place) {
    const written = items.map((item) => this.write(item, place));
    const { fields, properties } = parts.partsOf(value, true);
    const names = [...fields, ...properties].filter((key) => typeof key === "string" && !key.startsWith("_"));
    const shown = this.properties(value, names, place);
    if (shown.size === 0) return written;

    const form = new Map();
    form.set("class", stringify(parts.className(value)));
    form.set("contents", written);
    form.set("properties", shown);
    return tag("instance", form);
  }

  /**
   * Writes an instance's class, contents and fields, and arranges for its getters and views to be added.
   * @param {any} value
   * @param {WriteContents | undefined} writeContents
   * @param {Place} outer
   */
  instance(value, writeContents, outer) {
    const name = parts.className(value);
    if (outer.isBrief) return tag("cut", stringify(name));
    this.spend(INSTANCE_BYTES);

    // A brief instance gives the instances inside it only by class. Without that, objects that point at each other
    // would be written once for every way to reach them.
    const isBrief = outer.isComputed && (this.written.has(value) || this.isEndless(value, outer));
    if (!isBrief) this.written.add(value);
    const place = { ...outer, isBrief };

    const hasContents = writeContents !== undefined;
    const shown = parts.partsOf(value, hasContents);
    const isError = value instanceof Error;
    const computesState = shown.views.size > 0 || (!shown.hasNativeState && shown.properties.length > 0);
    const showsNothing = !hasContents && !isError && !computesState && shown.fields.length === 0;
    if (shown.isOpaque && showsNothing) throw new NoForm(hiddenStateMessage(name));

    /** @type {Map<string, any>} */
    const form = new Map([["class", stringify(name)]]);
    this.instanceForms.push(form);
    if (hasContents) {
      const contentsPlace = routes.afterStored(place, value, (self) => self);
      form.set("contents", writeContents(contentsPlace));
    }
    // An expectation may name only a container's contents or an error's class, so a field of theirs that has no form
    // must not fail the case. Their fields are therefore written as properties, which may be `unseen`.
    const areFieldsOptional = hasContents || isError;
    if (!areFieldsOptional && shown.fields.length > 0) {
      const placeOf = (/** @type {string} */ key) => routes.afterStored(place, value, (self) => self[key]);
      form.set("fields", this.fields(value, shown.fields, placeOf));
    }
    if (shown.isOpaque) form.set("opaque", "true");

    const addComputed = () => {
      const optionalFields = areFieldsOptional ? shown.fields : [];
      const properties = this.properties(value, [...optionalFields, ...shown.properties], place);
      if (shown.hasNativeState && !computesState) properties.set("[state]", unseen(hiddenStateMessage(name)));
      if (properties.size > 0) form.set("properties", properties);
      if (shown.views.size > 0) form.set("views", this.views(value, shown.views, place));
    };
    if (isBrief) addComputed();
    else this.deferred.push(addComputed);
    return tag("instance", form);
  }

  /**
   * Tells whether the getters that led to this instance would go on making new ones for ever.
   * @param {object} value
   * @param {Place} place
   */
  isEndless(value, place) {
    const loop = routes.loopTo(place, value);
    const lastHop = loop.at(-1);
    if (lastHop === undefined) return false;
    if (!this.endlessLoops.has(lastHop)) this.endlessLoops.set(lastHop, routes.isEndless(loop));
    return this.endlessLoops.get(lastHop) === true;
  }

  /**
   * Reads and writes the given properties. One that throws or has no form is marked, and does not stop the others.
   * @param {any} value
   * @param {(string | symbol)[]} keys
   * @param {Place} place
   */
  properties(value, keys, place) {
    /** @type {Map<string, Form>} */
    const written = new Map();
    for (const key of keys) {
      const read = (/** @type {any} */ self) => self[key];
      const item = readSafely(read, value);
      // A property that gives a function is a method, and the results of methods are for steps to check.
      if (typeof item === "function" && !toolNames.has(item)) continue;
      let name = key.toString();
      // Two symbols may have the same description, and each needs a name of its own.
      while (written.has(name)) name += "'";
      written.set(name, this.writeOrMark(item, routes.afterComputed(place, value, read)));
    }
    return written;
  }

  /**
   * Calls and writes the given views. One that throws or has no form is marked, and does not stop the others.
   * @param {any} value
   * @param {Parts["views"]} views
   * @param {Place} place
   */
  views(value, views, place) {
    /** @param {(instance: any) => any} read */
    const writeView = (read) => this.writeOrMark(readSafely(read, value), routes.afterComputed(place, value, read));
    return new Map(Array.from(views, ([name, read]) => [name, writeView(read)]));
  }

  /**
   * Writes a part that the result can do without. If that fails, returns a marker that says why.
   * @param {any} value
   * @param {Place} place
   */
  writeOrMark(value, place) {
    try {
      return this.write(value, place);
    } catch (error) {
      return failureMarker(error);
    }
  }
}

/**
 * Writes a reference back to one of the value's own parents. Only a cycle that passes through an instance has a form.
 * @param {object} value
 * @param {object[]} members The parents, from the value's first appearance on.
 * @param {Place} place
 */
function cycle(value, members, place) {
  const hasInstance = place.hops.some((hop) => members.includes(hop.instance));
  if (hasInstance) return tag("cycle", `${members.length}`);
  throw new NoForm(`the result holds ${Array.isArray(value) ? "an array" : "an object"} that holds itself`);
}

/**
 * Tells whether a value is of a built-in class itself and has no added property, so that its contents are all of it.
 * @param {any} value
 */
function hasOnlyContents(value) {
  const prototype = Object.getPrototypeOf(value);
  if (isBoxedPrimitive(value) || prototype === null) return false;
  if (prototype !== Buffer.prototype && !parts.isBuiltInPrototype(prototype)) return false;
  // Keys are listed with the indices first, then names, then symbols, so the last key shows whether any was added.
  if (Array.isArray(value)) return Reflect.ownKeys(value).at(-1) === "length";
  const lastKey = Object.keys(value).at(-1) ?? "";
  return /^\d*$/.test(lastKey);
}

/** @param {any} value */
function isBoxedPrimitive(value) {
  return value instanceof String || value instanceof Number || value instanceof Boolean;
}

/** @param {symbol} value */
function symbol(value) {
  if (value.description === undefined) throw new NoForm("the result holds a symbol with no description");
  const description = stringify(value.description);
  return tag("instance", `{"class":"Symbol","properties":{"description":${description}},"opaque":true}`);
}

/** @param {Date} value */
function date(value) {
  if (Number.isNaN(Date.prototype.getTime.call(value))) {
    return tag("instance", '{"class":"Date","contents":"Invalid Date"}');
  }
  return tag("datetime", stringify(Date.prototype.toISOString.call(value)));
}

/**
 * Calls a getter or a view. If it throws, returns a finished marker in place of its value.
 * @param {(instance: any) => any} read
 * @param {any} value
 */
function readSafely(read, value) {
  try {
    const item = read(value);
    // A getter may make a promise for this read alone. Nobody else would handle its rejection, which ends the process.
    if (item instanceof Promise) item.catch(() => {});
    return item;
  } catch (error) {
    return new Ready(failureMarker(error));
  }
}

/**
 * Makes the marker for a part that failed: `unseen` if it has no form, and `threw` if the candidate's code threw.
 * @param {any} error
 */
function failureMarker(error) {
  if (error instanceof NoForm) return unseen(error.message);
  return tag("threw", stringify(parts.className(Object(error))));
}

/** @param {string} className */
function hiddenStateMessage(className) {
  return (
    `the result holds a value of type ${className}, which does not show its state; ` +
    "check it through steps, or give it a getter or toJSON"
  );
}

module.exports = { Collected, Writer, toolNames };
