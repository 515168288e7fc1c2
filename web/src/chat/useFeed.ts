import { useEffect, useRef, useState } from "react";
import { useCell } from "../cell";
import { ask, connection } from "../hub";
import type { NumberedEntry } from "../wire/NumberedEntry";

/** Fetches only what changed, and an unchanged entry keeps its identity. Undefined until loaded. */
export function useFeed(id: string, changes: number) {
  const [entries, setEntries] = useState<NumberedEntry[]>();
  const known = useRef({
    revision: 0,
    entries: new Map<number, NumberedEntry>(),
    fetching: Promise.resolve(),
  });
  const version = `${changes} ${useCell(connection)}`;
  useEffect(() => {
    const feed = known.current;
    feed.fetching = feed.fetching.then(async () => {
      for (;;) {
        const page = await ask({ type: "feed", label: id, after: feed.revision });
        if (page.type !== "feed") return;
        if (page.entries.length === 0) break;
        for (const each of page.entries) {
          if (each.entry && each.entry.kind !== "usage") feed.entries.set(each.number, each);
          else feed.entries.delete(each.number);
        }
        feed.revision = page.revision;
      }
      setEntries([...feed.entries.values()].sort((one, other) => one.number - other.number));
    });
  }, [id, version]);
  return entries;
}
