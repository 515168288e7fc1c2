// The main path in Debian's Firefox, which Playwright cannot drive.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import puppeteer from "puppeteer-core";
import { DEADLINE_MS, DESKTOP, janus, tab, until } from "./browser.mjs";

const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath: "/usr/bin/firefox-esr",
  defaultViewport: DESKTOP.viewport,
  timeout: DEADLINE_MS,
});
const page = await browser.newPage();
const link = janus("url");
const problems = [];
page.setDefaultTimeout(DEADLINE_MS);
page.on("pageerror", (error) => problems.push(error.stack));
page.on("request", (request) => {
  if (new URL(request.url()).origin !== new URL(link).origin) problems.push(request.url());
});

const textOf = (selector) =>
  page.$$eval(selector, (all) => all.map((each) => each.textContent).join("\n"));
const says = (selector, text) => until(async () => (await textOf(selector)).includes(text));
const click = (selector) => page.locator(selector).click();
const press = (name) => click(`::-p-xpath(//button[normalize-space()="${name}"])`);

async function enter(line) {
  await page.keyboard.type(line);
  await page.keyboard.press("Enter");
}

async function shoot(name) {
  const folder = process.env.JANUS_TEST_SCREENSHOTS;
  if (folder) await page.screenshot({ path: `${folder}/firefox-${name}.png` });
}

try {
  await page.goto(link);
  await click("#command");
  await enter("harness claude on devbox-locked with edit README.md");
  await page.waitForSelector("[data-live=typing]");
  await says(".xterm-rows", "Enter passphrase");
  await enter("open-sesame");
  await until(() => tab("claude").request);

  await click("a[href='#/']");
  await says(".card.waiting", "README.md");
  await shoot("home");
  await press("Allow");
  await says(".card.done", "done:");
  assert.equal(readFileSync(`${tab("claude").cwd}/README.md`, "utf8"), "new\n");

  await click("a[href='#/wall']");
  await says(".tile canvas", "done:");
  await click(".tile .picture");
  await press("Chat");
  await click(".composer textarea");
  await enter("say from Firefox");
  await says(".entries .markdown", "from Firefox");
  await shoot("wall");

  await click("[aria-label='Open in full']");
  await page.waitForSelector(".metadata");
  await press("Changes");
  await says(".own", "README.md");
  await shoot("changes");
  await click("[aria-label='Close tab']");
  await press("Close claude");
  await says(".home", "janus rescue fetch");
  assert.deepEqual(problems, []);
} catch (error) {
  console.error(await textOf("main"), problems);
  throw error;
} finally {
  await browser.close();
}
