// Loaded into Gemini CLI. Adds the tab's extension, and tells the tab which record it has resumed or writes a prompt to.
import { spawn } from "node:child_process";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { relative } from "node:path";

const { env } = process;
// Only the CLI's inner process has this. What it runs, another Gemini included, must not load us.
if (env.GEMINI_CLI_NO_RELAUNCH) {
  env.NODE_OPTIONS = env.NODE_OPTIONS?.replace(/ ?--import=data:\S+$/, "");
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;

  // The CLI forgets this choice when it starts again after its trust dialog.
  if (env.JANUS_TAB_GEMINI_AUTH) env.GEMINI_CLI_AUTH_OVERRIDE = env.JANUS_TAB_GEMINI_AUTH;

  // No option names an extension or an MCP server for one launch, so ours is listed with the user's.
  const extension = env.JANUS_TAB_GEMINI_EXTENSION;
  /** @param {unknown} path */
  const holdsExtensions = (path) => extension && /[\\/]\.gemini[\\/]extensions$/.test(String(path));
  const [{ existsSync }, { readdir }] = [fs, fs.promises];
  Object.assign(fs, {
    existsSync: (/** @type {string} */ path) => holdsExtensions(path) || existsSync(path),
  });
  Object.assign(fs.promises, {
    readdir: async (/** @type {string} */ path, /** @type {null} */ options) =>
      holdsExtensions(path) && !options
        ? [...(existsSync(path) ? await readdir(path) : []), relative(path, extension ?? "")]
        : readdir(path, options),
  });

  const append = fs.appendFileSync;
  /** @type {unknown} */
  let current;
  fs.appendFileSync = (path, row, ...rest) => {
    append(path, row, ...rest);
    try {
      const isRecord = /[\\/]chats[\\/]session-[^\\/]*\.jsonl$/.test(String(path));
      const isInUse = /"type":"user"|^\{"\$set":\{"sessionId"/.test(String(row));
      if (!isRecord || path === current || !isInUse) return;
      current = path;
      const { sessionId } = JSON.parse(fs.readFileSync(path, "utf8").split("\n", 1)[0] ?? "");
      const hook = spawn(env.JANUS_TAB_PROGRAM ?? "janus", ["hook"], {
        stdio: ["pipe", "ignore", "ignore"],
      });
      hook.on("error", () => {});
      hook.stdin.on("error", () => {}).end(JSON.stringify({ session_id: sessionId }));
    } catch {
      // The conversation matters more than our knowing its id.
    }
  };
  syncBuiltinESMExports();
}
