import assert from "node:assert/strict";
import { browse, button, openFiles, refused, row, sh, shoot, until } from "./browser.mjs";
import { holdRequest } from "./reviewing.mjs";

sh("a", "printf start > notes.txt; seq 2000 > log.txt");

await browse(async (open) => {
  const page = await open();
  await openFiles(page, "a");
  const content = page.locator(".filling .cm-content");
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };

  // A second Ctrl+S during a save is carried out after it.
  await row(page, "notes.txt").click();
  await content.press("Control+End");
  let save = await holdRequest(page, '"save_file"');
  await press("1", "Control+s");
  await save.isMade();
  await press("2", "Control+s");
  await save.release();
  await button(page, "Save").waitFor({ state: "detached" });
  assert.equal(sh("a", "cat notes.txt"), "start12");

  // A conflict is reported although the file has been closed.
  save = await holdRequest(page, '"save_file"');
  await press("3", "Control+s");
  await button(page, "Close file").click();
  sh("a", "echo theirs > notes.txt");
  await save.release();
  await refused(page, "notes.txt was not saved: it changed while you were editing.");

  await page.getByRole("link", { name: "Home" }).click();
  const unsaved = page.getByRole("region", { name: "Unsaved edits" });
  await unsaved.getByText("notes.txt", { exact: true }).waitFor();
  await shoot(page, "unsaved");
  await button(unsaved, "Copy the text").click();
  await until(
    async () => (await page.evaluate(() => navigator.clipboard.readText())) === "start123",
  );
  await button(unsaved, "Open the file").click();
  await button(page, "Save").click();
  await page.locator(".both").getByText("theirs").waitFor();
  await shoot(page, "conflict-back");
  await button(page, "Back to editing").click();
  await press("Control+End", "4");
  await content.getByText("start1234").waitFor();

  // A file that follows its changes stays where it was scrolled to.
  await row(page, "log.txt").click();
  await content.getByText("1", { exact: true }).waitFor();
  await page.locator(".cm-scroller").evaluate((it) => it.scrollTo(0, it.scrollHeight / 2));
  await content.getByText("1010", { exact: true }).waitFor();
  sh("a", "sed -i s/^1010$/changed/ log.txt");
  await content.getByText("changed").waitFor();

  await page.getByRole("link", { name: "Home" }).click();
  await button(unsaved, "Discard").click();
  await button(page, "Discard my changes").click();
  await unsaved.waitFor({ state: "detached" });
  assert.equal(sh("a", "cat notes.txt"), "theirs");
});
