// All take Alt+Shift, which the browser and the agent CLIs leave alone.

import { openLaunchForm } from "./dialogs/LaunchForm";
import { overview } from "./hub";
import { byTeam, waitingTabs } from "./status";
import {
  dialog,
  go,
  openTerminal,
  route,
  setTyping,
  setView,
  shownTab,
  tabRoute,
  typingIn,
  viewOf,
} from "./view";
import { activePane } from "./wall/Pane";
import type { PageTab } from "./wire/PageTab";

const tabs = () => byTeam(overview.value?.tabs ?? []).flat();
const isShown = (tab: PageTab) => overview.value && tab === shownTab(overview.value, route.value);

function step(among: PageTab[], by: 1 | -1) {
  const index = among.findIndex(isShown);
  const next = among.at(index < 0 ? Math.min(by, 0) : (index + by) % among.length);
  if (next) go(tabRoute(next.id));
}

function toggleTyping() {
  const id = tabs().find(isShown)?.id;
  const pane = activePane.value;
  if (id) openTerminal(id, !typingIn.value.has(id));
  else if (pane) setTyping(pane, !typingIn.value.has(pane));
}

function toggleChat() {
  const tab = tabs().find(isShown);
  if (tab) setView(tab.id, viewOf(tab, false) === "chat" ? "terminal" : "chat");
}

const focus = (selector: string) => document.querySelector<HTMLElement>(selector)?.focus();
const launch = () => overview.value?.may_manage && openLaunchForm();

export const SHORTCUTS: [code: string, name: string, does: string, act: () => unknown][] = [
  ["ArrowDown", "↓", "Next tab", () => step(tabs(), 1)],
  ["ArrowUp", "↑", "Previous tab", () => step(tabs(), -1)],
  ["KeyW", "W", "Next tab that waits", () => step(waitingTabs(tabs()), 1)],
  ["KeyH", "H", "Home", () => go("")],
  ["KeyA", "A", "All tabs, on the wall", () => go("wall")],
  ["KeyD", "D", "Split", () => go("split")],
  ["KeyS", "S", "Search the conversations", () => go("search")],
  ["KeyK", "K", "Command bar", () => focus("#command, .toolbar button")],
  ["KeyN", "N", "New tab", launch],
  ["KeyY", "Y", "View only or typing", toggleTyping],
  ["KeyC", "C", "Terminal or chat", toggleChat],
  ["KeyF", "F", "Find in the terminal", () => focus(".pane.active .find input, .own .find input")],
];

addEventListener(
  "keydown",
  (event) => {
    const found = SHORTCUTS.find(([code]) => code === event.code);
    if (
      !found ||
      !event.altKey ||
      !event.shiftKey ||
      event.ctrlKey ||
      event.metaKey ||
      dialog.value
    )
      return;
    event.preventDefault();
    event.stopPropagation();
    found[3]();
  },
  { capture: true },
);
