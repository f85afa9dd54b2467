// Keeps the code from naming a module of expected values, where a test loads a module that the code names.
//
// A `require` whose argument is computed needs a permit for each load of a withheld module or a mock. So does an import in
// a file that computes one. A literal `require` needs none in a file of tests that has failed beside trusted code,
// because nothing was noted after the failure.
"use strict";

const { readFileSync } = require("node:fs");
const { isRunner } = require("./callers.cjs");

const LED = "the code led the test to a module that is kept from it";
/** Matches the start of a call that loads a module by a plain string. */
const LITERAL_CALL = /^(?:require(?:Actual|Mock)?|(?:create|gen)MockFromModule)\s*\(\s*(["'`])([^"'`$\\]*)\1\s*,?\s*\)/;
const OWN_PATH = /(?:import\.meta\.(?:url|filename)|__filename)/.source;
const CONVERSION = /(?:[\w$.]*(?:fileURLToPath|pathToFileURL)|path\.resolve|new URL)/.source;
const OWN_FILE = String.raw`(?:${OWN_PATH}|${CONVERSION}\(${OWN_PATH}\)(?:\.href|\.toString\(\))?)`;
/** Matches a `require` that may be another file's. The code may have chosen that file, and so what a name means. */
const FOREIGN_REQUIRE = new RegExp(String.raw`\brequire\s*=(?!=|\s*[\w$.]*createRequire\(\s*${OWN_FILE}\s*\))`);
/** Matches each `import()` but those of a plain string or of nothing. A comment after the keyword may hide one too. */
const COMPUTED_IMPORT = /\bimport\s*(\/[/*]|\((?!\)|\s*(["'`])[^"'`$\\]*\2\s*[,)]))/;
const BLANK_OR_COMMENT = /[\s;]+|(?:\/\/|#!).*|\/\*[\s\S]*?\*\//;
const DECLARATION = /(?:import\b(\s+type\b)?|export(?=\s*[*{]))(?:[\w$\s{},*]|\/\/.*\n)*["']([^"'\n]+)["']/;
const ATTRIBUTES = /with\s*\{.*?\}/;
/** Matches one part of the run of comments and declarations of imports with which a module begins. */
const PART_OF_HEADER = new RegExp(
  [BLANK_OR_COMMENT, DECLARATION, ATTRIBUTES].map((part) => part.source).join("|"),
  "gy",
);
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
    /**
     * The places where a helper is known to say `module.exports`, which it may do in a loop.
     * @type {Set<string>}
     */
    this.looksAtOwnExports = new Set();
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
    const { callers, uses } = this.guard;
    const places = callers.placesInTests();
    if (places.length === 0 && !this.job.testFiles.has(from) && callers.isRunnerLoading()) return;
    const [place] = places;
    if (place?.file !== from || this.literalAt(place) !== request) {
      this.ledger.demand(uses.allows("requires", module, places), LED);
      return;
    }
    // A mock's own loads are checked when it makes them.
    if (!this.job.withheldFiles.has(module)) return;
    // A helper may keep what it has loaded, and then it is chance which test makes the call.
    if (this.ledger.allowsInAnyTest("requires", module, String(place))) return;
    const hasFailed = (/** @type {string} */ file) => this.ledger.wasSeenInAnyTest("has a failure", file);
    this.ledger.demand([uses.fileOfTests, ...callers.filesOfTests()].some(hasFailed), LED);
    if (this.needsNewModules(from)) this.newHelpers.add(module);
  }

  /**
   * `require.cache` gives a module's exports with no load, so each look at those of a withheld one counts as a load.
   * @param {{ exports: unknown }} module It has loaded.
   * @param {string} file
   */
  watchExports(module, file) {
    if (!this.job.withheldFiles.has(file)) return;
    const own = Object.create(null, { exports: Reflect.getOwnPropertyDescriptor(module, "exports") ?? {} });
    const get = () => {
      this.checkLookAtExports(file);
      return Reflect.get(own, "exports");
    };
    Reflect.defineProperty(module, "exports", { get, set: (value) => Reflect.set(own, "exports", value) });
  }

  /** @param {string} file It is withheld. */
  checkLookAtExports(file) {
    const { callers, uses } = this.guard;
    const reader = callers.site().file;
    if (isRunner(reader) && !this.job.testFiles.has(reader)) return;
    const places = callers.placesInTests();
    const [place] = places;
    if (reader === file && place !== undefined) {
      if (this.looksAtOwnExports.has(String(place))) return;
      if (/\bmodule\s*\.$/.test(this.textAround(place)[0])) return void this.looksAtOwnExports.add(String(place));
    }
    this.ledger.demand(uses.allows("requires", file, places), LED);
  }

  /**
   * Fails the running test, and does not stop the import: Node 20 reports it only afterwards.
   * @param {string} file It is withheld.
   * @param {string} specifier
   * @param {string} from
   */
  checkImport(file, specifier, from) {
    if (isRunner(from) && !this.job.testFiles.has(from)) return;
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

  /** @param {string} file It is one of the tests'. */
  needsNewModules(file) {
    return this.newHelpers.has(file) || this.ledger.wasSeenInAnyTest("needs new modules", file);
  }

  /**
   * Gives the name that the call at a place loads, if the file's text leaves no doubt about it.
   * @param {import("./callers.cjs").Place} place
   */
  literalAt(place) {
    if (FOREIGN_REQUIRE.test(this.sourceOf(place.file))) return undefined;
    return LITERAL_CALL.exec(this.textAround(place)[1])?.[2];
  }

  /**
   * Gives the start of a place's line, and all that follows in its file.
   * @param {import("./callers.cjs").Place} place
   */
  textAround({ file, line, column }) {
    const lines = this.sourceOf(file).split(LINE_BREAK);
    const fromLine = lines.slice(line - 1).join("\n");
    return [fromLine.slice(0, column - 1), fromLine.slice(column - 1)];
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
