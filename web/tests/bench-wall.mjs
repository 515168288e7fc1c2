// The wall with twenty busy tiles. `scripts/bench wall` runs this in the playground.
//
// Each tile replays a real agent's turn over and over on the devbox. Keys go to a shell there, which
// is open beside the wall.

import { appendFileSync, mkdirSync } from "node:fs";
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
appendFileSync(
  `${process.env.HOME}/.janus/config.yaml`,
  `\nharnesses: ${JSON.stringify(Object.fromEntries(harnesses))}\n`,
);
launch("agent", "typed", "on", "devbox", "--no-isolation");
for (let number = 0; number < TILES; number++) {
  janus("harness", `${RECORDED[number % RECORDED.length]}-replay`, "beside", "typed", "-d");
}

/** Returns the times between frames, and between two pictures of one tile. */
function watch(page) {
  return page.evaluate(async (duration) => {
    const [frames, pictures, lastPictures] = [[], [], new Map()];
    const observer = new MutationObserver((changes) => {
      for (const { target } of changes.filter(({ target }) => target.tagName === "CANVAS")) {
        if (lastPictures.has(target)) pictures.push(performance.now() - lastPictures.get(target));
        lastPictures.set(target, performance.now());
      }
    });
    observer.observe(document.querySelector(".tiles"), { subtree: true, childList: true });
    const start = await new Promise(requestAnimationFrame);
    for (let last = start; last - start < duration; last += frames.at(-1)) {
      frames.push((await new Promise(requestAnimationFrame)) - last);
    }
    observer.disconnect();
    return { frames, pictures, drawn: lastPictures.size };
  }, FRAMES_MS);
}

await browse(async (open) => {
  const page = await open(`${janus("url")}/wall`, { viewport: { width: 1920, height: 1200 } });
  await page.locator(".tile").nth(TILES).waitFor();
  await until(async () => (await page.locator("canvas:not(:empty)").count()) > TILES);
  const { frames, pictures, drawn } = await watch(page);
  console.log(HEADING);
  report(`A frame, with ${drawn} busy tiles`, frames);
  report("Between two pictures of a tile", pictures);

  // The window grows by the pane's width, so that every tile stays in sight.
  await page.setViewportSize({ width: 2560, height: 1200 });
  await button(page, "Open typed").click();
  await button(page, "Typing").click();
  await live(page, "typing");
  await type(page, "clear; cat > /dev/null");
  const busy = (await watch(page)).drawn;
  const echoes = await repeat(200, (number) => timeEcho(page, 1000 + number));
  report(`Key to painted echo, beside ${busy} busy tiles`, echoes);
  console.log(`\nFrames a second: ${((frames.length * 1000) / FRAMES_MS).toFixed(0)}`);
});
