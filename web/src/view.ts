// What this page shows. None of it is the hub's concern.

import type { ReactNode } from "react";
import { Cell, storedCell } from "./cell";
import { takeKey } from "./socket";
import type { Overview } from "./wire/Overview";
import type { PageTab } from "./wire/PageTab";

const readRoute = () => (location.hash.startsWith("#/") ? location.hash.slice(2) : "");

takeKey();
export const route = new Cell(readRoute());
/** The label of the tab that keys go to. Leaving a tab does not end typing in it; a reload does. */
export const typingIn = new Cell<ReadonlySet<string>>(new Set());
export const prefersChat = storedCell("chat", false, sessionStorage);
/** What each tab shows in place of its terminal or chat, by its id. */
export const panels = storedCell<Record<string, "files" | "changes" | undefined>>(
  "panels",
  {},
  sessionStorage,
);
export const dialog = new Cell<ReactNode>(null);
export const isDrawerOpen = new Cell(false);
export const theme = storedCell<"system" | "light" | "dark">("theme", "system");

addEventListener("hashchange", () => {
  takeKey();
  route.set(readRoute());
  isDrawerOpen.set(false);
});

export const tabRoute = (label: string) => `tab/${encodeURIComponent(label)}`;

/** A link to one tab opens on it. */
export function shownTab({ tabs, may_manage: mayManage }: Overview, at: string) {
  const only = !mayManage && tabs.length === 1 && at === "" ? tabs[0] : undefined;
  return only ?? tabs.find((tab) => tabRoute(tab.label) === at);
}

export function go(to: string) {
  location.hash = `/${to}`;
  route.set(to);
}

export function setTyping(label: string, isTyping: boolean) {
  const others = [...typingIn.value].filter((each) => each !== label);
  typingIn.set(new Set(isTyping ? [...others, label] : others));
}

export function openTerminal(label: string, isTyping: boolean) {
  setTyping(label, isTyping);
  prefersChat.set(false);
  panels.set({});
  go(tabRoute(label));
}

export function openChat(label: string) {
  prefersChat.set(true);
  panels.set({});
  go(tabRoute(label));
}

/** A project's teams stay together. */
export function byTeam(tabs: PageTab[]): PageTab[][] {
  const projects = Map.groupBy(tabs, (tab) => tab.project).values();
  return [...projects].flatMap((own) => [...Map.groupBy(own, (tab) => tab.team).values()]);
}

/** Oldest first. */
export function waitingTabs(tabs: PageTab[]) {
  const waiting = tabs.filter((tab) => tab.state === "waiting");
  return waiting.sort((one, other) => Date.parse(one.since) - Date.parse(other.since));
}

export const hasEnded = (tab: PageTab) =>
  ["asleep", "stopped", "offline", "adopted"].includes(tab.state);
export const isUnseen = (tab: PageTab) =>
  tab.unread && (tab.state === "idle" || tab.state === "offline");
export const hasFailed = (tab: PageTab) =>
  tab.outcome === "error" || (tab.state === "offline" && tab.exit_status !== 0);

const stemOf = (tab: PageTab) => tab.label.replace(/-\d+$/, "");
export const compareRoute = (tab: PageTab) => `compare/${encodeURIComponent(stemOf(tab))}`;

/** Returns the agents that were given one task, or forked from one another. Their labels differ only in a number. */
export function rivalsAt({ tabs }: Overview, at: string) {
  return tabs.filter(
    (tab) => tab.kind === "harness" && !tab.is_closing && compareRoute(tab) === at,
  );
}
