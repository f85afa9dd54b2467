import assert from "node:assert";
import { createRequire } from "node:module";
import name, { Cart, openedAt } from "shop";
import shop from "../lib/index.cjs";

it("imports names from an ES module with a top-level await", () => {
  assert.deepStrictEqual([name, openedAt], ["the ES module", "nine"]);
});

it("gets one class from both halves of a dual package", () => {
  assert.strictEqual(shop.same(Cart), createRequire(import.meta.url)("shop").Cart);
});
