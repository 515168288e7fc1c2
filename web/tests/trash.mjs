import assert from "node:assert/strict";
import { browse, button, janus, openFiles, PHONE, row, sh, shoot } from "./browser.mjs";

sh(
  "a",
  "mkdir box; for name in plain.txt taken.txt secret.txt box/deep.txt; do echo $name > $name; done",
);

await browse(async (open) => {
  const page = await open();
  await openFiles(page, "a");
  await row(page, "box").click();
  for (const path of ["plain.txt", "taken.txt", "secret.txt", "box/deep.txt"]) {
    await row(page, path).click();
    await page.getByRole("tree").press("Delete");
    await row(page, path).waitFor({ state: "detached" });
  }
  janus("sleep", "a");
  janus("wake", "a");
  sh("a", "echo newer > taken.txt; rmdir box");
  await shoot(page, "trash-button");

  await button(page, "Trash").click();
  const item = (path) => page.getByRole("listitem", { name: path, exact: true });
  const says = (text) => page.getByRole("dialog").getByText(text).waitFor();
  await says("for 30 days");
  await button(item("taken.txt"), "Restore").click();
  await says("Something else is now called taken.txt");
  await button(item("box/deep.txt"), "Restore").click();
  await says("The folder box is gone");
  await button(item("secret.txt"), "Delete for good").click();
  await shoot(page, "trash");
  await page.setViewportSize(PHONE.viewport);
  await shoot(page, "trash-phone");

  for (const [path, action, outcome] of [
    ["plain.txt", "Restore", "Restored plain.txt."],
    ["taken.txt", "Restore", "Restored taken restored.txt."],
    ["box/deep.txt", "Restore", "Restored box/deep.txt."],
    ["secret.txt", "Delete for good", "Deleted secret.txt for good."],
  ]) {
    await button(item(path), action).click();
    await says(outcome);
  }
  await says("Nothing from this folder is in the trash.");
  assert.equal(
    sh("a", "cat plain.txt taken.txt 'taken restored.txt' box/deep.txt"),
    "plain.txt\nnewer\ntaken.txt\nbox/deep.txt",
  );
});
