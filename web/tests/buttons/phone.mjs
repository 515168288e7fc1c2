// What only a phone has: the dock, the drawer, a longer menu and the row of keys.

import { choose, janus, live, PHONE, tab, until, visit } from "../browser.mjs";

export async function pressOnPhone({ openPage }) {
  const { page, dialog, press } = await openPage(janus("url"), PHONE);
  await press("New");
  await press("Close dialog", dialog);
  await press("Tabs");
  await page.getByLabel("Hide tabs").click({ position: { x: 380, y: 300 } });
  await press("Tabs");
  await visit(page, "a");
  await page.locator(".notices .quiet").click();
  await press("Less");
  await choose(page, "Compare");
  await page.getByRole("region", { name: "a-2" }).waitFor();
  await page.goBack();

  await choose(page, "New shell beside this tab");
  await live(page, "typing");
  janus("wait", "agent");
  janus("send", "agent", "cat -v");
  await until(() => tab("agent").state === "working");
  for (const key of ["Esc", "Tab", "←", "↓", "↑", "→"]) await press(key);
  await until(() => /\^\[\s+\^\[\[D\^\[\[B\^\[\[A\^\[\[C/.test(janus("screen", "agent")));
  await press("Ctrl");
  await page.keyboard.type("c");
  await page.locator(".status", { hasText: "idle" }).waitFor();
  await choose(page, "Sleep");
  await choose(page, "Wake");
  await until(() => tab("agent").state === "idle");
  await page.close();
}
