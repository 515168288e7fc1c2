// A tab's header, its menu and its banners.

import { choose, janus, live, navigate, tab, until, visit } from "../browser.mjs";

const SERVER = "node -e \"require('http').createServer((_, it) => it.end('served')).listen(5173)\"";

export async function pressOnTab(desk) {
  const { page, dialog, press, reports } = desk;
  const isAt = (label) =>
    page.locator(".status strong").getByText(label, { exact: true }).waitFor();
  await visit(page, "shell");
  await press("Typing");
  await live(page, "typing");
  await press("Dismiss the notice", page.locator(".notices .banner").first());
  await choose(page, "Play the recording");
  await dialog.locator(".ap-term").waitFor();
  await press("Close dialog");
  await choose(page, "Capture the screen");
  await reports("Capture");
  await pressForPorts(desk);

  await press("New shell beside this tab");
  await isAt("agent");
  await choose(page, "Rename");
  await dialog.getByLabel("Label").fill("spare");
  await press("Rename", dialog);
  await isAt("spare");
  for (const wake of ["Wake", "Wake it"]) {
    await page.locator(".status", { hasText: "idle" }).waitFor();
    await press("Sleep");
    await press(wake);
  }
  await page.locator(".status", { hasText: "idle" }).waitFor();
  await press("Close tab");
  await press("Close spare", dialog);
  await reports("Closed spare");

  await visit(page, "a");
  await choose(page, "Fork this tab");
  await press("Fork", dialog);
  await isAt("a-2");
  janus("wait", "a-2");
  janus("send", "a-2", "work");
  await choose(page, "Move this tab");
  await press("Move", dialog);
  await press("Move now");
  await reports("Moved a-2");
  await until(() => tab("a-2").host === null);
  await press("Compare");
  await press("Take", page.getByRole("region", { name: "a", exact: true }));
  await press("Take a", dialog);
  await reports("Closed a-2");
  await navigate(page, "Home");
  await press("Reopen", page.getByRole("article").filter({ hasText: "a-2" }));
  await isAt("a-2");
}

async function pressForPorts({ page, dialog, press, reports, service }) {
  const { port } = new URL(service.address);
  janus("send", "shell", `node -e "fetch('http://localhost:${port}').catch(() => {})"`);
  await press(`Dismiss ${port}`);
  await page.evaluate(() => localStorage.removeItem("dismissed notices"));
  await page.reload();
  await press("Allow for this project");
  await reports("config.yaml");

  janus("send", "shell", SERVER);
  await press("Preview");
  await press("Reload the page");
  await page.frameLocator("iframe").getByText("served").waitFor();
  const opened = page.context().waitForEvent("page");
  await press("Open in a window");
  await (await opened).getByText("served").waitFor();
  await (await opened).close();
  await press("Close the preview");

  await choose(page, "Connections");
  await page.getByLabel("Forward its port").fill("5173");
  await page.getByLabel("To this machine's port").fill("15173");
  await press("Forward");
  await reports("15173");
  await choose(page, "Connections");
  await press("Close port:5173");
  await dialog.getByText("The tab stays open.").waitFor();
  await press("Close port:5173");
  await until(() => tab("shell").forwards.length === 0);
  janus("keys", "shell", "C-c");
}
