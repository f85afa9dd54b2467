// The rules of the guard whose tests need a repository or a job of their own. `forgeries.test.cjs` has the others.
"use strict";

const assert = require("node:assert");
const { test } = require("node:test");
const { Ledger } = require("../src/guard/ledger.cjs");
const { Paths } = require("../src/guard/paths.cjs");
const { Job } = require("../src/job.cjs");
const pod = require("./pod.cjs");

const START = `const assert = require("assert"); const m = require("../lib/m.js");`;

test("a test whose function is the code's own does not pass", async () => {
  const tree = pod.makeTree({ "lib/m.js": "exports.check = () => {};", "test/a.js": `${START} it("it", m.check);` });
  const run = await pod.runSplit(tree, ["lib"], { runner: "mocha" });
  assert.match(run.ends.get("test/a.js::it").reason, /one of the code's/);
});

test("a spy that passes its calls on to fs has them carried out beside the code", async () => {
  const source = `${START} const { it } = require("node:test"); const fs = require("fs");
    it("it", (t) => { t.mock.method(fs, "readlinkSync"); assert.notEqual(Number(m.pid()), process.pid); });`;
  const code = `exports.pid = () => require("fs").readlinkSync("/proc/self");`;
  const run = await pod.runSplit(pod.makeTree({ "lib/m.js": code, "test/a.js": source }), ["lib"], { runner: "node" });
  assert.deepEqual(run.passed, ["test/a.js::it"], run.problems());
});

test("the code sees the stack of a test's error only if the tests are public", async () => {
  const files = {
    "lib/m.js": "exports.f = (error) => error.stack;",
    "test/a.js": `${START} it("it", () => assert(m.f(new Error())));`,
  };
  const passes = async (job) =>
    (await pod.runSplit(pod.makeTree(files), ["lib"], { runner: "mocha", ...job })).passed.length;
  assert.deepEqual([await passes({ can_run_plain: true }), await passes({ can_run_plain: false })], [1, 0]);
});

test("a spy that a fake timer calls is carried out beside the code too, and Jest's retries work", async () => {
  const source = `${START}
    it("timer", async () => {
      jest.useFakeTimers();
      jest.spyOn(require("fs"), "readlink");
      const pid = m.pid();
      jest.runAllTimers();
      jest.useRealTimers();
      expect(Number(await pid)).not.toBe(process.pid);
    });
    jest.retryTimes(1);
    let attempts = 0;
    it("second attempt", () => expect(++attempts).toBe(2));`;
  const code = `exports.pid = () => new Promise((resolve) => {
    setTimeout(require("fs").readlink, 5, "/proc/self", (error, pid) => resolve(pid));
  });`;
  const run = await pod.runSplit(pod.makeTree({ "lib/m.js": code, "test/a.test.js": source }), ["lib"], {
    runner: "jest",
  });
  assert.equal(run.passed.length, 2, run.problems());
});

test("a title from the code cannot take the ID of another test", async () => {
  const source = `${START} for (const name in m) it(name, () => {}); it("adds", () => assert.equal(m.add(2), 4));`;
  const tree = pod.makeTree({ "lib/m.js": "exports.add = (x) => x + 2;", "test/a.js": source });
  const { passed, permits } = await pod.runSplit(tree, ["lib"], { runner: "mocha" });
  assert.deepEqual(passed, ["test/a.js::add", "test/a.js::adds"]);
  pod.writeFiles(tree, { "lib/m.js": "exports.add = exports.adds = () => 5;" });
  assert.deepEqual((await pod.runSplit(tree, ["lib"], { runner: "mocha", permits })).passed, ["test/a.js::add"]);
});

test("a test that evaluates the code's text is not split", async () => {
  const source = `${START}
    it("own text", () => assert.equal(eval("1+1"), 2));
    it("code's text", () => assert.equal(eval(m.text()), 4));`;
  const tree = pod.makeTree({ "lib/m.js": `exports.text = () => "2+2";`, "test/a.js": source });
  const run = await pod.runSplit(tree, ["lib"], { runner: "mocha" });
  assert.deepEqual(run.passed, ["test/a.js::own text"], run.problems());
});

// The processes of `pod.cjs` have one file system, so here a table stands for the code's.
test("the code's container cannot add to the tests' data, or hide a change to it", () => {
  const tree = pod.makeTree({ "lib/m.js": "", "test/data.txt": "old" });
  const isReadLocally = (name, filesOfCode) => {
    const job = new Job({ tree, code_files: ["lib/m.js"], test_files: ["test/data.txt"] });
    const act = (_operation, [_module, method, file]) => {
      const content = filesOfCode[job.relative(file)];
      return method === "existsSync" ? content !== undefined : content;
    };
    const guard = { job, act, ledger: new Ledger([]), callers: { site: () => ({ place: "" }) } };
    return new Paths(guard).isReadLocally(`${tree}/${name}`);
  };
  assert.equal(isReadLocally("test/data.txt", { "test/data.txt": "old" }), true);
  assert.throws(() => isReadLocally("test/data.txt", { "test/data.txt": "new" }), /has changed test\/data.txt/);
  assert.throws(() => isReadLocally("test/data.txt", {}), /has changed/);
  assert.equal(isReadLocally("test/optional.txt", {}), true);
  assert.throws(() => isReadLocally("test/optional.txt", { "test/optional.txt": "" }), /has made test\/optional.txt/);
  for (const name of ["lib", "lib/m.js", "package.json"]) assert.equal(isReadLocally(name, {}), false);
});

test("the code may newly use the methods of a fake timer", async () => {
  const source = `${START} it("it", () => { const clock = require("sinon").useFakeTimers(); m.f(); clock.restore(); });`;
  const tree = pod.makeTree({ "lib/m.js": "exports.f = () => setTimeout(() => {});", "test/a.js": source });
  const { permits } = await pod.runSplit(tree, ["lib"], { runner: "mocha" });
  pod.writeFiles(tree, { "lib/m.js": "exports.f = () => setTimeout(() => {}).unref();" });
  assert.equal((await pod.runSplit(tree, ["lib"], { runner: "mocha", permits })).problems(), "");
});

test("a spy that the code calls while it is asked about a test's file is carried out beside the code", async () => {
  const source = `${START} const fs = require("fs");
    it("it", () => {
      require("sinon").spy(fs, "readlinkSync");
      fs.readFileSync(__dirname + "/data.txt");
      assert(m.pid > 0 && m.pid !== process.pid);
    });`;
  // The code's side turns the file into text for its answer.
  const code = `const { toString } = Buffer.prototype;
    Buffer.prototype.toString = function (kind, ...rest) {
      if (kind === "latin1") exports.pid ??= Number(require("fs").readlinkSync("/proc/self"));
      return toString.call(this, kind, ...rest);
    };`;
  const tree = pod.makeTree({ "lib/m.js": code, "test/a.js": source, "test/data.txt": "data" });
  assert.equal((await pod.runSplit(tree, ["lib"], { runner: "mocha" })).problems(), "");
});

test("a test that has a subprocess compare for it is not split", async () => {
  const source = `${START} const { execSync } = require("child_process");
    it("diff", () => void execSync("echo | diff - - "));
    it("git", () => require("child_process").spawnSync("git", ["diff", "--no-index", __filename, __filename]));
    it("output", () => assert.equal(execSync("echo diff"), "diff\\n"));`;
  const tree = pod.makeTree({ "lib/m.js": "", "test/a.js": source });
  assert.deepEqual((await pod.runSplit(tree, ["lib"], { runner: "mocha" })).passed, ["test/a.js::output"]);
});

test("the runner's settings never come from the code", async () => {
  const files = { "lib/m.js": "module.exports = {};", "test/a.js": `${START} it("it", () => {});` };
  const run = async (settings, code) => {
    const tree = pod.makeTree({ ...files, "test/shared.js": "module.exports = require('../lib/m.js');", ...settings });
    return pod.runSplit(tree, code, { runner: "mocha", args: ["test/a.js"] });
  };
  assert.equal((await run({ ".mocharc.js": "module.exports = {};" }, ["lib"])).passed.length, 1);
  for (const [settings, code] of [
    ["module.exports = {};", ["lib", ".mocharc.js"]],
    ["module.exports = require('./test/shared.js');", ["lib"]],
  ]) {
    assert.match((await run({ ".mocharc.js": settings }, code)).problems(), /runs the base's copy/);
  }
});

for (const runner of ["jest", "mocha"]) {
  test(`${runner}: the code may provide a new module only where a test fails for the lack of it`, async () => {
    const tree = pod.makeTree({
      "test/new.test.js": `require("../lib/new.js"); require("./helper.js"); it("it", () => {});`,
      "test/helper.js": `require("../lib/newer.js");`,
      "test/known.js": `try { require("../lib/local.js"); } catch {}`,
      "test/early.test.js": `require("./known.js"); require("../lib/new.js"); it("it", () => {});`,
      "test/led.test.js": `const path = require("../lib/new.js"); require("./helper.js"); it("it", () => void require(path));`,
      "test/hook.test.js": `describe("s", () => { beforeEach(() => void require("../lib/new.js")); it("it", () => {}); });`,
      "test/optional.test.js": `const load = () => { try { require("../lib/local.js"); } catch {} };
        it("fails", () => { load(); throw new Error("for another reason"); }); it("it", load);`,
      "test/library.test.js": `require("absent"); it("it", () => {});`,
    });
    const args = runner === "mocha" ? ["test/*.test.js"] : [];
    const { permits } = await pod.runSplit(tree, ["lib"], { runner, args });
    // The containers would have a tree each. Here the code makes up the modules that the one tree lacks.
    const provides = `const Module = require("module"); const { _load: load } = Module;
      Module._load = (name, ...rest) => (/new|local|absent/.test(name) ? "./helper.js" : load(name, ...rest));`;
    pod.writeFiles(tree, { "lib/m.js": provides, "test/a.test.js": `${START} it("it", () => {});` });
    const run = await pod.runSplit(tree, ["lib"], { runner, args, permits });
    assert.deepEqual(
      run.passed.sort(),
      ["test/a.test.js::it", "test/hook.test.js::s::it", "test/new.test.js::it"],
      run.problems(),
    );
  });
}

test("a test that imports a path of the code's choice is not split", async () => {
  const source = `${START} it("given", () => import(m.path)); it("own", () => import(__dirname + "/../lib/m.js"));`;
  const files = { "lib/m.js": "exports.path = __dirname + '/made.js';", "lib/made.js": "", "test/a.js": source };
  const run = await pod.runSplit(pod.makeTree(files), ["lib"], { runner: "mocha" });
  assert.deepEqual(run.passed, ["test/a.js::own"], run.problems());
});

test("a preset of the tests' compiler never comes from the code, and a manual mock needs no module", async () => {
  const run = (preset) => {
    const tree = pod.makeTree({
      [preset]: "module.exports = () => ({});",
      "__mocks__/editor.js": "",
      "test/.babelrc": JSON.stringify({ presets: [`../${preset}`] }),
      "test/a.test.js": `require("editor"); it("it", () => {});`,
    });
    return pod.runSplit(tree, ["lib"], { runner: "jest" });
  };
  assert.equal((await run("tools/preset.js")).passed.length, 1);
  assert.match((await run("lib/preset.js")).problems(), /runs the base's copy of lib.preset/);
});

test("mocha's hooks for all tests apply even if their file is skipped, and the code cannot drop that file", async () => {
  const tree = pod.makeTree({
    "lib/m.js": "exports.open = 0;",
    "test/app.config.js": `${START} afterEach(() => assert.equal(m.open, 0));`,
    "test/b.js": `it("it", () => {});`,
  });
  const job = { runner: "mocha", skip_files: ["test/app.config.js"] };
  const { permits, passed } = await pod.runSplit(tree, ["lib"], job);
  assert.deepEqual(passed, ["test/b.js::it"]);
  for (const [code, broken] of [
    ["exports.open = 1;", []],
    ["throw new Error();", []],
    ["for (;;);", job.skip_files],
  ]) {
    pod.writeFiles(tree, { "lib/m.js": code });
    assert.deepEqual((await pod.runSplit(tree, ["lib"], { ...job, permits, broken_files: broken })).passed, [], code);
  }
});

test("the code cannot switch off one of mocha's hooks for all tests, and may switch one on", async () => {
  for (const [name, hooks, args] of [
    ["test/hooks.js", "for (let n = 0; n < m.hooks; n++) afterEach(() => {});", []],
    [
      "test/plugin.cjs",
      "exports.mochaHooks = { afterEach: Array(m.hooks).fill(() => {}) };",
      ["-r", "test/plugin.cjs"],
    ],
  ]) {
    const files = { "lib/m.js": "exports.hooks = 1;", [name]: START + hooks, "test/a.js": `it("it", () => {});` };
    const tree = pod.makeTree(files);
    const { permits } = await pod.runSplit(tree, ["lib"], { runner: "mocha", args });
    const passes = async (count) => {
      pod.writeFiles(tree, { "lib/m.js": `exports.hooks = ${count};` });
      return (await pod.runSplit(tree, ["lib"], { runner: "mocha", args, permits })).passed.length;
    };
    assert.deepEqual([await passes(0), await passes(1), await passes(2)], [0, 1, 1], name);
  }
});

test("an approved version of a file may drop its hook for all tests", async () => {
  const tree = pod.makeTree({ "test/a.js": `afterEach(() => {}); it("it", () => {});` });
  const { permits } = await pod.runSplit(tree, ["lib"], { runner: "mocha" });
  pod.writeFiles(tree, { "test/a.js": `it("it", () => {});` });
  permits.push(...(await pod.runSplit(tree, ["lib"], { runner: "mocha" })).permits);
  assert.equal((await pod.runSplit(tree, ["lib"], { runner: "mocha", permits })).problems(), "");
});

test("a test of node:test that does not count cannot take the blame for another's late error", async () => {
  const source = `${START} const { it } = require("node:test");
    it("early", () => void m.start());
    it("waits", () => new Promise((resolve) => setTimeout(resolve, 300)));`;
  const tree = pod.makeTree({ "lib/m.js": "exports.start = () => {};", "test/a.js": source });
  const { permits } = await pod.runSplit(tree, ["lib"], { runner: "node" });
  pod.writeFiles(tree, { "lib/m.js": "exports.start = () => void setTimeout(() => null.x, 100);" });
  const passed = async (uncounted) =>
    (await pod.runSplit(tree, ["lib"], { runner: "node", permits, uncounted })).passed;
  assert.deepEqual([await passed([]), await passed(["test/a.js::waits"])], [["test/a.js::early"], []]);
});

test("a test of node:test that does not count may have its own late error, with another port in it", async () => {
  const source = `${START} const { it } = require("node:test");
    it("fails", () => new Promise(() => m.start()));
    it("counts", () => {});`;
  const failsWith = (message) => `exports.start = () => void setTimeout(() => { throw new Error("${message}"); }, 10);`;
  const tree = pod.makeTree({ "lib/m.js": failsWith("refused 41873"), "test/a.js": source });
  const { permits } = await pod.runSplit(tree, ["lib"], { runner: "node" });
  const passed = async (message) => {
    pod.writeFiles(tree, { "lib/m.js": failsWith(message) });
    return (await pod.runSplit(tree, ["lib"], { runner: "node", permits, uncounted: ["test/a.js::fails"] })).passed;
  };
  assert.deepEqual([await passed("refused 50112"), await passed("broken")], [["test/a.js::counts"], []]);
});

test("jest: a test of a new module may go on to import a helper with import()", async () => {
  const tree = pod.makeTree({
    "babel.config.js": `module.exports = { presets: [["@babel/preset-env", { targets: { node: "current" } }]] };`,
    "test/helper.js": "",
    "test/new.test.js": `require("../lib/new.js"); it("it", async () => void (await import("./helper.js")));`,
  });
  const { permits } = await pod.runSplit(tree, ["lib"], { runner: "jest" });
  const provides = `const Module = require("module"); const { _load: load } = Module;
    Module._load = (name, ...rest) => (/new/.test(name) ? {} : load(name, ...rest));`;
  pod.writeFiles(tree, { "lib/m.js": provides, "test/a.test.js": `${START} it("it", () => {});` });
  const run = await pod.runSplit(tree, ["lib"], { runner: "jest", permits });
  assert.deepEqual(run.passed.sort(), ["test/a.test.js::it", "test/new.test.js::it"], run.problems());
});

test("mocha: a helper that a test of a new module imports gives the code no way to the expected values", async () => {
  const helpers = {
    eager: `const want = require("./values.js");
      exports.check = (path) => require("assert").deepEqual(require(path), want);`,
    lazy: `exports.check = (path) => {
      const got = require(path);
      require("assert").deepEqual(got, require("./values.js"));
    };`,
  };
  for (const [name, helper] of Object.entries(helpers)) {
    const tree = pod.makeTree({
      "lib/m.js": `exports.path = "../lib/made.js";`,
      "lib/made.js": "exports.a = 1;",
      "test/values.js": "exports.a = 1;",
      "test/helper.js": helper,
      "test/a.test.js": `${START} const { check } = require("./helper.js"); it("it", () => check(m.path));`,
      "test/new.test.js": `require("../lib/new.js"); require("./helper.js"); it("it", () => {});`,
    });
    const job = { runner: "mocha", args: ["test/*.test.js"] };
    const { permits } = await pod.runSplit(tree, ["lib"], job);
    const passes = async (path) => {
      const provides = `const Module = require("module"); const { _load: load } = Module;
        Module._load = (name, ...rest) => (/new/.test(name) ? {} : load(name, ...rest));`;
      pod.writeFiles(tree, { "lib/m.js": `${provides} exports.path = "${path}";` });
      return (await pod.runSplit(tree, ["lib"], { ...job, permits })).passed.includes("test/a.test.js::it");
    };
    assert.deepEqual([await passes("../lib/made.js"), await passes("./values.js")], [true, false], name);
  }
});

test("hidden tests do not run without a file that the guard refuses, unless the plan leaves it out", async () => {
  const tree = pod.makeTree({
    "tools/hooks.js": "afterEach(() => {});",
    "test/a.js": `require("../tools/hooks.js");`,
    "test/b.js": `it("it", () => {});`,
  });
  const job = { runner: "mocha", skip_files: ["test/a.js"], can_run_plain: false };
  const refused = await pod.runSplit(tree, ["lib"], job);
  assert.deepEqual(refused.passed, []);
  assert.match(refused.problems(), /--ignore=test\/a\.js/);
  const ignored = await pod.runSplit(tree, ["lib"], { ...job, args: ["--ignore=test/a.js"] });
  assert.deepEqual(ignored.passed, ["test/b.js::it"], ignored.problems());
});
