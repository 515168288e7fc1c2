// Saves, which go on and report their outcome even when the file's view has closed meanwhile.

import { toast } from "../notifications";
import type { PageTab } from "../wire/PageTab";
import { drafts, setDraft } from "./drafts";
import { fullPath, saveFile, shown } from "./tree";

export type Outcome = { type: "saved"; text: string; version: string } | { type: "conflict" };

interface Watcher {
  /** The file's full path. */
  key: string;
  show(outcome: Outcome): Promise<void>;
}

const watchers = new Set<Watcher>();
/** The saves under way, by full path. */
const running = new Map<string, { isAskedAgain: boolean }>();

export const isSaving = (key: string) => running.has(key);

export function watchSaves(watcher: Watcher) {
  watchers.add(watcher);
  return () => void watchers.delete(watcher);
}

/** Writes the file's draft over that version. If a save is under way, this one follows it. */
export async function save(tab: PageTab, path: string, over: string | null): Promise<void> {
  const key = fullPath(tab, path);
  const [text, earlier] = [drafts.value.get(key)?.text, running.get(key)];
  if (earlier) earlier.isAskedAgain = true;
  if (earlier || text === undefined) return;
  const own = { isAskedAgain: false };
  running.set(key, own);
  const fail = (reason: string) => toast(`${shown(key)} was not saved: ${reason}`, "error");
  const answer = await saveFile(tab.id, path, text, over).catch((error: Error) => {
    fail(error.message);
  });
  running.delete(key);
  if (answer?.type === "saved") {
    const { version } = answer;
    const latest = drafts.value.get(key)?.text ?? text;
    setDraft(key, latest === text ? null : { text: latest, version });
    void tell(key, { type: "saved", text, version });
    if (own.isAskedAgain) await save(tab, path, version);
  } else if (answer && !(await tell(key, { type: "conflict" }))) {
    fail("it changed while you were editing. Open it from Home and save again to compare the two.");
  }
}

/** Returns whether a view of the file has shown the outcome, and is still open. */
async function tell(key: string, outcome: Outcome) {
  const own = [...watchers].filter((watcher) => watcher.key === key);
  const results = await Promise.allSettled(own.map((watcher) => watcher.show(outcome)));
  return own.some((each, index) => watchers.has(each) && results[index]?.status === "fulfilled");
}
