// The lines of every changed file in one scrolling list, side by side when there is room.

import { ChevronDown, ChevronRight } from "lucide-react";
import { type Ref, useCallback, useImperativeHandle, useMemo, useRef, useState } from "react";
import { flushSync } from "react-dom";
import type { Spot } from "./anchors";
import { CommentCard } from "./CommentCard";
import type { Comments } from "./comments";
import { DiffLine } from "./DiffLine";
import { counted, FileName, LineCounts } from "./labels";
import type { ChangedFile, Line } from "./patch";
import { layOut, type Row } from "./rows";
import { useRowList } from "./useRowList";
import { useIsAtLeast } from "./useWidth";
import "../../styles/changes.css";

const SIDE_BY_SIDE_WIDTH = 880;
const ROWS_SHOWN_ON_UNFOLDING = 6;
const NO_SPOTS: Spot[] = [];

export interface DiffHandle {
  show(file: ChangedFile): void;
}

interface Props {
  files: ChangedFile[];
  /** Without these, the lines take no comments. */
  comments?: Comments;
  spots?: Spot[];
  ref?: Ref<DiffHandle>;
}

export function DiffView({ files, comments, spots = NO_SPOTS, ref }: Props) {
  const scroller = useRef<HTMLElement>(null);
  const isSideBySide = useIsAtLeast(SIDE_BY_SIDE_WIDTH, scroller);
  const [folds, setFolds] = useState<ReadonlyMap<string, boolean>>(new Map());
  const rows = useMemo(
    () => layOut(files, spots, folds, isSideBySide),
    [files, spots, folds, isSideBySide],
  );
  const { list, items, stuck } = useRowList(rows, scroller);

  const indexOf = ({ key }: ChangedFile) =>
    rows.findIndex((row) => row.type === "file" && row.file.key === key);
  const show = (file: ChangedFile) => list.scrollToIndex(indexOf(file), { align: "start" });
  useImperativeHandle(ref, () => ({ show }));

  function fold(file: ChangedFile, isFolded: boolean) {
    // The rest of the file goes away, so the view goes back to its heading.
    const isStuck = stuck !== undefined && rows[stuck]?.file === file;
    flushSync(() => setFolds(new Map(folds).set(file.key, isFolded)));
    if (isStuck) show(file);
    else if (!isFolded) list.scrollToIndex(indexOf(file) + ROWS_SHOWN_ON_UNFOLDING);
  }

  const beginComment = useCallback(
    (file: ChangedFile, line: Line) => {
      const existing = spots.find((spot) => spot.type !== "lost" && spot.line === line);
      // A phone opens its keyboard only if the focus moves during the tap itself.
      const id = existing?.anchor.id ?? flushSync(() => comments?.begin(file, line));
      const card = scroller.current?.querySelector(`[data-comment="${id}"]`);
      card?.querySelector("textarea")?.focus();
      card?.scrollIntoView({ block: "nearest" });
    },
    [comments, spots],
  );
  const onComment = comments && beginComment;

  function draw(row: Row) {
    switch (row.type) {
      case "file":
        return <Heading {...row} onFold={(isFolded) => fold(row.file, isFolded)} />;
      case "gap":
        return (
          <p className="diff-gap clip">
            {counted(row.hunk.skipped, "unchanged line")} <code>{row.hunk.heading}</code>
          </p>
        );
      case "line":
        return <DiffLine file={row.file} line={row.line} onComment={onComment} />;
      case "pair":
        return (
          <>
            <DiffLine file={row.file} line={row.left} isOldSide onComment={onComment} />
            <DiffLine file={row.file} line={row.right} onComment={onComment} />
          </>
        );
      case "comment":
        return comments && <CommentCard spot={row.spot} comments={comments} />;
    }
  }

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it.
    <section className="diff" aria-label="Changed lines" tabIndex={0} ref={scroller}>
      <div style={{ height: list.getTotalSize() }}>
        {items.map(({ index, start, key }) => {
          const row = rows[index];
          return (
            row && (
              <div
                key={key}
                className={index === stuck ? "diff-row stuck" : "diff-row"}
                data-type={row.type}
                data-index={index}
                ref={list.measureElement}
                style={{ top: index === stuck ? 0 : start }}
              >
                {draw(row)}
              </div>
            )
          );
        })}
      </div>
    </section>
  );
}

function Heading(props: { file: ChangedFile; isFolded: boolean; onFold(isFolded: boolean): void }) {
  const { file, isFolded } = props;
  const Chevron = isFolded ? ChevronRight : ChevronDown;
  const content = (
    <>
      <span className="grow">
        <FileName file={file} />
        {file.remarks.length > 0 && <span className="remarks">{file.remarks.join(" · ")}</span>}
      </span>
      <LineCounts files={[file]} />
    </>
  );
  if (file.hunks.length === 0) return <div className="diff-heading bare">{content}</div>;
  return (
    <button
      type="button"
      className="diff-heading"
      title={isFolded ? "Show the lines" : "Fold this file"}
      aria-expanded={!isFolded}
      onClick={() => props.onFold(!isFolded)}
    >
      <Chevron size={16} />
      {content}
    </button>
  );
}
