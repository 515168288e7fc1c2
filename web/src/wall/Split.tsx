// Up to four terminals, chats or diffs side by side. The browser remembers them.

import type { CSSProperties } from "react";
import { storedCell, useCell } from "../cell";
import { overview as latest } from "../hub";
import { toast } from "../notifications";
import { byTeam } from "../status";
import { go } from "../view";
import type { Overview } from "../wire/Overview";
import type { PageTab } from "../wire/PageTab";
import { Divider } from "./Divider";
import { Pane, type PaneContent } from "./Pane";

const MAX_PANES = 4;

/** The key tells two panes of one tab apart. */
type KeptPane = PaneContent & { key: string };

const panes = storedCell<KeptPane[]>("split", []);
/** The first column's share of the width, and the first row's of the height, in percent. */
const shares = storedCell("split shares", { column: 50, row: 50 });

/** A pane goes when its tab has closed. */
const openPanes = () =>
  panes.value.filter(({ id }) => latest.value?.tabs.some((tab) => tab.id === id));

export function addToSplit(content: PaneContent) {
  const open = openPanes();
  if (open.length < MAX_PANES) panes.set([...open, { ...content, key: crypto.randomUUID() }]);
  else
    toast(
      `The split has ${MAX_PANES} panes already. Close one, or choose another tab in it.`,
      "plain",
    );
  go("split");
}

function change(key: string, changes: Partial<PaneContent>) {
  panes.set(panes.value.map((pane) => (pane.key === key ? { ...pane, ...changes } : pane)));
}

export function Split({ overview }: { overview: Overview }) {
  const { column, row } = useCell(shares);
  const shown = useCell(panes).flatMap((pane) => {
    const tab = overview.tabs.find(({ id }) => id === pane.id);
    return tab ? [{ ...pane, tab }] : [];
  });
  const adder = shown.length < MAX_PANES && (
    <TabChoice
      name="Add a pane"
      tabs={overview.tabs}
      onChoose={(id) => addToSplit({ id, view: "terminal" })}
    />
  );
  const style = { "--column": `${column}%`, "--row": `${row}%` } as CSSProperties;
  return (
    <>
      <div className="toolbar heading">
        <h1 className="grow">Split</h1>
        {shown.length > 1 && adder}
      </div>
      <div className="split" data-panes={Math.max(2, shown.length)} style={style}>
        {shown.map(({ key, tab, view }) => (
          <Pane
            key={`${key} ${tab.id}`}
            tab={tab}
            overview={overview}
            view={view}
            title={
              <TabChoice
                name="Tab"
                tabs={overview.tabs}
                chosen={tab.id}
                onChoose={(id) => change(key, { id })}
              />
            }
            onView={(chosen) => change(key, { view: chosen })}
            onClose={() => panes.set(panes.value.filter((pane) => pane.key !== key))}
          />
        ))}
        {shown.length <= 1 && (
          <div className="pane vacant">
            <p className="muted">Show up to four terminals, chats or diffs side by side.</p>
            {adder}
          </div>
        )}
        <Divider
          between="columns"
          share={column}
          onMove={(to) => shares.set({ column: to, row })}
        />
        {shown.length > 2 && (
          <Divider between="rows" share={row} onMove={(to) => shares.set({ column, row: to })} />
        )}
      </div>
    </>
  );
}

function TabChoice(props: {
  name: string;
  tabs: PageTab[];
  chosen?: string;
  onChoose(id: string): void;
}) {
  return (
    <select
      aria-label={props.name}
      value={props.chosen ?? ""}
      onChange={(event) => props.onChoose(event.target.value)}
    >
      {!props.chosen && <option value="">{props.name}…</option>}
      {byTeam(props.tabs)
        .flat()
        .map(({ id, label }) => (
          <option key={id} value={id}>
            {label}
          </option>
        ))}
    </select>
  );
}
