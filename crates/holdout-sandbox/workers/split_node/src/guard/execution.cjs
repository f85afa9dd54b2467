// Keeps anything that the code wrote or returned from running in the test container, and the base's code too.
//
// The process starts with `--disallow-code-generation-from-strings`, which turns off `eval` and every constructor of
// functions. Tests and libraries need `eval`, `Function` and `vm`, so those are put back, for the texts that they ran
// beside trusted code.
"use strict";

const { fileURLToPath } = require("node:url");
const vm = require("node:vm");
const workerThreads = require("node:worker_threads");
const { ORIGINAL_TREE, isWithin } = require("../job.cjs");
const { isLoadedAsSettings } = require("./settings.cjs");

const { Script, createContext } = vm;
/** Jest runs each module, and its own helpers, as a script. Its loader is checked where it picks the file. */
const JEST_ITSELF = /\/jest-(runtime|environment-[a-z]+)\/build\//;
const MIN_TEXT = 8;
const TEXTS_KEPT = 200;

class Execution {
  /** @param {import("./guard.cjs").Guard} guard */
  constructor(guard) {
    this.guard = guard;
    this.ledger = guard.ledger;
    /**
     * The last texts that trusted code gave. Source that contains one would differ for an honest candidate.
     * @type {string[]}
     */
    this.texts = [];
  }

  /** @param {string} text */
  noticeText(text) {
    if (!this.ledger.isLearning) return;
    if (this.texts.push(text) > 2 * TEXTS_KEPT) this.texts.splice(0, TEXTS_KEPT);
  }

  /** @param {string} file */
  checkFile(file) {
    const reason = whyNotToRun(this.guard.job, file);
    if (reason !== undefined) this.ledger.refuse(reason);
  }

  /**
   * Keeps a test from being split if the code has a say in what it imports. `imports.cjs` only counts a
   * file's imports, because Node does not tell which `import()` asks.
   * @param {string} specifier
   */
  checkImport(specifier) {
    if (this.guard.origins.sources.some((source) => source.includes(specifier))) return;
    const path = specifier.startsWith("file:") ? fileURLToPath(specifier) : specifier;
    const isPartOfIt = (/** @type {string} */ text) =>
      /\w[./]\w/.test(text) && (path.includes(text) || text === specifier);
    if (this.texts.some(isPartOfIt)) this.ledger.refuse("the test imports a path that came from the code");
  }

  /** @param {string} source */
  checkSource(source) {
    if (JEST_ITSELF.test(this.guard.callers.site().file)) return;
    const isFromCode = this.texts.some((text) => text === source || (isTelling(text) && source.includes(text)));
    if (isFromCode || !this.ledger.allowsInAnyTest("runs", source)) {
      this.ledger.refuse("the test runs text that came from the code");
    }
  }

  install() {
    const checked = (/** @type {unknown} */ source) => {
      // The text is converted once, because an object could give another the second time.
      const text = String(source);
      this.checkSource(text);
      return text;
    };
    const open = /** @type {any} */ (vm);
    for (const name of ["compileFunction", "createScript", "runInContext", "runInNewContext", "runInThisContext"]) {
      const original = open[name];
      open[name] = (/** @type {unknown} */ source, /** @type {unknown[]} */ ...rest) =>
        original(checked(source), ...rest);
    }
    open.Script = new Proxy(Script, {
      construct: (target, [source, ...rest], newTarget) =>
        Reflect.construct(target, [checked(source), ...rest], newTarget),
    });
    open.createContext = (/** @type {any} */ sandbox, /** @type {any} */ options) => {
      const context = createContext(sandbox, { ...options, codeGeneration: { strings: false } });
      this.restoreCompilers((source) => evaluate(source, context));
      return context;
    };
    // Without these, Jest loads no ES module. It would run the base's copy of the code.
    open.SourceTextModule = undefined;
    open.SyntheticModule = undefined;
    /** @type {any} */ (workerThreads).Worker = new Proxy(workerThreads.Worker, {
      construct: (target, values, newTarget) => {
        if (this.guard.callers.actor() !== "runner") this.ledger.refuse("the test starts a thread");
        return Reflect.construct(target, values, newTarget);
      },
    });
    this.restoreCompilers((source) => evaluate(source));
  }

  /** @param {(source: string) => any} run Runs source in one realm. */
  restoreCompilers(run) {
    const compile = (/** @type {unknown} */ _target, /** @type {unknown[]} */ values) => {
      const texts = values.map(String);
      const body = texts.pop() ?? "";
      const source = `(function anonymous(${texts.join(",")}\n) {\n${body}\n})`;
      this.checkSource(source);
      return run(source);
    };
    const checked = new Proxy(run("Function"), {
      construct: compile,
      apply: (target, _receiver, values) => compile(target, values),
    });
    const global = run("globalThis");
    global.Function.prototype.constructor = checked;
    global.Function = checked;
    // Only the real `eval` sees its caller's variables. A test that needs them is run in one process.
    global.eval = (/** @type {unknown} */ source) => {
      if (typeof source !== "string") return source;
      this.checkSource(source);
      return run(source);
    };
  }
}

/**
 * A short text, or the name of one of the code's functions, may well occur in a text of the tests' own.
 * @param {string} text
 */
function isTelling(text) {
  return text.length >= MIN_TEXT && /\W/.test(text);
}

/**
 * Runs holdout's own source, with no check.
 * @param {string} source
 * @param {vm.Context} [context] The default is the main realm.
 */
function evaluate(source, context) {
  const script = new Script(source);
  return context === undefined ? script.runInThisContext() : script.runInContext(context);
}

/**
 * @param {import("../job.cjs").Job} job
 * @param {string} file
 */
function whyNotToRun(job, file) {
  if ([job.shared, "/dev", "/proc"].some((folder) => isWithin(file, folder))) {
    return "the test runs a file that the code could have written";
  }
  if (isWithin(file, ORIGINAL_TREE)) return "the code led the test to the original of its tree";
  if (job.codeFiles.has(file)) return `the test runs the base's copy of ${job.relative(file)}`;
  if (!job.isInRepository(file) || job.testFiles.has(file) || file.endsWith(".json") || isLoadedAsSettings(file)) {
    return undefined;
  }
  const advice = "list it in `files` if it serves the tests, or else in `code`";
  return `the test runs the base's copy of ${job.relative(file)}; ${advice}`;
}

module.exports = { Execution, evaluate, whyNotToRun };
