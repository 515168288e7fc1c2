import assert from "node:assert/strict";
import { existsSync, readFileSync, renameSync } from "node:fs";
import {
  browse,
  button,
  fullPath,
  janus,
  openFiles,
  ownProcess,
  refused,
  row,
  sh,
  shoot,
  tab,
  until,
} from "./browser.mjs";
import { holdRequest } from "./reviewing.mjs";

const { cwd, host } = tab("a");
const onDisk = (name) => readFileSync(`${cwd}/${name}`, "latin1");
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
sh(
  "a",
  `printf '\\357\\273\\277one\\r\\ntwo\\r\\n' > dos.sh; chmod 750 dos.sh; ln -s dos.sh link; printf 'a\\r\\nb\\n' > mixed
  printf 'caf\\351' > latin; printf 'a\\0b' > binary; echo ${PIXEL} | base64 -d > dot.png; seq 150000 > long
  seq 500000 > large; truncate -s 30M huge; echo locked > locked; chmod 444 locked`,
);

await browse(async (open) => {
  const page = await open();
  const content = page.locator(".filling .cm-content");
  const isSaved = () => button(page, "Save").waitFor({ state: "detached" });
  async function append(name, ...keys) {
    await row(page, name).click();
    await page.getByRole("region", { name }).locator(".cm-content").press("Control+End");
    for (const key of keys) await page.keyboard.press(key);
    await button(page, "Save").waitFor();
  }
  await openFiles(page, "a");

  await append("link", "x", "Enter");
  await page.keyboard.press("Control+s");
  await isSaved();
  assert.equal(onDisk("dos.sh"), "\xef\xbb\xbfone\r\ntwo\r\nx\r\n");
  assert.equal(sh("a", "readlink link; stat -c %a dos.sh"), "dos.sh\n750");
  assert.equal(await button(page, "Open externally").count(), host ? 0 : 1);
  await page.keyboard.press("Control+f");
  await page.keyboard.type("two");
  await page.locator(".cm-searchMatch").waitFor();

  await append("mixed", "c");
  await page.getByRole("link", { name: "Home" }).click();
  await page
    .getByRole("region", { name: "Unsaved edits" })
    .getByText("mixed", { exact: true })
    .waitFor();
  await page.reload();
  await openFiles(page, "a");
  await content.getByText("c", { exact: true }).waitFor();
  sh("a", "echo theirs > mixed");
  await button(page, "Save").click();
  await page.locator(".both").getByText("theirs").waitFor();
  await shoot(page, "conflict");
  assert.equal(onDisk("mixed"), "theirs\n");
  await button(page, "Keep mine").click();
  await until(() => onDisk("mixed") === "a\r\nb\nc");
  await button(page, "Keep mine").waitFor({ state: "detached" });
  sh("a", "echo followed > mixed");
  await content.getByText("followed").waitFor();

  await append("mixed", "y");
  const second = await page.context().newPage();
  await second.goto(page.url());
  await openFiles(second, "a");
  await row(second, "mixed").click();
  await second.locator(".cm-content", { hasText: "followedy" }).press("Control+End");
  await second.keyboard.press("z");
  await content.getByText("yz").waitFor();
  await second.close();
  await row(page, "dos.sh").dragTo(content.getByText("yz"));
  await content.getByText(fullPath("a", "dos.sh")).waitFor();
  sh("a", "echo again > mixed");
  await button(page, "Save").click();
  await button(page, "Take theirs").click();
  await button(page, "Discard my changes").click();
  await content.getByText("again").waitFor();

  await append("locked", "x");
  await button(page, "Save").click();
  await refused(page, "was not saved: it is read-only");
  await button(page, "Discard").click();
  await button(page, "Discard my changes").click();
  await isSaved();

  for (const [name, note] of [
    ["latin", "it is not UTF-8"],
    ["large", "it is over 2 MiB"],
    ["binary", "binary is a binary file"],
    ["huge", "Cannot open huge: it is over the limit"],
  ]) {
    await row(page, name).click();
    await page.getByText(note).waitFor();
    assert.equal(await page.locator(".cm-content:not([aria-readonly=true])").count(), 0);
  }
  await row(page, "dot.png").click();
  await until(() => page.getByAltText("dot.png").evaluate((image) => image.naturalWidth === 1));

  // The ssh link drops in the middle of a save. For a local tab, the hub goes before it hears of it.
  const before = onDisk("long");
  await append("long", "x");
  const save = await holdRequest(page, '"save_file"');
  await button(page, "Save").click();
  await save.isMade();
  const config = `${process.env.HOME}/.ssh/config`;
  if (host) {
    renameSync(config, `${config}.away`);
    process.kill(ownProcess("/usr/bin/ssh"), "SIGSTOP");
    await save.release();
    await until(() => tab("a").progress?.step === "sending");
    process.kill(ownProcess("/usr/bin/ssh"), "SIGKILL");
    await until(() => tab("a").state === "reconnecting");
  } else janus("restart");
  await refused(page, "was not saved");
  assert.equal(onDisk("long"), before);
  if (host) renameSync(`${config}.away`, config);
  await until(() => tab("a").state === "idle");
  await page.getByText("Reconnecting to Janus").waitFor({ state: "detached" });
  await button(page, "Save").click();
  await isSaved();
  assert.equal(onDisk("long"), `${before}x`);
  await page.getByRole("link", { name: "Notifications" }).click();
  await page.getByText("long was not saved").waitFor();

  janus("url");
  const local = host ? "b" : "a";
  sh(local, "echo here > local.txt");
  await openFiles(page, local);
  await row(page, "local.txt").click();
  await button(page, "Open externally").click();
  const opened = `${process.env.HOME}/opened`;
  await until(
    () => existsSync(opened) && readFileSync(opened, "utf8") === `${tab(local).cwd}/local.txt\n`,
  );
});
