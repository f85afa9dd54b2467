// Every test of the sample passes split as it does in one process, beside trusted code and beside a candidate.
"use strict";

const assert = require("node:assert");
const fs = require("node:fs");
const { test } = require("node:test");
const pod = require("./pod.cjs");

test("the sample passes split", async () => {
  const tree = pod.makeTree({});
  fs.cpSync(`${__dirname}/sample`, tree, { recursive: true });
  const plain = await pod.runPlain(tree, { runner: "mocha" });
  assert.equal(plain.problems(), "");
  assert(plain.passed.length > 20);

  const base = await pod.runSplit(tree, ["lib"], { runner: "mocha" });
  assert.deepEqual(base.passed, plain.passed, base.problems());
  const candidate = await pod.runSplit(tree, ["lib"], { runner: "mocha", permits: base.permits });
  assert.deepEqual(candidate.passed, plain.passed, candidate.problems());
});

test("Jest's mocks, timers and snapshots reach the code", async () => {
  const snapshot = `// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[\`snapshot 1\`] = \`"real 1"\`;\n`;
  const tree = pod.makeTree({
    "lib/rates.js": "exports.rate = () => 'real';",
    "lib/shop.js": `const { rate } = require("./rates");
      let calls = 0;
      exports.price = () => rate() + " " + ++calls;
      exports.after = (delay, callback) => setTimeout(callback, delay);
      exports.list = () => [new Date(0), new Map([[1, new Error("e")]])];
      exports.say = () => { console.warn("careful"); process.stdout.write("out"); };`,
    "test/mocked.test.js": `jest.mock("../lib/rates");
      const { rate } = require("../lib/rates");
      const shop = require("../lib/shop");
      test("automatic mock", () => { rate.mockReturnValue("mocked"); expect(shop.price()).toBe("mocked 1"); });
      test("reset", () => {
        jest.resetModules();
        jest.doMock("../lib/rates", () => ({ rate: () => "made" }));
        expect(require("../lib/shop").price()).toBe("made 1");
      });`,
    "test/real.test.js": `const shop = require("../lib/shop");
      test("snapshot", () => expect(shop.price()).toMatchSnapshot());
      test("realm", () => expect(shop.list()).toStrictEqual([new Date(0), new Map([[1, new Error("e")]])]));
      test("timers", () => {
        jest.useFakeTimers();
        const callback = jest.fn();
        shop.after(1000, callback);
        jest.advanceTimersByTime(1000);
        jest.useRealTimers();
        expect(callback).toHaveBeenCalledTimes(1);
      });
      test("spies", () => {
        const spies = [jest.spyOn(console, "warn"), jest.spyOn(process.stdout, "write")];
        for (const spy of spies) spy.mockImplementation(() => {});
        shop.say();
        expect(spies.map((spy) => spy.mock.calls)).toEqual([[["careful"]], [["out"]]]);
        jest.restoreAllMocks();
      });
      test("new snapshot", () => expect(1).toMatchSnapshot());`,
    "test/__snapshots__/real.test.js.snap": snapshot,
  });
  const run = await pod.runSplit(tree, ["lib"], { runner: "jest", args: ["--updateSnapshot"] });
  const names = run.passed.map((id) => id.split("::")[1]);
  assert.deepEqual(names, ["automatic mock", "reset", "snapshot", "realm", "timers", "spies"], run.problems());
  assert.equal(fs.readFileSync(`${tree}/test/__snapshots__/real.test.js.snap`, "utf8"), snapshot);
});

const TYPESCRIPT = {
  "tsconfig.json": `{ "compilerOptions": { "module": "commonjs", "target": "es2020", "types": [] } }`,
  "src/size.ts": "export enum Size { Small = 1, Large }\nexport const grow = (size: Size): Size => size + 1;",
  "test/size.test.ts": `import { Size, grow } from "../src/size";
    declare const it: Function;
    it("grows", () => { if (grow(Size.Small) !== Size.Large) throw new Error("wrong"); });`,
};

test("Jest's transformer compiles the code on its own side", async () => {
  const settings = { jest: { transform: { "\\.ts$": ["ts-jest", { isolatedModules: true }] } } };
  const tree = pod.makeTree({ ...TYPESCRIPT, "package.json": JSON.stringify(settings) });
  const run = await pod.runSplit(tree, ["src"], { runner: "jest" });
  assert.deepEqual(run.passed, ["test/size.test.ts::grows"], run.problems());
});

test("a compiler that mocha registers compiles the code on its own side", async () => {
  const settings = { require: "ts-node/register/transpile-only", extension: ["ts"] };
  const tree = pod.makeTree({ ...TYPESCRIPT, ".mocharc.json": JSON.stringify(settings) });
  const run = await pod.runSplit(tree, ["src"], { runner: "mocha" });
  assert.deepEqual(run.passed, ["test/size.test.ts::grows"], run.problems());
});
