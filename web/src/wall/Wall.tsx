// Every tab's screen at once, live. One of them can be opened beside the wall, to answer or type.

import { type CSSProperties, memo, useEffect, useRef } from "react";
import { storedCell, useCell } from "../cell";
import { Badge, Doing, Figures } from "../Glance";
import { Tally } from "../home/Summary";
import { connection } from "../hub";
import { Button, Dot, HostChip, Switch, TabLink } from "../parts";
import { byTeam, conditionOf, hasEnded, hasProgram } from "../status";
import { go, isPhone, isVisible, tabRoute } from "../view";
import type { Overview } from "../wire/Overview";
import type { PageTab } from "../wire/PageTab";
import { Pane, type PaneContent } from "./Pane";
import { TileScreen } from "./TileScreen";

const SIZES = ["fit", "small", "large"] as const;

interface Layout {
  size: (typeof SIZES)[number];
  hidesIdle: boolean;
  opened: PaneContent | null;
}

const layout = storedCell<Layout>("wall", { size: "fit", hidesIdle: false, opened: null });
const arrange = (changes: Partial<Layout>) => layout.set({ ...layout.value, ...changes });
const isIdle = (tab: PageTab) => !tab.verdict && (tab.state === "idle" || hasEnded(tab));

export function Wall({ overview }: { overview: Overview }) {
  const { size, hidesIdle, opened } = useCell(layout);
  const isOnPhone = useCell(isPhone);
  const all = byTeam(overview.tabs).flat().filter(hasProgram);
  const tabs = hidesIdle ? all.filter((tab) => !isIdle(tab)) : all;
  const openTab = isOnPhone ? undefined : all.find((tab) => tab.id === opened?.id);
  const columns = Math.max(1, Math.ceil(Math.sqrt(tabs.length)));
  return (
    <>
      <div className="toolbar heading">
        <h1>Wall</h1>
        <Tally tabs={all} />
        <Switch
          off="All"
          on="Active"
          isOn={hidesIdle}
          onChange={(isOn) => arrange({ hidesIdle: isOn })}
        />
        <div className="switch wide-only">
          {SIZES.map((each) => (
            <Button key={each} aria-pressed={each === size} onClick={() => arrange({ size: each })}>
              {each}
            </Button>
          ))}
        </div>
      </div>
      <div className="wall">
        <div className={`tiles ${size}`} style={{ "--columns": columns } as CSSProperties}>
          {tabs.map((tab) => (
            <Tile key={tab.id} tab={tab} isOpen={tab === openTab} />
          ))}
          {tabs.length === 0 && (
            <p className="muted">{all.length > 0 ? "Every tab is idle." : "No tab is open."}</p>
          )}
        </div>
        {opened && openTab && (
          <Pane
            key={openTab.id}
            tab={openTab}
            overview={overview}
            view={opened.view}
            title={<TabLink tab={openTab} />}
            onView={(view) => arrange({ opened: { ...opened, view } })}
            onClose={() => arrange({ opened: null })}
          />
        )}
      </div>
    </>
  );
}

function open(id: string) {
  if (isPhone.value) go(tabRoute(id));
  else arrange({ opened: { id, view: layout.value.opened?.view ?? "terminal" } });
}

const Tile = memo(({ tab, isOpen }: { tab: PageTab; isOpen: boolean }) => {
  const canvas = useRef<HTMLCanvasElement>(null);
  const isUp = useCell(connection) === "up";
  const isLive = useCell(isVisible) && isUp;
  useEffect(() => {
    if (!isLive || !canvas.current) return;
    const screen = new TileScreen(canvas.current, tab.id);
    return () => screen.dispose();
  }, [tab.id, isLive]);
  return (
    <article className={`tile ${conditionOf(tab)}`} aria-label={tab.label} aria-current={isOpen}>
      <header className="row">
        <Dot tab={tab} />
        <TabLink tab={tab} />
        <Badge tab={tab} />
        <span className="grow" />
        <HostChip tab={tab} />
      </header>
      <Button className="picture" aria-label={`Open ${tab.label}`} onClick={() => open(tab.id)}>
        <canvas ref={canvas} />
      </Button>
      <footer>
        <Doing tab={tab} />
        <Figures tab={tab} />
      </footer>
    </article>
  );
});
