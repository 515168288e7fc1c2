import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import {
  browse,
  button,
  command,
  janus,
  live,
  PHONE,
  shoot,
  shows,
  size,
  tab,
  type,
  until,
} from "./browser.mjs";

await browse(async (open) => {
  const page = await open();
  await page.getByText("Start an agent").waitFor();
  assert(!page.url().includes("#"), "the key leaves the address bar");
  await shoot(page, "empty");

  await command(page, "harness claude on devbox-locked with edit notes.txt");
  await live(page, "typing");
  await shows(page, "Enter passphrase");
  await page.getByText("give typing only to people you would give a shell").waitFor();
  await type(page, "open-sesame");
  await until(() => tab("claude").request);
  await shoot(page, "terminal");

  await page.getByRole("link", { name: "Home" }).click();
  assert.equal(await page.title(), "(1) Janus");
  const waiting = page.getByRole("region", { name: "Waiting for you" });
  await waiting.getByText("notes.txt").waitFor();
  await shoot(page, "home");
  await button(waiting, "Allow").click();
  await page.getByRole("region", { name: "Finished" }).getByText("done:").waitFor();
  await page.locator(".item", { hasText: "claude" }).getByText("finished").waitFor();
  assert.equal(readFileSync(`${tab("claude").cwd}/notes.txt`, "utf8"), "new\n");

  await page.getByRole("navigation").getByText("claude", { exact: true }).click();
  await until(() => !tab("claude").unread);
  const facts = page.locator(".facts > *");
  assert.equal(await facts.first().getAttribute("title"), "devbox-locked");
  await until(async () => (await facts.count()) === 5);
  await page.locator(".facts .change").waitFor();
  assert.match(
    (await facts.allInnerTexts()).join("|"),
    /^devbox-locked\|\/.+\|\s*\w.*\+1\s+−1.*\|.+\|.+ tokens$/s,
  );
  await button(page, "Chat").click();
  await page.locator(".removed", { hasText: "-old" }).waitFor();
  await page.locator(".added", { hasText: "+new" }).waitFor();
  await shoot(page, "chat");

  await button(page, "Terminal").click();
  await live(page, "typing");
  const typed = size("claude");
  await page.reload();
  await live(page, "viewing");
  const words = (text) => text.split(/\s+/).filter(Boolean).join(" ");
  await shows(page, "done:");
  await until(
    async () =>
      words((await page.locator(".xterm-rows > div").allTextContents()).join("\n")) ===
      words(janus("screen", "claude")),
  );

  await page.getByRole("link", { name: "Notifications" }).click();
  await page.getByText("Finished.").waitFor();
  await page.getByText("permission:").waitFor();

  janus("send", "claude", "run touch from-the-phone");
  const phone = await open(janus("url"), PHONE);
  await button(phone, "Allow").waitFor();
  await shoot(phone, "phone-home");
  await phone.getByRole("link", { name: "claude" }).tap();
  await phone.locator(".added").waitFor();
  await button(phone, "Terminal").tap();
  await shows(phone, "proceed?");
  assert.equal(size("claude"), typed);
  assert(Number(typed.split(" ")[1]) > 120, typed);
  await shoot(phone, "phone-view");
  await button(phone, "Chat").tap();
  await phone.locator(".added").waitFor();
  await shoot(phone, "phone-chat");
  await button(phone, "Allow").tap();
  await until(() => tab("claude").state === "idle");
});
