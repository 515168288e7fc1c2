import { X } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { CommandBar } from "./CommandBar";
import { Compare } from "./Compare";
import { useCell } from "./cell";
import { PagesDock } from "./Dock";
import { EndedLink } from "./EndedLink";
import { Home } from "./home/Home";
import { countNeeds } from "./home/needs";
import { connection, overview } from "./hub";
import { NotificationFeed } from "./NotificationFeed";
import { currentToast } from "./notifications";
import { IconButton } from "./parts";
import { Schedules } from "./Schedules";
import { SearchPage } from "./Search";
import { Sidebar } from "./Sidebar";
import { Settings } from "./settings/Settings";
import { TabPage } from "./tab/TabPage";
import { dialog, isPhone, rivalsAt, route, shownTab, tabRoute, theme, typingIn } from "./view";
import { activePane } from "./wall/Pane";
import { Split } from "./wall/Split";
import { Wall } from "./wall/Wall";
import type { Overview } from "./wire/Overview";

/** Returns the page at a route that is no tab's, if there is one. */
function pageAt(at: string, all: Overview): ReactNode {
  const rivals = all.may_manage ? rivalsAt(all, at) : [];
  if (rivals.length > 0) return <Compare rivals={rivals} />;
  if (at === "wall") return <Wall overview={all} />;
  if (at === "split") return <Split overview={all} />;
  if (at === "search" && all.may_manage) return <SearchPage tabs={all.tabs} />;
  if (at === "settings") return <Settings mayManage={all.may_manage} />;
  if (at === "notifications") return <NotificationFeed overview={all} />;
  if (at === "schedules") return <Schedules schedules={all.schedules} />;
  return null;
}

export function App() {
  const all = useCell(overview);
  const link = useCell(connection);
  const colours = useCell(theme);
  const count = all ? countNeeds(all) : 0;
  useEffect(() => {
    document.title = count ? `(${count}) Janus` : "Janus";
    document.documentElement.style.colorScheme = colours === "system" ? "" : colours;
  }, [count, colours]);

  if (link === "ended") return <EndedLink />;
  if (!all) return <main className="page notice-page muted">Connecting to Janus…</main>;
  return <Dashboard all={all} count={count} />;
}

function Dashboard({ all, count }: { all: Overview; count: number }) {
  const at = useCell(route);
  const isOnPhone = useCell(isPhone);
  const pane = useCell(activePane);
  const tab = shownTab(all, at);
  const content = tab ? <TabPage key={tab.id} tab={tab} overview={all} /> : pageAt(at, all);
  // Home stands in for any route that leads nowhere, such as that of a tab which has closed.
  let page = content ? at : "";
  if (tab) page = tabRoute(tab.id);
  // While anything is animated, Chromium holds a key's echo back for a frame.
  const isStill = useCell(typingIn).has(tab?.id ?? pane ?? "");
  return (
    <div className={isStill ? "app still" : "app"}>
      <Sidebar overview={all} page={page} count={count} />
      <main>
        {all.may_manage && (!isOnPhone || page === "") && (
          <div className="top">
            <CommandBar current={tab?.id ?? null} />
          </div>
        )}
        <ConnectionBanner />
        {content ?? <Home overview={all} />}
        {isOnPhone && !tab && <PagesDock page={page} mayManage={all.may_manage} />}
      </main>
      {useCell(dialog)}
      <Toast />
    </div>
  );
}

function ConnectionBanner() {
  const link = useCell(connection);
  if (link === "up") return null;
  return (
    <p className="banner waiting connection" role="status">
      {link === "stopped"
        ? "Janus was stopped. Run janus in a terminal to start it again."
        : "Reconnecting to Janus… What you see may be out of date, and keys are not sent."}
    </p>
  );
}

function Toast() {
  const shown = useCell(currentToast);
  return (
    shown && (
      <div className={`toast ${shown.tone}`} role="alert">
        <p>{shown.text}</p>
        <IconButton icon={X} name="Dismiss" onClick={() => currentToast.set(null)} />
      </div>
    )
  );
}
