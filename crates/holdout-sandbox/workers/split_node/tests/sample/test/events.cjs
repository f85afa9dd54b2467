const assert = require("node:assert");
const { once } = require("node:events");
const { Readable } = require("node:stream");
const { text } = require("node:stream/consumers");
const shop = require("shop");

it("awaits in both directions", async () => {
  assert.strictEqual(await shop.later(new Promise((resolve) => setTimeout(resolve, 2, 21))), 42);
  await assert.rejects(shop.later(Promise.reject(new RangeError())), RangeError);
});

it("iterates asynchronously", async () => {
  const numbers = [];
  for await (const number of shop.count(3)) numbers.push(number);
  assert.deepStrictEqual(numbers, [1, 2, 3]);
});

it("hears an event emitter", async () => {
  const cart = new shop.Cart();
  setImmediate(() => cart.add(5));
  assert.deepStrictEqual(await once(cart, "added"), [5]);
});

it("pipes through a stream", async () => {
  assert.strictEqual(await text(Readable.from(["a", "b"]).pipe(shop.shout())), "AB");
});

it("keeps the order of ticks and timers", (done) => {
  const order = [];
  const note = (name) => () => order.push(name);
  setTimeout(note("first timer"), 5);
  shop.after(5, note("second timer"));
  setTimeout(note("third timer"), 5);
  clearTimeout(setTimeout(note("never"), 5));
  shop.soon(note("first tick"));
  process.nextTick(note("second tick"));
  order.push("now");
  shop.after(5, () => {
    assert.deepStrictEqual(order, ["now", "first tick", "second tick", "first timer", "second timer", "third timer"]);
    done();
  });
});
