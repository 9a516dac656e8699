// Times a healthy hook call as Codex makes it on Windows, beside PowerShell alone and the binary alone.
// @ts-check
const { spawnSync } = require("node:child_process");
const { writeSync } = require("node:fs");
const { resolve } = require("node:path");

const binary = resolve(process.argv[2]);
const input = JSON.stringify({ hook_event_name: "PostModelRequest", session_id: "s", turn_id: "t", status: "completed" });
const powershell = ["pwsh", "-NoProfile", "-Command"];
/** @type {{name: string, words: string[], times: number[]}[]} */
const cases = [
  { name: "the hook through PowerShell", words: [...powershell, `& '${binary}' hook`], times: [] },
  { name: "an empty program through PowerShell", words: [...powershell, "& git init-nothing; exit 0"], times: [] },
  { name: "PowerShell alone", words: [...powershell, "exit 0"], times: [] },
  { name: "the hook alone", words: [binary, "hook"], times: [] },
];

for (let round = 0; round < 11; round++) {
  for (const { name, words, times } of cases) {
    const start = performance.now();
    const { status } = spawnSync(words[0], words.slice(1), { input, windowsHide: true });
    if (status !== 0) throw new Error(`${name} exited with ${status}`);
    times.push(performance.now() - start);
  }
}
for (const { name, times } of cases) {
  const median = times.sort((a, b) => a - b)[times.length >> 1];
  writeSync(1, `${median.toFixed(0).padStart(5)} ms  ${name}\n`);
}
