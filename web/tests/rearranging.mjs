import assert from "node:assert/strict";
import {
  browse,
  button,
  janus,
  openFiles,
  refused,
  row,
  sh,
  shoot,
  type,
  until,
} from "./browser.mjs";

sh(
  "a",
  `echo old > open.txt; echo plan > plan.md; mkdir docs built; echo built/ > .gitignore
  printf '%0300d needle\\n' 0 > built/tracked.js; echo needle > built/stray.js; git add -f built/tracked.js`,
);
const holds = (script, expected) =>
  until(() => sh("a", `(${script}) 2>/dev/null || true`) === expected);

await browse(async (open) => {
  const page = await open();
  await openFiles(page, "a");
  const tree = page.getByRole("tree");
  const treeHasFocus = () => until(() => tree.evaluate((it) => it === document.activeElement));

  await button(page, "New file (N)").click();
  await type(page, "new/sub/x.txt");
  await row(page, "new/sub/x.txt").waitFor();
  await treeHasFocus();
  await button(page, "Undo (Ctrl+Z)").click();
  await holds("ls -d new", "");
  await button(page, "Redo (Ctrl+Shift+Z)").click();
  await holds("find new -type f", "new/sub/x.txt");
  await button(page, "New folder (Shift+N)").click();
  await type(page, "plan.md/inner");
  await refused(page, "a part of the path is a file, not a folder. Use another path.");
  await tree.press("n");
  await page.keyboard.press("Escape");
  await treeHasFocus();

  await row(page, "plan.md").click();
  await button(page, "Copy (Ctrl+C)").click();
  for (const name of ["plan copy.md", "plan copy 2.md"]) {
    await tree.press("Control+v");
    await row(page, name).waitFor();
  }
  await row(page, "docs").click();
  await button(page, "Paste (Ctrl+V)").click();
  await row(page, "docs/plan.md").waitFor();
  for (const choice of ["Cancel", "Keep both"]) {
    await tree.press("Control+v");
    await button(page.getByRole("dialog"), choice).click();
    await treeHasFocus();
  }
  await row(page, "docs/plan copy.md").click();
  await button(page, "Delete (Delete)").dblclick();
  await holds("ls docs", "plan.md");

  // Unsaved text goes with its file through a rename, and through the undo of that.
  const editor = (name) => page.getByRole("region", { name, exact: true }).locator(".cm-content");
  await row(page, "open.txt").click();
  await editor("open.txt").press("x");
  await button(page, "Rename (F2)").click();
  await page.getByLabel("Name", { exact: true }).fill("renamed.txt");
  await page.keyboard.press("Enter");
  await editor("renamed.txt").getByText("xold").waitFor();
  await tree.press("Control+z");
  await editor("open.txt").getByText("xold").waitFor();
  await tree.press("Control+Shift+z");
  await editor("renamed.txt").press("Control+s");
  await holds("cat open.txt renamed.txt", "xold");
  sh("a", "rm renamed.txt");
  await page.getByText("Cannot open renamed.txt: it or its folder was moved or deleted").waitFor();

  const search = page.getByLabel("Search files");
  await search.fill("tracked");
  await page.getByText("built/tracked.js").waitFor();
  await button(page, "Content").click();
  await search.fill("needle");
  await page.getByText(/^…0{19} needle$/).waitFor();
  await page.getByText("1 found.").waitFor();
  await button(page, "Name").click();
  await search.fill("");

  await tree.evaluate((tree) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.setData("janus/elsewhere", "");
    tree.dispatchEvent(new DragEvent("dragover", { dataTransfer, bubbles: true }));
  });
  await page.getByText("These rows are on another machine.").waitFor();
  await shoot(page, "drop-refused");

  // What was cut in a closed tab is not taken from a new tab with the same label.
  await row(page, "plan.md").click();
  await button(page, "Cut (Ctrl+X)").click();
  janus("close", "a");
  for (const label of ["a", "b"]) {
    janus("agent", label, "on", "devbox");
    janus("wait", label);
  }
  sh("a", "echo newer > plan.md");
  await openFiles(page, "b");
  await tree.press("Control+v");
  await refused(page, "The tab that these rows came from has closed.");
  assert.equal(sh("a", "cat plan.md"), "newer");
});
