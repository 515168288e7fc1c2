// Prints the seconds that the page takes to open the file `large` of a tab. `scripts/bench transfers` runs this.

import { browse, openFiles, row } from "./browser.mjs";
import { time } from "./timing.mjs";

await browse(async (open) => {
  const page = await open();
  await openFiles(page, process.argv[2]);
  // The first file also loads the editor, which does not cross the link.
  await row(page, "README.md").dblclick();
  await page.locator(".cm-content", { hasText: "old" }).waitFor();
  const openLarge = () => row(page, "large").dblclick();
  console.log((await time(page, "mousedown", "main", "first-line", openLarge)) / 1000);
});
