// Names and selects the tests, and settles the outcome of each. All runners report through this.
"use strict";

const { createHash } = require("node:crypto");
const { STOPPED, exit, firstLine, shorten } = require("./events.cjs");
const { explain } = require("./explaining.cjs");

const MAX_ID = 500;

/**
 * A test passes only if the runner says so, and nothing else happens to it.
 * @typedef {object} Test
 * @property {string} id
 * @property {string} file
 * @property {"waiting" | "running" | "ended"} stage
 * @property {boolean} [hasPassed]
 * @property {string} [skipReason]
 * @property {import("./explaining.cjs").Failure} [failure]
 */

class Session {
  /**
   * @param {import("../job.cjs").Job} job
   * @param {import("./events.cjs").Events} events
   * @param {import("./side.cjs").Side} side
   */
  constructor(job, events, side) {
    this.job = job;
    this.events = events;
    this.side = side;
    /** @type {Map<string, (Test | undefined)[]>} */
    this.byName = new Map();
    /** @type {Test | undefined} */
    this.running = undefined;
    /**
     * The tests of the current file that have begun.
     * @type {Test[]}
     */
    this.testsOfFile = [];
    /**
     * What the guard has refused in a hook that the current file's tests share. It fails each of them.
     * @type {string | undefined}
     */
    this.refusalInFile = undefined;
  }

  /** @param {string} file */
  isSkippedFile(file) {
    return this.job.skipFiles.has(this.job.relative(file));
  }

  /** @param {string} file */
  beginCollecting(file) {
    this.endFile();
    this.side.noticeFile(file);
    this.events.send("collecting", { file: this.job.relative(file) });
  }

  /**
   * Tells whether a file's tests can be used, and otherwise reports why not.
   * @param {string} file
   * @param {unknown[]} errors What loading the file threw, if it did.
   */
  endCollecting(file, errors) {
    const endOfCode = this.side.endOfCode();
    if (endOfCode !== undefined) this.events.stop("crashed", endOfCode);
    const failure = errors.length > 0 ? this.explain(errors[0], file) : undefined;
    const refusal = this.side.takeRefusal(failure !== undefined);
    const reason = refusal ?? failure?.reason;
    // An approved version of a file may load only beside the candidate, and have fewer hooks than the old one.
    if (reason !== undefined) this.side.allowsHooks(file, 0);
    this.events.sendPermits(this.side.takeNewPermits());
    if (reason === undefined) return true;
    this.checkNotShared(file, `${reason}\n${failure?.text ?? ""}`, refusal !== undefined);
    if (this.isSkippedFile(file)) return false;
    const fields = { outcome: "failed", reason: firstLine(reason), text: shorten(failure?.text ?? "") };
    this.events.send("uncollected", { file: this.job.relative(file), ...fields });
    return false;
  }

  /**
   * Ends the run if a file that did not load serves all tests. They would otherwise pass without its hooks.
   * @param {string} file
   * @param {string} cause
   */
  checkNotShared(file, cause, mayLoadPlain = true) {
    const name = this.job.relative(file);
    if (this.side.isSharedFile(file))
      this.events.stop("runner", `${name} serves all tests, and did not load.\n${cause}`);
    if (!mayLoadPlain || !this.couldOverlookHooks()) return;
    const advice = `If it has none, add --ignore=${name} to tests.args in the plan.`;
    this.events.stop("runner", `${name} did not load, and may have hooks for all tests. ${advice}\n${cause}`);
  }

  /** Hidden tests have no run in one process, from which the host would learn which files have hooks for all tests. */
  couldOverlookHooks() {
    const { runner, role, canRunPlain, permits } = this.job;
    const isBesideTrustedCode = permits === undefined;
    return runner === "mocha" && role === "tests" && !canRunPlain && isBesideTrustedCode;
  }

  /**
   * Reports a file's hooks for all tests. The code could switch one off, if the file adds it on a condition.
   * @param {string} file
   * @param {number} count
   */
  checkRootHooks(file, count) {
    const name = this.job.relative(file);
    if (count > 0) this.events.send("root_hooks", { file: name });
    if (this.side.allowsHooks(file, count)) return;
    this.events.stop("runner", `${name} has fewer hooks for all tests than beside the trusted code.`);
  }

  /**
   * Reports a collected test, and returns it if it is to run.
   * @param {string} file
   * @param {string[]} titles Those of its suites, and then its own.
   * @param {number | null} line
   * @returns {Test | undefined}
   */
  announce(file, titles, line) {
    const { job } = this;
    if (this.isSkippedFile(file)) return undefined;
    const name = shortName([job.relative(file), ...titles].join("::"));
    const namesakes = this.byName.get(name) ?? [];
    this.byName.set(name, namesakes);
    const id = namesakes.length === 0 ? name : `${name} #${namesakes.length + 1}`;
    // A title that comes from the code could take the ID of a later test, which would then count for nothing.
    const mayRepeat = namesakes.length === 0 || this.side.allowsRepeatedName(id);
    for (const other of mayRepeat ? [] : namesakes) {
      const reason = "more tests have this name than beside the trusted code";
      if (other !== undefined) this.failWith(other, { reason, text: "", line: null });
    }
    const isExcluded = job.exclude.some((pattern) => matches(id, pattern));
    this.events.send("test", { id, file: job.relative(file), line, is_excluded: isExcluded });
    const isChosen = !isExcluded && !job.skip.has(id) && (job.only?.has(id) ?? true);
    namesakes.push(isChosen ? { id, file, stage: "waiting" } : undefined);
    return namesakes.at(-1);
  }

  /** @param {Test} test */
  begin(test) {
    if (test === this.running) return;
    if (test.file === this.testsOfFile[0]?.file) this.endStep();
    else this.endFile({ nextFileHasBegun: true });
    this.events.send("start", { id: test.id });
    test.stage = "running";
    this.running = test;
    this.testsOfFile.push(test);
    this.side.noticeFile(test.file);
    this.side.beginTest(test.id);
    if (this.refusalInFile !== undefined) test.failure ??= { reason: this.refusalInFile, text: "", line: null };
  }

  /**
   * Fails a test, also one that has ended: the host lets a failure replace a pass, and never the reverse.
   * @param {Test} test
   * @param {unknown} error
   */
  fail(test, error) {
    if (test.failure === undefined) this.failWith(test, this.explain(error, test.file));
  }

  /**
   * @param {Test} test
   * @param {import("./explaining.cjs").Failure} failure
   */
  failWith(test, failure) {
    if (test.failure !== undefined) return;
    test.failure = failure;
    if (test.stage !== "ended") return;
    this.report(test, "failed", failure.reason, { roundTrips: 0, wasWrittenTo: false });
    // The host takes an `end` to mean that no test is running.
    if (this.running !== undefined) this.events.send("start", { id: this.running.id });
  }

  /** Ends the running test, if there is one. Its own hooks have to have run. */
  end() {
    const test = this.running;
    if (test === undefined) return;
    const ending = this.side.endTest();
    const refusal = this.side.takeRefusal(test.failure !== undefined);
    const endOfCode = this.side.endOfCode();
    this.running = undefined;
    test.stage = "ended";
    if (endOfCode !== undefined) {
      this.report(test, "crashed", endOfCode, ending);
      exit(STOPPED);
    }
    if (refusal !== undefined) test.failure = { text: "", line: null, ...test.failure, reason: refusal };
    if (test.failure !== undefined) this.report(test, "failed", test.failure.reason, ending);
    else if (test.skipReason !== undefined) this.report(test, "skipped", test.skipReason, ending);
    else if (test.hasPassed) this.report(test, "passed", "", ending);
    else this.report(test, "failed", "the runner did not run the test", ending);
  }

  /** Ends the running test, and deals with what the guard has refused while none ran. */
  endStep() {
    this.end();
    const reason = this.side.takeRefusal();
    if (reason === undefined) return undefined;
    this.refusalInFile = reason;
    for (const test of this.testsOfFile) this.failWith(test, { reason, text: "", line: null });
    return reason;
  }

  /** Between two files, nothing tells whether a refusal came from the last hook of one or the first of the other. */
  endFile({ nextFileHasBegun = false } = {}) {
    const reason = this.endStep();
    this.refusalInFile = nextFileHasBegun ? reason : undefined;
    this.testsOfFile = [];
    this.events.sendPermits(this.side.takeNewPermits());
  }

  /**
   * @param {Test} test
   * @param {string} outcome
   * @param {string} reason
   * @param {{ roundTrips: number, wasWrittenTo: boolean }} ending
   */
  report({ id, failure }, outcome, reason, { roundTrips, wasWrittenTo }) {
    this.events.sendPermits(this.side.takeNewPermits());
    const explanation = { reason: firstLine(reason), text: shorten(failure?.text ?? ""), line: failure?.line ?? null };
    this.events.send("end", { id, outcome, ...explanation, round_trips: roundTrips, was_written_to: wasWrittenTo });
  }

  /**
   * @param {unknown} error
   * @param {string} file
   */
  explain(error, file) {
    const failure = explain(error, file, this.side.stackInTests(error));
    this.side.noticeFailure(`${failure.reason}\n${failure.text}`, file);
    return failure;
  }
}

/** @param {string} name */
function shortName(name) {
  const digest = () => createHash("sha256").update(name).digest("hex").slice(0, 12);
  // The host sends IDs back as UTF-8.
  return Buffer.from(name.length > MAX_ID ? `${name.slice(0, MAX_ID)}…${digest()}` : name).toString();
}

/**
 * A pattern is an ID, a pattern with `*`, or the folder, file or suite that a test is in.
 * @param {string} id
 * @param {string} pattern
 */
function matches(id, pattern) {
  const start = pattern.replace(/\/$/, "");
  if (id.startsWith(`${start}::`) || id.startsWith(`${start}/`)) return true;
  const literals = pattern.split("*").map((part) => part.replace(/[\\^$.+?()[\]{}|]/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}$`, "s").test(id);
}

module.exports = { Session };
