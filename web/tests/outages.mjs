// What the page says while something is out of reach. Tab a is a stand-in agent on the devbox.

import assert from "node:assert/strict";
import {
  browse,
  button,
  command,
  cutLinks,
  janus,
  live,
  navigate,
  shoot,
  shows,
  tab,
  type,
  until,
} from "./browser.mjs";

await browse(async (open) => {
  const page = await open();
  const waiting = page.getByRole("region", { name: "Waiting for you" });
  const calm = page.getByText("Nothing needs you");
  await calm.waitFor();

  janus("send", "a", "ask 1");
  await button(waiting, "Yes").waitFor();
  const mend = cutLinks();
  await waiting.getByText("when its machine went out of reach").waitFor();
  assert.equal(await page.title(), "(1) Janus");
  await shoot(page, "out-of-reach");

  // A launch that fails keeps its prompt, as does a form that is closed.
  await button(page, "New tab").click();
  await page.getByRole("combobox", { name: "Agent" }).selectOption("stand-in");
  await page.getByLabel("First prompt").fill("print my long prompt");
  await page.keyboard.press("Escape");
  await button(page, "New tab").click();
  await page.getByLabel("Label").fill("b");
  await page.getByLabel("Machine", { exact: true }).fill("devbox");
  await page.getByLabel("Project on devbox").fill("~/elsewhere");
  await button(page, "Launch").click();
  const failed = page.getByRole("region", { name: "failed launches" });
  await failed.getByText("on devbox:~/elsewhere").first().waitFor();
  await shoot(page, "failed-launch");
  mend();
  await button(failed, "Try again").click();
  assert.equal(await page.getByLabel("First prompt").inputValue(), "print my long prompt");
  assert.equal(await page.locator("datalist option[value='devbox']").count(), 1);
  assert.equal(await page.locator("datalist option[value*=elsewhere]").count(), 0);
  await page.keyboard.press("Escape");
  janus("reconnect");
  await button(waiting, "Yes").click();
  await button(page, "Mark as seen").click();
  await calm.waitFor();

  await command(page, "agent locked on devbox-locked");
  await shows(page, "Enter passphrase");
  await navigate(page, "Home");
  await waiting.getByText("Signing in to devbox-locked").waitFor();
  assert.equal(await calm.count(), 0);
  await page.goBack();
  await page.reload();
  await live(page, "typing");
  await shows(page, "Enter passphrase");
  await type(page, "open-sesame");
  await until(() => tab("locked").state === "idle");

  janus("stop");
  await page.getByText("Janus was stopped").waitFor();
  await page.locator(".status", { hasText: "stopped" }).waitFor();
  janus("--no-open");
  await page.getByText("Janus was stopped").waitFor({ state: "detached" });
});
