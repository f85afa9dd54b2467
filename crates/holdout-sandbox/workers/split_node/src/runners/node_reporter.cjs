// A reporter of `node:test` that prints nothing. Node's own would inspect the code's errors while later tests are
// running.
"use strict";

const { Transform } = require("node:stream");

module.exports = new Transform({ writableObjectMode: true, transform: (_event, _encoding, done) => done() });
