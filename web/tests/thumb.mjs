// A small phone, with one thumb. Tab long-… is a Claude Code on the devbox, with notices.

import assert from "node:assert/strict";
import { browse, button, janus, SMALL_PHONE, shoot, tab, until } from "./browser.mjs";

const [{ label }] = JSON.parse(janus("list", "--json"));
const { width, height } = SMALL_PHONE.viewport;

/** Checks that all of it is on the screen as it is, and large enough for a thumb. */
async function assertInReach(target) {
  const box = await target.boundingBox();
  assert(box.y >= 0 && box.y + box.height <= height && box.x + box.width <= width, `${target}`);
  assert(box.height >= 44, `${target} is ${box.height} high`);
  const isOnTop = (element, { x, y }) => element.contains(document.elementFromPoint(x, y));
  assert(await target.evaluate(isOnTop, { x: box.x + 9, y: box.y + box.height - 4 }), `${target}`);
}

const assertFitsWidth = async (page) =>
  assert(await page.locator(".page").evaluate((it) => it.scrollWidth <= it.clientWidth));

await browse(async (open) => {
  const page = await open(janus("url"), SMALL_PHONE);
  const lines = Array.from({ length: 40 }, (_, number) => `touch line-${number}`).join("\n");
  janus("send", label, `script ${JSON.stringify(lines)}`);
  await button(page, "Deny").waitFor();
  await assertFitsWidth(page);
  await shoot(page, "thumb-home");

  await page.getByRole("link", { name: label }).tap();
  const notices = page.getByRole("region", { name: "Notices" });
  await notices.waitFor();
  await page.locator(".own .question").waitFor();
  await shoot(page, "thumb-request");
  for (const name of ["Allow", "Deny", "Send", "Changes", "Tabs"])
    await assertInReach(button(page, name));
  assert((await page.locator(".question").boundingBox()).height > height / 4);
  await page.locator(".question").evaluate((text) => text.scrollTo(0, text.scrollHeight));
  assert.match(await page.locator(".question").innerText(), /line-39/);
  await button(page, "Allow").tap();
  await page.getByRole("log").getByText("done:").waitFor();

  const count = tab(label).notices.length;
  await button(notices, "Dismiss the notice").tap();
  await until(() => tab(label).notices.length === count - 1);

  await page.getByLabel("Message").tap();
  await page.keyboard.type("hold\nand a second line");
  assert.equal(await page.getByLabel("Message").inputValue(), "hold\nand a second line");
  await button(page, "Send").tap();
  await page.getByRole("log").getByText("a second line").waitFor();
  await assertInReach(button(page, "Interrupt"));
  await shoot(page, "thumb-working");
  await button(page, "Interrupt").tap();
  await until(() => tab(label).state === "idle");

  await button(page, "Changes").tap();
  await page.getByText("line-0").first().waitFor();
  await shoot(page, "thumb-changes");
  await button(page, "Tabs").tap();
  await page.getByRole("link", { name: "Notifications" }).tap();
  await page.getByRole("link", { name: label }).first().waitFor();
  await assertFitsWidth(page);
});
