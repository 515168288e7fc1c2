// What a tab's state means to a person, in the same words on every page.

import type { PageTab } from "./wire/PageTab";

export type Condition = PageTab["state"] | NonNullable<PageTab["verdict"]>;

export const conditionOf = (tab: PageTab): Condition => tab.verdict ?? tab.state;

/** A reason begins with its kind, which the badge beside it has said already. */
export const reasonOf = (tab: PageTab) =>
  tab.reason?.replace(/^(permission|question|failed): /, "") ?? null;

/** Returns the one line that says most about the tab now. */
export function doingOf(tab: PageTab) {
  if (isWaitingOutOfReach(tab)) return "Was waiting for you when its machine went out of reach";
  const isReasonNews =
    tab.verdict === "failed" || !["idle", "working", "asleep"].includes(tab.state);
  return (isReasonNews ? reasonOf(tab) : null) ?? tab.activity ?? tab.reason ?? tab.task ?? "";
}

export const hasEnded = (tab: PageTab) =>
  ["asleep", "stopped", "offline", "adopted"].includes(tab.state);
export const canWake = (tab: PageTab) =>
  hasEnded(tab) && tab.state !== "adopted" && !tab.is_closing;
export const isUnseen = (tab: PageTab) => tab.unread && tab.verdict !== null;
export const hasFailed = (tab: PageTab) => tab.verdict === "failed";
export const hasProgram = (tab: PageTab) => tab.kind !== "files" && tab.kind !== "joined";

export const isWaitingOutOfReach = (tab: PageTab) =>
  tab.state === "reconnecting" && tab.last_state === "waiting";
/** A launch is at ssh, which may be asking for a passphrase in the tab's terminal. */
export const isSigningIn = (tab: PageTab) =>
  tab.state === "provisioning" && tab.reason === "signing in";

/** Returns the tabs that wait for a person, oldest first. */
export function waitingTabs(tabs: PageTab[]) {
  return tabs
    .filter((tab) => tab.state === "waiting" || isWaitingOutOfReach(tab) || isSigningIn(tab))
    .sort((one, other) => Date.parse(one.since) - Date.parse(other.since));
}

/** A project's teams stay together. */
export function byTeam(tabs: PageTab[]): PageTab[][] {
  const projects = Map.groupBy(tabs, (tab) => tab.project).values();
  return [...projects].flatMap((own) => [...Map.groupBy(own, (tab) => tab.team).values()]);
}
