// When a navigator renames or moves something, its unsaved text and its open editor go with it.

import { overview } from "../hub";
import type { PageTab } from "../wire/PageTab";
import { drafts, setDraft } from "./drafts";
import { placeOf } from "./place";
import { expect, fullPath } from "./tree";

const MAX_REMEMBERED = 1000;

interface End {
  tab: PageTab;
  path: string;
}

type Move = [from: End, to: End];

/** The newest comes first. */
let made: Move[] = [];

const keyOf = ({ tab, path }: End) => fullPath(tab, path);
const isWithin = (key: string, folder: string) => key === folder || key.startsWith(`${folder}/`);
const openTabs = () => overview.value?.tabs ?? [];

export function followMoves(moves: Move[]) {
  made = [...moves, ...made].slice(0, MAX_REMEMBERED);
  for (const move of moves) follow(move);
}

/** The host does not say what an undo or a redo moved, so this looks for what has gone. */
export async function followRetracedMoves() {
  const exists = async ({ tab, path }: End) =>
    (await expect("versions", tab.id, { type: "versions", paths: [path] })).versions[0] !== null;
  const eitherWay = made.flatMap(([from, to]): Move[] => [
    [to, from],
    [from, to],
  ]);
  for (const [from, to] of eitherWay) {
    try {
      if (isInUse(from) && !(await exists(from)) && (await exists(to))) follow([from, to]);
    } catch {
      // One of the two tabs has closed, and nothing can be retraced there.
    }
  }
}

function isInUse(end: End) {
  const shownFiles = openTabs().flatMap((tab) => {
    const { file } = placeOf(tab.id).value;
    return file ? fullPath(tab, file) : [];
  });
  return [...drafts.value.keys(), ...shownFiles].some((key) => isWithin(key, keyOf(end)));
}

function follow(move: Move) {
  const [from, to] = [keyOf(move[0]), keyOf(move[1])];
  const moved = (key: string) => (isWithin(key, from) ? to + key.slice(from.length) : key);
  for (const [key, draft] of drafts.value) {
    // This also leaves a draft alone if its new name has one, since either could be the only copy.
    if (drafts.value.has(moved(key))) continue;
    setDraft(moved(key), draft);
    setDraft(key, null);
  }
  for (const tab of openTabs()) {
    const [place, root] = [placeOf(tab.id), `${fullPath(tab, "")}/`];
    const { open, file } = place.value;
    if (![...open, file].some((path) => path && isWithin(root + path, from))) continue;
    const inTab = (path: string) => {
      const key = moved(root + path);
      return key.startsWith(root) ? key.slice(root.length) : undefined;
    };
    place.set({ open: open.flatMap((path) => inTab(path) ?? []), file: file && inTab(file) });
  }
}
