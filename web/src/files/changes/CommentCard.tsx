// A comment, which sits under its line.

import { ArrowDown, ArrowUp, Trash2 } from "lucide-react";
import { type KeyboardEvent, useLayoutEffect, useRef } from "react";
import { useCell } from "../../cell";
import { IconButton } from "../../parts";
import { shown } from "../tree";
import { nameOfSpot, type Spot, versionOf } from "./anchors";
import type { Comments } from "./comments";

function titleOf(spot: Spot) {
  if (spot.type === "lost") {
    return `Line ${spot.anchor.number} of ${shown(spot.anchor.path)} is no longer in the diff`;
  }
  const title = `${spot.anchor.isRemoved ? "Removed line" : "Line"} ${spot.line.number}`;
  return spot.type === "edited" ? `${title} has been edited since` : title;
}

export function CommentCard({ spot, comments }: { spot: Spot; comments: Comments }) {
  const { id, quote, isRemoved } = spot.anchor;
  const text = useCell(comments.texts)[id] ?? "";
  const isSending = useCell(comments.isSending);
  const field = useRef<HTMLTextAreaElement>(null);
  // The field grows with its text.
  useLayoutEffect(() => {
    if (!field.current) return;
    field.current.style.height = "";
    field.current.style.height = `${field.current.scrollHeight}px`;
  });

  /** A finger easily lands one line off. */
  function moveBy(step: number) {
    if (spot.type === "lost") return;
    const lines = versionOf(spot.file, isRemoved);
    const line = lines[lines.indexOf(spot.line) + step];
    if (line) comments.move(id, spot.file, line);
  }

  function remove() {
    field.current?.closest<HTMLElement>(".diff")?.focus();
    comments.remove([id]);
  }

  function press({ key }: KeyboardEvent) {
    if (key === "Escape" && text.trim() === "") remove();
  }

  return (
    <div className="comment" data-comment={id}>
      <div className="row">
        <span className={spot.type === "same" ? "grow muted" : "grow outdated"}>
          {titleOf(spot)}
        </span>
        {spot.type !== "lost" && !isSending && (
          <span className="nudges">
            <IconButton
              icon={ArrowUp}
              name="Move the comment up"
              data-repeats
              onClick={() => moveBy(-1)}
            />
            <IconButton
              icon={ArrowDown}
              name="Move the comment down"
              data-repeats
              onClick={() => moveBy(1)}
            />
          </span>
        )}
        {!isSending && <IconButton icon={Trash2} name="Remove the comment" onClick={remove} />}
      </div>
      {spot.type !== "same" && <code className="clip muted">{quote}</code>}
      <textarea
        ref={field}
        rows={2}
        aria-label={`Comment on ${nameOfSpot(spot)}`}
        placeholder="What should the agent know or change?"
        value={text}
        readOnly={isSending}
        onChange={({ target }) => comments.write(id, target.value)}
        onKeyDown={press}
      />
    </div>
  );
}
