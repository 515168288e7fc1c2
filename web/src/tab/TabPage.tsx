import { useEffect } from "react";
import { useCell } from "../cell";
import { Dock } from "../Dock";
import { isSigningIn } from "../status";
import { isPhone, panels, prefersChat, setTyping, setView, type View, viewOf } from "../view";
import type { Overview } from "../wire/Overview";
import type { PageTab } from "../wire/PageTab";
import { Header } from "./Header";
import { Notices, Refusals } from "./Notices";
import { Preview } from "./Ports";
import { TabView, ViewSwitch } from "./TabView";

export function TabPage({ tab, overview }: { tab: PageTab; overview: Overview }) {
  const isOnPhone = useCell(isPhone);
  const panel = useCell(panels)[tab.id];
  useCell(prefersChat);
  const view = viewOf(tab, overview.may_manage);
  // No agent runs yet that typing could resize, and ssh's question needs the keyboard.
  const isAtSsh = isSigningIn(tab);
  useEffect(() => {
    if (isAtSsh) setTyping(tab.id, true);
  }, [isAtSsh, tab.id]);
  // Choosing the open panel once more returns to the terminal or the chat.
  const onView = (chosen: View) =>
    chosen === panel
      ? panels.set({ ...panels.value, [tab.id]: undefined })
      : setView(tab.id, chosen);
  const choice = { tab, overview, view, onView };
  const isConversation = view === "terminal" || view === "chat";
  const views = <ViewSwitch {...choice} />;
  return (
    <>
      <Header tab={tab} overview={overview} />
      {isConversation && (
        <>
          <Refusals tab={tab} mayManage={overview.may_manage} />
          <Notices tab={tab} overview={overview} />
        </>
      )}
      <div className="beside">
        <div className="own">
          <TabView {...choice} place={tab.id} controls={!isOnPhone && views} />
        </div>
        {isConversation && <Preview tab={tab} />}
      </div>
      {isOnPhone && <Dock>{views}</Dock>}
    </>
  );
}
