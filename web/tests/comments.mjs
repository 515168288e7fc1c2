import assert from "node:assert/strict";
import { browse, button, janus, sh, shoot, until } from "./browser.mjs";
import { holdRequest, openChanges } from "./reviewing.mjs";

sh("a", "sed -i 's/line 2/two/; s/line 5/five/; s/line 7/seven/' list.txt; echo brief > gone.txt");

await browse(async (open) => {
  const page = await openChanges(open, "a");
  const field = (place) => page.getByLabel(`Comment on ${place}`, { exact: true });
  async function comment(place, text) {
    await button(page, `Comment at ${place}`).click();
    await page.keyboard.type(text);
    assert.equal(await field(place).inputValue(), text);
  }

  // The agent inserts two lines above a comment while it is being typed.
  await comment("list.txt:7", "On ");
  sh("a", "sed -i '1i first\\nsecond' list.txt");
  await field("list.txt:9").waitFor();
  await page.keyboard.type("seven.");
  const [line, card] = [button(page, "Comment at list.txt:9"), field("list.txt:9")];
  const next = button(page, "Comment at list.txt:10");
  const tops = await Promise.all([line, card, next].map(async (it) => (await it.boundingBox()).y));
  assert(tops[0] < tops[1] && tops[1] < tops[2], `${tops}`);

  await comment("list.txt:7", "On five.");
  await comment("list.txt:2 (removed line)", "Why did this go?");
  await comment("gone.txt:1", "Needed?");
  await comment("list.txt:1", "Never mind.");
  await button(
    page.locator(".comment", { has: field("list.txt:1") }),
    "Remove the comment",
  ).click();
  sh("a", "sed -i s/five/FIVE/ list.txt; rm gone.txt");
  await page.reload();
  await page.getByText("Line 7 has been edited since").waitFor();
  await page.getByText("Line 1 of gone.txt is no longer in the diff").waitFor();
  await shoot(page, "comments");

  await button(page, "Close tab").click();
  await page.getByText("You have not sent 4 comments").waitFor();
  await button(page.getByRole("dialog"), "Cancel").click();

  // The person clicks twice, leaves and comes back, all before the hub has answered.
  const send = await holdRequest(page, "Comments on your changes");
  await button(page, "Send comments").dblclick();
  await send.isMade();
  await button(page, "Terminal").click();
  await page.locator(".changes").waitFor({ state: "detached" });
  await button(page, "Changes").click();
  await page.getByText("Sending…").waitFor();
  assert(await button(page, "Send comments").isDisabled());
  await send.release();
  await until(async () => (await page.locator(".comment").count()) === 0);
  janus("wait", "a");
});
