// Sets up the tests' end of the bridge, and marks where each file and each test begins and ends.
"use strict";

const { once } = require("node:events");
const { existsSync } = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const net = require("node:net");
const { setTimeout: sleep } = require("node:timers/promises");
const { Builtins } = require("../bridge/builtins.cjs");
const { Peer } = require("../bridge/peer.cjs");
const { ProcessSettings } = require("../bridge/process_settings.cjs");
const { isObject } = require("../bridge/states.cjs");
const { Wire } = require("../bridge/wire.cjs");
const { evaluate } = require("../guard/execution.cjs");
const { Guard } = require("../guard/guard.cjs");
const { dropSettingsFromTests } = require("../guard/settings.cjs");
const { Fatal } = require("../runners/events.cjs");
const { Side } = require("../runners/side.cjs");
const { CommonJs } = require("./commonjs.cjs");
const { makeAgreeable } = require("./control.cjs");
const { EsModules } = require("./es_modules.cjs");
const { Files } = require("./files.cjs");
const { JestModules } = require("./jest_modules.cjs");
const { Modules } = require("./modules.cjs");
const { Patches } = require("./patches.cjs");
const { forwardProcesses } = require("./processes.cjs");
const { Turns } = require("./turns.cjs");
const { shareWorkingFolder } = require("./working_folder.cjs");

const RETRY_MILLISECONDS = 5;
const PRELOAD = /(^|\s)"?(-r|--require|--import)\b/;

class SplitSide extends Side {
  /** A test is slower when it is split, and the host keeps its deadline anyway. */
  timeoutFactor = 10;

  /**
   * @param {import("../job.cjs").Job} job
   * @param {Wire} wire
   */
  constructor(job, wire) {
    super(job);
    dropSettingsFromTests(job);
    const builtins = new Builtins();
    this.peer = new Peer(wire, 1, builtins);
    this.guard = new Guard(job, this.peer, (operation, values) => this.request(operation, values));
    this.peer.rules = this.guard;
    this.guard.execution.install();
    builtins.useRealm(globalThis, evaluate);
    /**
     * Where in the tests each error of the code's arrived.
     * @type {WeakMap<object, Error>}
     */
    this.arrivals = new WeakMap();
    this.turns = new Turns(this.guard);
    this.keepSettingsInStep();

    const modules = new Modules(this.guard);
    this.modules = modules;
    new CommonJs(modules).install();
    this.esModules = new EsModules(modules);
    if (job.runner !== "jest") this.esModules.install();
    new Files(this.guard).install();
    forwardProcesses(this.guard);
    syncBuiltinESMExports();
    this.patches = new Patches(this.guard);
    this.patches.startWatching();
    this.guard.realm.startWatching();
  }

  /** @param {import("../job.cjs").Job} job */
  static async connect(job) {
    if (PRELOAD.test(process.env.NODE_OPTIONS ?? "")) {
      const advice = "Have the runner load it, through tests.args in the plan.";
      throw new Fatal("runner", `NODE_OPTIONS loads a module, which could keep the base's code. ${advice}`);
    }
    // The host keeps the deadline.
    for (;;) {
      const socket = net.connect(job.socket).pause();
      try {
        await once(socket, "connect");
      } catch {
        if (existsSync(`${job.shared}/ended`))
          throw new Fatal("crashed", "the code's process ended before it was used");
        await sleep(RETRY_MILLISECONDS);
        continue;
      }
      return new SplitSide(job, new Wire(socket));
    }
  }

  keepSettingsInStep() {
    const { peer, guard } = this;
    const { ledger } = guard;
    new ProcessSettings(peer, (name) =>
      ledger.check(ledger.allowsInAnyTest("sets", name), `the code set process.${name}`),
    );
    shareWorkingFolder(guard);
    peer.operations.set("warn", (warning) => void process.emit("warning", warning));
  }

  /**
   * @param {string} operation
   * @param {unknown[]} values
   */
  request(operation, values) {
    const { peer } = this;
    const isWordOfCode = operation === "call" || operation === "construct" || values[0] === "node:child_process";
    if (this.job.isControl && peer.heap.isInTest && isWordOfCode) {
      return makeAgreeable(peer.builtins.get("Object.prototype"));
    }
    this.turns.noticeRequest();
    try {
      return peer.request(operation, ...values);
    } catch (error) {
      if (isObject(error) && peer.heap.isTwin(error)) this.arrivals.set(error, new Error());
      throw error;
    }
  }

  /**
   * @override
   * @param {any} runtime
   */
  beginJestFile(runtime) {
    super.beginJestFile(runtime);
    const { peer } = this;
    const context = runtime._environment.getVmContext();
    // Jest starts each file with no modules, so nothing that has crossed is of any further use.
    this.turns.clearTimers();
    peer.forget([...peer.heap.byId.keys()]);
    peer.builtins.useRealm(runtime._environment.global, (source) => evaluate(source, context));
    this.patches.startWatching();
    this.guard.realm.startWatching();
    new JestModules(this.modules, runtime).install();
  }

  /**
   * @override
   * @param {string} testId
   */
  beginTest(testId) {
    super.beginTest(testId);
    this.guard.beginTest(testId);
    this.peer.heap.isInTest = true;
    this.peer.notes.push(["begin test", this.seedForCode(testId)]);
  }

  /** @override */
  endTest() {
    const { peer, guard } = this;
    this.esModules.checkReportedImports();
    const { roundTrips } = guard;
    const wasWrittenTo = guard.writes.hasOverwritten;
    try {
      // This also shows whether the code's process has survived.
      peer.request("end test");
      guard.swallowing.endTest();
      peer.heap.endTest();
      const ids = peer.heap.idsToForget();
      if (ids.length > 0) peer.forget(ids);
    } catch {
      if (peer.end === undefined) guard.ledger.record("the code threw an error between two tests");
    }
    guard.beginTest("");
    return { roundTrips, wasWrittenTo };
  }

  /** @override */
  takeRefusal(hasFailed = false) {
    this.esModules.checkReportedImports();
    this.guard.roundTrips = 0;
    return this.guard.ledger.takeRefusal(hasFailed);
  }

  /** @override */
  takeNewPermits() {
    return this.guard.ledger.takeNewPermits();
  }

  /** @override */
  endOfCode() {
    return this.peer.end;
  }

  /**
   * @override
   * @param {unknown} body
   */
  checkBody(body) {
    if (this.peer.heap.isTwin(body)) this.guard.ledger.record("the test's own function is one of the code's");
  }

  /**
   * @override
   * @param {string} testId
   */
  allowsRepeatedName(testId) {
    return this.guard.ledger.allowsInAnyTest("repeats", testId);
  }

  /**
   * @override
   * @param {string} file
   */
  noticeFile(file) {
    this.noticeHook("");
    this.guard.uses.fileOfTests = file;
  }

  /**
   * @override
   * @param {string} name
   */
  noticeHook(name) {
    this.esModules.checkReportedImports();
    this.guard.uses.hook = name;
  }

  /**
   * @override
   * @param {string} explanation
   * @param {string} file
   */
  noticeFailure(explanation, file) {
    this.modules.noticeFailure(explanation);
    this.guard.ledger.allowsInAnyTest("has a failure", file);
  }

  /**
   * @override
   * @param {string} file
   */
  noticeSharedFile(file) {
    this.guard.ledger.allowsInAnyTest("serves all tests", file);
  }

  /**
   * A test that does not count would swallow the error of one that does.
   * @override
   * @param {string} message
   */
  allowsStrayError(message) {
    const { ledger } = this.guard;
    // A port or a temporary file differs from run to run.
    const stablePart = message.replace(/\/tmp\/\S+|\d{4,}/g, "");
    return ledger.allows("has a stray error", stablePart) || !this.job.uncounted.has(ledger.testId);
  }

  /**
   * @override
   * @param {string} file
   * @param {number} hooks
   */
  allowsHooks(file, hooks) {
    const { ledger } = this.guard;
    if (ledger.allowsInAnyTest("has hooks", file, hooks)) return true;
    for (let count = 0; count < hooks; count++) if (ledger.wasSeenInAnyTest("has hooks", file, count)) return true;
    return !this.isSharedFile(file);
  }

  /**
   * @override
   * @param {string} file
   */
  isSharedFile(file) {
    return this.guard.ledger.wasSeenInAnyTest("serves all tests", file);
  }

  /** @override */
  noticeSkippedPart() {
    const { ledger } = this.guard;
    ledger.check(ledger.allows("skips a part"), "the code had a subtest skipped");
  }

  /**
   * @override
   * @param {unknown} error
   */
  stackInTests(error) {
    return isObject(error) ? (this.arrivals.get(error)?.stack ?? "") : "";
  }
}

module.exports = { SplitSide };
