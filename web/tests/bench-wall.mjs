// The wall with twenty busy tiles. `scripts/bench wall` runs this in the playground.
//
// Each tile replays a real agent's turn over and over on the devbox. Keys go to a shell there, which
// is open beside the wall.

import { mkdirSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { browse, button, janus, launch, live, type, until } from "./browser.mjs";
import { HEADING, repeat, report, timeEcho } from "./timing.mjs";

const TILES = 20;
const RECORDED = ["claude", "codex", "gemini", "opencode"];
const FRAMES_MS = 10_000;
const castOf = (name) =>
  fileURLToPath(new URL(`../../crates/harness/tests/casts/${name}-turn.cast`, import.meta.url));

// The recordings have pauses, so a line that changes ten times a second keeps every tile busy.
const TICKER = String.raw`while sleep 0.1; do printf '\0337\033[999H%s\0338' $((n += 1)); done`;
const harnesses = RECORDED.map((name) => [
  `${name}-replay`,
  { command: ["sh", "-c", `${TICKER} & exec stand-in --replay ${castOf(name)}`] },
]);
mkdirSync(`${process.env.HOME}/.janus`, { recursive: true });
writeFileSync(
  `${process.env.HOME}/.janus/config.yaml`,
  `harnesses: ${JSON.stringify(Object.fromEntries(harnesses))}\n`,
);
launch("agent", "typed", "on", "devbox", "--no-isolation");
for (let number = 0; number < TILES; number++) {
  janus("harness", `${RECORDED[number % RECORDED.length]}-replay`, "beside", "typed", "-d");
}

/** Returns the times between two pictures of one tile during `work`, and what that returned. */
async function watchTiles(page, work) {
  const watching = await page.evaluateHandle(() => {
    const [gaps, lastPictures] = [[], new Map()];
    const observer = new MutationObserver((changes) => {
      for (const { target } of changes.filter(({ target }) => target.tagName === "CANVAS")) {
        if (lastPictures.has(target)) gaps.push(performance.now() - lastPictures.get(target));
        lastPictures.set(target, performance.now());
      }
    });
    observer.observe(document.querySelector(".tiles"), { subtree: true, childList: true });
    return () => {
      observer.disconnect();
      return { gaps, drawn: lastPictures.size };
    };
  });
  const times = await work();
  return { times, ...(await watching.evaluate((stop) => stop())) };
}

function timeFrames(page) {
  return page.evaluate(async (duration) => {
    const frames = [];
    const start = await new Promise(requestAnimationFrame);
    for (let last = start; last - start < duration; last += frames.at(-1)) {
      frames.push((await new Promise(requestAnimationFrame)) - last);
    }
    return frames;
  }, FRAMES_MS);
}

await browse(async (open) => {
  const page = await open(`${janus("url")}/wall`, { viewport: { width: 1920, height: 1200 } });
  await page.locator(".tile").nth(TILES).waitFor();
  await until(async () => (await page.locator("canvas:not(:empty)").count()) > TILES);
  const frames = await watchTiles(page, () => timeFrames(page));
  console.log(HEADING);
  report(`A frame, with ${frames.drawn} busy tiles`, frames.times);
  report("Between two pictures of a tile", frames.gaps);

  // The window grows by the pane's width, so that every tile stays in sight.
  await page.setViewportSize({ width: 2560, height: 1200 });
  await button(page, "Open typed").click();
  await button(page, "Typing").click();
  await live(page, "typing");
  await type(page, "clear; cat > /dev/null");
  const echoes = await watchTiles(page, () =>
    repeat(200, (number) => timeEcho(page, 1000 + number)),
  );
  report(`Key to painted echo, beside ${echoes.drawn} busy tiles`, echoes.times);
  report("Between two pictures of a tile, while typing", echoes.gaps);
  console.log(`\nFrames a second: ${((frames.times.length * 1000) / FRAMES_MS).toFixed(0)}`);
});
