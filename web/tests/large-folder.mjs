import { browse, openFiles, row } from "./browser.mjs";

await browse(async (open) => {
  const page = await open();
  await openFiles(page, "a");
  await row(page, "many").click();
  await page.getByText("0".padEnd(250, "x"), { exact: true }).waitFor();
});
