// The process that loads and calls the candidate. It reads questions from descriptor 3 and answers there, so that
// nothing that the candidate prints can disturb an answer. frame/body.rs in holdout-protocol describes the JSON.
//
// This code shares its process with the candidate, so the host trusts its answers no more than the candidate's.
"use strict";

const { NoForm, Ready, bytes, tag } = require("./forms.cjs");
const loader = require("./loader.cjs");
const output = require("./output.cjs");
const tools = require("./tools.cjs");
const values = require("./values.cjs");
const { Collected } = require("./writer.cjs");

/** The most characters that are sent of an error's message or stack. */
const MAX_TEXT_LENGTH = 1 << 16;
/** Each item takes at least two bytes, so a longer list is past the size limit. */
const MAX_ITEMS = values.MAX_BYTES / 2;
/** Matches a stack's lines for this worker, which runs as `[eval]`, and for Node itself. */
const INTERNAL_FRAME = /\n +at (.* \()?(async )?(\[eval\]|node:).*/g;

// These are saved before the candidate is loaded, because it may replace them, as fake timers do.
const { parse, stringify } = JSON;
const nextTurn = setImmediate;

/** @typedef {import("./loader.cjs").Loaded} Loaded */
/** @typedef {{ name: string, args?: any[] }} Step A step without `args` reads a property. */
/** @typedef {{ module: string, export: string | null, args: any[], wants_args?: boolean, steps?: Step[] }} Question */
/** @typedef {(run: () => Promise<string>) => Promise<string>} CaseRunner */

/**
 * The module, by the index of its entry point. A process loads one module, and it loads both of a package's entry
 * points only under `isolation: shared`.
 * @type {Loaded[]}
 */
const entries = [];

// Requests

async function main() {
  /** @type {CaseRunner} */
  const runCase = process.argv[1] === "shared" ? containLateErrors() : (run) => run();
  // Waiting one tick lets plain_scope.cjs clean the global scope before the candidate is loaded.
  await null;
  output.tapStreams();
  for (;;) {
    const line = tools.readLine();
    const reply = await runCase(() => answerAndSettle(line));
    tools.endCase();
    tools.writeLine(reply);
  }
}

/**
 * Makes a runner for cases that share this process. It ignores an error from a timer that a finished case has left
 * behind, which would otherwise end a later case.
 * @returns {CaseRunner}
 */
function containLateErrors() {
  const { AsyncLocalStorage } = require("node:async_hooks");
  const owningCase = new AsyncLocalStorage();
  process.on("uncaughtException", (error) => {
    if (owningCase.getStore()?.isOver) return;
    console.error(error);
    process.exit(1);
  });
  return async (run) => {
    const state = { isOver: false };
    const reply = await owningCase.run(state, run);
    state.isOver = true;
    return reply;
  };
}

/**
 * Answers a request, and waits for the errors and tool calls that its case has left pending.
 * @param {string} line
 */
async function answerAndSettle(line) {
  const hasTools = line.startsWith("ask-with-tools ");
  const workBefore = hasTools ? tools.unfinishedWork() : undefined;
  const body = await answerRequest(line);
  // One more turn of the event loop lets an unhandled rejection end this case, and not the next.
  await new Promise((resolve) => nextTurn(resolve));
  if (workBefore !== undefined) await tools.linger(workBefore);
  return body;
}

/**
 * Answers a line of the form `OPERATION JSON`.
 * @param {string} line
 */
async function answerRequest(line) {
  const request = parse(line.slice(line.indexOf(" ")));
  if (line.startsWith("paths ")) return stringify(loader.sharePaths(request));
  if (request.switch === undefined) return answerQuestion(line, request);

  // Only calibration sends a `switch`, and its request may hold a batch of questions.
  const reached = installMutantSelector(request);
  const replies = [];
  for (const question of request.batch ?? [request]) replies.push(await answerQuestion(line, question));
  const reply = request.batch ? `[${replies.join(",")}]` : replies[0];
  if (request.switch !== "trace") return reply;
  return `{"reply":${reply},"reached":${stringify([...reached])}}`;
}

/**
 * Defines the global function that mutated code calls with a mutant's number, to ask whether that mutant is on. Under
 * `trace` none is on, and the returned set collects the numbers. src/channel/mutant_selector.rs is the host's side.
 * @param {{ switch: number | "trace" }} request
 */
function installMutantSelector(request) {
  /** @type {Set<number>} */
  const reached = new Set();
  /** @param {number} mutant */
  const trace = (mutant) => {
    reached.add(mutant);
  };
  /** @param {number} mutant */
  const isOn = (mutant) => mutant === request.switch;
  /** @type {any} */ (globalThis)._holdout_ = request.switch === "trace" ? trace : isOn;
  return reached;
}

/**
 * Loads the module if need be, and then checks its exports, runs steps or makes a call. If the module does not load,
 * the answer is a JSON string that says why.
 * @param {string} line
 * @param {any} question
 */
async function answerQuestion(line, question) {
  const entry = question.entry ?? 0;
  try {
    entries[entry] ??= await loader.load(question.module, entry);
  } catch (error) {
    return stringify(`${candidateStack(error)}\n${loader.advice(error)}`);
  }
  const loaded = entries[entry];
  if (line.startsWith("load ")) {
    const problems = exportProblems(loaded, question.exports);
    // A last item of `true` tells the host that the package has a second entry point.
    return stringify(loaded.hasOtherEntry ? [...problems, true] : problems);
  }
  const replies = question.steps ? await runSteps(loaded, question, question.steps) : await call(loaded, question);
  return `[${replies.join(",")}]`;
}

/**
 * Looks each export up, and returns null for one that exists and a message for one that does not.
 * @param {Loaded} loaded
 * @param {(string | null)[]} names Null stands for the module itself.
 */
function exportProblems(loaded, names) {
  return names.map((name) => {
    try {
      if (name !== null) loader.findExport(loaded, name);
      return null;
    } catch (error) {
      return safeText(() => /** @type {any} */ (error).message);
    }
  });
}

// Calling the candidate

/**
 * Calls an export. Returns its reply, followed by the arguments as they are afterwards if the question wants those.
 * @param {Loaded} loaded
 * @param {Question} question
 */
async function call(loaded, question) {
  let args = question.args;
  const reply = await attempt(() => {
    const [holder, target] = loader.findExport(loaded, question.export ?? "default");
    args = decodeArguments(loaded, args);
    return () => (isClass(target) ? Reflect.construct(target, args) : Reflect.apply(target, holder, args));
  });
  return question.wants_args ? [reply, valueReply(args)] : [reply];
}

/**
 * Runs steps on an object that an export makes, or on the module itself. Returns one reply for each step.
 * @param {Loaded} loaded
 * @param {Question} question
 * @param {Step[]} steps
 */
async function runSteps(loaded, question, steps) {
  let receiver = loaded.exports;
  try {
    if (question.export !== null) {
      const args = decodeArguments(loaded, question.args);
      receiver = await instantiate(loaded, question.export, args);
    }
  } catch (error) {
    return steps.map(() => errorReply("not_called", error));
  }
  const replies = [];
  for (const { name, args } of steps) {
    replies.push(await attempt(() => prepareStep(loaded, receiver, name, args), receiver));
  }
  return replies;
}

/**
 * Returns a function that performs one step. The name `.` reads the receiver itself.
 * @param {Loaded} loaded
 * @param {any} receiver
 * @param {string} name
 * @param {any[] | undefined} args
 */
function prepareStep(loaded, receiver, name, args) {
  if (args === undefined) {
    if (name === ".") return () => receiver;
    return () => loader.lookUp(receiver, name)[1];
  }
  const [holder, method] = loader.lookUp(receiver, name);
  if (typeof method !== "function") throw new TypeError(`There is no method named ${name}.`);
  const decoded = decodeArguments(loaded, args);
  return () => Reflect.apply(method, holder, decoded);
}

/**
 * Prepares a call, makes it, and returns its reply. An error in preparing is reported as `not_called`, because it is
 * not the call's own and must not satisfy `throws`.
 * @param {() => () => any} prepare Finds the function and makes its arguments, and returns the call.
 * @param {any} [receiver] What the steps act on. If it is an iterator, collecting its items would use it up.
 */
async function attempt(prepare, receiver) {
  let errorKind = "not_called";
  try {
    const run = prepare();
    errorKind = "throws";
    const printed = output.listen();
    const result = output.orPrinted(printed, await run());
    const isReceiverIterator = result === receiver && typeof receiver?.next === "function";
    if (isReceiverIterator) return '{"unwritable":"the step returned the iterator that it acts on"}';
    return valueReply(await collect(result));
  } catch (error) {
    return errorReply(errorKind, error);
  } finally {
    output.stopListening();
  }
}

/**
 * Decodes a list of arguments in place, and makes the instances and the tools that it describes.
 * @param {Loaded} loaded
 * @param {any[]} args
 * @returns {any[]}
 */
function decodeArguments(loaded, args) {
  return values.decodeFields(args, (kind, inner) => {
    if (kind === "new") return instantiate(loaded, inner.export, decodeArguments(loaded, inner.args ?? []));
    return tools.make(inner, {
      decode: (value) => decodeArguments(loaded, [value])[0],
      errorClass: (name) => errorClass(loaded, name),
    });
  });
}

/**
 * Finds the error class that a tool is to throw: the module's class of this dotted name, or else a global one.
 * @param {Loaded} loaded
 * @param {string} name
 */
function errorClass(loaded, name) {
  /** @type {any} */
  const globals = globalThis;
  /** @param {any} root */
  const findIn = (root) => name.split(".").reduce((holder, key) => holder?.[key], root);
  const found = [loaded.exports, globals].map(findIn);
  // `tools` does not run the class's constructor, and the getters of a DOMException throw unless that has run.
  return found.find((type) => type?.prototype instanceof Error && type !== globals.DOMException);
}

/**
 * Makes an object with an export. A class or a constructor function is called with `new`, and any other function is
 * taken for a factory.
 * @param {Loaded} loaded
 * @param {string} name
 * @param {any[]} args
 */
function instantiate(loaded, name, args) {
  const [holder, target] = loader.findExport(loaded, name);
  if (isConstructor(target)) return Reflect.construct(target, args);
  return Reflect.apply(target, holder, args);
}

/**
 * Tells whether a function is meant for `new`: it is a class, its prototype has methods, or its name is capitalised.
 * @param {Function} target
 */
function isConstructor(target) {
  // The prototype of a plain `function` has one member, `constructor`. An arrow function has no prototype.
  const members = Object.getOwnPropertyNames(target.prototype ?? {});
  if (isClass(target) || members.length > 1) return true;
  return members.length === 1 && /^[A-Z]/.test(target.name);
}

/** @param {Function} target */
function isClass(target) {
  const hasFixedPrototype = Object.getOwnPropertyDescriptor(target, "prototype")?.writable === false;
  return hasFixedPrototype && /^class\b/.test(`${target}`);
}

// Replies

/**
 * Reads a result that is a stream or an iterator to its end, or until it is too large. Returns any other as it is.
 * @param {any} result
 */
async function collect(result) {
  const isStream = typeof result?.pipe === "function" || typeof result?.getReader === "function";
  if (isStream && Symbol.asyncIterator in result && !result.writable) return readStream(result);
  const items = [];
  if (values.isIterator(result, Symbol.asyncIterator)) {
    for await (const item of result) {
      items.push(item);
      if (items.length > MAX_ITEMS) break;
    }
  } else if (values.isIterator(result, Symbol.iterator)) {
    for (const item of result) {
      items.push(item);
      if (items.length > MAX_ITEMS) break;
    }
  } else {
    return result;
  }
  return new Collected(result, items);
}

/**
 * Reads all of a readable stream. Text and bytes become a `stream` form, and other chunks a list. A `NoForm` is
 * returned and not thrown, so that it is not taken for an error of the candidate's.
 * @param {any} stream
 */
async function readStream(stream) {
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
  // Data past the limit is returned bare, and the writer then refuses it as too large.
  if (size > values.MAX_BYTES) return data;

  const isText = Buffer.from(data.toString()).equals(data);
  const contents = isText ? stringify(data.toString()) : bytes(data);
  return new Ready(tag("stream", new Map().set("contents", contents).set("position", "0")));
}

/**
 * Writes the reply for a returned value: its form, or why it has none.
 * @param {any} value
 */
function valueReply(value) {
  try {
    if (value instanceof NoForm) throw value;
    return `{"value":${values.encode(value)}}`;
  } catch (error) {
    const reason = safeText(() => /** @type {any} */ (error).message);
    return `{"unwritable":${stringify(reason)}}`;
  }
}

/**
 * Writes the reply for a thrown value.
 * @param {string} kind `throws` or `not_called`.
 * @param {any} error
 */
function errorReply(kind, error) {
  const message = stringify(safeText(() => error?.message ?? error));
  const types = values.errorTypes(error).map((name) => stringify(name));
  const stack = stringify(candidateStack(error));
  const fields = values.errorFields(error);
  return `{"${kind}":{"types":[${types}],"message":${message},"stack":${stack},"fields":${fields}}}`;
}

/**
 * Returns an error's stack without the frames of this worker and of Node.
 * @param {any} error
 */
function candidateStack(error) {
  return safeText(() => error?.stack ?? error).replace(INTERNAL_FRAME, "");
}

/**
 * Reads a text from a thrown value and shortens it. The read may run the candidate's code, so an error gives "".
 * @param {() => any} read
 */
function safeText(read) {
  try {
    return String(read()).slice(0, MAX_TEXT_LENGTH);
  } catch {
    return "";
  }
}

main();
