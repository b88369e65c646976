// Builds the loadable library for this platform, and puts it in the package.
"use strict";

const { execFileSync } = require("node:child_process");
const { cpSync } = require("node:fs");
const { extname, join } = require("node:path");

const output = execFileSync("cargo", ["extension", "--locked", "--message-format=json-render-diagnostics"], {
  cwd: join(__dirname, "..", ".."),
  encoding: "utf8",
  maxBuffer: Infinity,
  stdio: ["ignore", "pipe", "inherit"],
});
/** @type {{reason: string, filenames: string[]}[]} */
const messages = output.trim().split("\n").map((line) => JSON.parse(line));
const files = messages.filter((message) => message.reason === "compiler-artifact").at(-1)?.filenames ?? [];
const [library] = files.filter((file) => [".so", ".dylib", ".dll"].includes(extname(file)));
cpSync(library, join(__dirname, "lib", `${process.platform}-${process.arch}`, `libwalkvec${extname(library)}`));
