// The changed files, each of which leads to its lines.

import { useVirtualizer } from "@tanstack/react-virtual";
import { MessageSquare } from "lucide-react";
import { useRef } from "react";
import type { Spot } from "./anchors";
import { counted, FileName, LineCounts, StatusIcon } from "./labels";
import type { ChangedFile } from "./patch";

const ESTIMATED_HEIGHT = 30;

export function FileList(props: {
  files: ChangedFile[];
  spots: Spot[];
  onChoose(file: ChangedFile): void;
}) {
  const scroller = useRef<HTMLElement>(null);
  const list = useVirtualizer({
    count: props.files.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ESTIMATED_HEIGHT,
    overscan: 10,
  });
  return (
    <section className="changed-files" aria-label="Changed files" ref={scroller}>
      <div style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ index, start }) => {
          const file = props.files[index];
          if (!file) return null;
          const comments = props.spots.filter((spot) => spot.file === file).length;
          return (
            <button
              type="button"
              key={index}
              data-index={index}
              ref={list.measureElement}
              style={{ top: start }}
              onClick={() => props.onChoose(file)}
            >
              <StatusIcon file={file} />
              <FileName file={file} />
              {comments > 0 && (
                <MessageSquare size={13} role="img" aria-label={counted(comments, "comment")} />
              )}
              <LineCounts files={[file]} />
            </button>
          );
        })}
      </div>
    </section>
  );
}
