// What the page keeps and lets go after a command has failed. Tab a is an agent on the devbox.

import assert from "node:assert/strict";
import { browse, button, choose, janus } from "./browser.mjs";

await browse(async (open) => {
  const page = await open(`${janus("url")}/tab/a`, undefined, (context) => context.clock.install());
  await choose(page, "Fork this tab");
  await page.getByLabel("Label").fill("all");
  await page.getByLabel("Next prompt").fill("Try it the other way");
  await button(page, "Fork").click();

  const error = page.getByRole("alert").getByText("means the whole team");
  await error.waitFor();
  await page.clock.fastForward("00:15");
  await error.waitFor({ state: "detached" });

  await choose(page, "Fork this tab");
  assert.equal(await page.getByLabel("Next prompt").inputValue(), "Try it the other way");
  const offers = page.getByRole("dialog").locator("datalist option");
  await offers.first().waitFor({ state: "attached" });
  const addresses = await offers.evaluateAll((all) => all.map(({ value }) => value));
  assert.equal(addresses[0], "devbox");
  assert(!addresses.includes("nowhere"), `${addresses}`);
});
