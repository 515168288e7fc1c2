// All take Alt+Shift, which the browser and the agent CLIs leave alone.

import { LaunchForm } from "./dialogs/LaunchForm";
import { overview } from "./hub";
import {
  byTeam,
  dialog,
  go,
  openTerminal,
  prefersChat,
  route,
  shownTab,
  tabRoute,
  typingIn,
  waitingTabs,
} from "./view";
import type { PageTab } from "./wire/PageTab";

const tabs = () => byTeam(overview.value?.tabs ?? []).flat();
const isShown = (tab: PageTab) => overview.value && tab === shownTab(overview.value, route.value);

function step(among: PageTab[], by: 1 | -1) {
  const index = among.findIndex(isShown);
  const next = among.at(index < 0 ? Math.min(by, 0) : (index + by) % among.length);
  if (next) go(tabRoute(next.label));
}

function toggleTyping() {
  const label = tabs().find(isShown)?.label;
  if (label) openTerminal(label, !typingIn.value.has(label));
}

const focus = (selector: string) => document.querySelector<HTMLElement>(selector)?.focus();
const launch = () => overview.value?.may_manage && dialog.set(<LaunchForm />);

export const SHORTCUTS: [code: string, name: string, does: string, act: () => unknown][] = [
  ["ArrowDown", "↓", "Next tab", () => step(tabs(), 1)],
  ["ArrowUp", "↑", "Previous tab", () => step(tabs(), -1)],
  ["KeyW", "W", "Next tab that waits", () => step(waitingTabs(tabs()), 1)],
  ["KeyH", "H", "Home", () => go("")],
  ["KeyK", "K", "Command bar", () => focus("#command, .toolbar button")],
  ["KeyN", "N", "New tab", launch],
  ["KeyY", "Y", "View only or typing", toggleTyping],
  ["KeyC", "C", "Terminal or chat", () => prefersChat.set(!prefersChat.value)],
  ["KeyF", "F", "Find in the terminal", () => focus("#find")],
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
