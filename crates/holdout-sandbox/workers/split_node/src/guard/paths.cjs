// Decides in which container a test's use of a path happens.
//
// The test container answers only for files that the code can never have touched. Every other path, the temporary
// folder included, is the code's container's. So no file or link that the code makes is ever opened here.
"use strict";

const { existsSync, lstatSync, readFileSync, realpathSync } = require("node:fs");
const path = require("node:path");
const { ORIGINAL_TREE, isWithin } = require("../job.cjs");
const { noticeSettings } = require("./settings.cjs");

/** A test compares these with the package's version, which an honest release changes in both. */
const RELEASE_FILE = /^(package\.json|(changelog|changes|history|news|version)(\.(md|rst|txt))?)$/i;
const REQUIRE = /\brequire\(\s*["'`]([^"'`]+)["'`]/g;
/** A compiler turns these into calls of `require`. */
const REQUIRE_OR_IMPORT = /\b(?:require\(|import|from)\s*["'`]([^"'`]+)["'`]/g;
/** Jest's compilers turn these into calls of `require` too. Others may leave them as they are. */
const DYNAMIC_IMPORT = /\bawait import\(\s*["'`]([^"'`]+)["'`]/g;
/** What is in these differs between the containers, or tells of this process. */
const FOLDERS_OF_CODE = ["/dev", "/proc", "/sys", "/tmp", "/var/tmp", ORIGINAL_TREE];

class Paths {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    this.job = guard.job;
    this.ledger = guard.ledger;
    /**
     * How often the running test has read each file that is kept from the code.
     * @type {Map<string, number>}
     */
    this.reads = new Map();
    /** @type {Set<string>} */
    this.newImports = new Set();
    /**
     * Each pair of a module and the file that has imported it without a permit.
     * @type {Set<string>}
     */
    this.importsWithoutPermit = new Set();
    /** @type {Map<string, Set<string>>} */
    this.placesOfImports = new Map();
    const foldersOfTests = new Set([...guard.job.testFiles].map((file) => path.dirname(file)));
    const folders = [...guard.job.codeFiles].map((file) => path.dirname(file));
    this.foldersOfCode = new Set(folders.filter((folder) => !foldersOfTests.has(folder)));
  }

  forgetTest() {
    this.reads.clear();
  }

  /**
   * Tells whether a path that a test reads is answered here.
   * @param {string} file It is absolute, and has no `..`.
   */
  isLocal(file) {
    const { job } = this;
    const isElsewhere = (/** @type {string} */ place) => {
      if (isWithin(place, job.tree)) return isFileOfCode(job, place) || this.foldersOfCode.has(place);
      return [job.shared, ...FOLDERS_OF_CODE].some((folder) => isWithin(place, folder));
    };
    if (isElsewhere(file)) return false;
    try {
      return !isElsewhere(realpathSync.native(file));
    } catch {
      return false;
    }
  }

  /**
   * Does what `isLocal` does, for a path that a test is about to look at, and checks the code's word on it.
   * @param {string} file
   */
  isReadLocally(file) {
    const { job, ledger } = this;
    if (this.isLocal(file)) {
      if (job.testFiles.has(file) && !job.withheldFiles.has(file)) this.checkUnchanged(file);
      return true;
    }
    if (!job.isInRepository(file) || isFileOfCode(job, file) || existsSync(file)) return false;
    // A test may do something else if a folder of fixtures has some optional file.
    if (this.guard.act("call builtin", ["node:fs", "existsSync", file]) !== true) return true;
    ledger.demand(
      ledger.allows("makes file", this.guard.callers.site().place),
      `the code has made ${job.relative(file)}`,
    );
    return false;
  }

  /**
   * The test is about to see this container's copy of its data, and would miss what the code has done to the other.
   * @param {string} file
   */
  checkUnchanged(file) {
    if (!lstatSync(file).isFile()) return;
    const ask = (/** @type {string[]} */ ...values) => this.guard.act("call builtin", ["node:fs", ...values]);
    if (ask("existsSync", file) === true && ask("readFileSync", file, "latin1") === readFileSync(file, "latin1"))
      return;
    this.ledger.refuse(`the code has changed ${this.job.relative(file)}, which is one of the tests' files`);
  }

  /**
   * The code could give the path of a module of expected values as that of its output.
   * @param {string} file
   * @param {string} request
   * @param {string} from The test's file that asks.
   */
  checkRequire(file, request, from) {
    if (!this.job.withheldFiles.has(file)) return;
    const { place } = this.guard.callers.site();
    const what = `${file} at ${place}`;
    const pair = `${file} from ${from}`;
    const places = (this.placesOfImports.get(pair) ?? new Set()).add(place);
    this.placesOfImports.set(pair, places);
    // An import without a permit may have been the code's choice, and have taken the place that this one needs.
    if (this.ledger.allows("requires", what, this.count(what)) && !this.importsWithoutPermit.has(pair)) return;
    // Beside trusted code, a test of a new module stops at that import. So each later one has no permit, and is allowed
    // in as many places as the test's own text imports it.
    const isNew = this.needsNewModules(from) && places.size <= this.countImports(request, from);
    this.ledger.demand(isNew, "the code led the test to a module that is kept from it");
    this.newImports.add(file);
    this.importsWithoutPermit.add(pair);
  }

  /**
   * @param {string} request
   * @param {string} file
   */
  countImports(request, file) {
    const source = readFileSync(file, "utf8");
    const patterns = [source.includes("createRequire") ? REQUIRE : REQUIRE_OR_IMPORT];
    if (this.job.runner === "jest") patterns.push(DYNAMIC_IMPORT);
    const imports = patterns.flatMap((pattern) => [...source.matchAll(pattern)]);
    return imports.filter(([, name]) => name === request).length;
  }

  /** @param {string} file It is one of the tests'. */
  needsNewModules(file) {
    return this.newImports.has(file) || this.ledger.wasSeenInAnyTest("needs new modules", file);
  }

  /**
   * The code could give the path of the expected file as that of its output. The test would then read it twice.
   * @param {string} file
   */
  checkRead(file) {
    const real = existsSync(file) ? realpathSync.native(file) : file;
    if (!this.job.withheldFiles.has(real)) return;
    this.ledger.demand(
      this.ledger.allows("reads file", real, this.count(real), this.guard.callers.site().place),
      "the code led the test to a file that is kept from it",
    );
  }

  /** @param {string} what */
  count(what) {
    const count = (this.reads.get(what) ?? 0) + 1;
    this.reads.set(what, count);
    return count;
  }

  /**
   * A write always goes to the code's container. The test would not see it in a file that it reads here.
   * @param {string} file
   */
  checkWrite(file) {
    if (this.isLocal(file) && !lstatSync(file).isDirectory()) {
      this.ledger.refuse(`the test changes ${this.job.relative(file)}, which is one of the repository's own files`);
    }
  }
}

/**
 * @param {import("../job.cjs").Job} job
 * @param {string} file
 */
function isFileOfCode(job, file) {
  if (job.codeFiles.has(file)) return true;
  return job.isInRepository(file) && !job.testFiles.has(file) && RELEASE_FILE.test(path.basename(file));
}

/**
 * Decides whether a module is loaded in the code's container, and notes it if it is a setting. A runner that reads package.json gets the base's.
 * @param {import("../job.cjs").Job} job
 * @param {string} file
 * @param {string} from The file that asks for it.
 */
function isModuleOfCode(job, file, from) {
  if (noticeSettings(job, file, from)) return false;
  return job.testFiles.has(from) ? isFileOfCode(job, file) : job.codeFiles.has(file);
}

module.exports = { Paths, isModuleOfCode };
