import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { browse, button, janus, sh, shoot, until } from "./browser.mjs";

await browse(async (open) => {
  const page = await open();
  await page.getByRole("navigation").getByText("a", { exact: true }).click();
  await button(page, "Changes").click();
  await page.getByText("No changes yet.").waitFor();
  sh(
    "a",
    "echo kept > committed; git add committed; git commit -qm one; printf 'one\\ntwo\\nthree\\n' > 'my notes.txt'",
  );
  await page.getByText("2 changed files").waitFor();
  for (const [line, text] of [
    [2, "Why two?"],
    [3, "Good."],
  ]) {
    await button(page, `Comment at my notes.txt:${line}`).click();
    await page.getByLabel(`Comment on my notes.txt:${line}`).fill(text);
  }
  await shoot(page, "changes");
  await button(page, "Send comments").click();
  await button(page, "Send comments").waitFor({ state: "detached" });
  janus("wait", "a");

  await button(page, "Fetch").click();
  await until(() => execFileSync("git", ["branch", "--list", "janus/a"]).length > 0);
  assert.equal(
    execFileSync("git", ["show", "janus/a:my notes.txt"], { encoding: "utf8" }),
    "one\ntwo\nthree\n",
  );

  sh("a", "echo secret > shut; chmod 000 shut");
  await page.getByText("These cannot be read, so their changes are left out: shut").waitFor();
});
