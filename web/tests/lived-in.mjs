import { browse, command, janus, PHONE, shoot } from "./browser.mjs";

await browse(async (open) => {
  const phone = await open(janus("url", "a"), PHONE);
  await phone.getByRole("region", { name: "Notices" }).getByText(/more$/i).click();
  await phone.getByText("left out: ").first().waitFor();
  await shoot(phone, "left-out-phone");

  const page = await open();
  await page.getByRole("navigation").getByText("a", { exact: true }).click();
  const notices = page.getByRole("region", { name: "Notices" });
  await notices.waitFor();
  for (const more of await notices.getByRole("button", { name: /more$/ }).all()) await more.click();
  await notices.getByText("left out: ").first().waitFor();
  await command(page, "grant a variable NPM_TOKEN");
  await page.getByText("config.yaml on").waitFor();
  await shoot(page, "granted");
  await page.keyboard.press("Escape");
  await command(page, "fetch a");
  await page.getByText("janus/a").first().waitFor();
  await command(page, "close a");
  await page.getByText(".janus/rescue/").first().waitFor();
  await shoot(page, "rescued");
});
