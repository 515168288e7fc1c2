// The wall, the split, Settings, Schedules, held messages and the command bar.

import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { janus, navigate, tab, until, visit } from "../browser.mjs";

export async function pressOnPages(desk) {
  await pressOnWall(desk);
  await pressForTeams(desk);
  await pressInSettings(desk);
}

async function pressOnWall({ page, press, sees }) {
  await navigate(page, "Wall");
  for (const size of ["small", "large", "fit"]) {
    await press(size);
    await page.locator(`.tiles.${size}`).waitFor();
  }
  await press("Active");
  await page.getByRole("article", { name: "agent" }).waitFor({ state: "detached" });
  await press("All");
  await press("Open a");
  await press("Open in full");
  await press("Add to the split");
  await press("Close the pane");
  await sees("Show up to four");

  await page.getByLabel("Command", { exact: true }).fill("scr");
  await page.locator(".offers button").click();
  assert.equal(await page.getByLabel("Command", { exact: true }).inputValue(), "screen ");
  await page.getByLabel("Command", { exact: true }).fill("");
}

async function pressForTeams({ page, press, sees }) {
  await navigate(page, "Home");
  for (const choice of ["Release", "Drop"]) {
    janus("send", "shell", `janus msg near ${choice}-me`);
    const held = page.getByRole("region", { name: "Held messages" });
    await press(choice, held);
    await held.waitFor({ state: "detached" });
  }
  assert.deepEqual(janus("inbox", "near").match(/\w+-me/g), ["Release-me"]);

  const role = { type: "agent", name: "far", remote: "devbox", schedule: ["tidy every 5h true"] };
  mkdirSync(".janus/profiles", { recursive: true });
  writeFileSync(".janus/profiles/crew.json", JSON.stringify({ tabs: [role] }));
  janus("profile", "launch", "crew");
  janus("wait", "far");
  janus("sleep", "far");
  await press("Wake far");
  await until(() => tab("far").state === "idle");
  await visit(page, "Schedules");
  await press("Cancel tidy");
  await sees("Nothing is scheduled.");
}

async function pressInSettings({ page, press, sees, reports, service, openPage }) {
  appendFileSync(
    `${process.env.HOME}/.janus/config.yaml`,
    "\ndashboard: {origin: https://janus.example.com}\n",
  );
  await navigate(page, "Settings");
  for (const name of ["dark", "light", "system"]) {
    await press(`${name} theme`);
    const scheme = () => page.evaluate(() => document.documentElement.style.colorScheme);
    await until(async () => ((await scheme()) || "system") === name);
  }
  await press("Show the QR code");
  await press("Hide the QR code");
  await press("Copy the link");
  await reports("Copied.");
  await press("Push to this device");
  await page.getByRole("button", { name: /^Remove/ }).click();
  await sees("Push to this device");
  await page.getByLabel("ntfy topic").fill(`${service.address}/topic`);
  await press("Save");
  await press("Send a test");
  await until(() => service.requests.length > 0);

  // An installed page may start without the key.
  const [link] = janus("url").split("\n");
  const installed = await openPage(link.split("#")[0]);
  await installed.page.getByLabel("Link").fill(link);
  await installed.press("Open");
  await installed.page.getByRole("heading", { name: "Home" }).waitFor();
  await installed.page.close();
}
