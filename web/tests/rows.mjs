// What rows say, and search. Tabs a and b are Claude Codes on the devbox, with one subscription.

import assert from "node:assert/strict";
import { browse, button, janus, navigate } from "./browser.mjs";

await browse(async (open) => {
  const page = await open();
  const [first, second] = [0, 1].map((place) => page.locator(".tab-row").nth(place));
  janus("send", "a", "say The needle was in the hay");
  janus("send", "b", "say Ready");
  await first.getByRole("img", { name: "finished" }).waitFor();
  await first.getByText("The needle was in the hay").waitFor();
  await first.getByTitle(/^Context: 100 of \d+ tokens/).waitFor();
  await first.getByTitle("Cost so far").waitFor();

  const limits = page.getByRole("region", { name: "Limits" });
  await limits.getByText("a, b").waitFor();
  assert.equal(await limits.getByText("40%").count(), 1);

  janus("send", "b", "fail");
  await second.getByRole("img", { name: "failed" }).waitFor();
  await second.getByText("scripted failure").waitFor();
  await button(page, "Mark as seen").first().click();
  await first.getByRole("img", { name: "idle" }).waitFor();

  // A search opens the chat at what it found, and finds a closed tab's conversation too.
  await navigate(page, "Search");
  await page.getByLabel("Search the conversations").fill("NEEDLE was");
  await page.locator(".match mark", { hasText: "needle" }).first().click();
  await page.locator(".sought", { hasText: "The needle was" }).waitFor();
  janus("close", "a");
  await page.goBack();
  await page.locator(".match", { hasText: "closed" }).first().click();
  await page.getByRole("dialog").getByText("The needle was").waitFor();
});
