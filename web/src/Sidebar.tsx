import { Bell, CalendarClock, House, Plus, Settings, Sun } from "lucide-react";
import { memo, type ReactNode } from "react";
import { run } from "./actions";
import { useCell } from "./cell";
import { LaunchForm } from "./dialogs/LaunchForm";
import { ProgressBar } from "./Progress";
import { Dot, HostChip, IconButton } from "./parts";
import { byTeam, dialog, hasEnded, isDrawerOpen, route, tabRoute } from "./view";
import type { Overview } from "./wire/Overview";
import type { PageTab } from "./wire/PageTab";

const PAGES = ["schedules", "notifications", "settings"];

function Item({
  to,
  isCurrent,
  children,
}: {
  to: string;
  isCurrent: boolean;
  children: ReactNode;
}) {
  return (
    <a
      className="item"
      href={`#/${to}`}
      aria-current={isCurrent ? "page" : undefined}
      onClick={(event) => {
        isDrawerOpen.set(false);
        // The browser takes a frame or two to tell of the new address.
        if (!(event.ctrlKey || event.metaKey || event.shiftKey)) route.set(to);
      }}
    >
      {children}
    </a>
  );
}

/** Drawn again only when its own tab changes, since there may be hundreds. */
const TabRow = memo(
  ({ tab, isCurrent, mayManage }: { tab: PageTab; isCurrent: boolean; mayManage: boolean }) => (
    <div className="tab-row">
      <Item to={tabRoute(tab.label)} isCurrent={isCurrent}>
        <Dot tab={tab} />
        <span className="grow clip">{tab.label}</span>
        {tab.unread && !isCurrent && <span className="unread">new</span>}
        {tab.progress && <ProgressBar progress={tab.progress} />}
        {tab.ports[0] && <span className="muted port">:{tab.ports[0].port}</span>}
        <HostChip tab={tab} />
      </Item>
      {mayManage && tab.role && hasEnded(tab) && tab.state !== "adopted" && !tab.is_closing && (
        <IconButton icon={Sun} name={`Wake ${tab.label}`} onClick={() => run("wake", tab.label)} />
      )}
    </div>
  ),
);

export function Sidebar({
  overview,
  current,
  count,
}: {
  overview: Overview;
  current?: PageTab;
  count: number;
}) {
  const [at, isOpen] = [useCell(route), useCell(isDrawerOpen)];
  return (
    <>
      {isOpen && (
        <button
          type="button"
          className="scrim"
          aria-label="Hide tabs"
          onClick={() => isDrawerOpen.set(false)}
        />
      )}
      <nav className={isOpen ? "sidebar open" : "sidebar"}>
        <div className="brand">
          <img src="icon.svg" alt="" width={22} height={22} />
          <strong className="grow">Janus</strong>
          {overview.may_manage && (
            <IconButton icon={Plus} name="New tab" onClick={() => dialog.set(<LaunchForm />)} />
          )}
        </div>
        <Item to="" isCurrent={!current && !PAGES.includes(at)}>
          <House size={16} />
          <span className="grow">Home</span>
          {count > 0 && <span className="count">{count}</span>}
        </Item>
        <div className="tabs">
          {byTeam(overview.tabs).map((tabs) => (
            <section key={`${tabs[0]?.project} ${tabs[0]?.team}`} aria-label={tabs[0]?.team}>
              <h2 title={tabs[0]?.project}>{tabs[0]?.team}</h2>
              {tabs.map((tab) => (
                <TabRow
                  key={tab.id}
                  tab={tab}
                  isCurrent={tab === current}
                  mayManage={overview.may_manage}
                />
              ))}
            </section>
          ))}
        </div>
        {overview.schedules.length > 0 && (
          <Item to="schedules" isCurrent={at === "schedules"}>
            <CalendarClock size={16} /> Schedules
          </Item>
        )}
        <Item to="notifications" isCurrent={at === "notifications"}>
          <Bell size={16} /> Notifications
        </Item>
        <Item to="settings" isCurrent={at === "settings"}>
          <Settings size={16} /> Settings
        </Item>
      </nav>
    </>
  );
}
