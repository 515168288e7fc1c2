// A made-up model for Claude Code, which plays each agent's part in agents.mjs.

import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as pause } from "node:timers/promises";

/** Claude Code updates its status line, and so its cost, only when it has a quiet moment. */
const THINKING_MS = 1000;

const inHours = (hours) => String(Math.round(Date.now() / 1000 + hours * 3600));
const HEADERS = {
  "content-type": "text/event-stream",
  "anthropic-ratelimit-unified-status": "allowed",
  "anthropic-ratelimit-unified-5h-utilization": "0.62",
  "anthropic-ratelimit-unified-5h-reset": inHours(2),
  "anthropic-ratelimit-unified-7d-utilization": "0.27",
  "anthropic-ratelimit-unified-7d-reset": inHours(90),
};

function reply(response, { model, messages }, agent, step) {
  const send = (type, rest) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...rest })}\n\n`);
  const block = (index, start, delta) => {
    send("content_block_start", { index, content_block: start });
    send("content_block_delta", { index, delta });
    send("content_block_stop", { index });
  };
  const id = `${agent?.label}_${messages.length}`;
  const usage = {
    input_tokens: 900,
    cache_read_input_tokens: agent?.tokens ?? 0,
    output_tokens: 1,
  };
  response.writeHead(200, HEADERS);
  send("message_start", {
    message: { id: `msg_${id}`, role: "assistant", model, content: [], usage },
  });
  block(0, { type: "text", text: "" }, { type: "text_delta", text: step.say });
  if (step.holds) return;
  if (step.tool) {
    const delta = { type: "input_json_delta", partial_json: JSON.stringify(step.input) };
    block(1, { type: "tool_use", id: `toolu_${id}`, name: step.tool, input: {} }, delta);
  }
  const spent = { output_tokens: Math.round((agent?.tokens ?? 0) / 30) };
  send("message_delta", {
    delta: { stop_reason: step.tool ? "tool_use" : "end_turn" },
    usage: spent,
  });
  send("message_stop");
  response.end();
}

/** Returns the model's address. */
export async function startModel(agents) {
  const server = createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    if (!/messages(\?|$)/.test(request.url)) return response.writeHead(404).end();
    const body = JSON.parse(text);
    const agent = agents.find(({ task }) => JSON.stringify(body.messages).includes(task));
    if (!agent || !body.tools?.length) {
      return reply(response, body, null, { say: JSON.stringify({ title: agent?.task }) });
    }
    const taken = body.messages.filter(({ role }) => role === "assistant").length;
    const step = agent.steps[Math.min(taken, agent.steps.length - 1)];
    await pause(THINKING_MS);
    if (!step.error) return reply(response, body, agent, step);
    const error = { type: "invalid_request_error", message: step.error };
    response.writeHead(400, { "content-type": "application/json" });
    response.end(JSON.stringify({ type: "error", error }));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}
