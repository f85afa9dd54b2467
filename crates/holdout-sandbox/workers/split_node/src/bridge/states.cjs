// Reads the state of a shared object, tells whether it has changed, and writes the state that the other side sends.
"use strict";

const { getOwnPropertyDescriptor, ownKeys } = Reflect;
const { is } = Object;

/**
 * @typedef {string | symbol} Key
 *
 * A *remote* property has no value here. It is read and written on its owner's side, when somebody uses it.
 * @typedef {PropertyDescriptor & { isRemote?: boolean }} Property
 *
 * @typedef {object} State
 * @property {object | null} prototype
 * @property {boolean} isExtensible
 * @property {Key[]} keys
 * @property {Property[]} properties There is one for each key.
 * @property {unknown[]} contents What the kind holds besides properties, such as the members of a set.
 *
 * A view says how much of an object the other side sees.
 * @typedef {object} View
 * @property {(key: Key) => boolean} [hides]
 * @property {(key: Key) => boolean} [isRemote]
 * @property {() => object | null} [prototype]
 *
 * @typedef {object} Shared
 * @property {any} object
 * @property {import("./kinds.cjs").Kind} kind
 * @property {View} view
 * @property {State} state The state that both sides last agreed on.
 */

/** @type {State} */
const EMPTY_STATE = { prototype: null, isExtensible: true, keys: [], properties: [], contents: [] };

/**
 * The getters that stand for remote properties.
 * @type {WeakSet<object>}
 */
const remoteGetters = new WeakSet();

/**
 * @param {Shared} shared
 * @returns {State}
 */
function readState(shared) {
  const keys = keysOf(shared);
  return {
    prototype: prototypeOf(shared),
    isExtensible: Reflect.isExtensible(shared.object),
    keys,
    properties: keys.map((key) => propertyOf(shared, key)),
    contents: shared.kind.read?.(shared.object) ?? EMPTY_STATE.contents,
  };
}

/**
 * This runs for every watched object before every message, so it builds no new state.
 * @param {Shared} shared
 */
function hasChanged(shared) {
  const { object, kind, state } = shared;
  const keys = keysOf(shared);
  if (!isSameList(keys, state.keys)) return true;
  for (let at = 0; at < keys.length; at++) {
    if (!isSameProperty(propertyOf(shared, keys[at]), state.properties[at])) return true;
  }
  if (prototypeOf(shared) !== state.prototype || Reflect.isExtensible(object) !== state.isExtensible) return true;
  return kind.read !== undefined && !isSameList(kind.read(object), state.contents);
}

/**
 * Gives the object the properties of `state`, in their order. It only ever defines them: an assignment would run
 * setters, among them that of `__proto__`.
 * @param {Shared} shared
 * @param {State} state
 * @param {(key: Key, property: Property) => PropertyDescriptor | undefined} describeRemote
 */
function writeProperties(shared, state, describeRemote) {
  const { object } = shared;
  const before = propertiesByKey(shared.state);
  const wanted = new Set(state.keys);
  for (const key of before.keys()) {
    if (!wanted.has(key)) Reflect.deleteProperty(object, key);
  }
  state.keys.forEach((key, at) => {
    const property = state.properties[at];
    if (isSameProperty(property, before.get(key))) return;
    const descriptor = property.isRemote ? describeRemote(key, property) : property;
    if (descriptor !== undefined) Reflect.defineProperty(object, key, descriptor);
  });
  const present = keysOf(shared);
  if (present.length === state.keys.length && !isSameList(present, state.keys)) reorder(object, state.keys);
}

/**
 * @param {object} object
 * @param {Key[]} keys
 */
function reorder(object, keys) {
  if (!Reflect.isExtensible(object)) return;
  for (const key of keys) {
    const descriptor = getOwnPropertyDescriptor(object, key);
    if (descriptor && Reflect.deleteProperty(object, key)) Reflect.defineProperty(object, key, descriptor);
  }
}

/** @param {Shared} shared */
function keysOf({ object, kind, view: { hides } }) {
  const keys = (kind.keys ?? ownKeys)(object);
  return hides === undefined ? keys : keys.filter((key) => !hides(key));
}

/** @param {Shared} shared */
function prototypeOf({ object, view }) {
  return view.prototype === undefined ? Reflect.getPrototypeOf(object) : view.prototype();
}

/**
 * @param {Shared} shared
 * @param {Key} key
 * @returns {Property}
 */
function propertyOf({ object, view }, key) {
  // A proxy may list a key that it then does not describe.
  const descriptor = getOwnPropertyDescriptor(object, key) ?? { value: undefined, configurable: true };
  const { enumerable, get } = descriptor;
  if (view.isRemote?.(key) || (get !== undefined && remoteGetters.has(get))) return { isRemote: true, enumerable };
  // Newer versions of V8 keep an error's stack behind a getter, which would work only on the original.
  if (key === "stack" && get !== undefined && !enumerable) {
    return { value: object.stack, writable: true, enumerable, configurable: true };
  }
  return descriptor;
}

/** @param {State} state */
function propertiesByKey(state) {
  return new Map(state.keys.map((key, at) => [key, state.properties[at]]));
}

/**
 * Lists every value that a state holds.
 * @param {State} state
 * @returns {unknown[]}
 */
function valuesIn(state) {
  const values = [state.prototype, ...state.contents];
  for (const { value, get, set } of state.properties) values.push(value, get, set);
  return values;
}

/**
 * @param {Property} left
 * @param {Property | undefined} right
 */
function isSameProperty(left, right) {
  return (
    right !== undefined &&
    is(left.value, right.value) &&
    left.get === right.get &&
    left.set === right.set &&
    left.isRemote === right.isRemote &&
    left.writable === right.writable &&
    left.enumerable === right.enumerable &&
    left.configurable === right.configurable
  );
}

/**
 * @param {unknown[]} left
 * @param {unknown[]} right
 */
function isSameList(left, right) {
  if (left.length !== right.length) return false;
  for (let at = 0; at < left.length; at++) {
    if (!is(left[at], right[at])) return false;
  }
  return true;
}

/**
 * @param {unknown} value
 * @returns {value is object}
 */
function isObject(value) {
  return typeof value === "function" || (typeof value === "object" && value !== null);
}

module.exports = {
  EMPTY_STATE,
  hasChanged,
  isObject,
  isSameList,
  isSameProperty,
  propertiesByKey,
  readState,
  remoteGetters,
  valuesIn,
  writeProperties,
};
