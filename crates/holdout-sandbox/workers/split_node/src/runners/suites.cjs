// Names a suite so that it has the same name in each run, and no other suite of its file has that name.
"use strict";

/**
 * @param {any} suite
 * @param {string} titleKey The runner's name for a suite's title.
 * @param {string} childrenKey Its name for the list that holds the suites inside.
 * @returns {string}
 */
function nameOfSuite(suite, titleKey, childrenKey) {
  const { parent, file, [titleKey]: title } = suite;
  if (!parent) return "";
  const namesakes = parent[childrenKey].filter((/** @type {any} */ it) => it[titleKey] === title && it.file === file);
  return `${nameOfSuite(parent, titleKey, childrenKey)}::${title} #${namesakes.indexOf(suite)}`;
}

module.exports = { nameOfSuite };
