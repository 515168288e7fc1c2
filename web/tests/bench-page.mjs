// Prints the milliseconds that a new browser takes to run the modules of the page at a link.

import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage();
await page.goto(process.argv[2]);
await page.waitForFunction(() => document.title === "loaded");
const [{ domContentLoadedEventEnd }] = await page.evaluate(() =>
  performance.getEntriesByType("navigation").map((entry) => entry.toJSON()),
);
console.log(String(domContentLoadedEventEnd));
await browser.close();
