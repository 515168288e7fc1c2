import { Menu, X } from "lucide-react";
import { useEffect } from "react";
import { CommandBar } from "./CommandBar";
import { Compare } from "./Compare";
import { useCell } from "./cell";
import { Home } from "./Home";
import { connection, overview } from "./hub";
import { NotificationFeed } from "./NotificationFeed";
import { currentToast } from "./notifications";
import { IconButton } from "./parts";
import { Schedules } from "./Schedules";
import { Settings } from "./Settings";
import { Sidebar } from "./Sidebar";
import { TabPage } from "./TabPage";
import {
  dialog,
  isDrawerOpen,
  isUnseen,
  rivalsAt,
  route,
  shownTab,
  theme,
  typingIn,
  waitingTabs,
} from "./view";

export function App() {
  const [all, link, at] = [useCell(overview), useCell(connection), useCell(route)];
  const [openDialog, shownToast, colours, typedIn] = [
    useCell(dialog),
    useCell(currentToast),
    useCell(theme),
    useCell(typingIn),
  ];
  const tabs = all?.tabs ?? [];
  const count = waitingTabs(tabs).length + tabs.filter(isUnseen).length;
  useEffect(() => {
    document.title = count ? `(${count}) Janus` : "Janus";
    document.documentElement.style.colorScheme = colours === "system" ? "" : colours;
  }, [count, colours]);

  if (link === "ended") {
    return (
      <main className="page notice-page">
        <h1>This link has ended</h1>
        <p>
          It was revoked, or copied without its key. Run <code>janus url</code> for a new one.
        </p>
      </main>
    );
  }
  if (!all) return <main className="page notice-page muted">Connecting to Janus…</main>;

  const tab = shownTab(all, at);
  const rivals = all.may_manage ? rivalsAt(all, at) : [];
  let content = <Home overview={all} />;
  if (tab) content = <TabPage key={tab.id} tab={tab} overview={all} />;
  else if (rivals.length > 0) content = <Compare rivals={rivals} />;
  else if (at === "settings") content = <Settings overview={all} />;
  else if (at === "notifications") content = <NotificationFeed overview={all} />;
  else if (at === "schedules") content = <Schedules schedules={all.schedules} />;
  // While anything is animated, Chromium holds a key's echo back for a frame.
  const isStill = tab && typedIn.has(tab.label);
  return (
    <div className={isStill ? "app still" : "app"}>
      <Sidebar overview={all} current={tab} count={count} />
      <main>
        <div className={all.may_manage ? "top" : "top phone-only"}>
          <IconButton
            icon={Menu}
            name="Tabs"
            className={`phone-only ${count ? "marked" : ""}`}
            onClick={() => isDrawerOpen.set(true)}
          />
          {all.may_manage && <CommandBar current={tab?.label ?? null} />}
        </div>
        {link === "down" && (
          <p className="banner waiting" role="status">
            Reconnecting to Janus… Your agents keep working. Keys are not sent meanwhile.
          </p>
        )}
        {content}
      </main>
      {openDialog}
      {shownToast && (
        <div className={`toast ${shownToast.tone}`} role="alert">
          <p>{shownToast.text}</p>
          <IconButton icon={X} name="Dismiss" onClick={() => currentToast.set(null)} />
        </div>
      )}
    </div>
  );
}
