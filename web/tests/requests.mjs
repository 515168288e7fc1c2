import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { browse, button, janus, PHONE, shoot, tab, until } from "./browser.mjs";

await browse(async (open) => {
  const page = await open(undefined, PHONE);
  const card = page.getByRole("region", { name: "Waiting for you" });
  const lastReply = () =>
    JSON.parse(janus("harness", "transcript", "a", "--json")).findLast((it) => it.kind === "reply")
      ?.text;

  janus("send", "a", String.raw`script "touch \\\nmade \\\n'<b>\u202e*'"`);
  await card.getByText("'<b>⟨U+202E⟩*'").waitFor();
  await shoot(page, "request-command");
  await card.getByLabel("Or say why not").fill("--not today");
  await button(card, "Send").tap();
  await until(() => lastReply()?.includes("--not today"));
  assert.ok(!existsSync(`${tab("a").cwd}/made`));

  janus("send", "a", "edit README.md");
  await card.locator(".added", { hasText: "+new" }).waitFor();
  await shoot(page, "request-edit");
  await button(card, "Allow").tap();

  janus("send", "a", "ask many");
  await card.getByLabel("Red warm").check();
  await card.getByLabel("Blue cold").check();
  await shoot(page, "request-several");
  await button(card, "Submit").tap();
  await until(() => lastReply()?.includes("Red, Blue"));

  janus("send", "a", "ask two");
  await button(card, "Blue cold").tap();
  await card.getByText("Which shade? (2 of 2)").waitFor();
  await shoot(page, "request-question");
  await card.getByLabel("Or answer in your own words").fill("Pale");
  await button(card, "Answer").tap();
  await until(() => lastReply()?.includes("Pale"));

  janus("send", "a", "fail");
  const failed = page.getByRole("region", { name: "Finished" });
  await failed.getByText("scripted failure").waitFor();
  await failed.getByRole("img", { name: "failed" }).waitFor();
  await shoot(page, "request-failed");
});
