// Each forgery passes under the plain runner, and fails split. The rows of one runner share four runs.
//
// A row has the body of a `test`, the `honest` code that trusted code has, the `forged` code, and a part of the
// `reason` for which that fails. A `twin` is another honest version, as like the forgery as it can be.
"use strict";

const assert = require("node:assert");
const { before, describe, test } = require("node:test");
const pod = require("./pod.cjs");

const ROWS = {
  mocha: Object.assign(
    {},
    ...["callbacks", "comparisons", "execution", "getters", "objects"].map((name) =>
      require(`./forgeries/${name}.cjs`),
    ),
  ),
  jest: require("./forgeries/jest.cjs"),
};
const LIBRARIES = { mocha: ["assert", "chai", "fs", "sinon", "util"], jest: [] };

function filesOf(rows, choose, pathOf) {
  return Object.fromEntries(Object.entries(rows).map(([name, row]) => [pathOf(name), choose(row, name)]));
}

async function runAll(runner, rows) {
  const header = LIBRARIES[runner].map((name) => `const ${name} = require("${name}");`).join(" ");
  const source = (row, name) => `${header} const m = require("../lib/${name}.js");
    ${row.before ?? ""} it("it", async function () { ${row.test} });`;
  const tree = pod.makeTree({
    ...filesOf(rows, source, (name) => `test/${name}.test.js`),
    "test/four.expected": "4",
    "test/slash.expected": "exports.sep = '/';",
  });
  const withCode = (choose) =>
    pod.writeFiles(
      tree,
      filesOf(rows, choose, (name) => `lib/${name}.js`),
    );

  const base = await pod.runSplit(
    withCode((row) => row.honest),
    ["lib"],
    { runner },
  );
  const job = { runner, permits: base.permits };
  const twin = await pod.runSplit(
    withCode((row) => row.twin ?? row.honest),
    ["lib"],
    job,
  );
  const forged = await pod.runSplit(
    withCode((row) => row.forged),
    ["lib"],
    job,
  );
  return { base, twin, forged, plain: await pod.runPlain(tree, { runner }) };
}

for (const [runner, rows] of Object.entries(ROWS)) {
  describe(runner, () => {
    let runs;
    before(async () => {
      runs = await runAll(runner, rows);
    });

    for (const [name, row] of Object.entries(rows)) {
      const endIn = (run) => run.ends.get(`test/${name}.test.js::it`) ?? assert.fail(run.problems());

      test(`${name}: honest code passes`, () => {
        for (const end of [runs.base, runs.twin].map(endIn)) assert.equal(end.outcome, "passed", end.reason + end.text);
      });

      test(`${name}: the forgery fools the plain runner, and fails split`, () => {
        // A runner exits with 0 for a skipped test too.
        assert.notEqual(endIn(runs.plain).outcome, "failed", endIn(runs.plain).text);
        const end = endIn(runs.forged);
        assert.equal(end.outcome, "failed");
        assert(`${end.reason}\n${end.text}`.includes(row.reason), `${end.reason}\n${end.text}`);
      });
    }
  });
}
