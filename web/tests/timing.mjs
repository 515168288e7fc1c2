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
