// The feed of what happened while this page was open, toasts, and the browser's own notifications.

import { Cell, storedCell } from "./cell";
import { overview } from "./hub";
import { go, hasFailed, isUnseen, route, setTyping, tabRoute } from "./view";
import type { Overview } from "./wire/Overview";

const MAX_NOTES = 200;
const MAX_NOTE_CHARS = 1000;
const TOAST_MS = 4000;

type Tone = "plain" | "waiting" | "error";
export interface Note {
  id: string;
  at: string;
  tone: Tone;
  text: string;
  label?: string;
}

export const notes = storedCell<Note[]>("notes", [], sessionStorage);
export const currentToast = new Cell<Note | null>(null);
export const wantsAlerts = storedCell("alerts", false);

function note(text: string, tone: Tone, label?: string): Note {
  return { id: crypto.randomUUID(), at: new Date().toISOString(), tone, text, label };
}

function keep(added: Note) {
  notes.set(
    [{ ...added, text: added.text.slice(0, MAX_NOTE_CHARS) }, ...notes.value].slice(0, MAX_NOTES),
  );
}

/** An error stays until it is dismissed, and is kept in the feed. */
export function toast(text: string, tone: Tone) {
  const shown = note(text, tone);
  currentToast.set(shown);
  if (tone === "error") keep(shown);
  else setTimeout(() => currentToast.value === shown && currentToast.set(null), TOAST_MS);
}

function announce(label: string, text: string, tone: Tone) {
  keep(note(text, tone, label));
  const isWatched = document.hasFocus() && route.value === tabRoute(label);
  if (!wantsAlerts.value || isWatched || Notification.permission !== "granted") return;
  try {
    new Notification(label, { body: text, tag: label }).onclick = () => {
      focus();
      go(tabRoute(label));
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
    earlier.delete(tab.id);
    const isNew = was?.state !== tab.state || was.request?.id !== tab.request?.id;
    if (isNew && tab.state === "waiting")
      announce(tab.label, tab.reason ?? "Waits for you.", "waiting");
    else if (was && (was.state === "working" || !was.unread) && isUnseen(tab)) {
      if (hasFailed(tab)) announce(tab.label, tab.reason ?? "The turn failed.", "error");
      else announce(tab.label, was.since === tab.since ? "Has a message." : "Finished.", "plain");
    }
    for (const notice of tab.notices) {
      if (!was?.notices.includes(notice)) keep(note(notice, "plain", tab.label));
    }
  }
  const known = new Set(before.notifications.map((each) => each.at));
  const news = now.notifications.findLast((each) => !known.has(each.at));
  if (news) toast(`${news.from} has something for you in Notifications.`, "plain");
  // A later tab with the same label must open view only.
  for (const gone of earlier.values()) setTyping(gone.label, false);
  for (const tab of now.closed) {
    if (before.closed.some((known) => known.closed === tab.closed)) continue;
    announce(tab.label, tab.failure ?? tab.rescue.join("\n"), tab.failure ? "error" : "plain");
  }
}

let last: Overview | null = null;
overview.subscribe(() => {
  if (last && overview.value) compare(last, overview.value);
  last = overview.value;
});
