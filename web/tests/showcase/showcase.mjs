// Puts ten real Claude Codes to work with a made-up model, and photographs the dashboard.
// docs/dashboard.png is the picture readme-dark.png, taken with the fonts Inter and Symbola.
//
//   scripts/test --run target/debug/playground node $PWD/web/tests/showcase/showcase.mjs FOLDER

import { execFile, execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { tab, until } from "../browser.mjs";
import { AGENTS, FILES, NPM } from "./agents.mjs";
import { startModel } from "./model.mjs";

// The model answers in this process, so nothing here may block while an agent works.
const run = promisify(execFile);
const { HOME } = process.env;
const devbox = `${HOME}/../devbox`;

for (const [path, text] of Object.entries(FILES)) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}
execFileSync("sh", [
  "-ec",
  `git add .; git commit -qm Shop; git push -q origin main; git -C ${devbox} pull -q`,
]);
const tools = `${HOME}/tools`;
mkdirSync(tools);
writeFileSync(`${tools}/npm`, NPM, { mode: 0o755 });
const env = { ANTHROPIC_BASE_URL: await startModel(AGENTS), PATH: `${tools}:/usr/bin:/bin` };
const settings = {
  env,
  permissions: { allow: ["Bash(npm:*)", "Edit", "Write"] },
  // Claude Code tells its cost and limits only to a status line.
  statusLine: { type: "command", command: "true" },
};
for (const home of [HOME, devbox]) {
  mkdirSync(`${home}/.claude`, { recursive: true });
  writeFileSync(`${home}/.claude/settings.json`, JSON.stringify(settings));
}
// Only a subscription has limits.
appendFileSync(
  `${devbox}/.bash_profile`,
  "unset ANTHROPIC_AUTH_TOKEN; export CLAUDE_CODE_OAUTH_TOKEN=made-up\n",
);

for (const { label, branch, task, isRemote } of AGENTS) {
  const place = isRemote ? ["on", "devbox"] : ["-w"];
  await run("janus", ["harness", "claude", "as", label, ...place, "--no-isolation", "-d"]);
  await run("janus", ["wait", label]);
  await run("git", ["-C", tab(label).cwd, "switch", "-qc", branch]);
  await run("janus", ["dismiss", label]);
  await run("janus", ["send", label, task]);
}
await until(() => AGENTS.filter(({ label }) => tab(label).state === "working").length <= 4);
for (const { label, isSeen } of AGENTS) if (isSeen) await run("janus", ["screen", label]);

const environment = { ...process.env, JANUS_TEST_SCREENSHOTS: process.argv[2] };
await run("node", [new URL("shoot.mjs", import.meta.url).pathname], { env: environment });
process.exit();
