// The test container reads what hostile code sends. Whatever that is, it must not change the tests' realm or objects.
"use strict";

const assert = require("node:assert");
const { test } = require("node:test");
const { runInThisContext } = require("node:vm");
const { Builtins } = require("../src/bridge/builtins.cjs");
const { PeerGone } = require("../src/bridge/errors.cjs");
const { Peer } = require("../src/bridge/peer.cjs");
const { Guard } = require("../src/guard/guard.cjs");
const { Job } = require("../src/job.cjs");
const { SeededRandom } = require("../src/seeding.cjs");

const ROUNDS = Number(process.env.HOLDOUT_FUZZ_ROUNDS ?? 3000);
const builtins = new Builtins();
builtins.useRealm(globalThis, runInThisContext);

/** Hands `argument` to the code, which sends `messages` and is then gone. The argument gets the ID 1. */
function exchange(argument, messages) {
  const unread = [...messages];
  const receive = () => unread.shift() ?? assert.fail(new PeerGone("the code's process ended"));
  const peer = new Peer({ send() {}, receive }, 1, builtins);
  const guard = new Guard(new Job({ permits: [], max_round_trips: 100 }), peer, () => {});
  peer.rules = guard;
  try {
    return { value: peer.request("call", argument), refusal: guard.ledger.takeRefusal(false) };
  } catch (error) {
    return { error, end: peer.end, refusal: guard.ledger.takeRefusal(false) };
  }
}

const OBJECT = ["builtin", "Object.prototype"];
const reply = (value, created = [], states = []) => ["return", [value], [], created, states];
const request = (operation, ...values) => [operation, values, [], [], []];

function messageWithEveryKind() {
  const wire = { send: (message) => (wire.message = JSON.parse(JSON.stringify(message))) };
  const data = [new Map([[1n, Symbol("s")]]), new Set([-0]), new Date(0), /a/g, Buffer.from("a"), new URL("http://a/")];
  const active = {
    get a() {
      return 1;
    },
    b: class {},
    c: new Error("e"),
    d: new Promise(() => {}),
    e: Object("s"),
  };
  new Peer(wire, -1, builtins).send("return", [[data, active]]);
  return wire.message;
}

test("a key named __proto__ stays a key", () => {
  const state = [-1, OBJECT, true, [["__proto__", 7, ["object", -2]]], []];
  const created = [-1, -2].map((id) => [id, "object", []]);
  const { value } = exchange({}, [reply(["object", -1], created, [state])]);
  assert.equal(Object.getPrototypeOf(value), Object.prototype);
  assert.deepEqual(Object.keys(value), ["__proto__"]);
});

test("the code can use only what it was handed", () => {
  const requests = [
    request("call", ["builtin", "Object"], null),
    request("construct", ["builtin", "Buffer"], ["builtin", "Buffer"], 1),
    request("get", ["object", 1], "constructor"),
    request("get", ["builtin", "Object"], "assign"),
    request("set", ["object", 1], "x", 2),
  ];
  for (const hostile of requests)
    assert.match(exchange({ x: 1 }, [hostile, reply(0)]).refusal, /did not hand|not shown/);
  assert.deepEqual(exchange({ x: 1 }, [reply(0)]), { value: 0, refusal: undefined });
});

test("a message that breaks the protocol ends the bridge", () => {
  const broken = [
    {},
    request("eval", "1"),
    reply(["object", 99]),
    reply(["builtin", "eval"]),
    reply(0, [[5, "object", []]]),
    reply(0, [[-1, "array buffer", [2 ** 31]]]),
    request("settle", ["object", 1], true, 0),
  ];
  for (const message of broken) assert(exchange({}, [message, reply(0)]).end, JSON.stringify(message));
  assert.equal(exchange({}, [messageWithEveryKind()]).end, undefined);
});

test("no damaged message changes the realm, or overwrites an argument", () => {
  const random = new SeededRandom(1);
  const pick = (list) => list[Math.floor(random.next() * list.length)];
  const names = [...builtins.byName.keys()].map((name) => ["builtin", name]);
  const pieces = [0, 1, 2, -1, -2, 7, null, true, "__proto__", "constructor", "x", "call", "set", [], ["object", 1]];
  const listsIn = (list) => [list, ...list.filter(Array.isArray).flatMap(listsIn)];
  const watched = [Object, Object.prototype, Array.prototype, Function.prototype, Error, Promise.prototype];
  const describe = (object) =>
    Reflect.ownKeys(object).map((key) => [key, Object.getOwnPropertyDescriptor(object, key)]);
  const before = watched.map(describe);
  const original = messageWithEveryKind();

  let accepted = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const message = structuredClone(original);
    for (let count = pick([1, 1, 2, 4]); count > 0; count--) {
      const list = pick(listsIn(message));
      list[pick([0, Math.floor(random.next() * list.length)])] = structuredClone(pick(pick([pieces, pieces, names])));
    }
    const argument = { x: "mine" };
    if (exchange(argument, [message]).end === undefined) accepted += 1;
    assert.deepEqual(
      [argument.x, Object.getPrototypeOf(argument)],
      ["mine", Object.prototype],
      JSON.stringify(message),
    );
  }
  assert.deepStrictEqual(watched.map(describe), before);
  assert(accepted > ROUNDS / 20 && accepted < ROUNDS);
});
