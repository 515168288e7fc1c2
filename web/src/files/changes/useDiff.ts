// A tab's changed files, kept up to date.

import { useRef, useState } from "react";
import { expect, useLooking } from "../tree";
import { type ChangedFile, type Parsed, parseDiff } from "./patch";

const CUT_NOTE = "Only the first 2 MiB are shown. Fetch the work to see all of it.";

/** There are no `files` until the first answer. `note` says what is wrong or missing. */
export function useDiff(tabId: string) {
  const [files, setFiles] = useState<ChangedFile[]>();
  const [note, setNote] = useState("");
  const last = useRef<{ diff?: string; parsed: Parsed }>({ parsed: new Map() });
  useLooking(tabId, async () => {
    try {
      const { diff, is_cut: isCut } = await expect("changes", tabId, { type: "changes" });
      if (diff !== last.current.diff) {
        last.current = { diff, parsed: parseDiff(diff, isCut, last.current.parsed) };
        setFiles([...last.current.parsed.values()]);
      }
      setNote(isCut ? CUT_NOTE : "");
    } catch (error) {
      setNote((error as Error).message);
    }
  });
  return { files, note };
}
