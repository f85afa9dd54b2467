// Writes a result whole, as docs/values.md describes.
//
// What a value stores is written first, and must all have a form. Getters and views come after that, nearest first.
// One of those that has no form is marked `unseen`, since a written expectation may not need it.
"use strict";

const forms = require("./forms.cjs");
const parts = require("./parts.cjs");
const routes = require("./routes.cjs");

const { MAX_BYTES, NoForm, Ready, TAG, TOO_LARGE, tag, unseen } = forms;
const { stringify } = JSON;

const MAX_DEPTH = 128;
// About what the tag and the keys of one instance take.
const INSTANCE_BYTES = 48;

/** @typedef {import("./forms.cjs").Form} Form */
/** @typedef {import("./routes.cjs").Place} Place */

/** @type {WeakMap<Function, string>} */
const toolNames = new WeakMap();

/** An iterator, with the items that have been taken from it. */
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

/** For one value. */
class Writer {
  room = MAX_BYTES;
  /** @type {Set<object>} */
  written = new Set();
  /** @type {(() => void)[]} */
  waiting = [];
  /** @type {Map<string, any>[]} */
  instances = [];
  /** @type {Map<object, boolean>} By the last hop of a loop. */
  endless = new Map();

  /** @param {any} value */
  whole(value) {
    const form = this.write(value, routes.TOP);
    for (const addComputed of this.waiting) addComputed();
    return form;
  }

  /** For a form that came out too large. What the value stores may still fit. */
  dropComputed() {
    for (const form of this.instances) {
      if (form.delete("views") || form.has("properties"))
        form.set("properties", new Map([["[all]", unseen(TOO_LARGE)]]));
    }
  }

  /**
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
        if (value.description === undefined) throw new NoForm("the result holds a symbol with no description");
        return tag(
          "instance",
          `{"class":"Symbol","properties":{"description":${stringify(value.description)}},"opaque":true}`,
        );
      case "function":
        if (toolNames.has(value)) return tag("tool", stringify(toolNames.get(value)));
        throw new NoForm("the result holds a function");
      default:
        if (value === null) return "null";
        return value instanceof Ready ? value.form : this.enter(value, place);
    }
  }

  /** @param {number} size */
  spend(size) {
    this.room -= size;
    if (this.room < 0) throw new NoForm(TOO_LARGE);
  }

  /**
   * @param {any} given
   * @param {Place} outer
   */
  enter(given, outer) {
    const value = given instanceof Collected ? given.iterator : given;
    const start = outer.parents.indexOf(value);
    if (start >= 0) {
      const loop = outer.parents.slice(start);
      if (outer.hops.some((hop) => loop.includes(hop.instance))) return tag("cycle", `${loop.length}`);
      throw new NoForm(`the result holds ${Array.isArray(value) ? "an array" : "an object"} that holds itself`);
    }
    if (outer.parents.length >= MAX_DEPTH) throw new NoForm("the result is deeper than the limit of 128 levels");
    const place = { ...outer, parents: [...outer.parents, value] };
    if (given instanceof Collected) return this.iterator(value, given.items, place);
    if (parts.isIterator(value, Symbol.iterator)) return this.iterator(value, parts.listed(value), place);
    if (parts.isPlain(value)) {
      const fields = this.fields(value, Object.keys(value), () => place);
      return fields.has(TAG) ? tag("object", fields) : fields;
    }
    const writeContents = this.contentsOf(value);
    return writeContents && hasOnlyContents(value) ? writeContents(place) : this.instance(value, writeContents, place);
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
   * How to write the items of a value that is, or extends, one of the language's own.
   * @param {any} value
   * @returns {((place: Place) => Form) | undefined}
   */
  contentsOf(value) {
    /** @param {Iterable<any>} items */
    const list = (items) => (/** @type {Place} */ place) => parts.listed(items).map((item) => this.write(item, place));
    if (Array.isArray(value)) return (place) => this.array(value, place);
    if (value instanceof Set) return (place) => tag("set", list(value)(place));
    if (value instanceof Map) return (place) => tag("map", this.pairs(value, place));
    if (value instanceof Date) return () => date(value);
    if (value instanceof RegExp) return () => tag("regexp", stringify({ source: value.source, flags: value.flags }));
    if (Buffer.isBuffer(value)) return () => forms.bytes(value);
    if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return (place) => this.typedArray(value, place);
    if (value instanceof String || value instanceof Number || value instanceof Boolean) {
      return (place) => this.write(value.valueOf(), place);
    }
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
    const type = Object.prototype.toString.call(value).slice(8, -1);
    const isBytes = ["Uint8Array", "ArrayBuffer", "DataView"].includes(type);
    const items = isBytes ? forms.bytes(value) : parts.listed(value).map((item) => this.write(item, place));
    return tag("typed_array", new Map().set("type", stringify(type)).set("items", items));
  }

  /**
   * A plain list, unless the iterator has something to show beside its items, such as a total.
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
    const form = new Map().set("class", stringify(parts.className(value)));
    return tag("instance", form.set("contents", written).set("properties", shown));
  }

  /**
   * @param {any} value
   * @param {((place: Place) => Form) | undefined} writeContents
   * @param {Place} outer
   */
  instance(value, writeContents, outer) {
    const name = parts.className(value);
    if (outer.isBrief) return tag("cut", stringify(name));
    this.spend(INSTANCE_BYTES);
    // Without this, objects that point at each other would be written once for every way to reach them.
    const isBrief = outer.isComputed && (this.written.has(value) || this.isEndless(value, outer));
    if (!isBrief) this.written.add(value);
    const place = { ...outer, isBrief };
    const shown = parts.partsOf(value, writeContents !== undefined);
    const isError = value instanceof Error;
    const showsSome = shown.views.size > 0 || (!shown.hasNativeState && shown.properties.length > 0);
    if (!writeContents && !isError && shown.isOpaque && !showsSome && shown.fields.length === 0) {
      throw new NoForm(nothingShown(name));
    }

    /** @type {Map<string, any>} */
    const form = new Map([["class", stringify(name)]]);
    this.instances.push(form);
    if (writeContents)
      form.set(
        "contents",
        writeContents(
          routes.after(
            place,
            hop(value, (self) => self, false),
          ),
        ),
      );
    // A written expectation needs only the contents or the class, so there a field with no form must not stop it.
    const isBeside = writeContents !== undefined || isError;
    if (!isBeside && shown.fields.length > 0) {
      const placeOf = (/** @type {string} */ key) =>
        routes.after(
          place,
          hop(value, (self) => self[key], false),
        );
      form.set("fields", this.fields(value, shown.fields, placeOf));
    }
    if (shown.isOpaque) form.set("opaque", "true");
    const addComputed = () => {
      const properties = this.properties(value, [...(isBeside ? shown.fields : []), ...shown.properties], place);
      if (shown.hasNativeState && !showsSome) properties.set("[state]", unseen(nothingShown(name)));
      if (properties.size > 0) form.set("properties", properties);
      if (shown.views.size > 0) form.set("views", this.views(value, shown.views, place));
    };
    if (isBrief) addComputed();
    else this.waiting.push(addComputed);
    return tag("instance", form);
  }

  /**
   * @param {object} value
   * @param {Place} place
   */
  isEndless(value, place) {
    const loop = routes.loopTo(place, value);
    const last = loop.at(-1);
    if (last === undefined) return false;
    if (!this.endless.has(last)) this.endless.set(last, routes.isEndless(loop));
    return this.endless.get(last) === true;
  }

  /**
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
      // Symbols may have the same description.
      while (written.has(name)) name += "'";
      written.set(name, this.optional(item, routes.after(place, hop(value, read, true))));
    }
    return written;
  }

  /**
   * @param {any} value
   * @param {import("./parts.cjs").Parts["views"]} views
   * @param {Place} place
   */
  views(value, views, place) {
    /** @param {(instance: any) => any} read */
    const view = (read) => this.optional(readSafely(read, value), routes.after(place, hop(value, read, true)));
    return new Map(Array.from(views, ([name, read]) => [name, view(read)]));
  }

  /**
   * @param {any} value
   * @param {Place} place
   */
  optional(value, place) {
    try {
      return this.write(value, place);
    } catch (error) {
      return failure(error);
    }
  }
}

/**
 * @param {any} instance
 * @param {(instance: any) => any} read
 * @param {boolean} isComputed
 */
function hop(instance, read, isComputed) {
  return { instance, read, isComputed };
}

/**
 * Whether the value is of one of the language's own classes, with nothing added.
 * @param {any} value
 */
function hasOnlyContents(value) {
  const prototype = Object.getPrototypeOf(value);
  if (value instanceof String || value instanceof Number || value instanceof Boolean) return false;
  if (prototype === null || !(prototype === Buffer.prototype || parts.isBuiltInPrototype(prototype))) return false;
  // Named keys come after the indices, and symbols last.
  if (Array.isArray(value)) return Reflect.ownKeys(value).at(-1) === "length";
  return /^\d*$/.test(Object.keys(value).at(-1) ?? "");
}

/** @param {Date} value */
function date(value) {
  if (Number.isNaN(Date.prototype.getTime.call(value))) {
    return tag("instance", '{"class":"Date","contents":"Invalid Date"}');
  }
  return tag("datetime", stringify(Date.prototype.toISOString.call(value)));
}

/**
 * A getter that throws is recorded as that.
 * @param {(instance: any) => any} read
 * @param {any} value
 */
function readSafely(read, value) {
  try {
    const item = read(value);
    // Nobody else will handle the rejection of a promise that a getter made for this.
    if (item instanceof Promise) item.catch(() => {});
    return item;
  } catch (error) {
    return new Ready(failure(error));
  }
}

/** @param {any} error */
function failure(error) {
  return error instanceof NoForm ? unseen(error.message) : tag("threw", stringify(parts.className(Object(error))));
}

/** @param {string} name */
function nothingShown(name) {
  return (
    `the result holds a value of type ${name}, which does not show its state; ` +
    "check it through steps, or give it a getter or toJSON"
  );
}

module.exports = { Collected, Writer, toolNames };
