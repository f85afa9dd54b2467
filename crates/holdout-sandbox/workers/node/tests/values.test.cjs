// Tests how the Node worker writes and reads values, with no engine. test_values.py checks the Python worker against
// the same vectors.
"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { inspect, isDeepStrictEqual } = require("node:util");
const values = require("../src/values.cjs");
const samples = require("./samples.cjs");

const vectors = require("../../vectors.json").filter((vector) => vector.node);
const form = (value) => JSON.parse(values.encode(value));
/** Evaluates a vector's source, with the samples in scope. */
const evaluate = (source) => new Function(...Object.keys(samples), `return ${source}`)(...Object.values(samples));

/** Turns a form into a text that is the same for any two forms that the host could take for equal. */
function canonical(written) {
  if (Array.isArray(written)) return `[${written.map(canonical)}]`;
  if (typeof written !== "object" || written === null) return JSON.stringify(written);
  if (["set", "map"].includes(written.$holdout)) return `${written.$holdout}[${written.value.map(canonical).sort()}]`;
  const fields = Object.entries(written).map(([key, item]) => `${key}:${canonical(item)}`);
  return `{${fields.sort()}}`;
}

/** Makes a function that returns a random whole number below its argument. The seed is fixed. */
function seededRandom() {
  let state = 1;
  return (bound) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
}

const KEY = Symbol("key");

/** Makes a random value. It has few leaves to choose from, so that many pairs of values differ in only one place. */
function randomValue(random, depth) {
  const small = random(2);
  const leaves = [
    null,
    undefined,
    small,
    BigInt(small),
    `${small}`,
    small > 0,
    Buffer.of(small),
    Uint8Array.of(small),
    Int8Array.of(small),
    new Date(small),
    new RegExp("a", "g".repeat(small)),
    Object(small),
    Object(`${small}`),
  ];
  if (depth === 0 || random(3) === 0) return leaves[random(leaves.length)];
  const items = Array.from({ length: random(3) }, () => randomValue(random, depth - 1));
  const makers = [
    () => items,
    () => Object.assign(Array(2), items),
    () => Object.assign(items, { total: small }),
    () => ({ ...items }),
    () => ({ [KEY]: items }),
    () => new Set(items),
    () => new Map(items.entries()),
    () => new samples.Point(items),
    () => Object.assign(new samples.Point(0), { _hidden: items }),
    () => samples.Page.of(items, small),
    () => Object.assign(new Error("failed"), { code: items }),
  ];
  return makers[random(makers.length)]();
}

test("each vector has its form or is refused", () => {
  for (const { name, node, refused, form: expected } of vectors) {
    if (refused) assert.throws(() => values.encode(evaluate(node)), new RegExp(refused), name);
    else assert.deepEqual([name, form(evaluate(node))], [name, expected]);
  }
});

test("an argument is made from its form", () => {
  for (const { name, node, form: written } of vectors.filter((vector) => vector.argument)) {
    assert.deepEqual([name, ...values.decodeFields([structuredClone(written)])], [name, evaluate(node)]);
  }
});

test("values that Node tells apart have different forms", () => {
  const random = seededRandom();
  const byForm = new Map();
  for (let count = 0; count < 5000; count++) {
    const value = randomValue(random, 2);
    const key = canonical(form(value));
    if (!byForm.has(key)) byForm.set(key, value);
    if (!isDeepStrictEqual(byForm.get(key), value)) assert.fail(`${inspect(byForm.get(key))} and ${inspect(value)}`);
  }
  assert.ok(byForm.size > 500);
});

test("a number from 2^53 on is written as a float", () => {
  assert.deepEqual([2 ** 53 - 1, -(2 ** 53)].map(values.encode), ["9007199254740991", "-9.007199254740992e+15"]);
});

test("a chain of getters is written to its end", () => {
  const zeros = (length) => Array(length).fill(0);
  assert.notDeepEqual(form(samples.chain([...zeros(30), 1])), form(samples.chain([...zeros(30), 2])));
  assert.match(values.encode(samples.chain(zeros(200))), /"unseen"/);
});

test("a getter with no form is marked and spares the fields", () => {
  const { fields, properties } = form(new samples.Holder(1)).value;
  assert.deepEqual([fields, properties.secret.$holdout], [{ x: 1 }, "unseen"]);
});

test("an error has its fields, and not its message", () => {
  const fields = (error) => JSON.parse(values.errorFields(error));
  assert.deepEqual([new samples.Denied("E"), { status: 1, message: "a" }, "text", 7].map(fields), [
    { code: "E" },
    { status: 1 },
    {},
    { value: 7 },
  ]);
});

test("state that a caller can reach in any way tells two values apart", () => {
  class Refusal extends Error {
    #status;
    constructor(status) {
      super(`refused with ${Math.random()}`);
      this.#status = status;
    }
    toJSON() {
      return { status: this.#status, message: this.message, why: `Refused: ${this.message}`, trace: this.stack };
    }
  }
  const withJson = (message, json) =>
    new (class extends Error {
      toJSON() {
        return json;
      }
    })(message);
  const writers = [
    (number) => values.errorFields(withJson(`E${number}`, { code: `E${number}` })),
    (number) => values.errorFields(withJson(`E${number}`, { error: `E${number}` })),
    (number) => values.errorFields(withJson("invalid", { error: `invalid_${number}` })),
    (number) => values.errorFields(withJson(`Status ${number}`, { status: `Status ${number}` })),
    (number) => values.errorFields(withJson("not valid", { errors: Object.assign(["a"], { total: number }) })),
    (number) => values.encode({ [Symbol("kValue")]: number }),
    (number) => values.encode(Object.defineProperty([], "total", { value: number })),
    (number) => values.encode(Object.assign(Buffer.of(0), { total: number })),
    (number) => values.encode(new DOMException("failed", ["AbortError", "TimeoutError"][number])),
    (number) => values.encode(new Refusal(number)),
    (number) => values.errorFields(new Refusal(number)),
    (number) => values.errorFields(new Error("failed", { cause: { code: number } })),
  ];
  for (const write of writers) {
    assert.notEqual(write(0), write(1), `${write}`);
    assert.equal(write(1), write(1), `${write}`);
  }
});

test("an error's message may be reworded wherever its toJSON copies it", () => {
  class Refusal extends Error {
    toJSON() {
      return { reason: "Not Found", code: this.message.split(":")[0], errors: [{ detail: this.message }] };
    }
  }
  const write = (message) => values.encode(new Refusal(message));
  assert.equal(write("E1: Not Found"), write("E1:找不到"));
  assert.notEqual(write("E1: Not Found"), write("E2: Not Found"));
  assert.notEqual(write("E1:items[0]"), write("E1:items[1]"));

  const error = new Refusal("E1: Not Found");
  const before = [error.message, error.stack, Object.keys(error)];
  values.encode(error);
  assert.deepEqual([error.message, error.stack, Object.keys(error)], before);
});

test("an error's toJSON may cache or store what it reads", () => {
  class Caching extends Error {
    #json;
    toJSON() {
      this.#json ??= { code: this.message.split(":")[0] };
      return this.#json;
    }
  }
  assert.notEqual(values.encode(new Caching("E1: Not Found")), values.encode(new Caching("E2: Not Found")));

  class Storing extends Error {
    #body = {};
    toJSON() {
      this.#body.detail = this.message;
      return this.#body;
    }
  }
  assert.equal(values.encode(new Storing("Not Found")), values.encode(new Storing("No such page")));
});
