// A tab's diff, live. Comments on its lines go back to the agent as one message.

import { useVirtualizer } from "@tanstack/react-virtual";
import { X } from "lucide-react";
import { useMemo, useRef } from "react";
import { run } from "../actions";
import { storedCell, useCell } from "../cell";
import { IconButton } from "../parts";
import type { PageTab } from "../wire/PageTab";
import { type Line, useDiff } from "./diff";

const LINE_HEIGHT = 20;
const MAX_QUOTED_CHARS = 200;

interface Comment {
  place: string;
  quote: string;
  text: string;
}

export function Changes({ tab }: { tab: PageTab }) {
  const { label } = tab;
  const { lines, note, isEmpty } = useDiff(label);
  const files = useMemo(
    () => [...lines.entries()].filter(([, line]) => line.kind === "heading"),
    [lines],
  );
  const stored = useMemo(() => storedCell<Comment[]>(`comments ${tab.id}`, []), [tab.id]);
  const comments = useCell(stored);
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => LINE_HEIGHT,
    overscan: 20,
  });
  const placeOf = (line: Line) =>
    `${line.file}:${line.number}${line.kind === "removed" ? " (removed line)" : ""}`;
  // Text sent to a shell would run as commands.
  const takesComments = tab.kind === "harness";

  function comment(line: Line) {
    const place = placeOf(line);
    if (!comments.some((each) => each.place === place)) {
      stored.set([
        ...comments,
        { place, quote: line.text.slice(1, MAX_QUOTED_CHARS).trim(), text: "" },
      ]);
    }
    requestAnimationFrame(() => document.getElementById(`comment ${place}`)?.focus());
  }

  async function send() {
    const written = comments.filter((each) => each.text.trim());
    const blocks = written.map(
      ({ place, quote, text }) => `${place}\n> ${quote.replace(/\p{Cc}/gu, " ")}\n${text.trim()}`,
    );
    if (await run("send", label, "--", ["Comments on your changes:", ...blocks].join("\n\n"))) {
      stored.set(stored.value.filter((each) => !comments.includes(each)));
    }
  }

  return (
    <div className="navigator changes">
      <aside>
        <div className="row searching">
          <strong className="grow">
            {files.length} changed {files.length === 1 ? "file" : "files"}
          </strong>
          {tab.workspace && (
            <button
              type="button"
              title={`The branch of ${tab.project} goes in as local/<branch>`}
              onClick={() => run("push", label)}
            >
              Push
            </button>
          )}
          <button
            type="button"
            title={`Into the branch janus/${label} of ${tab.project}`}
            onClick={() => run("fetch", label)}
          >
            Fetch
          </button>
        </div>
        <div className="hits">
          {files.map(([index, { file }]) => (
            <button
              type="button"
              key={index}
              onClick={() => list.scrollToIndex(index, { align: "start" })}
            >
              <p className="clip">{file}</p>
            </button>
          ))}
        </div>
        {comments.length > 0 && (
          <div className="comments">
            {comments.map((each) => (
              <div key={each.place}>
                <div className="row">
                  <code className="grow clip">{each.place}</code>
                  <IconButton
                    icon={X}
                    name="Remove the comment"
                    onClick={() => stored.set(comments.filter((other) => other !== each))}
                  />
                </div>
                <textarea
                  id={`comment ${each.place}`}
                  aria-label={`Comment on ${each.place}`}
                  value={each.text}
                  onChange={({ target }) =>
                    stored.set(
                      comments.map((other) =>
                        other === each ? { ...each, text: target.value } : other,
                      ),
                    )
                  }
                />
              </div>
            ))}
            <button
              type="button"
              className="primary"
              disabled={!comments.some((each) => each.text.trim())}
              onClick={send}
            >
              Send comments
            </button>
          </div>
        )}
      </aside>
      <div className="file">
        {note && <p className="banner waiting">{note}</p>}
        {isEmpty && <p className="file empty muted">No changes yet.</p>}
        <div className="diff" ref={scroller} hidden={isEmpty}>
          <div style={{ height: list.getTotalSize() }}>
            {list.getVirtualItems().map(({ index, start, key }) => {
              const line = lines[index];
              if (!line) return null;
              return (
                <div
                  key={key}
                  className={`line ${line.kind}`}
                  data-index={index}
                  ref={list.measureElement}
                  style={{ top: start }}
                >
                  {line.number !== undefined && (
                    <button
                      type="button"
                      disabled={!takesComments}
                      aria-label={`Comment at ${placeOf(line)}`}
                      title={takesComments ? "Comment" : undefined}
                      onClick={() => comment(line)}
                    >
                      {line.number}
                    </button>
                  )}
                  <code>{line.text}</code>
                </div>
              );
            })}
          </div>
        </div>
      </div>
    </div>
  );
}
