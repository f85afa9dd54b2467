// Puts a test's spies and stubs into Node's own objects on this side, and takes them out again.
"use strict";

const { syncBuiltinESMExports } = require("node:module");
const { PLACES } = require("../bridge/places.cjs");

class Patches {
  /** @param {import("../bridge/peer.cjs").Peer} peer */
  constructor(peer) {
    this.peer = peer;
    /**
     * How to undo each patch, by its place and key.
     * @type {Map<string, () => void>}
     */
    this.undoers = new Map();
    peer.noteHandlers.set("patch", (place, key, value) => this.patch(place, key, { value, writable: true }));
    peer.noteHandlers.set("add", (place, key) => this.add(place, key));
    peer.noteHandlers.set("unpatch", (place, key) => this.undo(`${place} ${key}`));
    peer.noteHandlers.set("unpatch all", () => {
      for (const name of this.undoers.keys()) this.undo(name);
    });
  }

  /**
   * @param {string} place
   * @param {string} key
   * @param {PropertyDescriptor} descriptor
   */
  patch(place, key, descriptor) {
    const object = PLACES[place].find(this.peer.builtins);
    const name = `${place} ${key}`;
    const original = Reflect.getOwnPropertyDescriptor(object, key);
    if (!this.undoers.has(name)) {
      const undo = () =>
        original ? Reflect.defineProperty(object, key, original) : Reflect.deleteProperty(object, key);
      this.undoers.set(name, undo);
    }
    Reflect.defineProperty(object, key, {
      ...descriptor,
      enumerable: original?.enumerable ?? true,
      configurable: true,
    });
    if (place.startsWith("node:")) syncBuiltinESMExports();
  }

  /**
   * @param {string} place
   * @param {string} key
   */
  add(place, key) {
    this.patch(place, key, {
      get: () => this.peer.request("read added", place, key),
      set: (value) => this.patch(place, key, { value, writable: true }),
    });
  }

  /** @param {string} name */
  undo(name) {
    this.undoers.get(name)?.();
    this.undoers.delete(name);
    if (name.startsWith("node:")) syncBuiltinESMExports();
  }
}

module.exports = { Patches };
