// Unpacks the downloaded packages where the host says, links them, and runs their install scripts.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const npm = require("./npm.cjs");

const program = npm.program ?? "";
const requireAsNpm = createRequire(program);

/**
 * @param {string} file
 * @param {string} folder
 */
function unpack(file, folder) {
  fs.mkdirSync(folder, { recursive: true });
  // As npm does, this leaves out links, and the archive's one top folder.
  const filter = (/** @type {string} */ _path, /** @type {{type: string}} */ entry) => entry.type.endsWith("File");
  requireAsNpm("tar").x({ file, cwd: folder, strip: 1, sync: true, filter });
}

/**
 * The first link at a path stays.
 * @param {string} place
 * @param {string} target
 */
function link(place, target) {
  fs.mkdirSync(path.dirname(place), { recursive: true });
  if (!fs.lstatSync(place, { throwIfNoEntry: false })) fs.symlinkSync(target, place);
}

/** @param {string} folder */
function manifestIn(folder) {
  const file = path.join(folder, "package.json");
  return fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8").trim()) : {};
}

/** @param {string} folder a package, or a link to one */
function linkCommands(folder) {
  const { name = "", bin = {} } = manifestIn(folder);
  const modules = folder.slice(0, folder.lastIndexOf("/node_modules/") + "/node_modules".length);
  for (const [command, file] of Object.entries(typeof bin === "string" ? { [name]: bin } : (bin ?? {}))) {
    const target = path.join(folder, path.resolve("/", file));
    if (!fs.existsSync(target)) continue;
    fs.chmodSync(target, 0o755);
    link(path.join(modules, ".bin", path.basename(command)), target);
  }
}

/**
 * Many scripts only download something optional, and there is no network. So a failure is reported, and is left for
 * the tests to notice.
 * @param {string} folder
 */
function runScripts(folder) {
  const { name, scripts } = manifestIn(folder);
  const events = ["preinstall", "install", "postinstall"].filter((event) => scripts?.[event]);
  const commands = events.map((event) => [program, "run-script", "--ignore-scripts", event]);
  if (!scripts?.preinstall && !scripts?.install && fs.existsSync(path.join(folder, "binding.gyp"))) {
    commands.unshift([requireAsNpm.resolve("node-gyp/bin/node-gyp.js"), "rebuild"]);
  }
  for (const words of commands) {
    const ran = spawnSync(process.execPath, words, { cwd: folder, env: npm.env, encoding: "utf8" });
    if (ran.status !== 0) return console.log(`The install script of ${name} failed.\n${ran.stdout}${ran.stderr}`);
  }
}

/** @type {{packages: Record<string, string>, links: Record<string, string>}} */
const job = JSON.parse(fs.readFileSync("job.json", "utf8"));
const folders = Object.keys(job.packages);
for (const folder of folders) unpack(job.packages[folder], folder);
for (const [place, target] of Object.entries(job.links)) link(place, target);
for (const folder of [...folders, ...Object.keys(job.links)]) linkCommands(folder);
// A nested package comes after the one that needs it, and has to be ready first.
for (const folder of folders.reverse()) runScripts(folder);
