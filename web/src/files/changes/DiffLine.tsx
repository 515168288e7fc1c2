// One line of a diff, or one side of a pair of lines.

import { memo } from "react";
import { nameOfLine } from "./anchors";
import { counted } from "./labels";
import type { ChangedFile, Line } from "./patch";
import { MAX_LINE_CHARS, spansOf } from "./spans";

const SIGNS = { added: "+", removed: "−", kept: " " };

interface Props {
  file: ChangedFile;
  /** With none, this side of the pair is blank. */
  line?: Line;
  isOldSide?: boolean;
  onComment?(file: ChangedFile, line: Line): void;
}

export const DiffLine = memo(function DiffLine({ file, line, isOldSide, onComment }: Props) {
  if (!line) return <div className="diff-line" data-kind="blank" />;
  const { kind, text } = line;
  // An unchanged line is on both sides, and takes its comments on the new one.
  const isCopy = isOldSide && kind === "kept";
  return (
    <div className="diff-line" data-kind={kind}>
      {onComment && !isCopy ? (
        <button
          type="button"
          className="line-number"
          aria-label={`Comment at ${nameOfLine(file.path, line.number, kind === "removed")}`}
          title="Comment on this line"
          onClick={() => onComment(file, line)}
        >
          {line.number}
        </button>
      ) : (
        <span className="line-number">{isCopy ? line.oldNumber : line.number}</span>
      )}
      <span className="line-sign">{SIGNS[kind]}</span>
      <code>
        {spansOf(file.path, line).map(({ text, classes, start, isChanged }) => {
          const Tag = isChanged ? "mark" : "span";
          return (
            <Tag key={start} className={classes || undefined}>
              {text.replaceAll("\r", isChanged ? "␍" : "")}
            </Tag>
          );
        })}
        {text.length > MAX_LINE_CHARS && (
          <small>and {counted(text.length - MAX_LINE_CHARS, "more character")}</small>
        )}
        {line.lacksLineBreak && kind !== "kept" && <small>no line break at the end</small>}
      </code>
    </div>
  );
});
