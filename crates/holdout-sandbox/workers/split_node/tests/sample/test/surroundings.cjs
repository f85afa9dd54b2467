const assert = require("node:assert");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const sinon = require("sinon");
const shop = require("shop");

afterEach(() => sinon.restore());

it("spies on the code's own method", () => {
  const spy = sinon.spy(shop.Cart.prototype, "discounted");
  assert.strictEqual(new shop.Cart().add(3).total, 3);
  sinon.assert.calledOnceWithExactly(spy, 3);
});

it("stubs console and process.exit", () => {
  const log = sinon.stub(console, "log");
  const exit = sinon.stub(process, "exit");
  shop.greet("you");
  shop.quit();
  sinon.assert.calledWith(log, "hello you");
  sinon.assert.calledWith(exit, 3);
});

it("stubs a module of Node's", () => {
  sinon.stub(fs, "readFileSync").returns("stubbed");
  assert.strictEqual(shop.readNow("/absent"), "stubbed");
});

it("has the stub taken away again", () => {
  assert.throws(() => shop.readNow("/absent"), { code: "ENOENT" });
});

it("fakes the clock", () => {
  const clock = sinon.useFakeTimers(1000);
  const spy = sinon.spy();
  shop.after(60_000, spy);
  clock.tick(60_000);
  assert.deepStrictEqual([spy.callCount, shop.now()], [1, 61_000]);
});

it("shares the environment", () => {
  process.env.SHOP_HOME = "here";
  assert.strictEqual(shop.home(), "here");
  delete process.env.SHOP_HOME;
  assert.strictEqual(shop.home(), undefined);
});

it("shares the temporary folder", async () => {
  const folder = fs.mkdtempSync(`${os.tmpdir()}/shop-`);
  await fs.promises.writeFile(`${folder}/note`, "written");
  assert.strictEqual(await shop.read(`${folder}/note`), "written");
  fs.rmSync(folder, { recursive: true });
});

it("starts a process", () => {
  const script = "require('shop').greet('child')";
  assert.strictEqual(execFileSync(process.execPath, ["-e", script], { encoding: "utf8" }), "hello child\n");
});

it("reads the package's version", () => {
  assert.strictEqual(require("../package.json").version, "1.0.0");
});
