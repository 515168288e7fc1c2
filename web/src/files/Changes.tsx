// A tab's diff, live. Comments on its lines go back to the agent as one message.

import { List } from "lucide-react";
import { useMemo, useRef, useState } from "react";
import { run } from "../actions";
import { useCell } from "../cell";
import { Button } from "../parts";
import type { PageTab } from "../wire/PageTab";
import { locate, type Spot } from "./changes/anchors";
import { Comments } from "./changes/comments";
import { type DiffHandle, DiffView } from "./changes/DiffView";
import { FileList } from "./changes/FileList";
import { counted, LineCounts } from "./changes/labels";
import type { ChangedFile } from "./changes/patch";
import { useDiff } from "./changes/useDiff";
import { useIsAtLeast } from "./changes/useWidth";

/** From this width the list of files stands beside the lines. Below it, the list covers them. */
const LIST_BESIDE_WIDTH = 900;

export function Changes({ tab }: { tab: PageTab }) {
  return <TabChanges key={tab.id} tab={tab} />;
}

function TabChanges({ tab }: { tab: PageTab }) {
  const { files, note } = useDiff(tab.id);
  const comments = Comments.of(tab.id);
  const anchors = useCell(comments.anchors);
  const spots = useMemo(
    () => (files ? anchors.map((anchor) => locate(anchor, files)) : []),
    [anchors, files],
  );
  const [frame, diff] = [useRef<HTMLDivElement>(null), useRef<DiffHandle>(null)];
  const isWide = useIsAtLeast(LIST_BESIDE_WIDTH, frame);
  const [listChoice, setListChoice] = useState<{ isWide: boolean; isOpen: boolean }>();
  const isListOpen = listChoice?.isWide === isWide ? listChoice.isOpen : isWide;
  // Text sent to a shell would run as commands.
  const takesComments = tab.kind === "harness";

  function choose(file: ChangedFile) {
    diff.current?.show(file);
    if (!isWide) setListChoice(undefined);
  }

  return (
    <div className={isWide ? "changes wide" : "changes"} ref={frame}>
      <div className="changes-bar">
        {files && files.length > 0 && (
          <button
            type="button"
            className="row list-toggle"
            title={isListOpen ? "Hide the list of files" : "List the files"}
            aria-expanded={isListOpen}
            onClick={() => setListChoice({ isWide, isOpen: !isListOpen })}
          >
            <List size={16} />
            <span className="clip">{counted(files.length, "changed file")}</span>
          </button>
        )}
        <span className="grow clip">{files && <LineCounts files={files} />}</span>
        <Transfers tab={tab} />
        {spots.length > 0 && <SendButton comments={comments} spots={spots} />}
      </div>
      {note && <p className="banner waiting">{note}</p>}
      <div className="changes-body">
        {files && files.length > 0 && isListOpen && (
          <FileList files={files} spots={spots} onChoose={choose} />
        )}
        {files && (files.length > 0 || spots.length > 0) ? (
          <DiffView
            ref={diff}
            files={files}
            spots={spots}
            comments={takesComments ? comments : undefined}
          />
        ) : (
          <p className="file empty muted">{files ? "No changes yet." : !note && "Looking…"}</p>
        )}
      </div>
    </div>
  );
}

function Transfers({ tab }: { tab: PageTab }) {
  return (
    <span className="row transfers">
      {tab.workspace && (
        <Button
          title={`The branch of ${tab.project} goes in as local/<branch>`}
          onClick={() => run("push", tab.id)}
        >
          Push
        </Button>
      )}
      <Button
        title={`Into the branch janus/${tab.label} of ${tab.project}`}
        onClick={() => run("fetch", tab.id)}
      >
        Fetch
      </Button>
    </span>
  );
}

function SendButton({ comments, spots }: { comments: Comments; spots: Spot[] }) {
  const [texts, isSending] = [useCell(comments.texts), useCell(comments.isSending)];
  const written = spots.filter(({ anchor }) => texts[anchor.id]?.trim()).length;
  return (
    <button
      type="button"
      className="primary row send-comments"
      aria-label="Send comments"
      aria-busy={isSending}
      disabled={isSending || written === 0}
      onClick={() => comments.send(spots)}
    >
      {isSending ? "Sending…" : "Send comments"}
      {written > 0 && <span className="unsent">{written}</span>}
    </button>
  );
}
