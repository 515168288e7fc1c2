// Prints the milliseconds that each screen takes to open. `scripts/bench screens` runs this.

import { browse, button, navigate, visit } from "./browser.mjs";
import { time } from "./timing.mjs";

const press = (name) => (page) => button(page, name).click();
const follow = (name) => (page) => navigate(page, name);

/** Each has its name, what opens it, and an element with the text that it then shows. */
const SCREENS = [
  ["a terminal", (page) => visit(page, "s0"), ".xterm-rows", "first-42"],
  ["a chat", press("Chat"), "[role=log]", "remembered"],
  ["Changes", press("Changes"), ".changes", "changed-1"],
  ["the files", press("Files"), "[role=tree]", "README.md"],
  ["the wall", follow("Wall"), "article canvas", "first-42"],
  ["Settings", follow("Settings"), "main", "ntfy"],
  ["Home", follow("Home"), "main h1", "Home"],
];

const rounds = [];
await browse(async (open) => {
  while (rounds.length < 3) {
    const [page, times] = [await open(), []];
    await page.getByRole("heading", { name: "Home" }).waitFor();
    for (const [, act, selector, text] of SCREENS) {
      await page.waitForTimeout(400);
      times.push(await time(page, "mousedown", selector, text, () => act(page)));
    }
    rounds.push(times);
    await page.context().close();
  }
});
for (const [place, [name]] of SCREENS.entries()) {
  console.log(
    `${name}\t${rounds.map((times) => times[place]).sort((one, other) => one - other)[1]}`,
  );
}
