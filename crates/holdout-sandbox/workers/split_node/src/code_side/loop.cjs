// Answers the tests' requests without ever returning to the event loop, except for the turns that the tests give it.
"use strict";

// These are taken now, because the bridge and fake timers replace them.
const { queueMicrotask, setImmediate } = globalThis;
const { exit, nextTick } = process;

/**
 * A promise job may queue a tick, and that a promise job. What is left after this many rounds runs in the next turn.
 */
const ROUNDS_OF_JOBS = 20;

class Loop {
  /** @param {import("../bridge/peer.cjs").Peer} peer */
  constructor(peer) {
    this.peer = peer;
    /**
     * The requests that need the event loop. Each calls `done` with the values of its reply.
     * @type {Map<string, (done: (operation: string, value: unknown) => void, ...values: any[]) => void>}
     */
    this.turns = new Map();
    /** @type {unknown[]} */
    this.uncaught = [];
    /** @type {(() => void) | undefined} */
    this.pending = undefined;
    this.turns.set("run jobs", (done) => afterJobs(ROUNDS_OF_JOBS, () => this.endTurn(done)));
    this.turns.set("run loop", (done) => setImmediate(() => this.endTurn(done)));
    // An unhandled rejection gets here too.
    process.on("uncaughtException", (error) => {
      if (peer.end !== undefined) exit(0);
      this.uncaught.push(error);
    });
  }

  /**
   * Adds a request whose work is asynchronous.
   * @param {string} name
   * @param {(...values: any[]) => Promise<[unknown]>} perform Its result is in a list, because it may have a `then`.
   */
  addAsync(name, perform) {
    this.peer.operations.set(name, () => {
      throw new Error(`holdout cannot ${name} from inside a callback`);
    });
    this.turns.set(name, (done, ...values) => {
      perform(...values).then(
        ([result]) => done("return", result),
        (error) => done("throw", error),
      );
    });
  }

  /** @param {() => void} work */
  afterReplying(work) {
    this.pending = work;
  }

  /** Answers requests until one needs the event loop. The process ends when the tests' does. */
  serve() {
    const { peer } = this;
    try {
      for (;;) {
        const message = peer.receive();
        const turn = this.turns.get(message.operation);
        if (turn !== undefined) {
          turn((operation, value) => this.reply(operation, value), ...message.values);
          return;
        }
        peer.answer(message);
        this.pending?.();
        this.pending = undefined;
      }
    } catch {
      if (peer.end !== "the code's process ended") console.error(peer.end);
      exit(0);
    }
  }

  /**
   * @param {string} operation
   * @param {unknown} value
   */
  reply(operation, value) {
    this.peer.send(operation, [value]);
    this.serve();
  }

  /**
   * Hands the tests an error that nobody caught, or else tells them whether the code is waiting for anything.
   * @param {(operation: string, value: unknown) => void} done
   */
  endTurn(done) {
    if (this.uncaught.length > 0) done("throw", this.uncaught.shift());
    else done("return", /** @type {any} */ (process).getActiveResourcesInfo().some(isWorkOfCode));
  }
}

/**
 * The standard streams are pipes, and a turn itself is an immediate.
 * @param {string} resource
 */
function isWorkOfCode(resource) {
  return !["Immediate", "PipeWrap", "TTYWrap"].includes(resource);
}

/**
 * @param {number} rounds
 * @param {() => void} then
 */
function afterJobs(rounds, then) {
  if (rounds === 0) then();
  else queueMicrotask(() => nextTick(afterJobs, rounds - 1, then));
}

module.exports = { Loop };
