import { shows } from "./browser.mjs";

export const HEADING = "| Milliseconds | Median | 95th percentile | Samples |\n|---|---|---|---|";

export function report(name, times) {
  const at = (share) =>
    times.toSorted((one, other) => one - other)[Math.floor((times.length - 1) * share)].toFixed(0);
  console.log(`| ${name} | ${at(0.5)} | ${at(0.95)} | ${times.length} |`);
}

export async function repeat(count, measure) {
  const times = [];
  while (times.length < count) times.push(await measure(times.length));
  return times;
}

/** Types the number on a new line, and times one more key. */
export async function timeEcho(page, number) {
  await page.keyboard.type(`\n${number}`);
  await shows(page, String(number));
  // A person's pace, so that the frame for those keys is out of the way.
  await page.waitForTimeout(100);
  return time(page, "keydown", ".xterm-rows", `${number}x`, () => page.keyboard.press("x"));
}

/** From the next such event to the end of the frame in which `selector` first holds `text`. */
export async function time(page, event, selector, text, act) {
  await page.evaluate(
    ([event, selector, text]) => {
      window.took = new Promise((resolve) => {
        const watch = ({ timeStamp }) => {
          const observer = new MutationObserver(() => {
            if (!document.querySelector(selector)?.textContent.includes(text)) return;
            observer.disconnect();
            // It is called in this frame if one is under way, else in the next. A message follows the paint.
            const frames = new ResizeObserver(() => {
              frames.disconnect();
              const { port1, port2 } = new MessageChannel();
              port1.onmessage = () => resolve(performance.now() - timeStamp);
              port2.postMessage(null);
            });
            frames.observe(document.body);
          });
          observer.observe(document.body, { subtree: true, childList: true, characterData: true });
        };
        addEventListener(event, watch, { once: true, capture: true });
      });
    },
    [event, selector, text],
  );
  await act();
  return page.evaluate(() => window.took);
}
