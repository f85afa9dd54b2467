const assert = require("node:assert");
const { expect } = require("chai");
const shop = require("shop");

it("copies every kind of data", () => {
  const circle = { name: "circle" };
  circle.self = circle;
  const sparse = Object.assign([], { 3: "fourth" });
  const primitives = [undefined, null, -0, Number.NaN, 2n ** 80n, "\ud800\0"];
  const objects = [
    circle,
    sparse,
    new Date(5),
    /a/giu,
    new Map([[{}, new Set([1])]]),
    new Float64Array([0.5]),
    Object(1),
  ];
  for (const value of [...primitives, ...objects]) {
    assert.deepStrictEqual(shop.copy(value), value);
    expect(shop.copy(value)).to.deep.equal(value);
    assert.strictEqual(shop.describe(value), `${typeof value} ${Object.prototype.toString.call(value)}`);
  }
});

it("keeps identity", () => {
  for (const value of [
    {},
    [],
    Symbol("mine"),
    Symbol.iterator,
    () => {},
    Buffer.from("a"),
    new URL("http://a/"),
    Map,
  ]) {
    assert.strictEqual(shop.same(value), value);
  }
});

it("shows changed arguments", () => {
  const list = [2, 1];
  const bytes = Buffer.alloc(2);
  const map = new Map();
  shop.sort(list);
  shop.fill(bytes);
  shop.remember(map, "a");
  assert.deepStrictEqual([list, [...bytes], [...map]], [[1, 2], [7, 7], [["a", 0]]]);
});

it("copies a list that is deeper than the stack", () => {
  let list = null;
  for (let count = 0; count < 20_000; count++) list = { next: list };
  assert.strictEqual(shop.same(list), list);
});

it("has classes with private fields, getters and iterators", () => {
  const cart = new shop.Cart().add(2).add(3);
  assert(cart instanceof shop.Cart && cart instanceof require("node:events"));
  assert.deepStrictEqual([cart.total, [...cart]], [5, [2, 3]]);
});

it("lets a test write a subclass", () => {
  class Sale extends shop.Cart {
    #share = 0.5;

    discounted(price) {
      return super.discounted(price) * this.#share;
    }
  }
  assert.strictEqual(new Sale().add(8).total, 4);
});

it("throws errors with their class, cause and fields", () => {
  assert.throws(() => new shop.Cart().add(), shop.OutOfStock);
  assert.throws(() => new shop.Cart().add(), RangeError);
  assert.throws(() => new shop.Cart().add(), { name: "OutOfStock", message: "none left", cause: "sold", code: 7 });
});

it("passes a test's own error through the code", () => {
  const error = new TypeError("mine");
  const fail = () => {
    throw error;
  };
  assert.throws(
    () => shop.apply(fail),
    (thrown) => thrown === error,
  );
});
