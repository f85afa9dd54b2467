// The node-json-rpc-v1 worker: one question on stdin, one answer on stdout, or a failing exit code.
"use strict";

// The block keeps these names out of the global scope, which `node -e` shares with the candidate.
{
  const { readFileSync, writeSync } = require("node:fs");
  const { createRequire } = require("node:module");
  const { stringify } = JSON;
  const exit = process.exit.bind(process);

  // Past the budget nobody is waiting. If holdout was killed, nobody would end this container either.
  setTimeout(() => exit(1), 1000 * Number(process.argv[1])).unref();

  const NOT_LOADED = 70;
  const THREW = 71;
  const NOT_JSON = 72;

  /**
   * Writes what the value holds. `toJSON` is not asked, as it could say something else.
   * @param {any} value
   * @returns {string}
   */
  const encode = (value) => {
    if (value === null || typeof value === "boolean" || typeof value === "string" || Number.isFinite(value)) {
      return stringify(value);
    }
    if (Array.isArray(value)) return `[${Array.from(value, encode).join(",")}]`;
    if (value instanceof Date) return stringify(Date.prototype.toISOString.call(value));
    if (value instanceof Uint8Array && Buffer.isBuffer(value)) return encode({ type: "Buffer", data: [...value] });
    // A Map, a URL or an error keeps its state where fields do not show it, and would pass for {}.
    const kind = Object.prototype.toString.call(value);
    if (typeof value !== "object" || (kind !== "[object Object]" && Object.keys(value).length === 0)) {
      throw new TypeError(`JSON cannot hold ${kind}`);
    }
    const fields = Object.keys(value).map((key) => `${stringify(key)}:${encode(value[key])}`);
    return `{${fields.join(",")}}`;
  };

  /** @param {string} text */
  const send = (text) => {
    for (let rest = Buffer.from(text); rest.length > 0; ) {
      try {
        rest = rest.subarray(writeSync(1, rest));
      } catch (error) {
        if (/** @type {any} */ (error).code !== "EAGAIN") throw error;
      }
    }
  };

  const main = async () => {
    const { protocol, nonce, module: path, export: name, args } = JSON.parse(readFileSync(0, "utf8"));
    // This lets plain_scope.cjs go first.
    await null;
    let failure = NOT_LOADED;
    try {
      const loaded = createRequire("/workspace/")(`/workspace/${path}`);
      const isItself = name === "default" && typeof loaded === "function";
      const own = Object.hasOwn(Object(loaded), name) ? loaded[name] : undefined;
      const target = typeof own !== "function" && isItself ? loaded : own;
      if (typeof target !== "function") throw new TypeError(`${path} exports no function named ${name}`);
      failure = THREW;
      const result = await Reflect.apply(target, loaded, args);
      failure = NOT_JSON;
      send(`{"protocol":${stringify(protocol)},"nonce":${stringify(nonce)},"value":${encode(result)}}`);
    } catch (error) {
      console.error(error);
      exit(failure);
    }
    // One more turn lets a pending rejection crash the process. A timer left running must not hold it.
    setImmediate(() => exit());
  };

  main();
}
