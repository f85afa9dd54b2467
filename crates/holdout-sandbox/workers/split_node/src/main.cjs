// Starts the program for the job's role. The job comes on the standard input, so that its key is in no file.
"use strict";

const fs = require("node:fs");
const { skipTypesInTsNode } = require("./compilers.cjs");
const { Job } = require("./job.cjs");

const job = new Job(JSON.parse(fs.readFileSync(0, "utf8")));
if (job.role !== "plain") skipTypesInTsNode();
if (job.role === "code") {
  require("./code_side/server.cjs").serve(job);
} else {
  require("./runners/main.cjs").run(job);
}
