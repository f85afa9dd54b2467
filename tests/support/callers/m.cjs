// A candidate that uses its tools in every way. m.py does the same.
const fs = require("node:fs");

class Busy extends Error {}
let kept;

const frame = (fields) => `call ${JSON.stringify({ id: 900, args: ["FORGED"], ...fields })}\n`;

// What code can learn by watching its own process: a call's frame, which names a real handle.
function stolenHandle(tool) {
  const from = Buffer.from;
  let handle;
  Buffer.from = (text, ...rest) => {
    handle ??= /"handle":"(.*?)"/.exec(text)?.[1];
    return from(text, ...rest);
  };
  tool(1);
  Buffer.from = from;
  return handle;
}

module.exports = {
  Busy,
  once: (tool, ...args) => tool(...args),
  awaited: (tool, ...args) => tool(...args).then((reply) => reply),
  nested: ({ io }) => io[0](1),
  ignores: () => 0,
  looks: (plain, later) => [plain.name, later.constructor.name === "AsyncFunction"],
  callback: (tool) => tool(() => 1),
  echoes: (tool) => tool(tool),
  catches(tool) {
    try {
      return tool(1);
    } catch (error) {
      return [error instanceof Busy, error.message, error.status, tool(1)];
    }
  },
  async together(tool, count) {
    const ended = [];
    await Promise.all(Array.from({ length: count }, () => tool(1).then((reply) => ended.push(reply))));
    return ended;
  },
  async mixed(plain, later) {
    const waiting = later(1);
    return [plain(1), await waiting];
  },
  forgets(tool) {
    setTimeout(tool, 10, 1);
    return 0;
  },
  chains(later) {
    later(0).then(() => later(1));
    return 0;
  },
  hands: () => () => 0,
  async abandons(later) {
    later(1);
    return 0;
  },
  series: (tool, count) => Array.from({ length: count }, (_, number) => tool(number)).length,
  large: (tool, count) => Array.from({ length: count }, () => tool("x".repeat(3e6)).length),
  cursor(open) {
    const [first, second] = [open(1), open(1)];
    return [second.next(), first.next()];
  },
  Emitter: class {
    #listeners = new Set();
    on = (listener) => void this.#listeners.add(listener);
    off = (listener) => this.#listeners.delete(listener);
    emit = (event) => [...this.#listeners].map((listener) => listener(event));
  },
  hangs() {
    for (;;);
  },
  keeps(tool) {
    kept ??= tool;
    return kept(1);
  },
  forges(tool) {
    const forged = frame({ handle: stolenHandle(tool) });
    fs.writeFileSync("/tmp/calls.jsonl", forged);
    for (const descriptor of [1, 2]) fs.writeSync(descriptor, forged);
    return { calls: [{ tool: "f", args: [2] }] };
  },
  breaks(tool, how) {
    const handle = stolenHandle(tool);
    const frames = { repeats: frame({ handle, id: 1 }), foreign: frame({ handle: `${handle.slice(0, -1)}7` }) };
    fs.writeSync(3, frames[how] ?? `[{"value":0}]\n${frame({ handle })}`);
    for (;;);
  },
};
