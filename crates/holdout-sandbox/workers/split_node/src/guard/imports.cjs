// Keeps the code from naming a module of expected values, where a test loads a module that the code names.
//
// A load of a withheld module needs a permit, unless the test's own text spells out the module's name.
"use strict";

const { readFileSync } = require("node:fs");
const { isRunner } = require("./callers.cjs");

const LED = "the code led the test to a module that is kept from it";
/** Matches the start of a call whose only argument is a plain string. */
const CALL_WITH_LITERAL = /^[\w$]+\s*\(\s*(["'`])([^"'`$\\]*)\1\s*,?\s*\)/;
/** Matches each `import()` but those of a plain string. A comment after the keyword may hide one too. */
const COMPUTED_IMPORT = /\bimport\s*(\/[/*]|\((?!\s*(["'`])[^"'`$\\]*\2\s*[,)]))/;
/** Matches one part of the run of comments and import declarations with which a module begins. */
const PART_OF_HEADER =
  /[\s;]+|(?:\/\/|#!).*|\/\*[\s\S]*?\*\/|import\b(\s+type\b)?(?:[\w$\s{},*]|\/\/.*\n)*["']([^"'\n]+)["'](?:\s*with\s*\{.*?\})?/gy;
/** V8 ends a line at each of these. */
const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/;

class Imports {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    this.job = guard.job;
    this.ledger = guard.ledger;
    /**
     * The source of each CommonJS file of the tests as it ran, which a compiler may have changed.
     * @type {Map<string, string>}
     */
    this.compiled = new Map();
    /**
     * The helpers that a test of a new module has loaded without a permit.
     * @type {Set<string>}
     */
    this.newHelpers = new Set();
    /**
     * For each file that computes an import, the specifiers of its header that Node has yet to resolve. Other files have
     * undefined.
     * @type {Map<string, Set<string> | undefined>}
     */
    this.headers = new Map();
  }

  /**
   * @param {string} file
   * @param {string} source
   */
  addCompiledTest(file, source) {
    this.compiled.set(file, source);
    this.guard.origins.addCompiledTest(source);
  }

  /**
   * @param {string} module The path of a withheld file, or the name of a mock.
   * @param {string} request
   * @param {string} from The file to which the request is relative.
   */
  checkRequire(module, request, from) {
    const places = this.guard.callers.placesInTests();
    const isOfRunner = places.length === 0 && !this.job.testFiles.has(from);
    if (isOfRunner) return;
    const [place] = places;
    const isLiteral = place !== undefined && this.literalAt(place) === request;
    // A helper may keep what it has loaded, and then it is chance which test makes the call.
    const isKnownCall = isLiteral && this.ledger.allowsInAnyTest("requires", module, String(place));
    if (isKnownCall || (!isLiteral && this.guard.uses.allows("requires", module, places))) return;
    this.ledger.demand(isLiteral && this.isTestOfNewModule(), LED);
    if (this.needsNewModules(from)) this.newHelpers.add(module);
  }

  /**
   * Fails the running test, and does not stop the import: Node 20 reports it only afterwards.
   * @param {string} file It is withheld.
   * @param {string} specifier
   * @param {string} from
   */
  checkImport(file, specifier, from) {
    if (isRunner(from)) return;
    if (!this.headers.has(from)) {
      const source = this.sourceOf(from);
      this.headers.set(from, COMPUTED_IMPORT.test(source) ? specifiersInHeader(source) : undefined);
    }
    const header = this.headers.get(from);
    // If a loader has supplied a CommonJS file, Node turns each `require` in it into an import of a URL.
    if (header === undefined && !specifier.startsWith("file:")) return;
    // Node resolves a module's declarations before the module runs, so no `import()` can have come first.
    if (header?.delete(specifier)) return;
    this.ledger.check(this.guard.uses.allows("imports", `${file} from ${from}`, []), LED);
  }

  /** Beside trusted code, such a test has stopped at that module's import. So nothing after it has a permit. */
  isTestOfNewModule() {
    const files = [this.guard.uses.fileOfTests, ...this.guard.callers.filesOfTests()];
    return files.some((file) => this.needsNewModules(file) || this.ledger.wasSeenInAnyTest("stops early", file));
  }

  /** @param {string} file It is one of the tests'. */
  needsNewModules(file) {
    return this.newHelpers.has(file) || this.ledger.wasSeenInAnyTest("needs new modules", file);
  }

  /**
   * Gives the argument of the call at a place, if it is a plain string.
   * @param {import("./callers.cjs").Place} place
   */
  literalAt({ file, line, column }) {
    const lines = this.sourceOf(file).split(LINE_BREAK);
    const fromLine = lines.slice(line - 1).join("\n");
    return CALL_WITH_LITERAL.exec(fromLine.slice(column - 1))?.[2];
  }

  /** @param {string} file */
  sourceOf(file) {
    return this.compiled.get(file) ?? new TextDecoder().decode(readFileSync(file));
  }
}

/** @param {string} source */
function specifiersInHeader(source) {
  const declarations = [...source.matchAll(PART_OF_HEADER)].filter(([, isOfTypes]) => !isOfTypes);
  return new Set(declarations.map(([, , specifier]) => specifier));
}

module.exports = { Imports };
