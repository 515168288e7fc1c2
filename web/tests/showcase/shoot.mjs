// Photographs the main pages at three sizes, in both themes.

import { browse, button, janus, navigate, PHONE, shoot, until, visit } from "../browser.mjs";

const DEVICES = {
  1920: { viewport: { width: 1920, height: 1080 } },
  1280: { viewport: { width: 1280, height: 800 } },
  390: PHONE,
};
/** A picture has no event that says that all of it is drawn. */
const DRAWING_MS = 1200;

await browse(async (open) => {
  const wall = await open(`${janus("url")}/wall`, { viewport: { width: 1640, height: 1040 } });
  await button(wall, "Open orders-index").click();
  await button(wall, "Chat").click();
  await wall.mouse.move(0, 0);
  await wall.waitForTimeout(DRAWING_MS);
  await shoot(wall, "readme");
  await wall.close();

  for (const [width, device] of Object.entries(DEVICES)) {
    const page = await open(janus("url"), device);
    const take = async (name) => {
      await page.waitForTimeout(DRAWING_MS);
      await shoot(page, `${name}-${width}`);
    };
    await take("home");
    await navigate(page, "Wall");
    await until(async () => (await page.locator("canvas:not(:empty)").count()) > 2);
    await take("wall");
    if (device === PHONE) {
      await button(page, "Tabs").click();
      await take("tabs");
    } else {
      await button(page, "Open orders-index").click();
      await take("wall-pane");
      await navigate(page, "Split");
      for (const label of ["session-race", "fuzzy-search", "session-race"]) {
        await page.getByLabel("Add a pane").selectOption({ label });
      }
      await button(page.locator(".pane").nth(1), "Chat").click();
      await button(page.locator(".pane").nth(2), "Changes").click();
      await take("split");
    }
    await visit(page, "orders-index");
    await take("tab");
    await page.goto(page.url().replace(/#.*/, "#/settings"));
    await take("settings");
    await page.close();
  }
});
