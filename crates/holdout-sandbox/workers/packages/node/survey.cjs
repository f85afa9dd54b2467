// Lists what an installation has that could run in the place of the project's own packages.

const fs = require("node:fs");

/** Node takes a file with one of these endings for a package of its name. */
const ENDINGS = ["", ".js", ".json", ".node"];

/**
 * Tells whether `place` has anything but a link to `target`. A link above it counts too: that may lead into the tree,
 * which is absent here.
 * @param {string} place
 * @param {string | null} target
 */
function hasOtherThan(place, target) {
  let reached = "";
  for (const name of place.split("/").slice(1)) {
    reached += `/${name}`;
    const status = fs.lstatSync(reached, { throwIfNoEntry: false });
    if (!status) return false;
    if (status.isSymbolicLink()) return reached !== place || fs.readlinkSync(place) !== target;
    if (!status.isDirectory()) break;
  }
  return reached === place;
}

/** @type {{folders: string[], links: Record<string, string | null>}} */
const job = JSON.parse(fs.readFileSync("job.json", "utf8"));
/** @type {Record<string, string>} */
const findings = {};
for (const folder of job.folders) {
  for (const [name, target] of Object.entries(job.links)) {
    for (const place of ENDINGS.map((ending) => `${folder}/${name}${ending}`)) {
      if (hasOtherThan(place, target)) findings[place] = name;
    }
  }
}
console.log(JSON.stringify(findings));
