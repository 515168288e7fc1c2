// What this page shows. None of it is the hub's concern.
//
// Everything here names a tab by its id, since a label can change or pass to another tab.

import type { ReactNode } from "react";
import { Cell, storedCell } from "./cell";
import { overview } from "./hub";
import { takeKey } from "./socket";
import type { Overview } from "./wire/Overview";
import type { PageTab } from "./wire/PageTab";

/** A tab that a command has opened is listed well within this time, unless it has closed again. */
const LISTING_PATIENCE_MS = 10_000;

export type View = "terminal" | "chat" | "changes" | "files";

const readRoute = () => (location.hash.startsWith("#/") ? location.hash.slice(2) : "");

takeKey();
export const route = new Cell(readRoute());
/**
 * The terminals that take keys: a tab's id for its own page, or a pane's key. Leaving a tab does
 * not end typing in it; a reload does.
 */
export const typingIn = new Cell<ReadonlySet<string>>(new Set());
/** It is null until the person has chosen. A phone then shows agents as chats. */
export const prefersChat = storedCell<boolean | null>("chat", null, sessionStorage);
/** What each tab shows in place of its terminal or chat, by its id. */
export const panels = storedCell<Record<string, "files" | "changes" | undefined>>(
  "panels",
  {},
  sessionStorage,
);
export const dialog = new Cell<ReactNode>(null);
export const isDrawerOpen = new Cell(false);
export const theme = storedCell<"system" | "light" | "dark">("theme", "system");

const narrow = matchMedia("(max-width: 760px)");
export const isPhone = new Cell(narrow.matches);
narrow.addEventListener("change", () => isPhone.set(narrow.matches));

export const isVisible = new Cell(!document.hidden);
document.addEventListener("visibilitychange", () => isVisible.set(!document.hidden));

addEventListener("hashchange", () => {
  takeKey();
  route.set(readRoute());
  isDrawerOpen.set(false);
});

/** A label serves too, and gives way to the id as soon as the address is opened. */
export const tabRoute = (id: string) => `tab/${encodeURIComponent(id)}`;

function pinRouteToId() {
  const named = overview.value?.tabs.findLast((tab) => tabRoute(tab.label) === route.value);
  if (!named || named.label === named.id) return;
  history.replaceState(null, "", `#/${tabRoute(named.id)}`);
  route.set(tabRoute(named.id));
}
route.subscribe(pinRouteToId);
overview.subscribe(pinRouteToId);

/** A link to one tab opens on it. */
export function shownTab({ tabs, may_manage: mayManage }: Overview, at: string) {
  const only = !mayManage && tabs.length === 1 && at === "" ? tabs[0] : undefined;
  return only ?? tabs.find((tab) => tabRoute(tab.id) === at);
}

/** The answer to a launch may come before the news of its tab. */
export function whenListed(label: string, act: (tab: PageTab) => void) {
  const stop = overview.subscribe(look);
  setTimeout(stop, LISTING_PATIENCE_MS);
  function look() {
    const named = overview.value?.tabs.filter((tab) => [tab.label, tab.id].includes(label));
    const tab = named?.find((each) => !each.is_closing) ?? named?.[0];
    if (!tab) return;
    stop();
    act(tab);
  }
  look();
}

export function go(to: string) {
  location.hash = `/${to}`;
  route.set(to);
  isDrawerOpen.set(false);
}

export function setTyping(place: string, isTyping: boolean) {
  const others = [...typingIn.value].filter((each) => each !== place);
  typingIn.set(new Set(isTyping ? [...others, place] : others));
}

/** Returns the views that the tab has, its main one first. */
export function viewsOf(tab: PageTab, mayManage: boolean): [View, ...View[]] {
  if (tab.kind === "joined") return ["chat"];
  // A closing tab and a navigator wait only for ssh, whose questions are in the terminal.
  if (tab.is_closing) return ["terminal"];
  if (tab.kind === "files") {
    return mayManage && tab.state !== "waiting" ? ["files", "changes"] : ["terminal"];
  }
  const chat: View[] = tab.has_chat ? ["chat"] : [];
  const folder: View[] = mayManage ? ["changes", "files"] : [];
  return ["terminal", ...chat, ...folder];
}

/** Returns what the tab's own page shows. */
export function viewOf(tab: PageTab, mayManage: boolean): View {
  const offered = viewsOf(tab, mayManage);
  const wantsChat = prefersChat.value ?? (isPhone.value && tab.kind === "harness");
  const wanted = [panels.value[tab.id], wantsChat ? "chat" : undefined] as const;
  return wanted.find((view) => view && offered.includes(view)) ?? offered[0];
}

export function setView(id: string, view: View) {
  const isPanel = view === "files" || view === "changes";
  if (!isPanel) prefersChat.set(view === "chat");
  panels.set({ ...panels.value, [id]: isPanel ? view : undefined });
}

export function openTerminal(id: string, isTyping: boolean) {
  setTyping(id, isTyping);
  setView(id, "terminal");
  go(tabRoute(id));
}

export function openChat(id: string) {
  setView(id, "chat");
  go(tabRoute(id));
}

/** Follows a notification. The terminal and the chat both show a request, so a panel makes way. */
export function openRequest(to: string) {
  const tab = overview.value && shownTab(overview.value, to);
  if (tab) panels.set({ ...panels.value, [tab.id]: undefined });
  dialog.set(null);
  go(to);
}

const stemOf = (tab: PageTab) => tab.label.replace(/-\d+$/, "");
export const compareRoute = (tab: PageTab) => `compare/${encodeURIComponent(stemOf(tab))}`;

/**
 * Returns the agents that were given one task, or forked from one another. Their labels differ
 * only in a number.
 */
export function rivalsAt({ tabs }: Overview, at: string) {
  return tabs.filter(
    (tab) => tab.kind === "harness" && !tab.is_closing && compareRoute(tab) === at,
  );
}
