// Decides what the code may do in the test container. Whatever no rule allows is refused.
//
// Every message passes through the methods of this one class, which are the bridge's `Rules`.
//
// | file | what it stops |
// |---|---|
// | `properties.cjs` | `asymmetricMatch`, `Symbol.hasInstance`, a fake spy, a fake `should` |
// | `questions.cjs` | an `includes` or a `then` that learns the expected value, or agrees to everything |
// | `consistency.cjs` | a getter or a `valueOf` that answers differently each time |
// | `access.cjs` | reaching the runner's objects, a mock's counters, or a function of an earlier test |
// | `writes.cjs` | changing a spy, or an argument that is also the expected value |
// | `realm.cjs` | handing a test `process` or `Function`, or having it change a builtin |
// | `swallowing.cjs` | hiding an assertion that failed in a callback, or never calling it |
// | `execution.cjs` | running anything that the code wrote or returned, or the base's copy of the code |
// | `paths.cjs` | leading a test to its own expected file, or to the base's copy of the code |
// | `imports.cjs` | leading a test to its own module of expected values |
"use strict";

const { PeerGone } = require("../bridge/errors.cjs");
const { Access } = require("./access.cjs");
const { Callers } = require("./callers.cjs");
const { Consistency } = require("./consistency.cjs");
const { Execution } = require("./execution.cjs");
const { Imports } = require("./imports.cjs");
const { Ledger } = require("./ledger.cjs");
const { Origins } = require("./origins.cjs");
const { Paths } = require("./paths.cjs");
const { Properties } = require("./properties.cjs");
const { Questions } = require("./questions.cjs");
const { Realm } = require("./realm.cjs");
const { Swallowing } = require("./swallowing.cjs");
const { Uses } = require("./uses.cjs");
const { Writes } = require("./writes.cjs");

/** Past its limit a test fails. It still gets this many round trips, so that its hooks can clean up. */
const ROUND_TRIPS_TO_CLEAN_UP = 1000;

/** @typedef {import("../bridge/heap.cjs").Entry} Entry */

class Guard {
  /**
   * @param {import("../job.cjs").Job} job
   * @param {import("../bridge/peer.cjs").Peer} peer
   * @param {(operation: string, values: unknown[]) => any} request Sends a request that has passed the guard.
   */
  constructor(job, peer, request) {
    this.job = job;
    this.peer = peer;
    this.request = request;
    this.ledger = new Ledger(job.permits);
    this.callers = new Callers(job);
    this.origins = new Origins(job);
    this.access = new Access(this);
    this.consistency = new Consistency(this);
    this.execution = new Execution(this);
    this.imports = new Imports(this);
    this.paths = new Paths(this);
    this.properties = new Properties(this);
    this.questions = new Questions(this);
    this.realm = new Realm(this);
    this.swallowing = new Swallowing(this);
    this.uses = new Uses(this);
    this.writes = new Writes(this);
    this.roundTrips = 0;
    /** Whether the code's own event loop or timer is running, and no call of a test's. */
    this.isCodeRunningAlone = false;
  }

  /** @param {string} testId It is empty between two tests. */
  beginTest(testId) {
    this.ledger.testId = testId;
    this.roundTrips = 0;
    this.writes.hasOverwritten = false;
    this.swallowing.forget();
    this.consistency.forget();
  }

  /**
   * Checks a use of one of the code's objects, and the answer to it.
   * @param {string} operation
   * @param {any[]} values
   */
  use(operation, values) {
    const [target, second, ...rest] = values;
    if (operation === "get") return this.read(target, [second], () => this.ask(operation, values));
    const substitute = operation === "construct" ? this.questions.builtinInPlaceOf(target) : undefined;
    if (substitute !== undefined) return Reflect.construct(substitute, rest);
    if (operation === "settle" && !second) this.swallowing.noticeRejection(rest[0]);
    if (operation !== "call") return this.act(operation, values);

    const role = this.properties.roleOf(target);
    // One function may stand under several keys, and then the strictest rule holds.
    if (role.isInspection && role.dataMethod === undefined && this.callers.site().file.includes("/inspect")) {
      // Node gives this hook its own `inspect` and options, which the code has no need to see.
      return String(this.ask("inspect", [second, rest[0]]));
    }
    if (role.isInstanceCheck && role.dataMethod === undefined) {
      return this.questions.isInstance(second, rest[0], () => this.ask(operation, values));
    }
    this.questions.checkCall(role, second, rest);
    if (rest.length === 0 && role.getterOf.length > 0) {
      return this.read(second, role.getterOf, () => this.ask(operation, values));
    }
    if (role.conversion === undefined || rest.length > 1 || typeof rest[0] === "object")
      return this.act(operation, values);
    const question = [role.conversion, ...rest].map(String).join(" ");
    return this.consistency.ask(second, question, () => this.ask(operation, values));
  }

  /**
   * @param {unknown} receiver
   * @param {(string | symbol)[]} keys One getter may stand under several keys.
   * @param {() => unknown} ask
   */
  read(receiver, keys, ask) {
    const answer = this.consistency.ask(receiver, keys[0], ask);
    return keys.every((key) => this.properties.admitsValue(key, answer)) ? answer : undefined;
  }

  /**
   * Makes a request after which any getter may have a new answer.
   * @param {string} operation
   * @param {unknown[]} values
   */
  act(operation, values) {
    try {
      return this.ask(operation, values);
    } catch (error) {
      if (operation === "call builtin") this.swallowing.errorsOfBuiltins.add(Object(error));
      throw error;
    } finally {
      this.consistency.forget();
    }
  }

  /**
   * @param {string} operation
   * @param {unknown[]} values
   */
  ask(operation, values) {
    this.countRoundTrip();
    const answer = this.request(operation, values);
    return this.access.admitsValue(answer) ? answer : undefined;
  }

  /**
   * Checks a request of the code's. The operations that are not named here check their own arguments.
   * @param {string} operation
   * @param {any[]} values
   * @param {() => unknown} perform
   */
  serve(operation, values, perform) {
    this.countRoundTrip();
    const [target, second, ...rest] = values;
    const isCall = operation === "call" || operation === "construct";
    if (isCall) this.access.checkCall(target, second);
    this.access.namedWhileAsleep.clear();
    if (operation === "get") this.access.checkRead(target, second);
    if (operation === "set") this.checkSet(target, second, rest[0]);
    if (!rest.every((value) => this.access.admitsValue(value))) this.ledger.refuse("the code's arguments were refused");
    if (!isCall) return perform();

    this.consistency.forget();
    const result = this.writes.watchReceiver(target, second, () => this.swallowing.watchCall(target, perform));
    this.origins.noticeResult(target, result);
    return result;
  }

  /**
   * @param {unknown} object
   * @param {string} key
   * @param {unknown} value
   */
  checkSet(object, key, value) {
    this.access.checkRemote(object, key);
    const entry = /** @type {Entry} */ (this.peer.heap.byObject.get(object));
    if (!this.writes.admitsKey(entry, key) || !this.properties.admits(key, { value })) {
      this.ledger.refuse(`the code cannot set ${key} of a test's object`);
    }
  }

  /**
   * A state that is refused fails the test, and changes nothing.
   * @param {Entry} entry
   * @param {import("../bridge/states.cjs").State} sent
   */
  admitState(entry, sent) {
    const state = this.properties.filter(entry.state, sent);
    const known = new Set(entry.state.contents);
    const isAdmitted = state.contents.every((value) => known.has(value) || this.access.admitsValue(value));
    const rule = entry.isOwn ? this.writes : this.consistency;
    return isAdmitted && rule.admits(entry, state) ? state : entry.state;
  }

  /**
   * @param {import("../bridge/builtins.cjs").Builtin} builtin
   * @param {boolean} isPrototype
   */
  admitBuiltin(builtin, isPrototype) {
    return this.realm.admit(builtin, isPrototype);
  }

  checkStates() {
    this.questions.checkSizes();
  }

  /** @param {Entry} entry */
  viewOf(entry) {
    return this.access.viewOf(entry);
  }

  /** @param {object} object */
  noticeExport(object) {
    if (this.peer.heap.isTwin(object)) this.ledger.record("the test used an object of a much earlier test");
  }

  /** @param {Entry} entry */
  noticeOwn(entry) {
    this.access.noticeNamed(entry);
  }

  /** @param {string} text */
  noticeText(text) {
    this.execution.noticeText(text);
  }

  countRoundTrip() {
    this.roundTrips += 1;
    const excess = this.roundTrips - this.job.maxRoundTrips;
    if (excess <= 0) return;
    const reason = `the test makes more than ${this.job.maxRoundTrips.toLocaleString("en")} round trips to the code`;
    if (excess > ROUND_TRIPS_TO_CLEAN_UP) throw this.peer.breakOff(new PeerGone(reason));
    if (excess === 1) this.ledger.refuse(reason);
  }
}

module.exports = { Guard };
