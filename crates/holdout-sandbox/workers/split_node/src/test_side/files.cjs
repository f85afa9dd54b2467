// Carries out a test's uses of `fs` in the container that the guard chooses.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { replaceFunction } = require("./replacing.cjs");

const LOOKS = /^(access|exists|l?stat|opendir|readdir|readlink|realpath|statfs)(Sync)?$/;
const READS = /^(openAsBlob|readFile)(Sync)?$/;
const OPENS = /^open(Sync)?$/;
/** These change the second path that they are given, and the others that change anything change the first. */
const COPIES = /^(copyFile|cp|link|symlink)(Sync)?$/;
const CHANGES = /^(appendFile|l?chmod|l?chown|l?utimes|rename|rm|truncate|unlink|writeFile)(Sync)?$/;
/** A stream calls `open` and `read` by itself. */
const STREAM_MAKER = /^create(Read|Write)Stream$/;

class Files {
  /** @param {import("../guard/guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    /**
     * Any other descriptor is one of the code's container, even if this one has one of that number.
     * @type {Set<unknown>}
     */
    this.localDescriptors = new Set([1, 2]);
    /**
     * Some functions of `fs` call others, which need no second check. This is the bridge's depth during such a call. Any
     * call that the code makes meanwhile is deeper, and is checked.
     * @type {number | undefined}
     */
    this.depthOfCall = undefined;
  }

  install() {
    // `assert` reads the failing line of a test for its message. It takes its functions from `fs` when it is loaded.
    require("node:assert");
    for (const [moduleName, module] of Object.entries({ "node:fs": fs, "node:fs/promises": fs.promises })) {
      for (const name of Object.keys(module)) {
        if (!/^[a-z]/.test(name) || STREAM_MAKER.test(name) || typeof Reflect.get(module, name) !== "function")
          continue;
        replaceFunction(module, name, (original, values) => this.perform(moduleName, name, original, values));
      }
    }
    replaceFunction(fs.realpathSync, "native", (original, values) =>
      this.perform("node:fs", "realpathSync", original, values),
    );
  }

  /**
   * @param {string} moduleName
   * @param {string} name
   * @param {Function} original
   * @param {any[]} values
   */
  perform(moduleName, name, original, values) {
    if (this.depthOfCall === this.guard.peer.depth) return original(...values);
    const actor = this.guard.callers.actor();
    if (actor === "runner") return this.inside(() => original(...values));
    const local = actor === "code" ? undefined : this.inside(() => this.localArguments(name, values));
    if (local === undefined) return this.guard.act("call builtin", [moduleName, name, ...values]);

    if (name.startsWith("close")) this.localDescriptors.delete(local[0]);
    const callback = local.at(-1);
    if (name === "open" && typeof callback === "function") {
      local[local.length - 1] = (/** @type {unknown} */ error, /** @type {number} */ descriptor) => {
        this.localDescriptors.add(descriptor);
        callback(error, descriptor);
      };
    }
    const result = this.inside(() => original(...local));
    if (name === "openSync") this.localDescriptors.add(result);
    return result;
  }

  /**
   * Returns the arguments for a call in this container, or undefined if the call belongs in the other.
   * @param {string} name
   * @param {any[]} values
   */
  localArguments(name, values) {
    const { paths } = this.guard;
    const [first, second, ...rest] = values;
    if (typeof first === "number") return this.localDescriptors.has(first) ? values : undefined;
    const file = absolutePath(first);
    const flags = OPENS.test(name) ? second : second?.flag;
    const isReadOnly = [undefined, "r", fs.constants.O_RDONLY].includes(flags) || typeof flags === "function";
    const isRead = (READS.test(name) || OPENS.test(name)) && isReadOnly;
    if (file !== undefined && (isRead || LOOKS.test(name))) {
      if (!paths.isReadLocally(file)) return undefined;
      if (isRead) paths.checkRead(file);
      // The kernel gets the path that was checked. It would follow a link before a `..` in the given one.
      return values.length === 1 ? [file] : [file, second, ...rest];
    }
    const isChanged = CHANGES.test(name) || OPENS.test(name);
    const changed = COPIES.test(name) ? absolutePath(second) : isChanged ? file : undefined;
    if (changed !== undefined) paths.checkWrite(changed);
    return undefined;
  }

  /**
   * @template T
   * @param {() => T} work
   */
  inside(work) {
    const outer = this.depthOfCall;
    this.depthOfCall = this.guard.peer.depth;
    try {
      return work();
    } finally {
      this.depthOfCall = outer;
    }
  }
}

/** @param {unknown} given */
function absolutePath(given) {
  if (given instanceof URL) return path.resolve(fileURLToPath(given));
  if (Buffer.isBuffer(given)) return path.resolve(Buffer.prototype.toString.call(given));
  return typeof given === "string" ? path.resolve(given) : undefined;
}

module.exports = { Files };
