#!/usr/bin/env node
// Runs the native binary from the package for this platform. The plugin's hooks run that directly.
// @ts-check
"use strict";

const { spawn } = require("node:child_process");
const { constants } = require("node:os");
const { isatty } = require("node:tty");
const { optionalDependencies } = require("../package.json");

const isWindows = process.platform === "win32";

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(`secondwind: ${message}`);
  process.exit(1);
}

/** @returns {string} */
function findBinary() {
  const name = `secondwind-${process.platform}-${process.arch}`;
  if (!(name in optionalDependencies)) {
    fail(`there is no package for ${process.platform} on ${process.arch}; build it with cargo`);
  }
  try {
    return require.resolve(`${name}/bin/secondwind${isWindows ? ".exe" : ""}`);
  } catch {
    fail(`the package ${name} is missing; install it too, or install again with --include=optional`);
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });

for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"])) {
  // A terminal sends Ctrl-C to the child too. On Windows, passing a signal on would kill it outright.
  const childHasIt = isWindows || (signal === "SIGINT" && [0, 1, 2].some(isatty));
  process.on(signal, () => childHasIt || child.kill(signal));
}

child.on("error", (error) => fail(`cannot run ${child.spawnfile}: ${error.message}`));
child.on("exit", (code, signal) => {
  process.exitCode = signal ? 128 + constants.signals[signal] : (code ?? 1);
  if (signal) {
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  }
});
