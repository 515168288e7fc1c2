// Unsaved text, by its file's full path. It stays in this browser until it is saved or discarded.

import { del, entries, set } from "idb-keyval";
import { Cell } from "../cell";
import { toast } from "../notifications";
import type { PageTab } from "../wire/PageTab";
import { fullPath } from "./tree";

export interface Draft {
  text: string;
  /** Of the file that it was made from. */
  version: string | null;
}

export const drafts = new Cell<ReadonlyMap<string, Draft>>(new Map());
export const areDraftsLoaded = entries<string, Draft>().then(
  (stored) => drafts.set(new Map(stored)),
  () => {},
);

/** The path whose draft another window changed last. */
export const changedElsewhere = new Cell("");
const windows = new BroadcastChannel("drafts");
windows.onmessage = ({ data: [path, draft] }: MessageEvent<[string, Draft | null]>) => {
  note(path, draft);
  changedElsewhere.set(path);
};

function note(path: string, draft: Draft | null) {
  const all = new Map(drafts.value);
  if (draft) all.set(path, draft);
  else all.delete(path);
  drafts.set(all);
}

export function setDraft(path: string, draft: Draft | null) {
  note(path, draft);
  windows.postMessage([path, draft]);
  (draft ? set(path, draft) : del(path)).catch(() =>
    toast("This browser cannot keep unsaved text. Save before you leave the page.", "error"),
  );
}

/** Returns the files under the tab's folder that have unsaved text, by their paths in that folder. */
export function unsavedFiles(tab: PageTab): string[] {
  const root = `${fullPath(tab, "")}/`;
  return [...drafts.value.keys()]
    .filter((key) => key.startsWith(root))
    .map((key) => key.slice(root.length));
}
