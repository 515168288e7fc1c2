// Deletes notes.txt in the navigator of tab `a`, for tests that go on from there.

import { browse, openFiles, row } from "./browser.mjs";

await browse(async (open) => {
  const page = await open();
  await openFiles(page, "a");
  await row(page, "notes.txt").click();
  await page.getByRole("tree").press("Delete");
  await row(page, "notes.txt").waitFor({ state: "detached" });
});
