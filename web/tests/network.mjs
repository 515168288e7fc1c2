// The page reaches the hub through a cable that can lose every packet.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { browse, button, janus, live, shows, type } from "./browser.mjs";

const hubPort = new URL(janus("url")).port;
const sockets = [];
let isCut = false;
const cable = createServer((page) => {
  if (isCut) return page.destroy();
  const hub = connect(hubPort, "127.0.0.1");
  for (const [from, to] of [
    [page, hub],
    [hub, page],
  ]) {
    from.on("error", () => {}).pipe(to);
    sockets.push(from);
  }
}).listen(0, "127.0.0.1");
await once(cable, "listening");
writeFileSync(
  `${process.env.HOME}/.janus/config.yaml`,
  `dashboard: {origin: "http://localhost:${cable.address().port}"}`,
);

await browse(async (open) => {
  const page = await open(janus("url", "a").split("\n")[1]);
  await button(page, "Typing").click();
  await live(page, "typing");

  isCut = true;
  for (const socket of sockets) socket.unpipe().pause();
  janus("send", "a", "echo missed-$((6*7))");
  await page.getByText("Reconnecting to Janus").waitFor();
  await page.keyboard.type("stale");

  isCut = false;
  await page.getByText("Reconnecting to Janus").waitFor({ state: "detached" });
  await live(page, "typing");
  await shows(page, "missed-42");
  await type(page, "echo back-$((5))");
  await shows(page, "back-5");
  assert.doesNotMatch(janus("screen", "a"), /stale/);
});
cable.close();
for (const socket of sockets) socket.destroy();
