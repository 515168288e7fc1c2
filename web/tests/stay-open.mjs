// A dashboard that stays open on its first tab, for the benchmark.

import { browse, janus } from "./browser.mjs";

await browse(async (open) => {
  const page = await open();
  const [{ label }] = JSON.parse(janus("list", "--json"));
  await page.getByRole("navigation").getByText(label, { exact: true }).click();
  await page.locator("[data-live]").waitFor();
  console.log("open");
  await page.waitForEvent("close", { timeout: 0 });
});
