// An extension for pi. Tells the tab which conversation is open.
import { spawn } from "node:child_process";

/** @typedef {{sessionManager: {getSessionId(): string}, model?: {contextWindow?: number}}} Context */

/** @param {{on(event: string, handler: (event: unknown, context: Context) => void): void}} pi */
export default function (pi) {
  for (const event of ["session_start", "agent_start"]) {
    pi.on(event, (_, { sessionManager, model }) => {
      const hook = spawn(process.env.JANUS_TAB_PROGRAM ?? "janus", ["hook"], {
        stdio: ["pipe", "ignore", "ignore"],
      });
      const input = { session_id: sessionManager.getSessionId(), window: model?.contextWindow };
      hook.on("error", () => {});
      hook.stdin.on("error", () => {}).end(JSON.stringify(input));
    });
  }
}
