// The worker of the protocol node-json-rpc-v1. It reads one question from stdin, and then writes one answer to stdout
// or ends with an exit code that says what failed.
"use strict";

// The block keeps these names out of the global scope, which `node -e` shares with the candidate.
{
  const { readFileSync, writeSync } = require("node:fs");
  const { createRequire } = require("node:module");
  const { stringify } = JSON;
  const exit = process.exit.bind(process);

  // The worker ends itself once the run's budget is over, because nobody else would end it if holdout was killed.
  const budgetSeconds = Number(process.argv[1]);
  setTimeout(() => exit(1), 1000 * budgetSeconds).unref();

  // These exit codes tell the host which step failed.
  const NOT_LOADED = 70;
  const THREW = 71;
  const NOT_JSON = 72;

  /**
   * Writes a value as plain JSON. It does not call `toJSON`, which could report something that the value does not hold.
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
    const hidesState = typeof value === "object" && kind !== "[object Object]" && Object.keys(value).length === 0;
    if (typeof value !== "object" || hidesState) throw new TypeError(`JSON cannot hold ${kind}`);
    const fields = Object.keys(value).map((key) => `${stringify(key)}:${encode(value[key])}`);
    return `{${fields.join(",")}}`;
  };

  /**
   * Writes all of the text to stdout, and tries again while the pipe is full.
   * @param {string} text
   */
  const send = (text) => {
    let rest = Buffer.from(text);
    while (rest.length > 0) {
      try {
        const written = writeSync(1, rest);
        rest = rest.subarray(written);
      } catch (error) {
        if (/** @type {any} */ (error).code !== "EAGAIN") throw error;
      }
    }
  };

  /**
   * Finds the module's own export of this name. The name `default` may also mean a module that is itself a function.
   * @param {any} loaded
   * @param {string} name
   */
  const findExport = (loaded, name) => {
    const own = Object.hasOwn(Object(loaded), name) ? loaded[name] : undefined;
    const meansModule = typeof own !== "function" && name === "default" && typeof loaded === "function";
    return meansModule ? loaded : own;
  };

  const main = async () => {
    const { protocol, nonce, module: path, export: name, args } = JSON.parse(readFileSync(0, "utf8"));
    // Waiting one tick lets plain_scope.cjs clean the global scope before the candidate is loaded.
    await null;
    let failureCode = NOT_LOADED;
    try {
      const loaded = createRequire("/workspace/")(`/workspace/${path}`);
      const target = findExport(loaded, name);
      if (typeof target !== "function") throw new TypeError(`${path} exports no function named ${name}`);
      failureCode = THREW;
      const result = await Reflect.apply(target, loaded, args);
      failureCode = NOT_JSON;
      send(`{"protocol":${stringify(protocol)},"nonce":${stringify(nonce)},"value":${encode(result)}}`);
    } catch (error) {
      console.error(error);
      exit(failureCode);
    }
    // One more turn of the event loop lets an unhandled rejection crash the process. The exit is explicit, so that a
    // timer that the candidate left running cannot keep the process alive.
    setImmediate(() => exit());
  };

  main();
}
