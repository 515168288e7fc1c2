import { browse, button, janus, shoot, shows, tab, type, until } from "./browser.mjs";

await browse(async (open) => {
  const page = await open(`${janus("url")}/tab/a`);
  await button(page, "Files").click();
  await button(page, "Close tab").click();
  await button(page, "Close a").click();

  await button(page, "Type the answer").click();
  await page.locator("[data-live=typing]").waitFor();
  await shows(page, "Enter passphrase");
  await shoot(page, "closing-prompt");
  await type(page, "open-sesame");

  await until(() => tab("a") === undefined);
});
