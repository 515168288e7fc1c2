import assert from "node:assert/strict";
import { appendFileSync, readdirSync } from "node:fs";
import { browse, button, janus, tab, until } from "./browser.mjs";

const projects = `${process.env.CLAUDE_CONFIG_DIR ?? `${process.env.HOME}/.claude`}/projects`;
const findRecord = () =>
  readdirSync(projects, { recursive: true }).find((name) =>
    name.endsWith(`${tab("a").conversation}.jsonl`),
  );
await until(() => janus("harness", "transcript", "a").includes("\nfirst"));
const rows = Array.from({ length: 10_000 }, (_, number) => {
  const text = number === 9998 ? `${">".repeat(5000)} deep` : `Reply **${number}**.`;
  const message = { id: `m${number}`, content: [{ type: "text", text }] };
  return `${JSON.stringify({ type: "assistant", uuid: `u${number}`, message })}\n`;
});
appendFileSync(`${projects}/${findRecord()}`, rows.join(""));
janus("send", "a", "say last");

await browse(async (open) => {
  const page = await open(janus("url", "a"));
  await button(page, "Chat").click();
  const log = page.getByRole("log");
  await log.getByText("last", { exact: true }).waitFor();
  await log.getByText("Reply 9999.").waitFor();
  await log.getByText("deep").waitFor();
  assert((await log.locator(".entry").count()) < 60);

  await log.evaluate((element) => element.scrollTo(0, 0));
  await log.getByText("say first").waitFor();
  const height = () => log.evaluate((element) => element.scrollHeight);
  const before = await height();
  janus("send", "a", "say one more");
  await until(async () => (await height()) > before);
  assert.equal(
    await log.evaluate((element) => element.scrollTop),
    0,
    "news leaves a reader in place",
  );
});
