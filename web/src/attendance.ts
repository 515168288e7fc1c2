// Tells the hub which tabs the person is at, so that it sends no notification about those.

import { useEffect } from "react";
import { useCell } from "./cell";
import { ask, connection } from "./hub";
import { isVisible } from "./view";
import type { PageTab } from "./wire/PageTab";

/** The hub forgets after two minutes, which is how it learns that the person has walked away. */
const RENEWAL_MS = 30_000;

/** An id is here once for each place where its tab is shown. */
const inSight: string[] = [];
let lastInput = Date.now();
let lastReport = 0;

export const isInSight = (id: string) => inSight.includes(id);

function report() {
  lastReport = Date.now();
  void ask({ type: "attend", tabs: isVisible.value ? [...new Set(inSight)] : [] });
}

for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
  const noteInput = () => {
    lastInput = Date.now();
    if (inSight.length > 0 && lastInput - lastReport > RENEWAL_MS) report();
  };
  addEventListener(type, noteInput, { capture: true, passive: true });
}
isVisible.subscribe(report);
// A connection that returns by itself is no sign of a person.
connection.subscribe(() => Date.now() - lastInput < RENEWAL_MS && report());

/** For a view that shows the tab in full. Its news count as seen while the page is in sight. */
export function useAttendance({ id, unread }: PageTab, mayType: boolean) {
  useEffect(() => {
    inSight.push(id);
    report();
    return () => {
      inSight.splice(inSight.indexOf(id), 1);
      report();
    };
  }, [id]);
  const isSeenNow = useCell(isVisible) && unread && mayType;
  useEffect(() => {
    if (isSeenNow) void ask({ type: "seen", label: id });
  }, [isSeenNow, id]);
}
