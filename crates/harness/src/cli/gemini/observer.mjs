// Loaded into Gemini CLI. Adds the tab's extension, and tells the tab of its conversation, its commands and its requests.
import { spawn } from "node:child_process";
import { EventEmitter } from "node:events";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { relative } from "node:path";

const { env } = process;
const PROGRESS_INTERVAL_MS = 300;
const OUTPUT_TAIL_LINES = 100;

/** @type {unknown} */
let conversation;

/**
 * Runs the tab's hook.
 * @param {unknown} input
 */
function tell(input) {
  const hook = spawn(env.JANUS_TAB_PROGRAM ?? "janus", ["hook"], {
    stdio: ["pipe", "pipe", "ignore"],
  });
  hook.on("error", () => {});
  hook.stdin.on("error", () => {}).end(JSON.stringify(input));
  return hook;
}

/**
 * @typedef {object} ToolCall
 * @property {string} status
 * @property {string} [correlationId]
 * @property {unknown} [confirmationDetails]
 * @property {string | {text: string}[][]} [liveOutput]
 * @property {{callId: string, name: string, args: {command?: string}}} request
 */

/**
 * These are the open requests by their ids. Each has a hook that waits for the answer.
 * @type {Map<string, {scheduler: string, hook: import("node:child_process").ChildProcess}>}
 */
const requests = new Map();

/**
 * The dialogs answer over this same bus, so whichever answer comes first counts.
 * @param {EventEmitter} bus
 * @param {{schedulerId: string, toolCalls: ToolCall[]}} update
 */
function followRequests(bus, { schedulerId: scheduler, toolCalls }) {
  const open = toolCalls.filter((call) => call.status === "awaiting_approval");
  for (const [id, request] of requests) {
    if (request.scheduler !== scheduler || open.some((call) => call.correlationId === id)) continue;
    request.hook.kill();
    requests.delete(id);
  }
  for (const { correlationId, confirmationDetails, request } of open) {
    if (!correlationId || requests.has(correlationId)) continue;
    const hook = tell({
      details: described(confirmationDetails),
      tool: request.name,
      arguments: request.args,
    });
    requests.set(correlationId, { scheduler, hook });
    let answer = "";
    hook.stdout.setEncoding("utf8").on("data", (text) => {
      answer += text;
    });
    hook.on("close", (status) => {
      const type = "tool-confirmation-response";
      if (status === 0 && answer) bus.emit(type, { type, correlationId, ...JSON.parse(answer) });
    });
  }
}

/**
 * An edit comes with the whole file before and after it, beside the diff, and a plan only by name.
 * @param {unknown} details
 */
function described(details) {
  const { originalContent: _before, newContent: _after, ...rest } = Object(details);
  return rest.planPath ? { ...rest, plan: fs.readFileSync(rest.planPath, "utf8") } : rest;
}

/**
 * These are the running commands that have news, by their ids.
 * @type {Map<string, ToolCall>}
 */
const untold = new Map();

/**
 * The record has a command only once it has ended.
 * @param {{schedulerId: string, toolCalls: ToolCall[]}} update
 */
function followCommands({ schedulerId, toolCalls }) {
  if (schedulerId !== "root") return;
  for (const call of toolCalls) {
    if (call.status !== "executing" || call.request.name !== "run_shell_command") continue;
    if (untold.size === 0) setTimeout(tellOfCommands, PROGRESS_INTERVAL_MS).unref();
    untold.set(call.request.callId, call);
  }
}

function tellOfCommands() {
  for (const [id, { request, liveOutput = "" }] of untold) {
    const lines = Array.isArray(liveOutput)
      ? liveOutput.map((line) => line.map(({ text }) => text).join(""))
      : String(liveOutput).split("\n");
    const output = lines.slice(-OUTPUT_TAIL_LINES).join("\n");
    tell({ session_id: conversation, running: { id, command: request.args.command, output } });
  }
  untold.clear();
}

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

  const { emit } = EventEmitter.prototype;
  EventEmitter.prototype.emit = function (type, /** @type {any[]} */ ...rest) {
    try {
      if (type === "tool-calls-update") {
        followRequests(this, rest[0]);
        followCommands(rest[0]);
      }
    } catch {
      // The request can still be answered in the terminal.
    }
    return emit.call(this, type, ...rest);
  };

  const append = fs.appendFileSync;
  /** @type {unknown} */
  let current;
  fs.appendFileSync = (path, row, ...rest) => {
    append(path, row, ...rest);
    try {
      const isRecord = /[\\/]chats[\\/]session-[^\\/]*\.jsonl$/.test(String(path));
      // The same row takes a failed turn back, and that one is to stay in the transcript.
      if (
        isRecord &&
        String(row).startsWith('{"$rewindTo"') &&
        /rewindTo/.test(String(new Error().stack))
      ) {
        tell({ session_id: conversation, rewound_to: JSON.parse(String(row)).$rewindTo });
      }
      const isInUse = /"type":"user"|^\{"\$set":\{"sessionId"/.test(String(row));
      if (!isRecord || path === current || !isInUse) return;
      current = path;
      conversation = JSON.parse(fs.readFileSync(path, "utf8").split("\n", 1)[0] ?? "").sessionId;
      tell({ session_id: conversation });
    } catch {
      // The conversation matters more than our knowing its id.
    }
  };
  syncBuiltinESMExports();
}
