// What the host asks of one container. The README of `split_python` describes each field.
"use strict";

const path = require("node:path");

/** A writable tree is a copy of this folder, in which no rule would know the tests' files or the base's code. */
const ORIGINAL_TREE = "/snapshot";

class Job {
  /** @param {Record<string, any>} fields */
  constructor(fields) {
    this.fields = fields;
    /** @type {"tests" | "code" | "plain"} */
    this.role = fields.role;
    /** @type {string} */
    this.key = fields.key ?? "";
    /** @type {number} */
    this.seed = fields.seed ?? 0;
    /** @type {"jest" | "mocha" | "node"} */
    this.runner = fields.runner;
    /** @type {string[]} */
    this.args = fields.args ?? [];
    /** @type {string[]} */
    this.exclude = fields.exclude ?? [];
    /** @type {Set<string> | undefined} */
    this.only = fields.only ? new Set(fields.only) : undefined;
    /** @type {Set<string>} */
    this.skip = new Set(fields.skip);
    /** @type {Set<string>} */
    this.skipFiles = new Set(fields.skip_files);
    /** @type {Set<string>} */
    this.brokenFiles = new Set(fields.broken_files);
    /** @type {Set<string>} */
    this.uncounted = new Set(fields.uncounted);
    /** @type {string[] | undefined} */
    this.permits = fields.permits ?? undefined;
    /** @type {boolean} */
    this.isControl = fields.is_control ?? false;
    /** @type {boolean} */
    this.canRunPlain = fields.can_run_plain ?? false;
    /** @type {number} */
    this.maxRoundTrips = fields.max_round_trips ?? 0;
    /** @type {string} */
    this.shared = fields.shared ?? "/shared";
    /** @type {string} */
    this.tree = fields.tree ?? process.cwd();
    this.codeFiles = this.inTree(fields.code_files);
    this.testFiles = this.inTree(fields.test_files);
    this.withheldFiles = this.inTree(fields.withheld_files);
  }

  get socket() {
    return `${this.shared}/code`;
  }

  /**
   * Tells whether a path is the repository's own, and not of a package that is installed inside it.
   * @param {string} file
   */
  isInRepository(file) {
    return isWithin(file, this.tree) && !file.includes("/node_modules/", this.tree.length);
  }

  /**
   * Tells whether a runner whose files share nothing has to load this one. An empty `only` asks to collect all tests.
   * @param {string} file It is relative to the tree.
   */
  hasTestsToRunIn(file) {
    const ids = [...(this.only ?? [])];
    const isWanted = ids.length === 0 || ids.some((id) => id.startsWith(`${file}::`));
    return isWanted && !this.skipFiles.has(file);
  }

  /** @param {string} file */
  relative(file) {
    return path.relative(this.tree, file);
  }

  /** @param {string[]} files */
  inTree(files = []) {
    return new Set(files.map((file) => `${this.tree}/${file}`));
  }
}

/**
 * @param {string} file
 * @param {string} folder
 */
function isWithin(file, folder) {
  return `${file}/`.startsWith(`${folder}/`);
}

module.exports = { Job, ORIGINAL_TREE, isWithin };
