// Keeps the code from changing the tests' builtins with the help of a test's function.
//
// A helper as plain as `(object, key, value) => { object[key] = value }` would replace `Math.abs`, if the code gave it `Math`.
"use strict";

const { hasChanged, readState, writeProperties } = require("../bridge/states.cjs");

/** @type {import("../bridge/kinds.cjs").Kind} */
const ANY_OBJECT = { name: "object", matches: () => true };

class Realm {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.builtins = guard.peer.builtins;
    this.ledger = guard.ledger;
    /**
     * The builtins that the code has given as values, by name.
     * @type {Set<string>}
     */
    this.named = new Set(["Object", "Object.prototype"]);
    /** @type {Map<string, object>} */
    this.placeholders = new Map();
  }

  /**
   * Returns what the tests get where the code names a builtin. Honest code often keeps `fs` or `process` in a field that no
   * test uses. So without a permit such a builtin fails nothing, and an empty object stands for it.
   * @param {import("../bridge/builtins.cjs").Builtin} builtin
   * @param {boolean} isPrototype Whether an object merely inherits from it.
   */
  admit(builtin, isPrototype) {
    const { name, value, isPowerful } = builtin;
    if (isPowerful && !this.ledger.allowsInAnyTest("names", name)) return this.placeholderFor(builtin);
    if (!isPrototype) this.named.add(name);
    return value;
  }

  /** @param {import("../bridge/builtins.cjs").Builtin} builtin */
  placeholderFor(builtin) {
    const placeholder = this.placeholders.get(builtin.name) ?? Object.freeze({});
    this.placeholders.set(builtin.name, placeholder);
    // It goes back to the code as the builtin.
    this.builtins.byValue.set(placeholder, { ...builtin, isStateful: false });
    return placeholder;
  }

  /**
   * Runs a function of the tests' for the code, and undoes any change to a builtin that the code could have led it to.
   * @param {() => unknown} perform
   */
  protect(perform) {
    const names = [...this.named].flatMap((name) => [name, `${name}.prototype`]);
    const objects = [...new Set(names.map((name) => this.builtins.get(name)))].filter((object) => object !== undefined);
    const before = objects.map((object) => {
      const shared = { object, kind: ANY_OBJECT, view: {}, state: /** @type {any} */ (undefined) };
      return { ...shared, state: readState(shared) };
    });
    try {
      return perform();
    } finally {
      for (const shared of before) {
        if (hasChanged(shared)) this.handleChange(shared);
      }
    }
  }

  /** @param {import("../bridge/states.cjs").Shared} shared */
  handleChange(shared) {
    // The change is undone before the ledger is asked, because the ledger uses builtins too.
    const changed = readState(shared);
    writeProperties({ ...shared, state: changed }, shared.state, () => undefined);
    const name = String(this.builtins.byValue.get(shared.object)?.name);
    if (
      this.ledger.check(this.ledger.allows("changes builtin", name), `the code led a test's function to change ${name}`)
    ) {
      writeProperties(shared, changed, () => undefined);
    }
  }
}

module.exports = { Realm };
