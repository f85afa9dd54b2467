// Finds the image's npm, and runs it with none of the image's settings.

const fs = require("node:fs");
const path = require("node:path");

const folders = (process.env.PATH ?? "").split(":");
const link = folders.map((folder) => path.join(folder, "npm")).find((file) => fs.existsSync(file));

/** The path of npm's main script, or `undefined` if the image has none. */
exports.program = link && fs.realpathSync(link);

/** The variables for npm, and for the scripts that it runs. */
exports.env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_config_|_proxy$/i.test(name))),
  npm_config_globalconfig: "/dev/null",
  npm_config_update_notifier: "false",
  npm_config_loglevel: "error",
  // With this, node-gyp takes the image's headers and does not try to download any.
  npm_config_nodedir: path.resolve(process.execPath, "../.."),
};
