// Turns an error that failed a test into a reason, an explanation and a line.
"use strict";

const path = require("node:path");
const { inspect, stripVTControlCharacters } = require("node:util");

const FRAME = /^\s+at /;
const OWN_FOLDER = `${path.dirname(__dirname)}/`;
/** The frames of Node and of the runners explain nothing. */
const PLUMBING = /[ (]node:|\/(jest-circus|jest-runner|jest-runtime|mocha)\/|\(<anonymous>\)$/;

/** @typedef {{ reason: string, text: string, line: number | null }} Failure */

/**
 * @param {any} error It may be the code's, whose getters can throw.
 * @param {string} file The test's file.
 * @param {string} stackInTests The tests' frames, if the error's own are the code's.
 * @returns {Failure}
 */
function explain(error, file, stackInTests) {
  let message = "something was thrown that cannot be shown";
  /** @type {string[]} */
  let frames = [];
  try {
    const isError = typeof error?.message === "string";
    message = isError
      ? `${error.name ?? "Error"}: ${error.message}${difference(error)}`
      : `${inspect(error)} was thrown`;
    frames = framesIn(isError ? String(error.stack) : "");
  } catch {
    // The message above stands.
  }
  frames.push(...framesIn(stackInTests));
  const inFile = frames.find((frame) => frame.includes(`${file}:`));
  const line = inFile === undefined ? null : Number(/:(\d+):\d+\)?$/.exec(inFile)?.[1]);
  const reason = stripVTControlCharacters(message);
  return { reason, text: [reason, ...frames].join("\n"), line: line !== null && line < 2 ** 31 ? line : null };
}

/**
 * chai cuts its message short, and leaves the whole values for the reporter to show.
 * @param {any} error
 */
function difference({ showDiff, actual, expected }) {
  if (showDiff !== true) return "";
  return `\n\nactual: ${inspect(actual, { depth: 6 })}\nexpected: ${inspect(expected, { depth: 6 })}`;
}

/** @param {string} stack */
function framesIn(stack) {
  return stack.split("\n").filter((line) => FRAME.test(line) && !PLUMBING.test(line) && !line.includes(OWN_FOLDER));
}

module.exports = { explain };
