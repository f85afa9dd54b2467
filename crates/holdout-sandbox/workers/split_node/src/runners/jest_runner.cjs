// Collects and runs a suite with Jest, in this process and under the suite's own configuration.
//
// Jest collects one file and runs it before it looks at the next. So `collected` comes only after the last test.
"use strict";

const { mkdtempSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { skipTypesInTsJest } = require("../compilers.cjs");
const { requireFrom, requireFromJest } = require("../packages.cjs");
const { JestFile } = require("./jest_file.cjs");

const OVERRULED =
  /^(-[biuw]|--(bail|ci|coverage|forceExit|maxWorkers|randomize|runInBand|updateSnapshot|watch(All)?))(=|$)/;

/**
 * Jest takes its reporter and its sequencer as paths. Both are this module, and find the run here.
 * @type {{ session: import("./session.cjs").Session, file?: JestFile }}
 */
let current;

class Plugin {
  /** @param {{ path: string, context: any }[]} files */
  sort(files) {
    const { job } = current.session;
    const chosen = files.filter((file) => job.hasTestsToRunIn(job.relative(file.path)));
    if (job.role === "tests") {
      for (const settings of new Set(chosen.map((file) => file.context.config))) skipTypesInTsJest(settings);
    }
    return chosen.sort((left, right) => (left.path < right.path ? -1 : 1));
  }

  cacheResults() {}

  /** @param {{ path: string }} file */
  onTestFileStart({ path }) {
    current.file = new JestFile(current.session, path);
  }

  /**
   * @param {unknown} _file
   * @param {any} result
   */
  onTestFileResult(_file, result) {
    current.file?.finish(result);
  }

  onRunStart() {}

  onRunComplete() {
    current.session.events.send("finishing");
  }

  getLastError() {}

  /**
   * @param {import("../job.cjs").Job} job
   * @param {() => Promise<import("./session.cjs").Session>} openSession
   */
  static async run(job, openSession) {
    const cacheDirectory = mkdtempSync(`${tmpdir()}/jest-`);
    process.env.NODE_ENV ??= "test";
    current = { session: await openSession() };
    noticeEachRuntime(requireFromJest(job.tree)("jest-runtime").default);

    const own = ["--runInBand", "--coverage=false", "--bail=0", "--watchman=false", "--passWithNoTests"];
    // Jest would otherwise end the process before the last events are sent.
    own.push("--forceExit=false");
    // `--ci` keeps Jest from writing a snapshot that is missing.
    own.push("--ci", "--updateSnapshot=false", `--cacheDirectory=${cacheDirectory}`);
    own.push(`--reporters=${__filename}`, `--testSequencer=${__filename}`);
    await requireFrom(job.tree, ["jest"])("jest-cli").run([...withoutOverruled(job.args), ...own]);
    current.session.endFile();
    current.session.events.send("collected");
  }
}

/**
 * Jest refuses an option that is given twice, or a number of workers beside `--runInBand`.
 * @param {string[]} args
 */
function withoutOverruled(args) {
  return args.filter((word, at) => {
    const isValue = /^\d+%?$/.test(word) && OVERRULED.test(args[at - 1] ?? "");
    return !isValue && !OVERRULED.test(word);
  });
}

/**
 * Jest makes a `Runtime` for each file. Its first use is to load a helper, before any file of the project's.
 * @param {any} Runtime
 */
function noticeEachRuntime(Runtime) {
  const { requireInternalModule } = Runtime.prototype;
  Runtime.prototype.requireInternalModule = function (/** @type {unknown[]} */ ...values) {
    current.file?.attach(this);
    return requireInternalModule.apply(this, values);
  };
}

module.exports = Plugin;
