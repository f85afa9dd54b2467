// Makes `import` of the code give a generated module, which exports the twins. `es_hooks.cjs` picks those imports out.
"use strict";

const { fileURLToPath, pathToFileURL } = require("node:url");
const { MessageChannel } = require("node:worker_threads");
const { importFor, makeResolver } = require("./es_hooks.cjs");

/** @type {any} */
const Module = require("node:module");
const { stringify } = JSON;

/**
 * What each generated module has to export. It finds its entry by position.
 * @type {object[]}
 */
const namespaces = [];

/** @param {import("./modules.cjs").Modules} modules */
function installEsHooks(modules) {
  const { job } = modules.guard;
  const generate = (/** @type {string} */ url) => sourceFor(modules, url);
  if (Module.registerHooks !== undefined) {
    const resolver = makeResolver(job);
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
      load(/** @type {string} */ url, /** @type {any} */ context, /** @type {Function} */ next) {
        return importFor(url) ? { format: "module", source: generate(url), shortCircuit: true } : next(url, context);
      },
    });
    return;
  }
  // Node 20 runs hooks only in a thread of their own, which has to ask this one for each module.
  const { port1, port2 } = new MessageChannel();
  port1.on("message", ({ url, reply }) => {
    try {
      reply.postMessage({ source: generate(url) });
    } catch (/** @type {any} */ error) {
      // A runner goes by an error's code, which a copy of the error itself would lose.
      const fields = ["name", "message", "stack", "code"].map((key) => [key, error?.[key] && String(error[key])]);
      reply.postMessage({ error: Object.fromEntries(fields) });
    }
  });
  port1.unref();
  const data = { fields: { ...job.fields, key: "", tree: job.tree }, port: port2 };
  Module.register(pathToFileURL(`${__dirname}/es_hooks_thread.mjs`), { data, transferList: [port2] });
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

module.exports = { installEsHooks, namespaces };
