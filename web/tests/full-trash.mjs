import { browse, openFiles, refused, row } from "./browser.mjs";

await browse(async (open) => {
  const page = await open();
  await openFiles(page, "a");
  await row(page, "notes.txt").click();
  await page.getByRole("tree").press("Delete");
  await refused(page, /trash.*the disk is full. Free some space.*Nothing was changed/);
});
