// One view of a tab, with its banners. The tab's own page and every pane are built around this.

import { FileDiff, Folder, type LucideIcon, MessageSquare, SquareTerminal } from "lucide-react";
import type { ReactNode } from "react";
import { useAttendance } from "../attendance";
import { useCell } from "../cell";
import { Chat } from "../chat/Chat";
import { Changes } from "../files/Changes";
import { Navigator } from "../files/Navigator";
import { Button, Switch } from "../parts";
import { Request } from "../Request";
import { isSigningIn } from "../status";
import { TerminalView } from "../terminal/TerminalView";
import { setTyping, typingIn, type View, viewsOf } from "../view";
import type { Overview } from "../wire/Overview";
import type { PageTab } from "../wire/PageTab";
import { StateBanner } from "./Notices";

const VIEWS: Record<View, { name: string; icon: LucideIcon }> = {
  terminal: { name: "Terminal", icon: SquareTerminal },
  chat: { name: "Chat", icon: MessageSquare },
  changes: { name: "Changes", icon: FileDiff },
  files: { name: "Files", icon: Folder },
};

export interface ViewChoice {
  tab: PageTab;
  overview: Overview;
  view: View;
  onView(view: View): void;
}

export function ViewSwitch({ tab, overview, view, onView }: ViewChoice) {
  const offered = viewsOf(tab, overview.may_manage);
  if (offered.length === 1) return null;
  return (
    <div className="switch views">
      {offered.map((each) => {
        const { name, icon: Icon } = VIEWS[each];
        return (
          <Button
            key={each}
            title={name}
            aria-label={name}
            aria-pressed={each === view}
            onClick={() => onView(each)}
          >
            <Icon size={15} /> <span>{name}</span>
          </Button>
        );
      })}
    </div>
  );
}

/** `place` is this view's name in `typingIn`, and `controls` begin its toolbar. */
export function TabView(props: ViewChoice & { place: string; controls?: ReactNode }) {
  const { tab, overview, view, place, controls } = props;
  const { may_type: mayType, may_manage: mayManage } = overview;
  const isTyping = useCell(typingIn).has(place) && mayType;
  useAttendance(tab, mayType);

  const banner = <StateBanner tab={tab} mayManage={mayManage} />;
  if (view === "terminal") {
    const typing = mayType && (
      <Switch
        off="View only"
        on="Typing"
        isOn={isTyping}
        onChange={(isOn) => setTyping(place, isOn)}
      />
    );
    // The link's banner comes and goes while the agent runs, and so must not take a row.
    const isPassing = tab.state === "reconnecting";
    return (
      <>
        {!isPassing && banner}
        <TerminalView
          id={tab.id}
          isTyping={isTyping}
          mayType={mayType}
          banner={isPassing && banner}
          controls={
            <>
              {controls}
              {typing}
            </>
          }
        />
        {!isTyping && mayType && tab.state === "waiting" && tab.request && (
          <div className="chat-end">
            <div className="card waiting">
              <Request tab={tab} mayAnswer />
            </div>
          </div>
        )}
      </>
    );
  }
  const toolbar = controls && <div className="toolbar">{controls}</div>;
  if (view === "chat") {
    return (
      <>
        {banner}
        {toolbar}
        {isSigningIn(tab) && (
          <Waits
            text="ssh may be asking for a passphrase."
            onShow={() => props.onView("terminal")}
          />
        )}
        <Chat tab={tab} mayType={mayType} />
      </>
    );
  }
  return (
    <>
      {toolbar}
      {tab.state === "reconnecting" && banner}
      {tab.state === "waiting" && (
        <Waits
          text={`${tab.label} waits for you: ${tab.reason}`}
          onShow={() => props.onView(tab.request && tab.has_chat ? "chat" : "terminal")}
        />
      )}
      {view === "changes" ? <Changes tab={tab} /> : <Navigator tab={tab} />}
    </>
  );
}

function Waits({ text, onShow }: { text: string; onShow(): void }) {
  return (
    <div className="banner waiting">
      <p className="grow clip">{text}</p>
      <Button onClick={onShow}>Show the request</Button>
    </div>
  );
}
