// Settings sets up each channel, and a push opens its request. Tab a is a stand-in agent.

import assert from "node:assert/strict";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { browse, button, DESKTOP, janus, navigate, shoot, tab, until, visit } from "./browser.mjs";
import { assertSigned, decrypt, offerSubscription, startService } from "./pushes.mjs";

const { HOME } = process.env;
const service = await startService();

/** Gives the message to the page's service worker, taps what that shows, and returns its title. */
function tapPush(page, message) {
  const [worker] = page.context().serviceWorkers();
  return worker.evaluate(async (data) => {
    // Chromium without a desktop keeps no notification, so the tap is made from what it was given.
    const given = new Promise((resolve) => {
      registration.showNotification = async (title, options) => resolve({ title, ...options });
    });
    ExtendableEvent.prototype.waitUntil = (work) => void work.catch(() => {});
    dispatchEvent(new PushEvent("push", { data }));
    const notification = { ...(await given), close() {} };
    dispatchEvent(Object.assign(new ExtendableEvent("notificationclick"), { notification }));
    return notification.title;
  }, message);
}

await browse(async (open) => {
  const page = await open(janus("url"), DESKTOP, async (context) => {
    await offerSubscription(context, `${service.address}/push`);
    await context.addInitScript(() => {
      window.alerts = [];
      window.Notification = new Proxy(Notification, {
        construct: (_, [title]) => window.alerts.push(title) && {},
      });
    });
  });
  const devtools = await page.context().newCDPSession(page);
  await navigate(page, "Settings");
  const { errors, data } = await devtools.send("Page.getAppManifest");
  assert.deepEqual(errors, []);
  for (const { src } of JSON.parse(data).icons) {
    assert(await page.evaluate(async (name) => (await fetch(name)).ok, src), src);
  }

  assert(await button(page, "Send a test").isDisabled());
  await page.getByLabel("Notify me while this page is open").click();
  await button(page, "Push to this device").click();
  await page.getByText("this device", { exact: true }).waitFor();
  await page.getByLabel("ntfy topic").fill(`${service.address}/topic`);
  const line = `sh -c 'echo "called" > ${HOME}/called'`;
  await page.getByLabel("Command to run").fill(line);
  await button(page, "Save").click();
  await page.getByText("Saved.").waitFor();
  assert.equal(await page.getByLabel("Command to run").inputValue(), line);
  await button(page, "Send a test").click();
  await page.getByRole("region", { name: "Notifications" }).locator("pre:not(.failure)").waitFor();
  assert.equal(service.requests.length, 2);
  assert.equal(readFileSync(`${HOME}/called`, "utf8"), "called\n");

  // A save leaves a command of several lines as it is.
  const config = () => readFileSync(`${HOME}/.janus/config.yaml`, "utf8");
  writeFileSync(`${HOME}/.janus/config.yaml`, config().replace("echo ", "true\\necho "));
  await page.getByText("The command to run has several lines.").waitFor();
  await page.getByLabel("ntfy topic").fill(`${service.address}/other`);
  await button(page, "Save").click();
  await until(() => config().includes("/other"));
  assert(config().includes("true\\necho "), config());

  // The page follows the file, and keeps the phone's link out of sight until it is asked for.
  appendFileSync(
    `${HOME}/.janus/config.yaml`,
    "\ndashboard: {origin: https://janus.example.com}\nrestore: {on_start: true}\n",
  );
  await until(() => page.getByLabel("Restore stopped agents").isChecked());
  const code = page.getByRole("region", { name: "Your phone" }).locator("svg");
  assert.equal(await code.count(), 0);
  await button(page, "Show the QR code").click();
  await code.waitFor();
  await shoot(page, "notifications");

  // A request at which the person is calls nobody. The next one does, and only by the hub.
  const pushes = () => service.requests.filter(({ path }) => path === "/push");
  await visit(page, "a");
  janus("send", "a", "ask 1");
  await button(page, "Yes").click();
  await until(() => tab("a").state === "idle" && !tab("a").unread);
  await button(page, "Changes").click();
  await navigate(page, "Settings");
  await button(page, "Send a test").waitFor();
  assert.equal(pushes().length, 1);
  janus("send", "a", "ask 1");
  await until(() => pushes().length === 2);
  assert.deepEqual(await page.evaluate(() => window.alerts), []);

  // It has nothing of the request's text or of the link's key.
  const { id } = tab("a");
  await assertSigned(pushes()[1], Buffer.from(await page.evaluate(() => window.senderKey)));
  const message = decrypt(pushes()[1]);
  assert.deepEqual(JSON.parse(message), {
    title: "a needs you",
    body: "stand-in on devbox: permission",
    tag: id,
    route: `tab/${id}`,
  });

  await page.getByLabel("Include the request or the reply").click();
  await until(() => page.getByLabel("Include the request or the reply").isChecked());
  assert.equal(await tapPush(page, message), "a needs you");
  await page.locator(".own .question").getByText("Proceed?").waitFor();
  await button(page.locator(".own"), "No").click();
  await until(() => tab("a").state === "idle" && !tab("a").unread);

  await navigate(page, "Home");
  await page.getByText("Nothing needs you").waitFor();
  janus("send", "a", "ask 1");
  await until(() => pushes().length === 3);
  assert.match(JSON.parse(decrypt(pushes()[2])).body, /Proceed\?/);
});
