import { rmSync } from "node:fs";
import { browse, button, janus, PHONE, shoot, tab } from "./browser.mjs";

const gate = `${tab("a").cwd}/.rescue-gate`;
const bar = (within) => within.getByRole("progressbar", { name: "reading files" });

await browse(async (open) => {
  const desktop = await open();
  const phone = await open(`${janus("url")}/tab/a`, PHONE);
  await desktop.getByRole("navigation").getByText("a", { exact: true }).click();
  await button(desktop, "Close tab").click();
  await button(desktop, "Close a").click();

  await bar(desktop.getByRole("navigation")).waitFor();
  for (const page of [desktop, phone]) {
    await bar(page.locator(".metadata")).waitFor();
    await page.locator(".metadata").getByText("reading files").waitFor();
  }
  await shoot(desktop, "progress");
  await shoot(phone, "progress-phone");

  rmSync(gate);
  await desktop
    .getByRole("navigation")
    .getByText("a", { exact: true })
    .waitFor({ state: "detached" });
});
