// The feed of what happened while this page was open, toasts, and the browser's own notifications.

import { isInSight } from "./attendance";
import { Cell, storedCell } from "./cell";
import { overview } from "./hub";
import { pushEndpoint } from "./push";
import { hasFailed, isUnseen } from "./status";
import { openRequest, tabRoute } from "./view";
import type { Overview } from "./wire/Overview";

const MAX_NOTES = 200;
const MAX_NOTE_CHARS = 1000;
const TOAST_MS = 4000;
const LONG_TOAST_MS = 12_000;

type Tone = "plain" | "waiting" | "error";
/** The label is the one that the tab had then. */
type Subject = { id: string; label: string };
export interface Note {
  id: string;
  at: string;
  tone: Tone;
  text: string;
  tab?: Subject;
}

export const notes = storedCell<Note[]>("notes", [], sessionStorage);
export const currentToast = new Cell<Note | null>(null);
export const wantsAlerts = storedCell("alerts", false);

function note(text: string, tone: Tone, about?: Subject): Note {
  const tab = about && { id: about.id, label: about.label };
  return { id: crypto.randomUUID(), at: new Date().toISOString(), tone, text, tab };
}

function keep(added: Note) {
  notes.set(
    [{ ...added, text: added.text.slice(0, MAX_NOTE_CHARS) }, ...notes.value].slice(0, MAX_NOTES),
  );
}

/** An error or a report of several lines stays longer. An error is also kept in the feed. */
export function toast(text: string, tone: Tone) {
  const shown = note(text, tone);
  currentToast.set(shown);
  if (tone === "error") keep(shown);
  const hide = () => currentToast.value === shown && currentToast.set(null);
  setTimeout(hide, tone === "error" || text.includes("\n") ? LONG_TOAST_MS : TOAST_MS);
}

function announce(tab: Subject, text: string, tone: Tone) {
  keep(note(text, tone, tab));
  const isWatched = document.hasFocus() && isInSight(tab.id);
  // A browser that gets pushes hears of the same event from the hub.
  if (!wantsAlerts.value || isWatched || pushEndpoint.value) return;
  if (Notification.permission !== "granted") return;
  try {
    new Notification(tab.label, { body: text, tag: tab.id }).onclick = () => {
      focus();
      openRequest(tabRoute(tab.id));
    };
  } catch {
    wantsAlerts.set(false);
    toast("This browser does not let a page notify you, so that is now off.", "error");
  }
}

function compare(before: Overview, now: Overview) {
  const earlier = new Map(before.tabs.map((tab) => [tab.id, tab]));
  for (const tab of now.tabs) {
    const was = earlier.get(tab.id);
    // A request that outlasts a dropped link is no news when the link returns.
    const isNew =
      was?.last_state !== tab.state ||
      (was.state === "waiting" && was.request?.id !== tab.request?.id);
    if (isNew && tab.state === "waiting") announce(tab, tab.reason ?? "Waits for you.", "waiting");
    else if (was && (was.state === "working" || !was.unread) && isUnseen(tab)) {
      if (hasFailed(tab)) announce(tab, tab.reason ?? "The turn failed.", "error");
      else announce(tab, was.since === tab.since ? "Has a message." : "Finished.", "plain");
    }
    for (const notice of tab.notices) {
      if (!was?.notices.includes(notice)) keep(note(notice, "plain", tab));
    }
  }
  const known = new Set(before.notifications.map((each) => each.at));
  const news = now.notifications.findLast((each) => !known.has(each.at));
  if (news) toast(`${news.from} has something for you in Notifications.`, "plain");
  for (const tab of now.closed) {
    if (before.closed.some((known) => known.closed === tab.closed)) continue;
    const report = tab.failure ?? tab.rescue.join("\n");
    if (report) announce(tab, report, tab.failure ? "error" : "plain");
  }
}

let last: Overview | null = null;
overview.subscribe(() => {
  if (last && overview.value) compare(last, overview.value);
  last = overview.value;
});
