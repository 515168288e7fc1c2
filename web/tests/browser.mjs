// These scripts run on the scratch laptop of crates/janus/tests/e2e/dashboard.rs.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { chromium } from "playwright-core";

export const DEADLINE_MS = Number(process.env.JANUS_TEST_DEADLINE ?? 90) * 1000;
export const DESKTOP = { viewport: { width: 1440, height: 900 } };
export const PHONE = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };

export const SMALL_PHONE = { ...PHONE, viewport: { width: 375, height: 560 } };

export const janus = (...words) => execFileSync("janus", words, { encoding: "utf8" }).trim();
export const tab = (label) =>
  JSON.parse(janus("list", "--json")).find((each) => each.label === label);
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const shows = (page, text) =>
  page.locator(".xterm-rows").filter({ hasText: text }).waitFor();
export const live = (page, mode) => page.locator(`[data-live=${mode}]`).waitFor();

export async function until(check) {
  for (const end = Date.now() + DEADLINE_MS; !(await check()); await pause(30)) {
    assert(Date.now() < end, `never: ${check}`);
  }
}

export async function command(page, line) {
  await page.getByLabel("Command", { exact: true }).fill(line);
  await page.keyboard.press("Enter");
}

export const navigate = (page, name) => page.getByRole("link", { name }).first().click();
export const visit = (page, label) =>
  page.getByRole("navigation").getByText(label, { exact: true }).click();

/** Chooses from the menu in a tab's header. */
export async function choose(page, name) {
  await button(page.locator(".metadata"), "More").click();
  await page.getByRole("menuitem", { name }).click();
}

/** Opens a tab, as `janus` would with these words, and waits until it is ready. */
export function launch(...words) {
  janus("wait", janus(...words, "-d").split("\n")[0]);
}

export async function type(page, line) {
  await page.keyboard.type(line);
  await page.keyboard.press("Enter");
}

/** As the program in the tab sees it. */
export function size(label) {
  const pid = tab(label).pid;
  return execFileSync("stty", ["size", "-F", `/proc/${pid}/fd/0`], { encoding: "utf8" }).trim();
}

/** In both themes, if JANUS_TEST_SCREENSHOTS names a folder. */
export async function shoot(page, name) {
  const folder = process.env.JANUS_TEST_SCREENSHOTS;
  for (const colorScheme of folder ? ["dark", "light"] : []) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${folder}/${name}-${colorScheme}.png`, animations: "disabled" });
  }
}

/** Fails on any script error, breach of the page's policy, or request that leaves its origin. */
export async function browse(steps) {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  const [problems, pages] = [[], []];
  /** `prepare` gets the browser's context before the page loads. */
  async function open(link = janus("url"), device = DESKTOP, prepare = () => {}) {
    const permissions = ["clipboard-read", "clipboard-write", "notifications"];
    const context = await browser.newContext({ ...device, permissions });
    await prepare(context);
    const page = await context.newPage();
    page.setDefaultTimeout(DEADLINE_MS);
    page.on("pageerror", (error) => problems.push(error.stack));
    page.on(
      "console",
      (line) => /Content.Security.Policy/.test(line.text()) && problems.push(line.text()),
    );
    page.on(
      "request",
      (request) =>
        request.frame() !== page.mainFrame() ||
        new URL(request.url()).origin === new URL(link).origin ||
        problems.push(request.url()),
    );
    await page.goto(link.split("\n")[0]);
    pages.push(page);
    return page;
  }
  try {
    await steps(open);
    assert.deepEqual(problems, []);
  } catch (error) {
    for (const page of pages.filter((each) => !each.isClosed()))
      console.error(await page.locator("body").innerText());
    console.error(problems);
    throw error;
  } finally {
    await browser.close();
  }
}

/** Runs a script in a tab's folder, as its agent would. */
export const sh = (label, script) =>
  execFileSync("sh", ["-ec", script], { cwd: tab(label).cwd, encoding: "utf8" }).trim();
export const row = (page, path) => page.getByRole("treeitem", { name: path, exact: true });

export async function openFiles(page, label) {
  await page.getByRole("navigation").getByText(label, { exact: true }).click();
  await page.locator(".facts", { hasText: tab(label).cwd }).waitFor();
  if (!(await page.getByRole("tree").isVisible())) await button(page, "Files").click();
}

/** Waits for the error, and dismisses it. */
export async function refused(page, text) {
  await page.getByRole("alert").getByText(text).waitFor();
  await button(page.getByRole("alert"), "Dismiss").click();
}

/** How the page names a file of this tab. */
export const fullPath = (label, path) =>
  `${tab(label).host ? "devbox:" : ""}${tab(label).cwd}/${path}`;

/** Returns the processes of this scratch laptop whose command matches. */
function ownProcesses(pattern) {
  const isOwn = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "utf8")
        .split("\0")
        .includes(`HOME=${process.env.HOME}`);
    } catch {
      return false;
    }
  };
  const all = execFileSync("pgrep", ["-f", pattern], { encoding: "utf8" }).split("\n");
  return all.filter(isOwn).map(Number);
}

/** The one process of this scratch laptop whose command has the text. */
export function ownProcess(text) {
  const own = ownProcesses(text);
  assert.equal(own.length, 1);
  return own[0];
}

/** Ends the scratch laptop's ssh sessions and fails new ones. Returns a function that mends that. */
export function cutLinks() {
  const path = `${process.env.HOME}/.ssh/config`;
  const working = readFileSync(path, "utf8");
  writeFileSync(path, `ProxyCommand false\n${working}`);
  for (const pid of ownProcesses("^/usr/bin/ssh ")) process.kill(pid);
  return () => writeFileSync(path, working);
}
