import assert from "node:assert/strict";
import { browse, openFiles, row, sh, until } from "./browser.mjs";

assert.notEqual(sh("a", "stat -c %d ."), sh("b", "stat -c %d ."));
sh("a", "mkdir box; echo text > box/run; chmod 750 box/run; ln -s run box/link");
const WHOLE = "text\n750\nrun";
const look = (label) =>
  sh(label, "(cat box/run; stat -c %a box/run; readlink box/link) 2>/dev/null || true");

await browse(async (open) => {
  const page = await open();
  async function press(keys, inA, inB) {
    await page.getByRole("tree").press(keys);
    await until(() => look("a") === inA && look("b") === inB);
  }
  await openFiles(page, "a");
  await row(page, "box").click();
  await press("Control+x", WHOLE, "");
  await openFiles(page, "b");
  await press("Control+v", "", WHOLE);
  await row(page, "box").click();
  await press("Delete", "", "");
  await press("Control+z", "", WHOLE);
  await press("Control+z", WHOLE, "");
});
