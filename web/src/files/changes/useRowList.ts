// The scrolling of a diff's rows: which are drawn, which heading sticks, and what stays in place.

import { defaultRangeExtractor, type Range, useVirtualizer } from "@tanstack/react-virtual";
import { type RefObject, useCallback, useLayoutEffect, useMemo, useRef } from "react";
import type { Row } from "./rows";

const ESTIMATED_HEIGHTS: Record<Row["type"], number> = {
  file: 38,
  gap: 26,
  line: 20,
  pair: 20,
  comment: 110,
};
const OVERSCAN_ROWS = 15;

export function useRowList(rows: Row[], scroller: RefObject<HTMLElement | null>) {
  const [headings, comments] = useMemo(() => {
    const indexesOf = (type: Row["type"]) =>
      rows.flatMap((row, index) => (row.type === type ? index : []));
    return [indexesOf("file"), indexesOf("comment")];
  }, [rows]);
  const headingAbove = useCallback(
    (index: number) => headings.findLast((heading) => heading <= index),
    [headings],
  );
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    getItemKey: useCallback((index: number) => rows[index]?.key ?? index, [rows]),
    estimateSize: (index) => ESTIMATED_HEIGHTS[rows[index]?.type ?? "line"],
    overscan: OVERSCAN_ROWS,
    // Comments are always drawn, so that the one being typed keeps the focus wherever it goes.
    rangeExtractor: useCallback(
      (range: Range) => {
        const all = [defaultRangeExtractor(range), comments, headingAbove(range.startIndex) ?? []];
        return [...new Set(all.flat())].sort((a, b) => a - b);
      },
      [comments, headingAbove],
    ),
  });
  const items = list.getVirtualItems();
  const stuck = headingAbove(list.range?.startIndex ?? 0);

  // When rows come or go further up, what the person reads or writes stays where it is.
  const held = useRef<{ rows: Row[]; landmarks: { key: unknown; start: number }[] }>(undefined);
  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    const earlier = held.current && held.current.rows !== rows ? held.current.landmarks : [];
    for (const { key, start } of earlier) {
      const now = list.measurementsCache[rows.findIndex((row) => row.key === key)];
      if (!now) continue;
      if (now.start !== start) element.scrollTop += now.start - start;
      break;
    }
    const [top, bottom] = [element.scrollTop, element.scrollTop + element.clientHeight];
    const inSight = items.filter(({ start, end }) => end > top && start < bottom);
    const comment = inSight.filter(({ index }) => rows[index]?.type === "comment");
    const heading = items.filter(({ index }) => index === stuck);
    const landmarks = [...comment, ...(top > 0 ? [...inSight, ...heading] : [])];
    held.current = { rows, landmarks: landmarks.map(({ key, start }) => ({ key, start })) };
  });

  return { list, items, stuck };
}
