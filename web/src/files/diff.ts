// A tab's diff, as lines that are kept up to date.

import { useMemo, useState } from "react";
import { expect, useLooking } from "./tree";

export interface Line {
  kind: "heading" | "added" | "removed" | "kept" | "muted";
  file: string;
  number?: number;
  text: string;
}

function parse(diff: string): Line[] {
  const lines: Line[] = [];
  for (const section of diff.split(/^diff --git /m).slice(1)) {
    const [names = "", ...rest] = section.replace(/\n$/, "").split("\n");
    // Unless the file was renamed, the line names it twice.
    const file =
      /^rename to (.*)/m.exec(section)?.[1] ??
      names.slice(0, (names.length - 1) / 2).replace(/^("?)a\//, "$1");
    lines.push({ kind: "heading", file, text: file });
    let numbers: { old: number; now: number } | undefined;
    for (const text of rest) {
      const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
      if (hunk) numbers = { old: Number(hunk[1]), now: Number(hunk[2]) };
      if (hunk || !numbers || text.startsWith("\\")) {
        if (!/^(index|---|\+\+\+) /.test(text)) lines.push({ kind: "muted", file, text });
      } else if (text.startsWith("-"))
        lines.push({ kind: "removed", file, number: numbers.old++, text });
      else {
        lines.push({
          kind: text.startsWith("+") ? "added" : "kept",
          file,
          number: numbers.now++,
          text,
        });
        if (!text.startsWith("+")) numbers.old++;
      }
    }
  }
  return lines;
}

/** `note` says what is wrong or missing. */
export function useDiff(label: string) {
  const [diff, setDiff] = useState<string>();
  const [note, setNote] = useState("");
  useLooking(label, async () => {
    const changes = await expect("changes", label, { type: "changes" }).catch((error: Error) =>
      setNote(error.message),
    );
    if (!changes) return;
    setDiff(changes.diff);
    setNote(
      changes.is_cut ? "Only the first 2 MiB are shown. Fetch the work to see all of it." : "",
    );
  });
  const lines = useMemo(() => parse(diff ?? ""), [diff]);
  return { lines, note, isEmpty: diff === "" };
}
