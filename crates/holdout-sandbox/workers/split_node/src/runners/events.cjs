// Writes the lines that the host reads.
//
// Each starts with a key that the code never sees. So code that has a test write to their descriptor forges no outcome.
"use strict";

// These are taken now, because a test may replace them.
const { writeSync } = require("node:fs");
const { stringify } = JSON;
const { reallyExit } = /** @type {any} */ (process);

/** The standard output is left to the tests. */
const EVENTS_DESCRIPTOR = 3;
const MAX_TEXT = 16_000;
const MAX_REASON = 300;
const PERMITS_IN_A_LINE = 5000;
/** The exit code of a process that has sent its last event, although no `done`. */
const STOPPED = 75;

/** Nothing can run. */
class Fatal extends Error {
  /**
   * @param {"no_runner" | "runner" | "crashed"} fatalCause
   * @param {string} text
   */
  constructor(fatalCause, text) {
    super(text);
    this.fatalCause = fatalCause;
  }
}

class Events {
  /** @param {string} key */
  constructor(key) {
    this.key = key;
    this.hasBegun = false;
  }

  /**
   * @param {string} event
   * @param {Record<string, unknown>} [fields]
   */
  send(event, fields) {
    this.hasBegun = true;
    // The host reads UTF-8, which has no form for half of a surrogate pair.
    const json = stringify({ event, ...fields }, (_key, value) => {
      return typeof value === "string" ? Buffer.from(value).toString() : value;
    });
    let bytes = Buffer.from(`${this.key}${json}\n`);
    while (bytes.length > 0) {
      try {
        bytes = bytes.subarray(writeSync(EVENTS_DESCRIPTOR, bytes));
      } catch (error) {
        if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") throw error;
      }
    }
  }

  /** @param {string[]} permits */
  sendPermits(permits) {
    for (let start = 0; start < permits.length; start += PERMITS_IN_A_LINE) {
      this.send("permits", { permits: permits.slice(start, start + PERMITS_IN_A_LINE) });
    }
  }

  /**
   * @param {Fatal["fatalCause"]} cause
   * @param {string} text
   */
  stop(cause, text) {
    this.send("fatal", { cause, text: shorten(text) });
    return exit(STOPPED);
  }
}

/**
 * Ends the process at once. A test may have replaced `process.exit`, or left a handler that never returns.
 * @param {number} code
 * @returns {never}
 */
function exit(code) {
  throw reallyExit.call(process, code);
}

/** @param {string} text */
function shorten(text) {
  if (text.length <= MAX_TEXT) return text;
  const omitted = (text.length - MAX_TEXT).toLocaleString("en");
  return `${text.slice(0, MAX_TEXT / 2)}\n… ${omitted} characters left out …\n${text.slice(-MAX_TEXT / 2)}`;
}

/** @param {string} text */
function firstLine(text) {
  return text.trim().split("\n", 1)[0].slice(0, MAX_REASON);
}

module.exports = { EVENTS_DESCRIPTOR, Events, Fatal, STOPPED, exit, firstLine, shorten };
