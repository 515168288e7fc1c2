// Stopped agents, a link that is down, a launch that fails and ssh's questions.

import { cutLinks, janus, live, navigate, shows, tab, type, until, visit } from "../browser.mjs";

export async function pressInTrouble({ page, dialog, press, reports }) {
  janus("close", "a-2", "agent", "far", "near", "shell");
  await navigate(page, "Home");
  await press("Stop all agents");
  await press("Stop all agents", dialog);
  await reports("Stopped a");
  await press("Restore");
  await reports("Restored a");

  janus("agent", "locked", "on", "devbox-locked", "-d");
  await press("See what ssh asks");
  await live(page, "typing");
  await shows(page, "Enter passphrase");
  await type(page, "open-sesame");
  janus("wait", "locked");
  await press("View only");

  const mend = cutLinks();
  await visit(page, "a");
  await press("Reconnect now");
  await reports(/a: /);
  await press("New tab");
  await page.getByRole("combobox", { name: "Agent" }).selectOption("a shell");
  await page.getByLabel("Machine", { exact: true }).fill("devbox");
  await page.getByLabel("Label").fill("doomed");
  await press("Launch");
  const failed = page.getByRole("article").filter({ hasText: "doomed" });
  await press("Copy the command", failed);
  await reports("Copied.");
  await press("Try again", failed);
  await press("Close dialog");
  await press("Dismiss", failed);
  await failed.waitFor({ state: "detached" });

  await visit(page, "locked");
  await press("Close tab");
  await press("Close locked");
  mend();
  await press("Type the answer");
  await live(page, "typing");
  await shows(page, "Enter passphrase");
  await type(page, "open-sesame");
  await until(() => !tab("locked"));
}
