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
/** What is in these differs between the containers, or tells of this process. */
const FOLDERS_OF_CODE = ["/dev", "/proc", "/sys", "/tmp", "/var/tmp", ORIGINAL_TREE];

class Paths {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    this.job = guard.job;
    this.ledger = guard.ledger;
    const foldersOfTests = new Set([...guard.job.testFiles].map((file) => path.dirname(file)));
    const folders = [...guard.job.codeFiles].map((file) => path.dirname(file));
    this.foldersOfCode = new Set(folders.filter((folder) => !foldersOfTests.has(folder)));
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
   * The code could give the path of the expected file as that of its output. The test would then read it twice.
   * @param {string} file
   */
  checkRead(file) {
    const real = existsSync(file) ? realpathSync.native(file) : file;
    if (!this.job.withheldFiles.has(real)) return;
    const isAllowed = this.guard.uses.allows("reads", real, this.guard.callers.placesInTests());
    this.ledger.demand(isAllowed, "the code led the test to a file that is kept from it");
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
