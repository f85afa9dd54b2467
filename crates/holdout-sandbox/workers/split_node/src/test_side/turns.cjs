// Runs the code's event loop in turns with this one, and keeps the code's timers.
//
// The code's process is blocked unless it is answering a request. So its promises and its I/O go on only when it is
// given a turn. Its timers are set here, in one queue with the tests' own, and so fire in the order that one process
// would give.
"use strict";

// These are taken now, because fake timers replace them.
const { clearImmediate, clearTimeout, queueMicrotask, setImmediate, setInterval, setTimeout } = globalThis;
const { nextTick } = process;
const { expectInMessage } = require("../bridge/errors.cjs");

const POLL_MILLISECONDS = 1;
const MAX_QUIET_TURNS = 2000;

class Turns {
  /** @param {import("../guard/guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    this.peer = guard.peer;
    /** @type {Map<unknown, any>} */
    this.timers = new Map();
    this.areJobsDue = false;
    this.quietTurns = 0;
    /** @type {NodeJS.Timeout | undefined} */
    this.poll = undefined;
    this.peer.operations.set("set timer", (id, kind, delay) => this.setTimer(id, kind, delay));
    this.peer.operations.set("change timer", (id, change) => this.changeTimer(id, change));
  }

  /** Any request may leave promise jobs behind. They are due as soon as the tests' stack is empty. */
  noticeRequest() {
    if (this.areJobsDue) return;
    this.areJobsDue = true;
    const runJobs = () => {
      if (!this.areJobsDue) return;
      this.areJobsDue = false;
      this.giveTurn("run jobs");
    };
    // Which of these comes first depends on whether the test is running in a promise job itself.
    nextTick(runJobs);
    queueMicrotask(runJobs);
  }

  /** @param {"run jobs" | "run loop"} operation */
  giveTurn(operation) {
    if (this.peer.end !== undefined) return;
    clearTimeout(this.poll);
    this.poll = setTimeout(() => this.giveTurn("run loop"), POLL_MILLISECONDS);
    const isWaiting = this.runAlone(operation);
    // Node lists no resource for some work, such as compression. So code that is quiet keeps the process alive for a
    // while too.
    this.quietTurns = isWaiting === true || operation === "run jobs" ? 0 : this.quietTurns + 1;
    const mayBeWorking = this.peer.heap.isInTest && this.quietTurns < MAX_QUIET_TURNS;
    if (isWaiting !== true && !mayBeWorking) this.poll.unref();
  }

  /**
   * An error that this throws is uncaught, as it would be in one process.
   * @param {string} operation
   * @param {...unknown} values
   */
  runAlone(operation, ...values) {
    this.guard.isCodeRunningAlone = true;
    try {
      return this.peer.request(operation, ...values);
    } finally {
      this.guard.isCodeRunningAlone = false;
      this.guard.consistency.forget();
    }
  }

  /**
   * @param {number} id
   * @param {string} kind
   * @param {number} delay
   */
  setTimer(id, kind, delay) {
    expectInMessage(Number.isInteger(id) && typeof delay === "number" && !this.timers.has(id));
    const fire = () => {
      if (kind !== "interval") this.timers.delete(id);
      if (this.peer.end !== undefined) return;
      this.noticeRequest();
      this.runAlone("fire timer", id);
    };
    const start = kind === "interval" ? setInterval : setTimeout;
    this.timers.set(id, kind === "immediate" ? setImmediate(fire) : start(fire, delay));
  }

  /**
   * @param {unknown} id
   * @param {unknown} change
   */
  changeTimer(id, change) {
    const timer = this.timers.get(id);
    if (timer === undefined) return;
    if (change === "ref" || change === "unref") {
      timer[change]();
      return;
    }
    // Only a timeout can be refreshed.
    if ("refresh" in timer) clearTimeout(timer);
    else clearImmediate(timer);
    this.timers.delete(id);
  }

  clearTimers() {
    for (const id of this.timers.keys()) this.changeTimer(id, "clear");
  }
}

module.exports = { Turns };
