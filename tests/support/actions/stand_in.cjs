// Stands in for actions/checkout, actions/upload-artifact and actions/download-artifact under act. The file `name`
// beside it says for which. The checkouts and the artifacts are in the folder that STORE names.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const { STORE, GITHUB_REPOSITORY, GITHUB_WORKSPACE } = process.env;
const input = (name) => process.env[`INPUT_${name.toUpperCase()}`] ?? "";
const copy = (from, to) => fs.cpSync(from, to, { recursive: true });
const folder = path.join(GITHUB_WORKSPACE, input("path"));
const artifacts = path.join(STORE, "artifacts");

const actions = {
  checkout() {
    if (input("persist-credentials") !== "false") throw new Error("the checkout would keep its token");
    if (process.env.GIT_DEFAULT_REF_FORMAT !== "files") throw new Error("Git 3 would make a reftable");
    const reference = input("ref").replace("refs/heads/", "") || "main";
    copy(path.join(STORE, "checkouts", input("repository") || GITHUB_REPOSITORY, reference), folder);
  },
  "upload-artifact"() {
    copy(folder, path.join(artifacts, input("name")));
  },
  "download-artifact"() {
    const pattern = new RegExp(`^${input("pattern").replaceAll("*", ".*")}$`);
    for (const name of fs.readdirSync(artifacts).filter((it) => pattern.test(it))) {
      copy(path.join(artifacts, name), folder);
    }
  },
};

actions[fs.readFileSync(path.join(__dirname, "name"), "utf8")]();
