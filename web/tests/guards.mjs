// Every request here goes to the test's own dashboard.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { request } from "node:http";
import { browse, button, janus, live, shows, size, tab } from "./browser.mjs";
import { BROWSER_KEYS, startService } from "./pushes.mjs";

const [full, outside] = janus("url")
  .split("\n")
  .map((link) => new URL(link));
assert.equal(outside.origin, "https://janus.example.com");
const UPGRADE = {
  connection: "upgrade",
  upgrade: "websocket",
  "sec-websocket-version": 13,
  "sec-websocket-key": "AAAAAAAAAAAAAAAAAAAAAA==",
};

function get(path, headers) {
  return new Promise((resolve, reject) => {
    const settle = (response) => resolve(response.destroy());
    request(full, { path, headers }, settle).on("upgrade", settle).on("error", reject).end();
  });
}

for (const [name, base, success] of [
  ["", {}, 200],
  ["index.js", {}, 200],
  ["socket", UPGRADE, 101],
]) {
  const status = async (headers, path = full.pathname) =>
    (await get(path + name, { ...base, origin: full.origin, ...headers })).statusCode;
  assert.equal(await status({}), success);
  assert.equal(await status({ host: outside.host, origin: outside.origin }), success);
  assert.equal(await status({}, "/"), 403);
  assert.equal(await status({}, `/${"0".repeat(32)}/`), 403);
  assert.equal(await status({ origin: "http://127.0.0.1:1" }), 403);
  assert.equal(await status({ origin: "null" }), 403);
  assert.equal(await status({ host: "other.example", origin: "http://other.example" }), 403);
  assert.equal(await status({ host: "127.0.0.1:1", origin: "http://127.0.0.1:1" }), 403);
}
assert.equal((await get(`${full.pathname}socket`, UPGRADE)).statusCode, 403);
assert.match(
  (await get(full.pathname)).headers["content-security-policy"],
  /^default-src 'none'; script-src 'self'/,
);

/** Speaks to the hub without the page's help. Returns the replies, up to `count` or the hub's hanging up. */
async function talk(page, key, terminal, messages, count) {
  const nonce = await page.evaluate(() => {
    window.raw = new WebSocket(new URL("socket", location.href).href.replace("http", "ws"));
    return new Promise((resolve) =>
      raw.addEventListener("message", ({ data }) => resolve(data), { once: true }),
    );
  });
  const proof = createHmac("sha256", key).update(`page ${full.host} ${nonce}`).digest("base64");
  return page.evaluate(
    ([signIn, messages, count]) => {
      const replies = [];
      raw.send(JSON.stringify(signIn));
      for (const each of messages)
        raw.send(typeof each === "string" ? new TextEncoder().encode(each) : JSON.stringify(each));
      return new Promise((resolve) => {
        raw.onclose = () => resolve(replies);
        raw.onmessage = ({ data }) => replies.push(String(data)) === count && resolve(replies);
      });
    },
    [{ proof, nonce: "n", terminal }, messages, count],
  );
}

const terminal = (label, typing) => ({ label, typing, size: { columns: 20, rows: 5 } });
const words = (...list) => ({ type: "words", words: list, current: "b" });
const endpoint = (await startService()).address;
const MANAGING = [
  words("close", "a"),
  words("close"),
  words("agent"),
  words("list"),
  words("url"),
  words("send", "b", "unwanted"),
  { type: "line", line: "stop-all", current: null },
  { type: "complete", line: "close " },
  { type: "suggestions" },
  { type: "files", label: "a", ask: { type: "list", path: "" } },
  { type: "read_file", label: "a", path: "README.md" },
  { type: "save_file", label: "a", path: "new", version: null, base64: "" },
  { type: "open_externally", label: "a", path: "" },
  { type: "restore_on_start", is_on: true },
  words("rename", "a", "other"),
  words("search", "unwanted"),
  { type: "search", text: "unwanted" },
  { type: "settings" },
  { type: "set_notify", ntfy: null, command: ["true"], with_text: true },
  { type: "subscribe", subscription: { endpoint, name: "A guest", ...BROWSER_KEYS } },
  { type: "unsubscribe", endpoint },
  { type: "paste_image", label: "b", kind: "png", base64: "AAAA" },
];

async function assertRefused(page, key, asks) {
  const replies = await talk(
    page,
    key,
    null,
    asks.map((ask, id) => ({ id, ask })),
    asks.length + 2,
  );
  const answers = replies
    .slice(1)
    .map((reply) => JSON.parse(reply))
    .filter((news) => news.type === "answer");
  assert.deepEqual(
    answers.map(({ answer }) => answer.type),
    asks.map(() => "failed"),
  );
}

await browse(async (open) => {
  const before = size("a");
  const [viewLink, tabLink] = [janus("url", "--view"), janus("url", "a")].map(
    (links) => new URL(links.split("\n")[0]),
  );
  const [viewKey, tabKey] = [viewLink.hash.slice(1), tabLink.hash.slice(1)];
  const viewer = await open(viewLink.href);
  await viewer.getByRole("navigation").getByText("a", { exact: true }).click();
  await live(viewer, "viewing");
  assert.equal(await button(viewer, "Typing").count(), 0);
  assert.deepEqual(await talk(viewer, tabKey, null, [], 1), [], "another link's key");
  await assertRefused(viewer, viewKey, [
    ...MANAGING,
    words("keys", "a", "unwanted"),
    { type: "seen", label: "a" },
  ]);
  assert.equal((await talk(viewer, viewKey, terminal("a", true), ["unwanted"], 2)).length, 1);
  await talk(
    viewer,
    viewKey,
    terminal("a", false),
    ["unwanted", { type: "resize", size: terminal().size }],
    3,
  );

  const guest = await open(tabLink.href);
  await live(guest, "viewing");
  assert.deepEqual(await guest.locator(".tabs .label").allInnerTexts(), ["a"]);
  await assertRefused(guest, tabKey, [
    ...MANAGING,
    ...["feed", "queue", "last_reply", "recording", "whereabouts"].map((type) => ({
      type,
      label: "b",
      after: 0,
      offset: 0,
    })),
  ]);
  assert.equal((await talk(guest, tabKey, terminal("b", false), [], 2)).length, 1);
  await talk(guest, tabKey, null, [{ id: 0, ask: words("send", "a", "echo allowed-$((1))") }], 3);
  await shows(viewer, "allowed-1");
  assert.doesNotMatch(janus("screen", "a") + janus("screen", "b"), /unwanted/);
  assert.deepEqual([size("a"), tab("b").state], [before, "idle"]);

  const onlookerLink = new URL(janus("url", "--view", "b").split("\n")[0]);
  const onlooker = await open(onlookerLink.href);
  await live(onlooker, "viewing");
  await assertRefused(onlooker, onlookerLink.hash.slice(1), [
    ...MANAGING,
    { type: "queue", label: "a" },
  ]);

  const keyless = await open(full.origin + full.pathname);
  await keyless.getByText("This link has ended").waitFor();
  janus("url", "--revoke");
  for (const page of [viewer, guest]) {
    await page.getByText("This link has ended").waitFor();
    await page.waitForFunction(() => raw.readyState === WebSocket.CLOSED);
  }
  janus("restart");
  await open(janus("url"));
  assert.equal((await get(full.pathname)).statusCode, 403);
});
