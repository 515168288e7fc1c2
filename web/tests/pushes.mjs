// A push service, an ntfy server and a browser's subscription, all standing in on loopback.

import assert from "node:assert/strict";
import { createDecipheriv, createECDH, hkdfSync, randomBytes, subtle } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

const TAG_BYTES = 16;
const DAY_SECONDS = 24 * 3600;

const browserKey = createECDH("prime256v1");
const browserPublic = browserKey.generateKeys();
const authSecret = randomBytes(16);
export const BROWSER_KEYS = {
  p256dh: browserPublic.toString("base64url"),
  auth: authSecret.toString("base64url"),
};

/** Returns its address, and each request that it has had. */
export async function startService() {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    requests.push({ path: request.url, headers: request.headers, body });
    response.writeHead(201).end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { address: `http://127.0.0.1:${server.address().port}`, requests };
}

/**
 * A test's browser has no push service, so it is given this subscription when it asks for one. The
 * key that it asked with is left in `window.senderKey`.
 */
export function offerSubscription(context, endpoint) {
  return context.addInitScript(
    (subscription) => {
      PushManager.prototype.subscribe = async ({ applicationServerKey }) => {
        window.senderKey = [...applicationServerKey];
        return { toJSON: () => subscription };
      };
    },
    { endpoint, keys: BROWSER_KEYS },
  );
}

/** Checks a push's signature as a push service does (RFC 8292). */
export async function assertSigned({ headers }, senderKey) {
  const [, token, key] = /^vapid t=([\w.-]+), ?k=([\w-]+)$/.exec(headers.authorization);
  const [header, claims, signature] = token.split(".").map((it) => Buffer.from(it, "base64url"));
  assert.deepEqual(Buffer.from(key, "base64url"), senderKey);
  assert.equal(JSON.parse(header).alg, "ES256");
  const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const sender = await subtle.importKey("raw", senderKey, algorithm, false, ["verify"]);
  const signed = Buffer.from(token.slice(0, token.lastIndexOf(".")));
  assert(await subtle.verify(algorithm, sender, signature, signed));
  const { aud, exp, sub } = JSON.parse(claims);
  const secondsLeft = exp - Date.now() / 1000;
  assert.equal(aud, `http://${headers.host}`);
  assert(secondsLeft > 0 && secondsLeft <= DAY_SECONDS);
  assert.match(sub, /^(https|mailto):/);
  assert(Number(headers.ttl) > 0);
}

/** Returns a push's text, which only the subscribed browser can read (RFC 8291). */
export function decrypt({ headers, body }) {
  assert.equal(headers["content-encoding"], "aes128gcm");
  // The body has a salt, the size of a record, a key with its length before it, and one record.
  const salt = body.subarray(0, 16);
  const senderPublic = body.subarray(21, 21 + body[20]);
  const record = body.subarray(21 + body[20]);
  assert(record.length <= body.readUInt32BE(16));

  const purpose = Buffer.concat([Buffer.from("WebPush: info\0"), browserPublic, senderPublic]);
  const secret = hkdfSync(
    "sha256",
    browserKey.computeSecret(senderPublic),
    authSecret,
    purpose,
    32,
  );
  const derive = (name, bytes) =>
    Buffer.from(hkdfSync("sha256", secret, salt, `Content-Encoding: ${name}\0`, bytes));
  const cipher = createDecipheriv("aes-128-gcm", derive("aes128gcm", 16), derive("nonce", 12));
  cipher.setAuthTag(record.subarray(-TAG_BYTES));
  const padded = Buffer.concat([cipher.update(record.subarray(0, -TAG_BYTES)), cipher.final()]);
  // The byte 2 ends the text of the last record, and only zeros may follow it.
  const end = padded.findLastIndex((byte) => byte !== 0);
  assert.equal(padded[end], 2);
  return padded.subarray(0, end).toString();
}
