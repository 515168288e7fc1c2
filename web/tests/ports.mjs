// Tab a is a remote Claude that has started Vite. Tab other serves another app on the same port.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { browse, button, choose, janus, PHONE, sh, shoot, tab, until } from "./browser.mjs";

const linkOf = (label) => JSON.parse(janus("ports", label, "--json"))[0].url;

await browse(async (open) => {
  const page = await open();
  await page.getByRole("navigation").getByText("a", { exact: true }).click();
  await button(page, "Chat").click();
  const opened = page.context().waitForEvent("page");
  await page.getByRole("link", { name: ":5173", exact: true }).click();
  const app = await opened;
  await app.getByText("old title").waitFor();
  assert.deepEqual(await app.evaluate(() => [window.opener, document.referrer]), [null, ""]);
  await button(page, "Preview").click();
  const frame = page.frameLocator("iframe");
  await frame.getByText("old title").waitFor();

  await app.evaluate(() => Object.assign(window, { wasNotReloaded: true }));
  janus("send", "a", "run sed -i s/old/new/ main.js");
  await app.getByText("new title").waitFor();
  await frame.getByText("new title").waitFor();
  assert(await app.evaluate(() => window.wasNotReloaded));
  await shoot(page, "preview-chat");
  await button(page, "Terminal").click();
  await shoot(page, "preview-terminal");

  janus("restart");
  janus("wait", "a");
  sh("a", "sed -i s/new/newest/ main.js");
  await app.getByText("newest title").waitFor();

  const other = await page.context().newPage();
  await other.goto(linkOf("other"));
  await app.evaluate(() => {
    for (const scope of ["", "; domain=localhost"])
      Object.assign(document, { cookie: `of=a${scope}` });
  });
  assert.equal(await app.evaluate(() => document.cookie), "of=a");
  assert.equal(await other.evaluate(() => document.cookie), "");

  // Even a page that has learnt the dashboard's whole address gets nothing from it.
  const inside = page.frames().find((each) => each !== page.mainFrame());
  const reached = await inside.evaluate(async (dashboard) => {
    const works = (attempt) =>
      Promise.try(attempt).then(
        () => true,
        () => false,
      );
    const socket = () =>
      new Promise((onopen, onerror) =>
        Object.assign(new WebSocket(`${dashboard}socket`), { onopen, onerror }),
      );
    return Promise.all(
      [
        () => parent.location.href,
        () => parent.sessionStorage.length,
        () => top.location.replace("about:blank"),
        () => fetch(dashboard),
        socket,
      ].map(works),
    );
  }, page.url().split("#")[0]);
  assert.deepEqual(reached, [false, false, false, false, false]);
  assert.equal(await inside.evaluate(() => document.referrer), "");
  await button(page, "Close the preview").click();

  const database = createServer((_, response) => response.end("rows")).listen(0, "127.0.0.1");
  await once(database.unref(), "listening");
  const { port } = database.address();
  janus("send", "a", `run curl -s localhost:${port}`);
  await page.getByText(`a was refused port ${port}`).waitFor();
  await shoot(page, "refused");
  const phone = await open(undefined, PHONE);
  await button(phone, "Tabs").click();
  await phone.getByRole("navigation").getByText("a", { exact: true }).click();
  await shoot(phone, "refused-phone");
  await button(page, "Allow for this project").click();
  await page.getByRole("alert").getByText("config.yaml").waitFor();
  await until(() => tab("a").refused.length === 0);

  await choose(page, "Connections");
  await page.getByLabel("Forward its port").fill("5173");
  await page.getByLabel("To this machine's port").fill(String(port));
  await button(page, "Forward").click();
  await page.getByText(`Port ${port} is taken`).waitFor();
  database.close();
  await shoot(page, "forward");
  await button(page, "Forward").click();
  await until(() => tab("a").forwards.length === 1);
  await other.goto(`http://localhost:${port}/`);
  await other.getByText("newest title").waitFor();

  const viewer = await open(janus("url", "a", "--view"));
  assert.equal(await viewer.locator("a.port").getAttribute("href"), null);
});
