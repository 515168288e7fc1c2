import { heldNumber } from "../NotificationFeed";
import { isSigningIn, isUnseen, waitingTabs } from "../status";
import type { Overview } from "../wire/Overview";

/** Returns what needs a person: tabs that wait, messages that are held, and unseen results. */
export function needsOf({ tabs, notifications }: Overview) {
  return {
    waiting: waitingTabs(tabs),
    held: notifications.filter(heldNumber),
    unseen: tabs.filter(isUnseen),
  };
}

/** Most sign-ins ask nothing and are over in a moment, so the page's title leaves them out. */
export function countNeeds(overview: Overview) {
  const { waiting, held, unseen } = needsOf(overview);
  return waiting.filter((tab) => !isSigningIn(tab)).length + held.length + unseen.length;
}
