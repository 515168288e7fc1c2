import { browse, button, janus, PHONE, shoot, tab, until } from "./browser.mjs";

await browse(async (open) => {
  const page = await open(`${janus("url")}/tab/a`, PHONE);
  await button(page, "Close tab").click();
  await button(page, "Close a").click();
  await page.getByText("a will close once its machine is reached.").waitFor();
  await shoot(page, "closing-away");
  await button(page, "Reconnect now").click();

  await button(page, "Close tab").click();
  await page.getByRole("dialog").getByText("This hides it.").waitFor();
  await button(page, "Close a").click();

  await until(() => tab("a") === undefined);
});
