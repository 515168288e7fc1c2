import { browse, button, janus } from "./browser.mjs";

await browse(async (open) => {
  const page = await open(`${janus("url")}/tab/a`);
  await button(page, "Reconnect now").click();
  // The command reports that the link is still down.
  await page.getByText(/^a: /).first().waitFor();
});
