// For `workspace: writable`: the container's own copy of the snapshot, which is made as good as new after a case.
"use strict";

const fs = require("node:fs");

const SNAPSHOT = "/snapshot";
const WORKSPACE = "/workspace";

/** @type {string | undefined} How the copy looked when it was made. */
let fresh;

/**
 * Names are bytes, as they need not be valid UTF-8.
 * @param {Buffer} folder
 */
function pathsIn(folder) {
  return fs.readdirSync(folder, "buffer").map((name) => Buffer.concat([folder, Buffer.from("/"), name]));
}

/** @param {Buffer} folder */
function copy(folder) {
  for (const source of pathsIn(folder)) {
    const target = Buffer.concat([Buffer.from(WORKSPACE), source.subarray(SNAPSHOT.length)]);
    const found = fs.lstatSync(source);
    if (found.isSymbolicLink()) {
      fs.symlinkSync(fs.readlinkSync(source, "buffer"), target);
    } else if (found.isDirectory()) {
      fs.mkdirSync(target);
      copy(source);
    } else {
      fs.copyFileSync(source, target);
      // A write in the same tick of the clock as the copy would not change a recent time.
      fs.utimesSync(target, 0, 0);
    }
  }
}

/**
 * What would change with any file.
 * @param {Buffer} path
 * @returns {string}
 */
function stamp(path) {
  const found = fs.lstatSync(path);
  const rest = found.isDirectory() ? pathsIn(path).map(stamp) : [found.ino, found.mtimeMs, found.ctimeMs];
  return [path.toString("latin1"), found.mode, ...rest].join("\0");
}

function fill() {
  copy(Buffer.from(SNAPSHOT));
  fresh = stamp(Buffer.from(WORKSPACE));
}

function restore() {
  if (fresh === undefined || stamp(Buffer.from(WORKSPACE)) === fresh) return;
  for (const path of pathsIn(Buffer.from(WORKSPACE))) fs.rmSync(path, { recursive: true });
  fill();
}

module.exports = { fill, restore };
