import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { browse, button, choose, janus, PHONE, sh, shoot, tab, until } from "./browser.mjs";

await browse(async (open) => {
  const page = await open();
  await button(page, "Or use the form").click();
  await page.getByRole("combobox", { name: "Machine" }).fill("devbox");
  await page.getByLabel("Label").fill("try");
  await page.getByLabel("Same task for").fill("claude");
  await page.getByLabel("First prompt").fill("say I have tried it");
  await page.getByLabel("Start from my branch").check();
  await shoot(page, "launch-several");
  await button(page, "Launch").click();
  await button(page, "Compare").click();
  for (const label of ["try-1", "try-2"]) {
    janus("wait", label);
    sh(label, `test -f mine.txt; echo 'the way of ${label}' > README.md`);
    const column = page.getByRole("region", { name: label });
    await column.getByText(`+the way of ${label}`).waitFor();
    await column.getByText("I have tried it").waitFor();
  }
  await shoot(page, "compare");
  await button(page.getByRole("region", { name: "try-2" }), "Take").click();
  await button(page, "Take try-2").click();
  await until(() => !tab("try-1"));
  const taken = execFileSync("git", ["show", "janus/try-2:README.md"], { encoding: "utf8" });
  assert.equal(taken, "the way of try-2\n");
  await page.getByRole("alert").getByText("Closed try-1").waitFor();

  await page.getByRole("link", { name: "Home" }).click();
  await button(page, "Reopen").waitFor();
  await shoot(page, "reopen");
  await button(page, "Reopen").click();
  await until(() => tab("try-1")?.state === "idle");
  sh("try-1", "grep -q 'way of try-1' README.md");

  janus("send", "try-1", "hold");
  await choose(page, "Move this tab");
  await shoot(page, "move");
  await button(page, "Move").click();
  await button(page, "Move now").waitFor();
  await shoot(page, "move-waiting");
  await button(page, "Move now").click();
  await page.getByRole("alert").getByText("Moved try-1").waitFor();
  assert.equal(tab("try-1").host, null);

  await choose(page, "Fork this tab");
  await page.getByLabel("Label").fill("other");
  await button(page, "Fork").click();
  await until(() => tab("other")?.state === "idle");
  await button(page, "Changes").click();
  await button(page, "Push").click();
  await page.getByText("as local/main now").waitFor();

  const phone = await open(undefined, PHONE);
  await button(phone, "Tabs").click();
  await phone.getByRole("navigation").getByText("try-2", { exact: true }).click();
  await shoot(phone, "travel-phone");
  await choose(phone, "Compare");
  await phone.getByText("+the way of try-1").waitFor();
  await shoot(phone, "compare-phone");
});
