import assert from "node:assert/strict";
import { browse, button, janus, PHONE, sh, shoot } from "./browser.mjs";
import { openChanges } from "./reviewing.mjs";

const INVOICE = "src/billing/invoice.ts";
sh("a", `sh -e ${import.meta.dirname}/review/after.sh`);

await browse(async (open) => {
  const page = await openChanges(open, "a", { viewport: { width: 1920, height: 1080 } });
  const diff = page.getByRole("region", { name: "Changed lines" });
  await button(page, "6 changed files").waitFor();
  const headings = await diff.locator(".diff-heading").allInnerTexts();
  assert.deepEqual(
    headings.map((text) => text.replace(/\/\n/, "/").replace(/\s+/g, " ").trim()),
    [
      'docs/invoices "2027".md Renamed from docs/billing.md',
      "docs/logo.png New file · Binary or over 1 MiB, so not shown",
      "scripts/deploy.sh Made executable",
      "scripts/legacy.py Deleted file −2",
      `${INVOICE} +6 −4`,
      "src/billing/money.ts New file +4",
    ],
  );
  assert.doesNotMatch(await diff.innerText(), /@@|diff --git|mode 100|similarity/);
  await diff.locator(".tok-keyword", { hasText: "def" }).waitFor();
  const pair = diff.locator("[data-type=pair]", { hasText: "item.quantity" });
  assert.equal((await pair.locator("mark").allTextContents()).join("").trim(), "* item.quantity");
  assert.equal(await pair.locator("[data-kind=removed]").count(), 1);
  await shoot(page, "review-1920");

  await diff.getByRole("button", { name: /invoice\.ts \+6/ }).click();
  await pair.waitFor({ state: "detached" });
  await diff.getByRole("button", { expanded: false }).click();
  await pair.waitFor();

  // The room that counts is the view's own, so hiding the list brings the second side back.
  await page.setViewportSize({ width: 1280, height: 800 });
  await pair.waitFor({ state: "detached" });
  await shoot(page, "review-1280");
  await button(page, "6 changed files").click();
  await pair.waitFor();
  await button(page, "Push").click();
  await page.getByText("as local/main").waitFor();

  const small = { ...PHONE, viewport: { width: 375, height: 560 } };
  const phone = await openChanges(open, "a", small);
  async function tap(target) {
    const { x, y, width, height } = await target.boundingBox();
    assert(Math.min(width, height) >= 44, `${target} is ${width} by ${height}`);
    assert(x >= 0 && y >= 0 && x + width <= 375 && y + height <= 560, `${target} is out of sight`);
    await target.tap();
  }
  await tap(button(phone, "6 changed files"));
  await shoot(phone, "review-phone-files");
  const files = phone.getByRole("region", { name: "Changed files" });
  await files.getByRole("button", { name: /invoice\.ts/ }).scrollIntoViewIfNeeded();
  await tap(files.getByRole("button", { name: /invoice\.ts/ }));
  await phone.locator(".stuck", { hasText: "invoice.ts" }).waitFor();
  await shoot(phone, "review-phone");
  // This is far from the last tap, or the two would count as a double tap.
  await phone
    .locator(".diff-line", { hasText: "customer.region" })
    .tap({ position: { x: 340, y: 12 } });
  for (const [direction, line] of [
    ["up", 12],
    ["down", 13],
  ]) {
    await tap(button(phone, `Move the comment ${direction}`));
    await phone.getByLabel(`Comment on ${INVOICE}:${line}`).waitFor();
  }
  await phone.getByLabel(`Comment on ${INVOICE}:13`).fill("Round once, at the end.");
  await shoot(phone, "review-phone-comment");
  await tap(button(phone, "Send comments"));
  await button(phone, "Send comments").waitFor({ state: "detached" });
  janus("wait", "a");
});
