// The hooks of `es_modules.cjs`, for a Node that runs them in a thread of their own.

import { once } from "node:events";
import { MessageChannel } from "node:worker_threads";
import jobs from "../job.cjs";
import hooks from "./es_hooks.cjs";

/** @type {ReturnType<typeof hooks.makeResolver>} */
let resolver;
/** @type {import("node:worker_threads").MessagePort} */
let mainThread;

/** @param {{ fields: Record<string, unknown>, port: typeof mainThread, reports: typeof mainThread }} data */
export function initialize({ fields, port, reports }) {
  // A report waits for no answer, because `import.meta.resolve` blocks the main thread.
  resolver = hooks.makeResolver(new jobs.Job(fields), (...values) => reports.postMessage(values));
  mainThread = port;
}

/**
 * @param {string} specifier
 * @param {object} context
 * @param {Function} next
 */
export async function resolve(specifier, context, next) {
  try {
    return resolver.afterSuccess(specifier, context, await next(specifier, context));
  } catch (error) {
    return resolver.afterFailure(specifier, context, error);
  }
}

/**
 * @param {string} url
 * @param {object} context
 * @param {Function} next
 */
export async function load(url, context, next) {
  if (hooks.importFor(url) === undefined) return next(url, context);
  const { port1, port2 } = new MessageChannel();
  mainThread.postMessage({ url, reply: port2 }, [port2]);
  const [{ source, error }] = await once(port1, "message");
  port1.close();
  if (error !== undefined) throw Object.assign(new Error(), error);
  return { format: "module", source, shortCircuit: true };
}
