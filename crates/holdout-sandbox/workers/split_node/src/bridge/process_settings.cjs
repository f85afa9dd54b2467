// Keeps the environment and the exit code in step, in both directions.
"use strict";

class ProcessSettings {
  /**
   * @param {import("./peer.cjs").Peer} peer
   * @param {(name: string) => boolean} admits Tells whether the other side may change a setting.
   */
  constructor(peer, admits) {
    this.peer = peer;
    /** @type {Map<string, unknown>} */
    this.agreed = this.read();
    peer.beforeSending.push(() => this.noteChanges());
    peer.noteHandlers.set("setting", (name, value) => {
      const isPlain = value === undefined || typeof value === "string" || Number.isInteger(value);
      if (typeof name === "string" && isPlain && admits(name)) this.write(name, value);
    });
  }

  /** @returns {NodeJS.Process} */
  get process() {
    return this.peer.builtins.get("process");
  }

  read() {
    const { env, exitCode } = this.process;
    /** @type {Map<string, unknown>} */
    const settings = new Map([["exitCode", exitCode]]);
    for (const name of Object.keys(env)) settings.set(`env.${name}`, env[name]);
    return settings;
  }

  /**
   * @param {string} name
   * @param {any} value
   */
  write(name, value) {
    const variable = name.slice("env.".length);
    if (name === "exitCode") this.process.exitCode = value;
    else if (value === undefined) delete this.process.env[variable];
    else this.process.env[variable] = value;
    this.agreed.set(name, value);
  }

  noteChanges() {
    const settings = this.read();
    for (const [name, value] of settings) {
      if (value !== this.agreed.get(name)) this.peer.notes.push(["setting", name, value]);
    }
    for (const name of this.agreed.keys()) {
      if (!settings.has(name)) this.peer.notes.push(["setting", name, undefined]);
    }
    this.agreed = settings;
  }
}

module.exports = { ProcessSettings };
