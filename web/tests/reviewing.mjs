// What the scripts about Changes and the editor share.

import { button, janus } from "./browser.mjs";

export async function openChanges(open, label, device, prepare) {
  const page = await open(`${janus("url").split("\n")[0]}/tab/${label}`, device, prepare);
  await button(page, "Changes").click();
  return page;
}

/** Keeps back the page's next request that has the text, as a slow link would. */
export async function holdRequest(page, text) {
  const held = await page.evaluateHandle((text) => {
    const [send, held] = [WebSocket.prototype.send, {}];
    WebSocket.prototype.send = function (data) {
      if (held.release || !String(data).includes(text)) return send.call(this, data);
      held.release = () => send.call(this, data);
    };
    return held;
  }, text);
  const isMade = () => page.waitForFunction((held) => held.release, held);
  return { isMade, release: () => isMade().then(() => held.evaluate((held) => held.release())) };
}
