// Makes `import` of the code give a generated module, which exports the twins. `es_hooks.cjs` picks those imports out.
"use strict";

const { fileURLToPath, pathToFileURL } = require("node:url");
const { MessageChannel, receiveMessageOnPort } = require("node:worker_threads");
const { importFor, makeResolver } = require("./es_hooks.cjs");

/** @type {any} */
const Module = require("node:module");
const { stringify } = JSON;

/**
 * What each generated module has to export. It finds its entry by position.
 * @type {object[]}
 */
const namespaces = [];

class EsModules {
  /** @param {import("./modules.cjs").Modules} modules */
  constructor(modules) {
    this.modules = modules;
    this.job = modules.guard.job;
    this.imports = modules.guard.imports;
    /**
     * Where the hooks' thread reports each import of a withheld file.
     * @type {import("node:worker_threads").MessagePort | undefined}
     */
    this.reports = undefined;
  }

  install() {
    if (Module.registerHooks === undefined) this.installInThread();
    else this.installHere();
  }

  installHere() {
    const resolver = makeResolver(this.job, (...values) => this.imports.checkImport(...values));
    Module.registerHooks({
      resolve(/** @type {string} */ specifier, /** @type {any} */ context, /** @type {Function} */ next) {
        // These hooks see `require` too, which `commonjs.cjs` has dealt with.
        if (![...context.conditions].includes("import")) return next(specifier, context);
        try {
          return resolver.afterSuccess(specifier, context, next(specifier, context));
        } catch (error) {
          return resolver.afterFailure(specifier, context, error);
        }
      },
      load: (/** @type {string} */ url, /** @type {any} */ context, /** @type {Function} */ next) => {
        if (importFor(url)) return { format: "module", source: sourceFor(this.modules, url), shortCircuit: true };
        const loaded = next(url, context);
        const isImport = [...(context.conditions ?? [])].includes("import");
        if (!isImport || loaded.format !== "commonjs-typescript") return loaded;
        // With a source, Node 22 and 24 would give the file a `require` that `commonjs.cjs` never sees.
        return { format: "commonjs", source: null };
      },
    });
  }

  /** Node 20 runs hooks only in a thread of their own, which has to ask this one for each module. */
  installInThread() {
    const { port1, port2 } = new MessageChannel();
    port1.on("message", ({ url, reply }) => {
      try {
        reply.postMessage({ source: sourceFor(this.modules, url) });
      } catch (/** @type {any} */ error) {
        // A runner goes by an error's code, which a copy of the error itself would lose.
        const fields = ["name", "message", "stack", "code"].map((key) => [key, error?.[key] && String(error[key])]);
        reply.postMessage({ error: Object.fromEntries(fields) });
      }
    });
    port1.unref();
    const reports = new MessageChannel();
    this.reports = reports.port1;
    const data = { fields: { ...this.job.fields, key: "", tree: this.job.tree }, port: port2, reports: reports.port2 };
    Module.register(pathToFileURL(`${__dirname}/es_hooks_thread.mjs`), { data, transferList: [port2, reports.port2] });
  }

  /** This has to be called before a test, a hook or a file is judged. */
  checkReportedImports() {
    for (;;) {
      const report = this.reports && receiveMessageOnPort(this.reports);
      if (report === undefined) return;
      const [file, specifier, from] = report.message;
      this.imports.checkImport(file, specifier, from);
    }
  }
}

/**
 * @param {import("./modules.cjs").Modules} modules
 * @param {string} url
 */
function sourceFor(modules, url) {
  const namespace = namespaceFor(modules, /** @type {import("./es_hooks.cjs").Import} */ (importFor(url)));
  const lines = [
    `import own from ${stringify(pathToFileURL(__filename))};`,
    `const namespace = own.namespaces[${namespaces.push(namespace) - 1}];`,
  ];
  // The names are the code's, so they go into the source only as string literals.
  Object.keys(namespace).forEach((name, at) => {
    lines.push(`const v${at} = namespace[${stringify(name)}]; export { v${at} as ${stringify(name)} };`);
  });
  return lines.join("\n");
}

/**
 * @param {import("./modules.cjs").Modules} modules
 * @param {import("./es_hooks.cjs").Import} wanted
 */
function namespaceFor(modules, { specifier, parent, attributes, refusal, isResolved }) {
  if (refusal !== undefined) modules.guard.ledger.refuse(refusal);
  const from = fileURLToPath(parent);
  if (isResolved) return modules.load("import", specifier, from, attributes);
  return modules.loadUnresolved("import", specifier, from, attributes);
}

module.exports = { EsModules, namespaces };
