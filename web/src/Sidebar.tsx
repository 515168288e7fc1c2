import {
  Bell,
  CalendarClock,
  Columns2,
  House,
  LayoutGrid,
  Plus,
  Search,
  Settings,
  Sun,
} from "lucide-react";
import { memo, type ReactNode } from "react";
import { run } from "./actions";
import { useCell } from "./cell";
import { openLaunchForm } from "./dialogs/LaunchForm";
import { Badge, Doing, Figures } from "./Glance";
import { ProgressBar } from "./Progress";
import { Dot, HostChip, IconButton } from "./parts";
import { byTeam, canWake } from "./status";
import { isDrawerOpen, route, tabRoute } from "./view";
import type { Overview } from "./wire/Overview";
import type { PageTab } from "./wire/PageTab";

export function Item(props: { to: string; isCurrent: boolean; children: ReactNode }) {
  return (
    <a
      className="item"
      href={`#/${props.to}`}
      aria-current={props.isCurrent ? "page" : undefined}
      onClick={(event) => {
        isDrawerOpen.set(false);
        // The browser takes a frame or two to tell of the new address.
        if (!(event.ctrlKey || event.metaKey || event.shiftKey)) route.set(props.to);
      }}
    >
      {props.children}
    </a>
  );
}

/** Drawn again only when its own tab changes, since there may be hundreds. */
const TabRow = memo(
  ({ tab, isCurrent, mayManage }: { tab: PageTab; isCurrent: boolean; mayManage: boolean }) => (
    <div className="tab-row">
      <Item to={tabRoute(tab.id)} isCurrent={isCurrent}>
        <Dot tab={tab} />
        <span className="row">
          <span className="label clip">{tab.label}</span>
          <Badge tab={tab} />
          <span className="grow" />
          {tab.progress && <ProgressBar progress={tab.progress} />}
          {tab.ports[0] && <span className="muted port">:{tab.ports[0].port}</span>}
          <HostChip tab={tab} />
        </span>
        <Doing tab={tab} />
        <Figures tab={tab} />
      </Item>
      {mayManage && tab.role && canWake(tab) && (
        <IconButton icon={Sun} name={`Wake ${tab.label}`} onClick={() => run("wake", tab.id)} />
      )}
    </div>
  ),
);

/** `page` names what the main part shows, and `count` is the number of things that need a person. */
export function Sidebar(props: { overview: Overview; page: string; count: number }) {
  const { overview, page, count } = props;
  const isOpen = useCell(isDrawerOpen);
  const link = (to: string) => ({ to, isCurrent: to === page });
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
            <>
              <Item {...link("search")}>
                <Search size={16} aria-label="Search" aria-hidden={false} />
              </Item>
              <IconButton icon={Plus} name="New tab" onClick={() => openLaunchForm()} />
            </>
          )}
        </div>
        <div className="places">
          <Item {...link("")}>
            <House size={15} /> Home
            {count > 0 && <span className="count">{count}</span>}
          </Item>
          <Item {...link("wall")}>
            <LayoutGrid size={15} /> Wall
          </Item>
          <Item {...link("split")}>
            <Columns2 size={15} /> Split
          </Item>
        </div>
        <div className="tabs">
          {byTeam(overview.tabs).map((tabs) => (
            <section key={`${tabs[0]?.project} ${tabs[0]?.team}`} aria-label={tabs[0]?.team}>
              <h2 className="clip" title={tabs[0]?.project}>
                {tabs[0]?.team}
              </h2>
              {tabs.map((tab) => (
                <TabRow
                  key={tab.id}
                  tab={tab}
                  isCurrent={tabRoute(tab.id) === page}
                  mayManage={overview.may_manage}
                />
              ))}
            </section>
          ))}
        </div>
        <div className="places last">
          {overview.schedules.length > 0 && (
            <Item {...link("schedules")}>
              <CalendarClock size={15} /> Schedules
            </Item>
          )}
          <Item {...link("notifications")}>
            <Bell size={15} /> Notifications
          </Item>
          <Item {...link("settings")}>
            <Settings size={15} /> Settings
          </Item>
        </div>
      </nav>
    </>
  );
}
