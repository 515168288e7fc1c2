import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { utimesSync, writeFileSync } from "node:fs";
import {
  browse,
  button,
  choose,
  command,
  janus,
  live,
  shoot,
  shows,
  tab,
  type,
  until,
} from "./browser.mjs";

await browse(async (open) => {
  const page = await open();
  const [bar, dialog] = [page.getByLabel("Command", { exact: true }), page.getByRole("dialog")];
  const isAt = (label) =>
    page.locator(".status strong").getByText(label, { exact: true }).waitFor();

  await button(page, "New tab").waitFor();
  await page.keyboard.press("Alt+Shift+N");
  assert.equal(await dialog.getByLabel("Project").inputValue(), process.cwd());
  await shoot(page, "form");
  await dialog.getByRole("combobox", { name: "Agent" }).selectOption("a shell");
  await dialog.getByLabel("Label").fill("far");
  await dialog.getByLabel("Machine", { exact: true }).fill("-oProxyCommand=x");
  await button(dialog, "Launch").click();
  await dialog.locator(".failure").waitFor();
  await dialog.getByLabel("Machine", { exact: true }).fill("devbox");
  await button(dialog, "Launch").click();
  await live(page, "typing");
  await until(() => tab("far").state === "idle");
  await shows(page, "$");
  await type(page, "echo work > kept.txt; echo made-$((1))");
  await shows(page, "made-1");

  await page.keyboard.press("Alt+Shift+K");
  for (const [typed, offered] of [
    ["agent on gpu", ["gpu-one", "gpu-two"]],
    ["scr", ["screen"]],
  ]) {
    await bar.fill(typed);
    await until(
      async () =>
        (await page.locator(".offers button").allTextContents()).join().replace("Tab", "") ===
        offered.join(),
    );
  }
  await page.keyboard.press("ArrowDown");
  await page.locator(".offers [aria-current=true]", { hasText: "screen" }).waitFor();
  await page.keyboard.press("Enter");
  await page.locator(".offers").getByText("far").waitFor();
  await page.keyboard.press("Tab");
  assert.equal(await bar.inputValue(), "screen far ");
  await command(page, "harness capture");
  await dialog.getByText("made-1").waitFor();
  await page.keyboard.press("Escape");
  await bar.press("ArrowUp");
  assert.equal(await bar.inputValue(), "harness capture");
  await command(page, "frobnicate");
  await page.getByRole("alert").getByText("Unknown command").waitFor();
  await button(page.getByRole("alert"), "Dismiss").click();

  await choose(page, "Play the recording");
  await dialog.locator(".ap-term", { hasText: "made-1" }).waitFor();
  await shoot(page, "recording");
  await button(page, "Close dialog").click();

  await button(page, "New shell beside this tab").click();
  await isAt("agent");
  await until(() => tab("agent").state === "idle");
  assert.equal(tab("agent").cwd, tab("far").cwd);
  await page.keyboard.press("Alt+Shift+ArrowUp");
  await isAt("far");
  await button(page, "Sleep").click();
  await page.getByText("far is asleep").waitFor();
  await shows(page, "made-1");
  await button(page, "Wake").click();
  await until(() => tab("far").state === "idle");

  await page.getByRole("link", { name: "Settings" }).click();
  await page.evaluate(() => {
    window.Notification = new Proxy(Notification, {
      construct: (_, [title]) => Object.assign(window, { alerted: title }) && {},
    });
  });
  for (const name of ["Notify me", "Restore stopped agents when Janus starts"]) {
    await page.getByLabel(name).click();
    await until(() => page.getByLabel(name).isChecked());
  }
  await shoot(page, "settings");
  for (const label of ["agent", "far"]) {
    janus("send", label, "printf '\\033]7501;state=blocked\\007'; read -r");
    await until(() => tab(label).state === "waiting");
  }
  await until(async () => (await page.evaluate(() => window.alerted)) === "far");
  await page.keyboard.press("Alt+Shift+H");
  await until(
    async () => (await page.locator(".card.waiting a").allInnerTexts()).join() === "agent,far",
  );
  await page.keyboard.press("Alt+Shift+W");
  await isAt("agent");

  await page.keyboard.press("Alt+Shift+H");
  await button(page, "Stop all agents").click();
  await button(dialog, "Stop all agents").click();
  await page.getByRole("alert").getByText("Stopped far").waitFor();
  janus("stop");
  utimesSync(`${process.env.HOME}/.janus/hub/alive`, 0, 0);
  janus("--no-open");
  await page.getByText("down for more than 24 hours").waitFor();
  await button(page, "Restore").click();
  await page.getByRole("alert").getByText("Restored far").waitFor();

  await page.getByRole("navigation").getByText("far", { exact: true }).click();
  await choose(page, "Connections");
  await dialog.getByText("terminal:shell").waitFor();
  await shoot(page, "connections");
  await button(dialog, "Close ssh:devbox").click();
  await dialog.getByText("This also closes far, agent.").waitFor();
  await button(dialog, "Close ssh:devbox").click();
  await page.getByRole("alert").getByText("Closed far.").waitFor();
  const commands = page.getByRole("region", { name: "Rescued work" }).locator("code");
  await commands.getByText(/^janus rescue fetch far-/).waitFor();
  const fetch = commands.first();
  execFileSync("sh", ["-c", await fetch.innerText()], { stdio: "ignore" });
  assert.match(execFileSync("git", ["log", "--all", "--stat"], { encoding: "utf8" }), /kept.txt/);
  await shoot(page, "rescued");

  await command(page, "agent last -w");
  await until(() => tab("last")?.state === "idle");
  writeFileSync(`${tab("last").cwd}/local.txt`, "work");
  await button(page, "Close tab").click();
  await button(dialog, "Close last").click();
  await page.getByRole("alert").getByText("Closed last.").waitFor();
  execFileSync("sh", ["-c", await fetch.filter({ hasText: "branch" }).innerText()]);
  assert.match(
    execFileSync("git", ["log", "--branches", "--stat"], { encoding: "utf8" }),
    /local.txt/,
  );
});
