// Keeps the container's own copy of the snapshot, for a plan with `workspace: writable`. The supervisor fills the copy
// at its start, and restores it after a case that has changed it.
"use strict";

const fs = require("node:fs");

const SNAPSHOT = "/snapshot";
const WORKSPACE = "/workspace";

/** @type {string | undefined} The copy's fingerprint from when it was made. */
let freshFingerprint;

/**
 * Lists the paths of a folder's entries. They are bytes, because a file's name need not be valid UTF-8.
 * @param {Buffer} folder
 */
function pathsIn(folder) {
  return fs.readdirSync(folder, "buffer").map((name) => Buffer.concat([folder, Buffer.from("/"), name]));
}

/**
 * Copies what a folder of the snapshot holds to the same place in the workspace.
 * @param {Buffer} folder
 */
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
      // The time is set far back, because a write in the same clock tick as the copy would not change it.
      fs.utimesSync(target, 0, 0);
    }
  }
}

/**
 * Describes a tree by its metadata, in a text that changes whenever a file in the tree does.
 * @param {Buffer} path
 * @returns {string}
 */
function fingerprint(path) {
  const found = fs.lstatSync(path);
  const details = found.isDirectory() ? pathsIn(path).map(fingerprint) : [found.ino, found.mtimeMs, found.ctimeMs];
  return [path.toString("latin1"), found.mode, ...details].join("\0");
}

function fill() {
  copy(Buffer.from(SNAPSHOT));
  freshFingerprint = fingerprint(Buffer.from(WORKSPACE));
}

/** Makes the copy again if anything in it has changed. */
function restore() {
  if (freshFingerprint === undefined || fingerprint(Buffer.from(WORKSPACE)) === freshFingerprint) return;
  for (const path of pathsIn(Buffer.from(WORKSPACE))) fs.rmSync(path, { recursive: true });
  fill();
}

module.exports = { fill, restore };
