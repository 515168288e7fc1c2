import assert from "node:assert/strict";
import { browse, openFiles, refused, row, sh, type } from "./browser.mjs";

sh("a", "echo mine > notes.txt");

await browse(async (open) => {
  const page = await open();
  const press = (keys) => page.getByRole("tree").press(keys);
  await openFiles(page, "a");
  await row(page, "notes.txt").click();
  await press("Delete");
  await row(page, "notes.txt").waitFor({ state: "detached" });
  await press("n");
  await type(page, "later.txt");
  await row(page, "later.txt").waitFor();
  sh("a", "echo later > later.txt");

  await press("Control+z");
  await refused(page, /later.txt has changed since.*undo again/);
  await press("Control+z");

  await row(page, "notes.txt").waitFor();
  assert.equal(sh("a", "cat notes.txt later.txt"), "mine\nlater");
});
