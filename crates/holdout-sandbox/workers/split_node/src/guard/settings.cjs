// Tells which scripts are the settings of a runner or a compiler. They decide how the tests run, so neither they nor
// anything that they load may come from the code's container.
"use strict";

const path = require("node:path");
const { COMPILER } = require("./callers.cjs");

const USUAL_NAME = /\/(\.[\w-]+rc|[\w.-]+\.config|jest-preset)\.[cm]?[jt]s$/;
const RUNNERS_OWN = /\/(jest\.config|jest[.-]preset|babel\.config|\.babelrc|\.mocharc)\.[^/]+$/;
const JEST = /\/(@jest\/[a-z-]+|jest-(config|resolve|runner|util)|babel-jest)\//;
const CONFIG_OPTION = /^(?:-c|--config)(?:=(.*))?$/;

/** @type {Set<string>} */
const loaded = new Set();

/**
 * Tells whether a module is loaded for the settings, and remembers it if so.
 * @param {import("../job.cjs").Job} job
 * @param {string} file
 * @param {string} from The file that asks for it, or a folder if none does.
 */
function noticeSettings(job, file, from) {
  if (!job.isInRepository(file)) return false;
  const isAskedByTool = from.endsWith("/") || !job.isInRepository(from);
  const isNamedSo = () => (USUAL_NAME.test(file) && !job.testFiles.has(file)) || isRunnersOwn(job, file);
  // Whatever a compiler or Jest itself loads, such as a preset, is handed the tests' source.
  const isSettings = loaded.has(from) || (isAskedByTool && (COMPILER.test(from) || JEST.test(from) || isNamedSo()));
  if (isSettings) {
    loaded.add(file);
    job.testFiles.delete(file);
  }
  return isSettings;
}

/**
 * The host counts a runner's settings among the tests. Here they must not be, because a test gets the code's
 * package.json and the code's files. This goes by names, since Node 20 loads an ES module out of this thread's sight.
 * @param {import("../job.cjs").Job} job
 */
function dropSettingsFromTests(job) {
  for (const file of job.testFiles) {
    if (isRunnersOwn(job, file)) job.testFiles.delete(file);
  }
}

/** @param {string} file */
function isLoadedAsSettings(file) {
  return loaded.has(file);
}

/**
 * @param {import("../job.cjs").Job} job
 * @param {string} file
 */
function isRunnersOwn(job, file) {
  if (RUNNERS_OWN.test(file)) return true;
  return job.args.some((word, at) => {
    const option = CONFIG_OPTION.exec(word);
    return option !== null && path.resolve(job.tree, option[1] ?? job.args[at + 1] ?? "") === file;
  });
}

module.exports = { dropSettingsFromTests, isLoadedAsSettings, noticeSettings };
