// Has npm make a lock for manifests that have none, against a registry on loopback that only passes on what the host
// says of each package. `../README.md` lists the messages.

const { execFile } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const npm = require("./npm.cjs");

const PROJECT = "/tmp/project";
const OPTIONS = "install --package-lock-only --lockfile-version=3 --ignore-scripts --no-audit --no-fund";

/** @param {object} message */
function send(message) {
  process.stdout.write(`${JSON.stringify(message)}\n`);
}

/** @type {((answer: string) => void)[]} */
const waiting = [];

/** Hands each of the host's answers to the oldest question. */
function listen() {
  let unread = Buffer.alloc(0);
  process.stdin.on("end", () => process.exit(1));
  process.stdin.on("data", (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    for (let start = unread.indexOf("\n") + 1; start > 0; start = unread.indexOf("\n") + 1) {
      const end = start + Number(unread.toString("ascii", 0, start));
      if (unread.length < end) return;
      waiting.shift()?.(unread.toString("utf8", start, end));
      unread = unread.subarray(end);
    }
  });
}

/** @returns {Promise<number>} the registry's port */
function serve() {
  const server = http.createServer((request, response) => {
    waiting.push((page) => response.writeHead(page ? 200 : 404, { "content-type": "application/json" }).end(page));
    send({ page: decodeURIComponent(request.url ?? "").slice(1) });
  });
  return new Promise((resolve) => {
    server.listen(0, "127.0.0.1", () => resolve(/** @type {{port: number}} */ (server.address()).port));
  });
}

/**
 * @param {string} program npm's main script
 * @param {Record<string, object>} manifests by their folders
 * @returns {Promise<object>} the message for the host
 */
async function makeLock(program, manifests) {
  for (const [folder, manifest] of Object.entries(manifests)) {
    fs.mkdirSync(path.join(PROJECT, folder), { recursive: true });
    fs.writeFileSync(path.join(PROJECT, folder, "package.json"), JSON.stringify(manifest));
  }
  const words = [program, ...OPTIONS.split(" "), "--fetch-timeout=0", `--registry=http://127.0.0.1:${await serve()}`];
  return new Promise((resolve) => {
    execFile(process.execPath, words, { cwd: PROJECT, env: npm.env }, (error, _stdout, text) => {
      if (error) return resolve({ refused: { why: "unresolved", package: "", text } });
      resolve(done(JSON.parse(fs.readFileSync(path.join(PROJECT, "package-lock.json"), "utf8"))));
    });
  });
}

/** @param {object | null} lock */
function done(lock) {
  const report = /** @type {any} */ (process.report?.getReport());
  return { done: { lock, cpu: process.arch, libc: report.header.glibcVersionRuntime ? "glibc" : "musl" } };
}

async function main() {
  listen();
  const manifests = JSON.parse(fs.readFileSync("job.json", "utf8"));
  if (!npm.program) return send({ refused: { why: "no_installer", package: "npm", text: "" } });
  send(Object.keys(manifests).length > 0 ? await makeLock(npm.program, manifests) : done(null));
}

main();
