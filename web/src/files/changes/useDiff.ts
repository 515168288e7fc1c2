// A tab's changed files, kept up to date.

import { useRef, useState } from "react";
import { connection } from "../../hub";
import { askFiles, useLooking } from "../tree";
import { type ChangedFile, type Parsed, parseDiff } from "./patch";

const CUT_NOTE = "Only the first 2 MiB are shown. Fetch the work to see all of it.";

function gapsOf(isCut: boolean, unreadable: string[]) {
  const unread = `These cannot be read, so their changes are left out: ${unreadable.join(", ")}`;
  return [isCut && CUT_NOTE, unreadable.length > 0 && unread].filter(Boolean).join(" ");
}

/** There are no `files` until the first answer. `note` says what is wrong or missing. */
export function useDiff(tabId: string) {
  const [shown, setShown] = useState<{ files: ChangedFile[]; gaps: string }>();
  const [failure, setFailure] = useState("");
  const last = useRef<{ version: string | null; parsed: Parsed }>(undefined);
  useLooking(tabId, async () => {
    try {
      const known = last.current?.version ?? null;
      const answer = await askFiles(tabId, { type: "changes", known });
      if (answer.type === "changes") {
        const { diff, version, unreadable, is_cut: isCut } = answer;
        last.current = { version, parsed: parseDiff(diff, isCut, last.current?.parsed) };
        setShown({ files: [...last.current.parsed.values()], gaps: gapsOf(isCut, unreadable) });
      }
      setFailure("");
    } catch (error) {
      // The page says by itself that the hub is out of reach.
      if (connection.value === "up") setFailure((error as Error).message);
    }
  });
  return { files: shown?.files, note: failure || shown?.gaps || "" };
}
