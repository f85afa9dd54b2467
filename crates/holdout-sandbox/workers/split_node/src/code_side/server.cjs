// Sets up the code's end of the bridge, and answers the tests until the container is removed.
//
// Nothing here is a defence: the code shares this process, and may replace all of it.
"use strict";

const { spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const { inspect, promisify } = require("node:util");
const { runInThisContext } = require("node:vm");
const { Builtins, MODULES } = require("../bridge/builtins.cjs");
const { Peer } = require("../bridge/peer.cjs");
const { ProcessSettings } = require("../bridge/process_settings.cjs");
const { Wire } = require("../bridge/wire.cjs");
const { SeededRandom } = require("../seeding.cjs");
const { JestModules } = require("./jest_modules.cjs");
const { Loop } = require("./loop.cjs");
const { Modules } = require("./modules.cjs");
const { installMutantSwitch } = require("./mutants.cjs");
const { Patches } = require("./patches.cjs");
const { Timers } = require("./timers.cjs");

/**
 * `node:test` has a process for each file, and each of those needs a new one here.
 * @param {import("../job.cjs").Job} job
 */
function serve(job) {
  if (job.fields.is_for_one_connection) {
    serveOne(job);
    return;
  }
  const input = JSON.stringify({ ...job.fields, is_for_one_connection: true });
  let status = 0;
  while (status === 0) {
    status =
      spawnSync(process.execPath, [...process.execArgv, process.argv[1]], {
        input,
        stdio: ["pipe", "inherit", "inherit"],
      }).status ?? 1;
  }
  // The test container may be waiting for a connection.
  fs.writeFileSync(`${job.shared}/ended`, "");
}

/** @param {import("../job.cjs").Job} job */
async function serveOne(job) {
  const builtins = new Builtins();
  builtins.useRealm(globalThis, runInThisContext);
  const peer = new Peer(await accept(job), -1, builtins);
  const loop = new Loop(peer);
  const timers = new Timers(peer);
  const modules = new Modules(peer, loop, timers);
  new JestModules(job, modules);
  new Patches(peer);
  new ProcessSettings(peer, () => true);
  serveBuiltins(peer);
  markTests(peer, loop, job);
  installMutantSwitch();

  process.argv.length = 1;
  process.on("warning", (warning) => peer.request("warn", warning));
  peer.noteHandlers.set("change folder", process.chdir);
  peer.operations.set("inspect", (value, depth) => inspect(value, { depth }));
  loop.serve();
}

/** @param {import("../job.cjs").Job} job */
async function accept(job) {
  fs.rmSync(job.socket, { force: true });
  const server = net.createServer({ pauseOnConnect: true }).listen(job.socket);
  const [socket] = await once(server, "connection");
  server.close();
  return new Wire(socket);
}

/**
 * Lets the tests call `fs` and `child_process` here. They get the originals, because a spy on one passes its calls on.
 * @param {Peer} peer
 */
function serveBuiltins(peer) {
  /** @type {Record<string, Record<string, any>>} */
  const originals = {};
  for (const name of MODULES.filter((module) => /^(fs|child_process)/.test(module))) {
    originals[`node:${name}`] = { ...require(`node:${name}`) };
  }
  peer.operations.set("call builtin", (module, name, ...values) => originals[module][name](...values));
  peer.operations.set("call promisified", (module, name, ...values) => promisify(originals[module][name])(...values));
}

/**
 * @param {Peer} peer
 * @param {Loop} loop
 * @param {import("../job.cjs").Job} job
 */
function markTests(peer, loop, job) {
  const random = new SeededRandom(job.seed);
  random.install(Math);
  peer.noteHandlers.set("begin test", (seed) => {
    peer.heap.isInTest = true;
    random.restart(seed);
  });
  peer.operations.set("end test", () => loop.afterReplying(() => peer.heap.endTest()));
  peer.operations.set("forget", (/** @type {string} */ ids) => {
    loop.afterReplying(() => peer.heap.forget(ids.split(" ").filter(Boolean).map(Number)));
  });
}

module.exports = { serve };
