// Second clicks, lost focus and other slips of a person's hand. Tab a is a shell on the devbox.

import assert from "node:assert/strict";
import {
  browse,
  button,
  choose,
  command,
  cutLinks,
  janus,
  launch,
  live,
  navigate,
  shows,
  size,
  tab,
  type,
  until,
} from "./browser.mjs";

const labels = () => JSON.parse(janus("list", "--json")).map(({ label }) => label);

/** Scrolls from the top of the terminal to its end, and returns the numbers of the `row-` lines. */
async function readRows(page) {
  const rows = page.locator(".xterm-rows > div");
  const numbers = [];
  const read = async () =>
    (await rows.allTextContents())
      .flatMap((text) => /^row-(\d+)/.exec(text)?.[1] ?? [])
      .map(Number);
  const turn = async (key) => {
    await page.keyboard.press(key);
    await page.evaluate(
      () => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))),
    );
  };
  for (let count = 0; count < 6; count++) await turn("Shift+PageUp");
  for (let count = 0; count < 6; count++, await turn("Shift+PageDown")) numbers.push(await read());
  return numbers;
}

await browse(async (open) => {
  const page = await open(`${janus("url")}/tab/a`);
  const dialog = page.getByRole("dialog");
  const hasKeys = () => page.locator(".xterm-helper-textarea:focus").waitFor();
  await button(page, "Typing").click();
  await live(page, "typing");

  // The window's height changes while output flows, and the scrollback has each row once.
  await type(
    page,
    "clear; seq -f row-%g 80; for n in $(seq 81 100); do echo row-$n; sleep .05; done",
  );
  await shows(page, "row-81");
  for (const height of [700, 950, 800]) {
    const before = size("a");
    await page.setViewportSize({ width: 1440, height });
    await until(() => size("a") !== before);
  }
  // The same holds across a link that drops, whose banner takes no room from the terminal.
  const height = async () => (await page.locator(".screen").boundingBox()).height;
  const before = await height();
  const mend = cutLinks();
  await page.getByText("The link is down").waitFor();
  assert.equal(await height(), before);
  mend();
  janus("reconnect");
  await page.getByText("The link is down").waitFor({ state: "detached" });
  await shows(page, "row-100");
  await until(async () => {
    const screens = await readRows(page);
    const isInOrder = (rows) => rows.every((number, place) => number === rows[0] + place);
    return screens.every(isInOrder) && new Set(screens.flat()).size === 100;
  });

  await choose(page, "Capture the screen");
  await button(dialog, "Close dialog").click();
  await hasKeys();
  await button(page, "Sleep").click();
  await button(page, "Wake it").click();
  await until(() => tab("a").state === "idle");
  await hasKeys();
  await type(page, "mkdir -p 'in side'; cd 'in side'; echo needle-$((1)); cat");
  await shows(page, "needle-1");
  await page.getByLabel("Find in the terminal").fill("needle-1");
  await page.keyboard.press("Escape");
  await until(() => tab("a").state === "working");
  await page.keyboard.press("Control+c");
  await until(() => tab("a").state === "idle");

  await page.locator(".facts", { hasText: "in side" }).waitFor();
  await button(page, "New shell beside this tab").dblclick();
  await page.locator(".status strong", { hasText: "agent" }).waitFor();
  await page.locator(".facts", { hasText: "in side" }).waitFor();
  assert.deepEqual(labels(), ["a", "agent"]);

  await choose(page, "Connections");
  await button(dialog, "Close ssh:devbox").click();
  await dialog.getByText("This also closes a, agent.").waitFor();
  launch("agent", "late", "beside", "a");
  await dialog.getByText("This also closes a, agent, late.").waitFor();
  await button(dialog, "Cancel").click();

  await command(page, "keys late hunter2");
  await until(() => janus("screen", "late").includes("hunter2"));
  assert.doesNotMatch(
    await page.evaluate(() => JSON.stringify([localStorage, sessionStorage])),
    /hunter2/,
  );

  for (const name of ["one", "two"]) janus("schedule", name, "in", "a", "every", "5h", "true");
  await navigate(page, "Schedules");
  await button(page, "Cancel one").dblclick({ delay: 120 });
  await button(page, "Cancel one").waitFor({ state: "detached" });
  assert.match(janus("schedule", "list"), /two/);
});
