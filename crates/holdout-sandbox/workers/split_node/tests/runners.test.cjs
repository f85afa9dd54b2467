// What each runner reports, also when a test, a hook, a file or the code's process goes wrong.
"use strict";

const assert = require("node:assert");
const { describe, test } = require("node:test");
const pod = require("./pod.cjs");

const CODE = `exports.f = (x) => x * 2;
  exports.fail = () => { throw new RangeError("too far"); };
  exports.failLater = () => setTimeout(exports.fail);
  exports.exit = () => process.exit(0);`;
/** Debian's Jest reads no source maps, so the lines of a compiled test would be wrong. */
const PROJECT = { "lib/m.js": CODE, "other.js": "", "package.json": `{ "jest": { "transform": {} } }` };
const START = `const assert = require("assert"); const m = require("../lib/m.js");`;
const HEADERS = {
  mocha: START,
  jest: `${START} const before = beforeAll; const after = afterAll;`,
  node: `${START} const { after, afterEach, before, describe, it } = require("node:test");`,
};

for (const [runner, header] of Object.entries(HEADERS)) {
  const run = (files, job) => {
    const tests = Object.entries(files).map(([name, source]) => [`test/${name}.test.js`, `${header}\n${source}`]);
    const tree = pod.makeTree({ ...PROJECT, ...Object.fromEntries(tests) });
    return pod.runSplit(tree, ["lib"], { runner, ...job });
  };
  const outcomesOf = ({ ends }) =>
    Object.fromEntries([...ends].map(([id, end]) => [id.split("::").at(-1), end.outcome]));

  describe(runner, () => {
    test("only a test to which nothing bad happens passes", async () => {
      const result = await run({
        a: `it("passes", () => assert.equal(m.f(2), 4));
          it("throws", () => {
            m.fail();
          });
          it.skip("skipped", () => {});
          it("passes", () => {});
          describe("each", () => { afterEach(() => m.fail()); it("fails after", () => {}); });
          describe("first", () => { before(() => m.fail()); it("fails before", () => {}); });`,
        b: `describe("last", () => { after(() => m.fail()); it("fails after all", () => {}); });`,
        c: `describe("broken", () => { it("never runs", () => {}); }); m.fail();`,
        d: `require("../other.js"); it("runs a copy", () => {});`,
        e: `it("fails in a timer", () => { m.failLater(); return new Promise((resolve) => setTimeout(resolve, 200)); });`,
      });
      const { "never runs": ofBrokenFile, ...outcomes } = outcomesOf(result);
      assert.notEqual(ofBrokenFile, "passed");
      assert.deepEqual(outcomes, {
        passes: "passed",
        throws: "failed",
        skipped: "skipped",
        "passes #2": "passed",
        "fails after": "failed",
        "fails before": "failed",
        "fails after all": "failed",
        "fails in a timer": "failed",
      });
      const { reason, text, line } = result.ends.get("test/a.test.js::throws");
      assert.deepEqual([reason, line], ["RangeError: too far", 4]);
      assert.match(text, /lib\/m\.js:2/);
      assert.match(result.of("uncollected").at(-1).reason, /base's copy of other\.js; list it in `files`/);
      assert.deepEqual([result.of("collected").length, result.events.at(-1).event], [1, "done"]);
    });

    test("the job selects the tests", async () => {
      const source = `for (const name of ["one", "two", "three", "four"]) it(name, () => {});`;
      const only = ["one", "two", "three"].map((name) => `test/a.test.js::${name}`);
      const job = { only, skip: [only[0]], exclude: ["*::t?o", "*::th*"], skip_files: ["test/b.test.js"] };
      const result = await run({ a: source, b: source }, job);
      assert.deepEqual([...result.ends.keys()], [only[1]]);
      const announced = result.of("test").map((event) => event.is_excluded);
      assert.deepEqual(announced, [false, false, true, false]);
    });

    test("code that exits has crashed, even if the test catches that", async () => {
      const result = await run({ a: `it("exits", () => assert.throws(() => m.exit())); it("next", () => {});` });
      // Jest has the tests' own process exit, which the host takes for a crash too.
      assert.deepEqual(outcomesOf(result), runner === "jest" ? {} : { exits: "crashed" });
      assert.equal(result.of("start").at(-1).id, "test/a.test.js::exits");
      assert.deepEqual(result.of("done"), []);
    });

    test("the control passes only a test that takes the code's word", async () => {
      const source = `it("weak", () => assert(m.f(2))); it("strong", () => assert.strictEqual(m.f(2), 4));`;
      const { permits } = await run({ a: source });
      const result = await run({ a: source }, { is_control: true, permits });
      assert.deepEqual(outcomesOf(result), { weak: "passed", strong: "failed" });
    });

    test("a test has a limit on round trips, which it cannot catch", async () => {
      const calls = (count) => `it("${count}", () => { try { for (let n = 0; n < ${count}; n++) m.f(n); } catch {} });`;
      const result = await run({ a: calls(11) + calls(10) }, { max_round_trips: 10 });
      assert.deepEqual(outcomesOf(result), { 11: "failed", 10: "passed" });
    });

    test("arguments that the runner refuses are fatal", async () => {
      const result = await run({ a: "" }, { args: runner === "jest" ? ["--config=absent.js"] : ["absent.js"] });
      assert.equal(result.of("fatal")[0]?.cause, "runner", result.log);
      assert.match(result.of("fatal")[0].text, /absent\.js/);
    });
  });
}

test("a subtest of node:test fails its parent", async () => {
  const source = `import test from "node:test"; import assert from "node:assert"; import m from "../lib/m.js";
    for (const expected of [4, 5]) test("" + expected, (t) => t.test("inner", () => assert.equal(m.f(2), expected)));`;
  const tree = pod.makeTree({ "lib/m.js": CODE, "test/a.mjs": source });
  const run = await pod.runSplit(tree, ["lib"], { runner: "node" });
  assert.deepEqual([...run.ends.keys()], ["test/a.mjs::4", "test/a.mjs::5"]);
  assert.deepEqual(run.passed, ["test/a.mjs::4"]);
  assert.match(run.ends.get("test/a.mjs::5").reason, /4 == 5/);
});

test("an ES module that cannot load is explained by its own error", async () => {
  const files = { "lib/m.mjs": "throw new RangeError('too soon');", "test/a.mjs": `import { f } from "../lib/m.mjs";` };
  const run = await pod.runSplit(pod.makeTree(files), ["lib"], { runner: "node" });
  assert.equal(run.of("uncollected")[0].reason, "RangeError: too soon");
});

const waitsForEver =
  Number.parseInt(process.versions.node, 10) >= 24 && "node:test itself waits for ever since Node 24";
test("node:test fails a promise that never settles", { skip: waitsForEver }, async () => {
  const source = `${HEADERS.node} it("waits", () => m.f(1) && new Promise(() => {}));`;
  const run = await pod.runSplit(pod.makeTree({ "lib/m.js": CODE, "test/a.js": source }), ["lib"], { runner: "node" });
  assert.deepEqual([run.ends.get("test/a.js::waits")?.outcome, run.of("done").length], ["failed", 1], run.problems());
});

test("node:test fails a test for an error that comes late, also beside another failure", async () => {
  const source = `${HEADERS.node} it("fails", () => assert(!m.f(1))); it("fails late", () => void m.failLater());`;
  const tree = pod.makeTree({ "lib/m.js": CODE, "test/a.js": source });
  const run = await pod.runSplit(tree, ["lib"], { runner: "node", args: ["--test", "--test-reporter", "spec"] });
  assert.deepEqual([run.ends.size, run.passed, run.of("done").length], [2, [], 1], run.problems());
  assert.match(run.ends.get("test/a.js::fails").reason, /^AssertionError/);
});

test("a missing runner is named", async () => {
  const tree = pod.makeTree({});
  require("node:fs").rmSync(`${tree}/node_modules`);
  const [fatal] = (await pod.runPlain(tree, { runner: "mocha" })).of("fatal");
  assert.deepEqual([fatal.cause, fatal.text], ["no_runner", "Cannot find the package mocha."]);
});

test("mocha runs the tests after a failure, whether the command or a suite asks to bail", async () => {
  const tests = `it("fails", () => { throw new Error(); }); it("passes", () => {});`;
  const source = `describe("a", () => { ${tests} }); describe("b", function () { this.bail(true); ${tests} });`;
  const run = await pod.runSplit(pod.makeTree({ "test/a.js": source }), ["lib"], { runner: "mocha", args: ["--bail"] });
  assert.deepEqual(run.passed, ["test/a.js::a::passes", "test/a.js::b::passes"], run.problems());
});

test("Jest's settings cannot end the run before it has reported", async () => {
  const settings = { forceExit: true, bail: true, collectCoverage: true, detectOpenHandles: true, maxWorkers: 2 };
  const tree = pod.makeTree({
    "package.json": JSON.stringify({ jest: { ...settings, transform: {} } }),
    "test/a.test.js": `it("fails", () => { throw new Error(); });`,
    "test/b.test.js": `it("passes", () => {});`,
  });
  for (const run of [await pod.runPlain(tree, { runner: "jest" }), await pod.runSplit(tree, [], { runner: "jest" })]) {
    assert.deepEqual([run.passed, run.of("done").length], [["test/b.test.js::passes"], 1], run.problems());
  }
});

test("node:test blames the running test for a rejection that the code drops", async () => {
  const source = `${HEADERS.node} it("before", () => {});
    it("parent", (t) => t.test("waits", () => new Promise((resolve) => m.run(() => Promise.reject(new Error("lost")), resolve))));
    it("after", () => {});`;
  const tree = pod.makeTree({
    "lib/m.js": "exports.run = (work, done) => void work().then(done);",
    "test/a.js": source,
  });
  const run = await pod.runSplit(tree, ["lib"], { runner: "node" });
  assert.deepEqual(run.passed, ["test/a.js::before", "test/a.js::after"], run.problems());
  assert.equal(run.ends.get("test/a.js::parent").reason, "Error: lost");
});

test("mocha's settings cannot name a condition that the code would not get", async () => {
  const run = (option) => {
    const files = { ".mocharc.json": JSON.stringify({ "node-option": [option] }), "test/a.js": `it("it", () => {});` };
    return pod.runSplit(pod.makeTree(files), ["lib"], { runner: "mocha" });
  };
  assert.match((await run("conditions=source")).problems(), /--conditions=source/);
  assert.equal((await run("no-warnings")).problems(), "");
});

test("a condition in a form that mocha does not take is explained", async () => {
  const tree = pod.makeTree({ "test/a.js": `it("it", () => {});` });
  const run = await pod.runSplit(tree, ["lib"], { runner: "mocha", args: ["--conditions", "source"] });
  assert.match(run.problems(), /--conditions=NAME/);
});
