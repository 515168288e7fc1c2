import assert from "node:assert/strict";
import { browse, button, janus, tab, until } from "./browser.mjs";

await browse(async (open) => {
  const page = await open();
  await page.getByRole("navigation").getByText("a", { exact: true }).click();
  await page.keyboard.press("Alt+Shift+C");
  const [log, box] = [page.getByRole("log"), page.getByLabel("Message")];
  async function send(text) {
    await box.fill(text);
    await box.press("Enter");
  }

  await send(
    "say **bold** <img src=x onerror=alert(1)> [trap](javascript:alert(1)) ![far](http://127.0.0.1:9/a.png)",
  );
  await log.locator("strong", { hasText: "bold" }).waitFor();
  await log.locator(".prompt", { hasText: "say **bold**" }).waitFor();
  await log.locator(".markdown", { hasText: "<img src=x" }).waitFor();
  assert.equal(await log.locator("img, a[href^=javascript]").count(), 0);

  await send("run expr 6 + 36");
  await log
    .locator(".step", { hasText: "expr 6 + 36" })
    .locator("pre", { hasText: "42" })
    .waitFor();
  await log.getByText("done:").waitFor();
  await page.getByTitle("Model").waitFor();

  await send("hold");
  await log.getByText("hold", { exact: true }).or(page.getByText("Working…")).first().waitFor();
  await until(() => tab("a").queued === 0 && tab("a").state === "working");
  await send("say later");
  await page.getByRole("region", { name: "Queue" }).getByText("say later").waitFor();
  await button(page, "Clear queue").click();
  await button(page, "Clear the queue").click();
  await page.getByRole("region", { name: "Queue" }).waitFor({ state: "detached" });
  assert.equal(janus("queue", "a"), "");
});
