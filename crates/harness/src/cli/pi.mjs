// An extension for pi. Adds the team's tools, and tells the tab of its conversation and of what is still growing.
import { spawn } from "node:child_process";

const PROGRAM = process.env.JANUS_TAB_PROGRAM ?? "janus";
const PROGRESS_INTERVAL_MS = 200;
const OUTPUT_TAIL_LINES = 100;

/**
 * @typedef {{sessionManager: {getSessionId(): string}, model?: {contextWindow?: number}}} Context
 * @typedef {{content?: {type: string, text?: string}[]}} Message
 * @typedef {{message?: Message, partialResult?: Message, toolCallId?: string, args?: {command?: string}}} Update
 */

/**
 * Only the newest news of each reply or command is told.
 * @type {Map<unknown, object>}
 */
const untold = new Map();

/** @param {object} input */
function tell(input) {
  const hook = spawn(PROGRAM, ["hook"], { stdio: ["pipe", "ignore", "ignore"] });
  hook.on("error", () => {});
  hook.stdin.on("error", () => {}).end(JSON.stringify(input));
}

/**
 * @param {unknown} subject
 * @param {object} input
 */
function tellSoon(subject, input) {
  const tellAll = () => {
    untold.forEach(tell);
    untold.clear();
  };
  if (untold.size === 0) setTimeout(tellAll, PROGRESS_INTERVAL_MS).unref();
  untold.set(subject, input);
}

/** @param {Message | undefined} message */
function textOf(message) {
  return (message?.content ?? []).flatMap((part) => part.text ?? []).join("\n");
}

/**
 * @param {object} pi
 * @param {(event: string, handler: (update: Update, context: Context) => void) => void} pi.on
 * @param {(name: string, settings: object) => void} [pi.registerMcpServer]
 */
export default function (pi) {
  pi.registerMcpServer?.("janus", { command: PROGRAM, args: ["mcp"], exposure: "direct" });
  for (const event of ["session_start", "agent_start"]) {
    pi.on(event, (_, { sessionManager, model }) =>
      tell({ session_id: sessionManager.getSessionId(), window: model?.contextWindow }),
    );
  }
  pi.on("message_update", ({ message }) => tellSoon("reply", { saying: textOf(message) }));
  pi.on("tool_execution_update", ({ toolCallId: id, args, partialResult }, { sessionManager }) => {
    if (!args?.command) return;
    const output = textOf(partialResult).split("\n").slice(-OUTPUT_TAIL_LINES).join("\n");
    const running = { id, command: args.command, output };
    tellSoon(id, { session_id: sessionManager.getSessionId(), running });
  });
}
