import { useVirtualizer } from "@tanstack/react-virtual";
import { useCallback, useLayoutEffect, useRef, useState } from "react";
import { Cell } from "../cell";
import { Dot } from "../parts";
import { Request } from "../Request";
import type { NumberedEntry } from "../wire/NumberedEntry";
import type { PageTab } from "../wire/PageTab";
import { Composer } from "./Composer";
import { EntryView } from "./EntryView";
import { useFeed } from "./useFeed";

const USUAL_HEIGHT = 70;
const END_MARGIN = 40;

/** The entry at which the next chat opens, in place of its end. */
export const soughtEntry = new Cell<{ id: string; number: number } | null>(null);

export function Chat({ tab, mayType }: { tab: PageTab; mayType: boolean }) {
  const entries = useFeed(tab.id, tab.feed_changes);
  const [sought] = useState(soughtEntry.value?.id === tab.id ? soughtEntry.value.number : null);
  useLayoutEffect(() => soughtEntry.set(null), []);
  return (
    <>
      {entries?.length ? (
        <Entries entries={entries} sought={sought} />
      ) : (
        <p className="entries empty muted">{entries && "No messages yet."}</p>
      )}
      <div className="chat-end">
        {tab.state === "working" && (
          <p className="row muted">
            <Dot tab={tab} /> <span className="clip">{tab.reason ?? "Working…"}</span>
          </p>
        )}
        {tab.state === "idle" && tab.outcome === "error" && <p className="failure">{tab.reason}</p>}
        {tab.background?.map((command) => (
          <p key={command} className="muted clip">
            In the background: <code>{command}</code>
          </p>
        ))}
        {tab.state === "waiting" && (
          <div className="card waiting">
            <Request tab={tab} mayAnswer={mayType} />
          </div>
        )}
        <Composer tab={tab} mayType={mayType} />
      </div>
    </>
  );
}

/** Only the entries in sight exist. It follows the end until the reader scrolls up. */
function Entries({ entries, sought }: { entries: NumberedEntry[]; sought: number | null }) {
  const scroller = useRef<HTMLDivElement>(null);
  const position = useRef({ isAtEnd: true, top: 0 });
  const list = useVirtualizer({
    count: entries.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => entries[index]?.number ?? index, [entries]),
    estimateSize: () => USUAL_HEIGHT,
    overscan: 6,
  });
  function notePosition({ scrollTop: top, scrollHeight, clientHeight }: HTMLElement) {
    const hasStayed = position.current.isAtEnd && top >= position.current.top;
    position.current = {
      isAtEnd: hasStayed || scrollHeight - top - clientHeight < END_MARGIN,
      top,
    };
  }
  const [soughtIndex] = useState(() => entries.findIndex(({ number }) => number === sought));
  useLayoutEffect(() => {
    if (soughtIndex < 0) return;
    position.current.isAtEnd = false;
    list.scrollToIndex(soughtIndex, { align: "center" });
  }, [list, soughtIndex]);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    // The reader may have scrolled, and its event be yet to come.
    notePosition(element);
    if (position.current.isAtEnd) element.scrollTo(0, element.scrollHeight);
    position.current.top = element.scrollTop;
  });
  return (
    <div
      className="entries"
      role="log"
      ref={scroller}
      onScroll={(event) => notePosition(event.currentTarget)}
    >
      <div style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, key, start }) => (
          <div
            className={key === sought ? "entry sought" : "entry"}
            key={key}
            data-index={index}
            ref={list.measureElement}
            style={{ top: start }}
          >
            {entries[index]?.entry && <EntryView entry={entries[index].entry} />}
          </div>
        ))}
      </div>
    </div>
  );
}
