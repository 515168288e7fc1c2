// This browser's subscription to the hub's pushes, which reach it while the page is closed.

import { fromBase64 } from "./base64";
import { storedCell } from "./cell";
import { ask } from "./hub";
import { openRequest } from "./view";

const BROWSERS = { Edg: "Edge", Firefox: "Firefox", Chrome: "Chrome", Safari: "Safari" };
const SYSTEMS = ["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"];

/** A subscription belongs to one link, as its service worker does. */
export const pushEndpoint = storedCell<string | null>(`push ${location.pathname}`, null);
export const canPush = "serviceWorker" in navigator && "PushManager" in window;

// The service worker names the route of a notification that was tapped.
if (canPush) {
  navigator.serviceWorker.onmessage = ({ data }: MessageEvent<string>) => openRequest(data);
}

function deviceName() {
  const isNamed = (name: string) => navigator.userAgent.includes(name);
  const browser = Object.entries(BROWSERS).find(([mark]) => isNamed(mark))?.[1] ?? "A browser";
  return [browser, SYSTEMS.find(isNamed)].filter(Boolean).join(" on ");
}

/** Throws an error that says what to do if the person has not allowed notifications. */
export async function requirePermission() {
  if ("Notification" in window && (await Notification.requestPermission()) === "granted") return;
  throw new Error(
    "The browser blocks notifications from this page. Allow them in its site settings.",
  );
}

/** `key` is the hub's public key, in base64url. */
export async function subscribe(key: string) {
  await requirePermission();
  await navigator.serviceWorker.register("service-worker.js");
  const { pushManager } = await navigator.serviceWorker.ready;
  // An earlier subscription may be for another key.
  await (await pushManager.getSubscription())?.unsubscribe();
  const applicationServerKey = fromBase64(key.replaceAll("-", "+").replaceAll("_", "/"));
  const subscription = await pushManager
    .subscribe({ userVisibleOnly: true, applicationServerKey })
    .catch((error: Error) => {
      throw new Error(`This browser's push service refused: ${error.message}. ntfy needs none.`);
    });
  const { endpoint = "", keys: { p256dh = "", auth = "" } = {} } = subscription.toJSON();
  const answer = await ask({
    type: "subscribe",
    subscription: { endpoint, name: deviceName(), p256dh, auth },
  });
  if (answer.type !== "failed") pushEndpoint.set(endpoint);
  return answer;
}

export async function unsubscribe(endpoint: string) {
  const answer = await ask({ type: "unsubscribe", endpoint });
  if (answer.type !== "failed" && endpoint === pushEndpoint.value) {
    pushEndpoint.set(null);
    await (await navigator.serviceWorker.getRegistration())?.unregister();
  }
  return answer;
}
