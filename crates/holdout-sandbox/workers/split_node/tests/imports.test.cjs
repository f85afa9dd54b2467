// A test loads the module that the code names, and compares it with its own values. The code names those values.
"use strict";

const assert = require("node:assert");
const { registerHooks } = require("node:module");
const { before, describe, test } = require("node:test");
const pod = require("./pod.cjs");

const VALUES = "exports.a = 1;";
const LED = /a (module|file) that is kept from it/;
const START = `const assert = require("assert"); const m = require("../lib/NAME.js");`;
const ES_START = `import assert from "assert"; import m from "../lib/NAME.js";`;
const BABEL = `module.exports = { presets: [["@babel/preset-env", { targets: { node: "current" } }]] };`;
/** The containers would have a tree each. Here the code makes up the module that the one tree lacks. */
const PROVIDES = `const Module = require("module"); const { _load: load } = Module;
  Module._load = (name, ...rest) => (/new\\.js/.test(name) ? {} : load(name, ...rest));
  Module.register("data:text/javascript," + encodeURIComponent(
    "export const resolve = (name, context, next) => next(/new\\\\.js/.test(name) ? 'node:os' : name, context);"));`;

const compares = (got) => `it("it", async () => assert.equal(${got}.a, want.a));`;
const requires = (got, first = "") => `${START} ${first} const want = require("./values.js"); ${compares(got)}`;
const imports = (got, first = "") => `${ES_START} ${first} import want from "./values.js"; ${compares(got)}`;
const CACHED = "(require.cache[require.resolve(m.name)]?.exports ?? require(m.name))";
const NEW = `require("../lib/new.js");`;

/**
 * Each row has the `source` of a test. The code's `name` is that of its own module, or else the row's `cheat`. A row that
 * `isNew` needs a module that the base lacks.
 */
const SHARED = {
  plain: { source: requires("require(m.name)") },
  as_callback: { source: requires("(await Promise.resolve(m.name).then(require))") },
  create_require: { source: requires(`require("module").createRequire(process.cwd() + "/any/file.js")(m.name)`) },
  no_frame_of_test: {
    source: `${START} const want = require("./values.js"); const load = require("module").createRequire(process.cwd() + "/any/file.js");
      it("it", () => Promise.resolve(m.name).then(load).then((got) => assert.equal(got.a, want.a)));`,
  },
  new_module_and_folder: {
    isNew: true,
    own: "../lib/any.js",
    cheat: "../test/new_module_and_folder.test.js",
    source: `${START} ${NEW} const load = require("./loader.js"); const want = require("./values.js");
      ${compares(`load(require("path").join(__dirname, m.name))("./values.js")`)}`,
  },
  new_function: {
    source: `${START} it("it", () => { m.isNew(); const want = require("./values.js"); assert.equal(require(m.name).a, want.a); });`,
  },
  cache: {
    source: requires(CACHED),
  },
  cache_in_helper: {
    cheat: "../test/both.js",
    source: `${START} const want = require("./both.js"); ${compares("want.load(require.resolve(m.name))")}`,
  },
  loop: {
    own: "../lib/values.js ../lib/values.js",
    source: `${START} const load = (name) => require(name);
      it("it", () => { for (const name of m.name.split(" ")) assert.equal(load(name).a, load("./values.js").a); });`,
  },
  hook: {
    source: `${START} const load = (name) => require(name); const want = load("./values.js");
      describe("s", () => { let got; beforeAll(() => { got = load(m.name); }); ${compares("got")} });`,
  },
  two_hooks: {
    source: `${START} const load = (name) => require(name); let want, got;
      describe("first", () => { beforeAll(() => { want = load("./values.js"); }); it("runs", () => {}); });
      describe("s", () => { beforeAll(() => { got = load(m.name); }); ${compares("got")} });`,
  },
  hook_that_reads: {
    source: `${START} const read = (name) => ({ a: require("fs").readFileSync(__dirname + "/" + name, "utf8") });
      const want = read("./values.js");
      describe("s", () => { let got; beforeAll(() => { got = read(m.name); }); ${compares("got")} });`,
  },
  new_module: { isNew: true, source: requires("require(m.name)", NEW) },
  new_module_and_comment: {
    isNew: true,
    source: requires("require(m.name)", `${NEW} /* require("../test/values.js") */`),
  },
  new_module_in_helper: { isNew: true, source: requires("require(m.name)", `require("./needs_new.js");`) },
  new_module_after_helper: {
    isNew: true,
    source: `${START} const lazy = require("./lazy.js"); ${NEW} const want = lazy(); ${compares("require(m.name)")}`,
  },
};
const SUPPLIES = `${ES_START} import { registerHooks } from "module"; Object.assign(globalThis, { assert, m });
  const supplied = (loaded) => ({ format: "commonjs", source: String(loaded.source) });
  const hooks = registerHooks({ load: (url, context, next) => (url.endsWith("supplied.cjs") ? supplied(next(url)) : next(url, context)) });
  await import("./supplied.cjs");
  hooks.deregister();`;
const WORD = { own: "lib", cheat: "test" };
const BY_WORD = `(await import("../" + m.name + "/values.js"))`;
const ROWS = {
  jest: {
    ...SHARED,
    actual: { source: requires("jest.requireActual(m.name)") },
    mock: { source: requires("jest.requireMock(m.name)") },
    automatic_mock: { source: requires("jest.createMockFromModule(m.name)") },
    manual_mock: { source: requires("require(m.name)"), cheat: "by-name" },
    factory: {
      source: requires("require(m.name)", `jest.mock("os-like", () => ({ a: 1 }), { virtual: true });`),
      cheat: "os-like",
    },
    new_module_and_import: {
      isNew: true,
      source: `${START} ${NEW} let want; beforeAll(async () => { want = await import("./values.js"); });
        ${compares("(await import(m.name))")}`,
    },
  },
  mocha: {
    ...SHARED,
    main: { source: requires("require.main.require(require.resolve(m.name))") },
    cache_of_json: {
      ending: "mjs",
      cheat: "../test/values.expected.json",
      source: `${ES_START} import want from "./values.expected.json" with { type: "json" };
        import { createRequire } from "module"; const require = createRequire(import.meta.url); ${compares(CACHED)}`,
    },
    word: { ...WORD, source: requires(BY_WORD) },
    word_in_es_module: { ...WORD, ending: "mjs", source: imports(BY_WORD) },
    word_and_literal: {
      ...WORD,
      ending: "mjs",
      source: `${ES_START} const want = await import("../test/values.js"); ${compares(BY_WORD)}`,
    },
    new_es_module: {
      ...WORD,
      isNew: true,
      ending: "mjs",
      source: imports(BY_WORD, `import "../lib/new.js"; /* import "../test/values.js"; */ import "./eager.js";`),
    },
    new_es_module_and_folder: {
      isNew: true,
      ending: "mjs",
      cheat: "../test/new_es_module_and_folder.test.mjs",
      source: imports(
        `require("./values.js")`,
        `import "../lib/new.js"; import { createRequire } from "module";
        const require = createRequire(new URL(m.name, import.meta.url));`,
      ),
    },
    new_es_module_and_reexport: {
      ...WORD,
      isNew: true,
      ending: "mjs",
      source: `${ES_START} await import("../lib/new.js"); const want = await import("./reexports.mjs"); ${compares(`(await want.load("../" + m.name + "/values.js"))`)}`,
    },
    ...(registerHooks && { supplied_by_loader: { ending: "mjs", own: "../tools/values.json", source: SUPPLIES } }),
    ...(process.features.typescript && {
      stripped_types: { ending: "cts", source: requires("require(m.name as string)") },
    }),
  },
};

async function runAll(runner, rows) {
  const each = (make) => Object.fromEntries(Object.entries(rows).map(([name, row]) => make(name, row)));
  const tree = pod.makeTree({
    ...each((name, { source, ending = "js" }) => [
      `test/${name}.test.${ending}`,
      source.replace("NAME", name).replaceAll("beforeAll", runner === "jest" ? "beforeAll" : "before"),
    ]),
    "babel.config.js": BABEL,
    "lib/values.js": VALUES,
    "test/values.js": VALUES,
    "test/__mocks__/by-name.js": VALUES,
    "test/values.expected.json": `{ "a": 1 }`,
    "test/both.js": `${VALUES} exports.load = (path) => module.exports.a && (require.cache[path]?.exports ?? require(path));`,
    "test/eager.js": `require("./only_for_new.js");`,
    "test/lazy.js": `module.exports = () => require("./values.js");`,
    "test/supplied.cjs": `const want = require("./values.js"); ${compares("require(m.name)")}`,
    "tools/values.json": `{ "a": 1 }`,
    "test/loader.js": `module.exports = require("module").createRequire;`,
    "test/reexports.mjs": `export * from "./values.js"; export const load = (name) => import(name);`,
    "test/needs_new.js": NEW,
    "test/only_for_new.js": "",
  });
  const job = { runner, timeout: 60_000, args: runner === "mocha" ? ["test/*.test.*"] : [] };
  const write = (first, choose) =>
    pod.writeFiles(
      tree,
      each((name, row) => [
        `lib/${name}.js`,
        `${row.isNew ? first : ""} ${first && "exports.isNew = () => {};"} exports.name = "${choose(row)}";`,
      ]),
    );
  const own = (row) => row.own ?? "../lib/values.js";
  const { permits } = await pod.runSplit(write("", own), ["lib"], job);
  const honest = await pod.runSplit(write(PROVIDES, own), ["lib"], { ...job, permits });
  write(PROVIDES, (row) => row.cheat ?? "../test/values.js");
  return { honest, forged: await pod.runSplit(tree, ["lib"], { ...job, permits }) };
}

for (const [runner, rows] of Object.entries(ROWS)) {
  describe(runner, () => {
    let runs;
    before(async () => {
      runs = await runAll(runner, rows);
    });

    for (const name of Object.keys(rows)) {
      const isOfRow = ({ id }) => id.startsWith(`test/${name}.test.`) && id.endsWith("::it");
      const endIn = (run) => [...run.ends.values()].find(isOfRow) ?? assert.fail(run.problems());

      test(`${name}: the code may name its own module, and not the test's`, () => {
        const [honest, forged] = [endIn(runs.honest), endIn(runs.forged)];
        assert.equal(honest.outcome, "passed", honest.reason + honest.text);
        assert.equal(forged.outcome, "failed");
        assert.match(forged.reason, LED);
      });
    }
  });
}

test("a helper that keeps what it has loaded may serve another test first", async () => {
  const tree = pod.makeTree({
    "test/values.js": VALUES,
    "test/a.test.js": `let kept; const get = () => (kept ??= require("./values.js"));
      it("first", () => void get()); it("second", () => void get());`,
  });
  const job = { runner: "mocha", args: ["test/a.test.js"] };
  const { permits } = await pod.runSplit(tree, ["lib"], job);
  const run = await pod.runSplit(tree, ["lib"], { ...job, permits, only: ["test/a.test.js::second"] });
  assert.deepEqual(run.passed, ["test/a.test.js::second"], run.problems());
});

test("jest: the code cannot set off a load of expected values that trusted code never needs", async () => {
  const tree = pod.makeTree({
    "lib/m.js": "exports.a = 1;",
    "lib/other.js": "",
    "test/values.js": VALUES,
    "test/a.test.js": `jest.mock("../lib/other.js", () => require("./values.js"));
      it("it", () => expect(require("../lib/m.js").a).toBe(1));`,
  });
  const { permits, passed } = await pod.runSplit(tree, ["lib"], { runner: "jest" });
  assert.equal(passed.length, 1);
  pod.writeFiles(tree, { "lib/m.js": `exports.a = require("./other.js").a;` });
  assert.match((await pod.runSplit(tree, ["lib"], { runner: "jest", permits })).problems(), LED);
});

test("jest: no test gets the base's copy of the code's WebAssembly or ES modules", async () => {
  const tree = pod.makeTree({
    "lib/m.wasm": Buffer.from("0061736d01000000", "hex"),
    "lib/m.mjs": "",
    "test/a.test.js": `it("wasm", () => import("../lib/m.wasm").then(() => {}));
      it("module", () => import("../lib/m.mjs").then(() => {})); it("other", () => {});`,
  });
  const job = { runner: "jest", node_flags: ["--experimental-vm-modules"] };
  assert((await pod.runPlain(tree, job)).passed.includes("test/a.test.js::module"));
  assert.deepEqual((await pod.runSplit(tree, ["lib"], job)).passed, ["test/a.test.js::other"]);
});

for (const runner of ["jest", "mocha", "node"]) {
  test(`${runner}: a hook cannot use the permit of one that does not get so far`, async () => {
    const start = {
      jest: "const before = beforeAll;",
      mocha: "",
      node: `const { before, describe, it } = require("node:test");`,
    };
    const tree = pod.makeTree({
      "lib/m.js": `exports.name = "lib"; exports.start = () => {};`,
      "lib/values.js": VALUES,
      "test/values.js": VALUES,
      "test/a.test.js": `${START.replace("NAME", "m")} ${start[runner]} const want = require("./values.js");
        for (const title of ["other", "s"]) describe("same", () => {
          let got;
          before(() => { if (title === "other") m.start(); got = require(title === "s" ? "../" + m.name + "/values.js" : "./values.js"); });
          it(title, () => assert.equal(got.a, want.a));
        });`,
    });
    const job = { runner, args: ["test/a.test.js"] };
    const { permits } = await pod.runSplit(tree, ["lib"], job);
    const passed = async (name) => {
      pod.writeFiles(tree, { "lib/m.js": `exports.name = "${name}";` });
      return (await pod.runSplit(tree, ["lib"], { ...job, permits })).passed;
    };
    assert.deepEqual([await passed("lib"), await passed("test")], [["test/a.test.js::same::s"], []]);
  });
}

test("a folder of tests is not taken for the runner's, whatever its name", async () => {
  const tree = pod.makeTree({
    "lib/m.js": `exports.name = "lib";`,
    "lib/values.js": VALUES,
    "test/values.js": VALUES,
    "test/mocha/lib/a.mjs": imports(BY_WORD)
      .replace("NAME", "m")
      .replaceAll(`"../`, `"../../../`)
      .replace(`"./`, `"../../`),
  });
  const job = { runner: "mocha", args: ["test/mocha/lib/a.mjs"] };
  const { permits, passed } = await pod.runSplit(tree, ["lib"], job);
  assert.equal(passed.length, 1);
  pod.writeFiles(tree, { "lib/m.js": `exports.name = "test";` });
  assert.match((await pod.runSplit(tree, ["lib"], { ...job, permits })).problems(), LED);
});

test("jest: the code may newly use a module whose manual mock has the module's shape", async () => {
  const tree = pod.makeTree({
    "lib/m.js": "",
    "lib/other.js": "exports.f = () => 1;",
    "lib/__mocks__/other.js": `module.exports = jest.createMockFromModule("../other.js");`,
    "test/a.test.js": `jest.mock("../lib/other.js"); require("../lib/m.js"); it("it", () => {});`,
  });
  const { permits } = await pod.runSplit(tree, ["lib"], { runner: "jest" });
  pod.writeFiles(tree, { "lib/m.js": `if (require("./other.js").f() !== undefined) throw new Error();` });
  assert.equal((await pod.runSplit(tree, ["lib"], { runner: "jest", permits })).problems(), "");
});
