// Tab a is a stand-in agent on the devbox, b is a shell beside it, and c is a shell on the laptop.

import assert from "node:assert/strict";
import {
  browse,
  button,
  choose,
  janus,
  live,
  navigate,
  sh,
  shoot,
  size,
  tab,
  type,
  until,
  visit,
} from "./browser.mjs";

const sizes = () => ["a", "b", "c"].map(size);

await browse(async (open) => {
  const page = await open();
  const tile = (label) => page.getByRole("article", { name: label, exact: true });
  const pane = (name) => page.getByRole("region", { name, exact: true });
  const draws = (label, text) =>
    until(async () => (await tile(label).locator("canvas").textContent()).includes(text));

  // Typing on a tab's own page does not carry over to its tile or its pane.
  await visit(page, "c");
  await button(page, "Typing").click();
  await live(page, "typing");
  await type(page, "echo typed-$((1))");
  await until(() => janus("screen", "c").includes("typed-1"));
  const before = sizes();

  await navigate(page, "Wall");
  await draws("c", "typed-1");
  janus("send", "b", "seq 50000; echo flood-$((2))");
  await draws("b", "flood-2");
  sh("a", "printf 'one\\ntwo\\n' > added.txt");
  janus("send", "a", "print ready");
  await draws("a", "ready");
  for (const row of [tile("a"), page.locator(".tab-row").first()]) {
    await row.getByText("finished").waitFor();
    await row.getByText("+2").waitFor();
    await row.getByTitle(`Branch ${tab("a").branch}`).waitFor();
  }

  janus("send", "a", "ask 1");
  await tile("a").getByText("waiting", { exact: true }).waitFor();
  await button(page, "Open a").click();
  await button(page, "large").click();
  await page.reload();
  await page.locator(".tiles.large").waitFor();
  await shoot(page, "wall");
  await button(pane("terminal of a"), "Yes").click();
  await until(() => tab("a").state === "idle");

  await navigate(page, "Split");
  for (const label of ["a", "b", "c", "a"])
    await page.getByLabel("Add a pane").selectOption({ label });
  assert.equal(await page.getByLabel("Add a pane").count(), 0);
  await button(pane("terminal of a").last(), "Changes").click();
  await button(pane("terminal of b"), "Chat").click();
  await page.getByLabel("Size of the columns").press("ArrowLeft");
  await page.reload();
  await pane("changes of a").getByText("added.txt").first().waitFor();
  await pane("chat of b").waitFor();
  await pane("terminal of c").getByText("typed-1").waitFor();
  assert.equal(await page.getByLabel("Size of the columns").getAttribute("aria-valuenow"), "45");
  assert.deepEqual(sizes(), before);
  await shoot(page, "split");

  // A pane that is too low for the whole screen shows the end of it.
  janus("send", "c", "seq 100; echo end-$((4))");
  const end = pane("terminal of c").getByText("end-4");
  await page.setViewportSize({ width: 1280, height: 700 });
  await until(async () => {
    const [row, frame] = [await end.boundingBox(), await pane("terminal of c").boundingBox()];
    return row && row.y + row.height <= frame.y + frame.height;
  });

  await button(pane("terminal of c"), "Typing").click();
  await live(page, "typing");
  await type(page, "echo split-$((3))");
  await pane("terminal of c").getByText("split-3").waitFor();

  // The address and the split follow a tab through a new name, and not its label to another tab.
  const { id } = tab("c");
  await page.goto(page.url().replace(/#.*/, "#/tab/c"));
  await page.waitForURL(`**/tab/${id}`);
  await choose(page, "Rename");
  await page.getByLabel("Label").fill("a");
  await button(page, "Rename").click();
  await page.getByRole("dialog").getByRole("alert").waitFor();
  await page.getByLabel("Label").fill("d");
  await button(page, "Rename").click();
  await page.locator(".status strong", { hasText: "d" }).waitFor();
  await navigate(page, "Split");
  await pane("terminal of d").waitFor();
  await page.goBack();
  janus("close", "d");
  janus("agent", "d", "-d");
  await until(() => tab("d").state === "idle");
  await page.getByRole("navigation").getByText("d", { exact: true }).waitFor();
  await page.getByRole("heading", { name: "Home" }).waitFor();
  await navigate(page, "Split");
  await pane("chat of b").waitFor();
  assert.equal(await page.locator(".pane").count(), 3);
});
