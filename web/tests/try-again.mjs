// A launch from the command bar is of the shown tab's project. Tab a is a shell in ~/other.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { browse, button, command, janus, navigate, sh, tab, until } from "./browser.mjs";

await browse(async (open) => {
  const page = await open(`${janus("url")}/tab/a`);
  await command(page, "agent b -w --from later");
  await until(() => janus("list", "--closed").includes("later"));
  await navigate(page, "Home");
  execFileSync("git", ["branch", "later"], { cwd: tab("a").cwd });
  await button(page, "Try again").click();
  await until(() => tab("b")?.state === "idle");
  assert.equal(sh("b", "git log -1 --format=%s"), "Other");
});
