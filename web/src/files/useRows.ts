// The rows of a tree: only open folders are listed, and again only when they have changed.

import { useMemo, useRef, useState } from "react";
import { toast } from "../notifications";
import { expect, join, parentOf, useLooking } from "./tree";

export interface Row {
  path: string;
  depth: number;
  isFolder: boolean;
}

type Listing = { names: string[]; version: string | null; hasFailed?: boolean };
type GitMark = "modified" | "new" | "ignored";

/** `changes` counts what this page has done to the tree. */
export function useRows(tabId: string, open: string[], changes: number) {
  const listings = useRef(new Map<string, Listing>());
  const [known, setKnown] = useState(listings.current);
  useLooking(JSON.stringify([tabId, open, changes]), async () => {
    const paths = ["", ...open];
    const { versions } = await expect("versions", tabId, { type: "versions", paths });
    const stale = paths.filter((path, index) => {
      const listing = listings.current.get(path);
      return listing?.version !== versions[index] || listing?.hasFailed;
    });
    for (const path of stale) {
      const version = versions[paths.indexOf(path)] ?? null;
      const listing = await expect("listing", tabId, { type: "list", path }).catch(
        (error: Error) => {
          if (version && !listings.current.get(path)?.hasFailed) toast(error.message, "error");
          return { names: [], version, hasFailed: version !== null };
        },
      );
      listings.current = new Map(listings.current).set(path, listing);
      setKnown(listings.current);
    }
  });
  return useMemo(() => {
    const [rows, opened] = [[] as Row[], new Set(open)];
    function add(folder: string, depth: number) {
      for (const name of known.get(folder)?.names ?? []) {
        const isFolder = name.endsWith("/");
        const path = join(folder, isFolder ? name.slice(0, -1) : name);
        rows.push({ path, depth, isFolder });
        if (isFolder && opened.has(path)) add(path, depth + 1);
      }
    }
    add("", 0);
    return rows;
  }, [known, open]);
}

/** A folder is marked by what it holds, and a file by a folder that is new or ignored as a whole. */
export function useGitMarks(tabId: string, changes: number) {
  const [status, setStatus] = useState("");
  useLooking(String(changes), async () => {
    setStatus((await expect("git_status", tabId, { type: "git_status" })).lines.join("\0"));
  });
  return useMemo(() => {
    const [own, holders] = [new Map<string, GitMark>(), new Set<string>()];
    for (const line of status.split("\0").filter(Boolean)) {
      const path = line.slice(3).replace(/\/$/, "");
      own.set(
        path,
        ({ "!": "ignored", "?": "new", A: "new" } as const)[line.charAt(0)] ?? "modified",
      );
      for (let up = parentOf(path); up && line[0] !== "!"; up = parentOf(up)) holders.add(up);
    }
    const inherited = (path: string): GitMark | undefined =>
      own.get(path) ?? (path ? inherited(parentOf(path)) : undefined);
    return (path: string) => own.get(path) ?? (holders.has(path) ? "modified" : inherited(path));
  }, [status]);
}
