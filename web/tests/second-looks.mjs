// What changes behind the page's back. Tab a is an agent on the devbox.

import assert from "node:assert/strict";
import { browse, button, janus, openFiles, refused, row, sh } from "./browser.mjs";
import { holdRequest } from "./reviewing.mjs";

sh("a", "echo first > notes.txt; mkdir folder; echo one > folder/inner.txt");

/** Spoils the page's next request for the folder's listing, so that the hub refuses it. */
function spoilListing() {
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (data) {
    if (!String(data).includes('"list","path":"folder"')) return send.call(this, data);
    WebSocket.prototype.send = send;
    send.call(this, data.replace('"folder"', '"missing"'));
  };
}

await browse(async (open) => {
  const page = await open();
  await openFiles(page, "a");

  // A folder whose listing failed once is listed again, though it has not changed.
  await page.evaluate(spoilListing);
  await row(page, "folder").click();
  await refused(page, "missing");
  await row(page, "folder/inner.txt").waitFor();

  // The file changes, and the page reads it, while the dialog asks whether to discard an edit.
  const content = page.locator(".filling .cm-content");
  await row(page, "notes.txt").click();
  await content.press("x");
  await button(page, "Discard").click();
  const read = await holdRequest(page, '"read_file"');
  sh("a", "echo second > notes.txt");
  await read.release();
  await (await holdRequest(page, '["notes.txt"]')).release();
  await button(page, "Discard my changes").click();
  await content.getByText("second").waitFor();

  // A second window hears of a comment late, and must not undo what has been typed since.
  await button(page, "Changes").click();
  await button(page, "Comment at notes.txt:1").click();
  await page.keyboard.type("Early");
  const early = await page.evaluate(() => Object.entries(localStorage));
  await page.keyboard.type(" and late");
  const other = await page.context().newPage();
  await other.goto(`${janus("url").split("\n")[0]}/tab/a`);
  await button(other, "Changes").click();
  const [key, newValue] = early.find(([, value]) => value.includes("Early"));
  const field = other.getByLabel("Comment on notes.txt:1", { exact: true });
  await field.waitFor();
  await other.evaluate((late) => dispatchEvent(new StorageEvent("storage", late)), {
    key,
    newValue,
  });
  assert.match(await page.evaluate((key) => localStorage.getItem(key), key), /Early and late/);
  assert.equal(await field.inputValue(), "Early and late");
});
