"use strict";

const { existsSync } = require("node:fs");
const { join } = require("node:path");

const platform = `${process.platform}-${process.arch}`;
const suffix = process.platform === "darwin" ? "dylib" : process.platform === "win32" ? "dll" : "so";

/** @returns {string} */
function getLoadablePath() {
  const path = join(__dirname, "lib", platform, `libwalkvec.${suffix}`);
  if (!existsSync(path)) {
    throw new Error(`this walkvec package has no library for ${platform}; make one with \`npm pack\` in bindings/node`);
  }
  return path;
}

/** @param {import("./index").Database} db */
function load(db) {
  db.loadExtension(getLoadablePath());
}

module.exports = { getLoadablePath, load };
