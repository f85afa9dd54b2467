// The process that loads the candidate. It reads questions from descriptor 3 and answers there, so that nothing
// that the candidate prints can disturb an answer. wire.rs describes the answers.
"use strict";

const { NoForm, Ready, bytes, tag } = require("./forms.cjs");
const loader = require("./loader.cjs");
const output = require("./output.cjs");
const tools = require("./tools.cjs");
const values = require("./values.cjs");
const { Collected } = require("./writer.cjs");

const TEXT_LIMIT = 1 << 16;

// The candidate may replace these, as fake timers do.
const { parse, stringify } = JSON;
const nextTurn = setImmediate;

/** @typedef {import("./loader.cjs").Loaded} Loaded */
/** @typedef {{ name: string, args?: any[] }} Step */
/** @typedef {{ module: string, export: string | null, args: any[], wants_args?: boolean, steps?: Step[] }} Question */

/** @type {Loaded[]} A process loads one module. Only under `shared` does it load both of a package's entry points. */
const entries = [];

/**
 * @param {Loaded} loaded
 * @param {Question} question
 */
async function call(loaded, question) {
  let args = question.args;
  const reply = await attempt(() => {
    const [holder, target] = loader.findExport(loaded, question.export ?? "default");
    args = decode(loaded, args);
    return () => (isClass(target) ? Reflect.construct(target, args) : Reflect.apply(target, holder, args));
  });
  return question.wants_args ? [reply, written(args)] : [reply];
}

/**
 * @param {Loaded} loaded
 * @param {Question} question
 * @param {Step[]} steps
 */
async function runSteps(loaded, question, steps) {
  let subject = loaded.exports;
  try {
    if (question.export !== null) subject = await make(loaded, question.export, decode(loaded, question.args));
  } catch (error) {
    return steps.map(() => thrown("not_called", error));
  }
  const replies = [];
  for (const { name, args } of steps) {
    const prepare = () => {
      if (args === undefined) return () => (name === "." ? subject : loader.lookUp(subject, name)[1]);
      const [holder, method] = loader.lookUp(subject, name);
      if (typeof method !== "function") throw new TypeError(`There is no method named ${name}.`);
      const decoded = decode(loaded, args);
      return () => Reflect.apply(method, holder, decoded);
    };
    replies.push(await attempt(prepare, subject));
  }
  return replies;
}

/**
 * An error in preparing is not the call's, so it must not satisfy `throws`.
 * @param {() => () => any} prepare
 * @param {any} [subject] What the steps act on. If it is an iterator, collecting it would use it up.
 */
async function attempt(prepare, subject) {
  let kind = "not_called";
  try {
    const run = prepare();
    kind = "throws";
    const printed = output.listen();
    const result = output.orPrinted(printed, await run());
    const isSpared = result === subject && typeof subject?.next === "function";
    return isSpared
      ? '{"unwritable":"the step returned the iterator that it acts on"}'
      : written(await collected(result));
  } catch (error) {
    return thrown(kind, error);
  } finally {
    output.stopListening();
  }
}

/** @param {any} result */
async function collected(result) {
  const isStream = typeof result?.pipe === "function" || typeof result?.getReader === "function";
  if (isStream && Symbol.asyncIterator in result && !result.writable) return streamed(result);
  const items = [];
  // Each item takes at least two bytes, so a longer list is past the limit already.
  if (values.isIterator(result, Symbol.asyncIterator)) {
    for await (const item of result) if (items.push(item) > values.MAX_BYTES / 2) break;
  } else if (values.isIterator(result, Symbol.iterator)) {
    for (const item of result) if (items.push(item) > values.MAX_BYTES / 2) break;
  } else {
    return result;
  }
  return new Collected(result, items);
}

/**
 * A readable stream, as all that it gives.
 * @param {any} stream
 */
async function streamed(stream) {
  if (stream.readableDidRead || stream.locked) return new NoForm("the result is a stream that has been read from");
  const chunks = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk?.length || 2;
    if (size > values.MAX_BYTES) break;
  }
  const isData = chunks.every((chunk) => typeof chunk === "string" || chunk instanceof Uint8Array);
  if (!isData) return chunks;
  const data = Buffer.concat(chunks.map((chunk) => Buffer.from(chunk)));
  if (size > values.MAX_BYTES) return data;
  const isText = Buffer.from(data.toString()).equals(data);
  const contents = isText ? stringify(data.toString()) : bytes(data);
  return new Ready(tag("stream", new Map().set("contents", contents).set("position", "0")));
}

/** @param {any} value */
function written(value) {
  try {
    if (value instanceof NoForm) throw value;
    return `{"value":${values.encode(value)}}`;
  } catch (error) {
    return `{"unwritable":${stringify(text(() => /** @type {any} */ (error).message))}}`;
  }
}

/**
 * @param {string} kind
 * @param {any} error
 */
function thrown(kind, error) {
  const message = text(() => error?.message ?? error);
  const names = values.errorTypes(error).map((name) => stringify(name));
  const words = `"message":${stringify(message)},"stack":${stringify(stack(error))}`;
  return `{"${kind}":{"types":[${names}],${words},"fields":${values.errorFields(error)}}}`;
}

/**
 * Without the frames of this worker and of Node.
 * @param {any} error
 */
function stack(error) {
  return text(() => error?.stack ?? error).replace(/\n +at (.* \()?(async )?(\[eval\]|node:).*/g, "");
}

/** @param {() => any} read */
function text(read) {
  try {
    return String(read()).slice(0, TEXT_LIMIT);
  } catch {
    return "";
  }
}

/**
 * @param {Loaded} loaded
 * @param {any[]} args
 * @returns {any[]}
 */
function decode(loaded, args) {
  return values.decodeFields(args, (kind, inner) =>
    kind === "new"
      ? make(loaded, inner.export, decode(loaded, inner.args ?? []))
      : tools.make(inner, {
          decode: (value) => decode(loaded, [value])[0],
          errorClass: (name) => errorClass(loaded, name),
        }),
  );
}

/**
 * The module's class of this name, or else a global one.
 * @param {Loaded} loaded
 * @param {string} name
 */
function errorClass(loaded, name) {
  /** @type {any[]} */
  const roots = [loaded.exports, globalThis];
  const found = roots.map((root) => name.split(".").reduce((part, key) => part?.[key], root));
  return found.find((type) => type?.prototype instanceof Error && type !== roots[1].DOMException);
}

/**
 * A class, old or new, is constructed. Any other function is taken for a factory.
 * @param {Loaded} loaded
 * @param {string} name
 * @param {any[]} args
 */
function make(loaded, name, args) {
  const [holder, target] = loader.findExport(loaded, name);
  const members = Object.getOwnPropertyNames(target.prototype ?? {});
  const isConstructor = isClass(target) || members.length > 1 || (members.length === 1 && /^[A-Z]/.test(target.name));
  return isConstructor ? Reflect.construct(target, args) : Reflect.apply(target, holder, args);
}

/** @param {Function} target */
function isClass(target) {
  return Object.getOwnPropertyDescriptor(target, "prototype")?.writable === false && /^class\b/.test(`${target}`);
}

/** @param {string} line */
async function answer(line) {
  const question = parse(line.slice(line.indexOf(" ")));
  if (line.startsWith("paths ")) return stringify(loader.sharePaths(question));
  if (question.switch === undefined) return respond(line, question);
  /** @type {Set<number>} */
  const reached = new Set();
  const trace = (/** @type {number} */ number) => void reached.add(number);
  const isOn = (/** @type {number} */ number) => number === question.switch;
  // Only calibration sends a switch. switch.rs describes it.
  /** @type {any} */ (globalThis)._holdout_ = question.switch === "trace" ? trace : isOn;
  const replies = [];
  for (const one of question.batch ?? [question]) replies.push(await respond(line, one));
  const reply = question.batch ? `[${replies.join(",")}]` : replies[0];
  return question.switch === "trace" ? `{"reply":${reply},"reached":${stringify([...reached])}}` : reply;
}

/**
 * @param {string} line
 * @param {any} question
 */
async function respond(line, question) {
  const entry = question.entry ?? 0;
  try {
    entries[entry] ??= await loader.load(question.module, entry);
  } catch (error) {
    return stringify(`${stack(error)}\n${loader.advice(error)}`);
  }
  const current = entries[entry];
  if (line.startsWith("load ")) {
    return stringify([...missingExports(current, question.exports), ...(current.hasOtherEntry ? [true] : [])]);
  }
  const replies = await (question.steps ? runSteps(current, question, question.steps) : call(current, question));
  return `[${replies.join(",")}]`;
}

/**
 * @param {Loaded} loaded
 * @param {(string | null)[]} names
 */
function missingExports(loaded, names) {
  return names.map((name) => {
    try {
      if (name !== null) loader.findExport(loaded, name);
      return null;
    } catch (error) {
      return text(() => /** @type {any} */ (error).message);
    }
  });
}

/**
 * Gives a way to run a case so that an error from a timer that it leaves behind does not end a later case.
 * @returns {(run: () => Promise<string>) => Promise<string>}
 */
function containLateErrors() {
  const cases = new (require("node:async_hooks").AsyncLocalStorage)();
  process.on("uncaughtException", (error) => {
    if (cases.getStore()?.isOver) return;
    console.error(error);
    process.exit(1);
  });
  return async (run) => {
    const state = { isOver: false };
    const reply = await cases.run(state, run);
    state.isOver = true;
    return reply;
  };
}

async function main() {
  /** @type {(run: () => Promise<string>) => Promise<string>} */
  const inCase = process.argv[1] === "shared" ? containLateErrors() : (run) => run();
  // This lets plain_scope.cjs go first.
  await null;
  output.tapStreams();
  for (;;) {
    const line = tools.readLine();
    const reply = await inCase(async () => {
      const before = line.startsWith("ask-with-tools ") ? tools.unfinishedWork() : undefined;
      const body = await answer(line);
      // One more turn lets a rejection that nobody handles end this case, and not the next.
      await new Promise((resolve) => nextTurn(resolve));
      if (before !== undefined) await tools.linger(before);
      return body;
    });
    tools.endCase();
    tools.writeLine(reply);
  }
}

main();
