// Which added line replaced which removed one. git says only that a run of lines became another.

import { diffArrays } from "diff";
import type { Line } from "./patch";

/** Comparing takes time by the square of a run's length, so a longer run is paired in order. */
const MAX_COMPARED_LINES = 80;
const MIN_SHARED_WORDS = 0.6;

/** Sets the partners among one hunk's lines. */
export function findPartners(lines: Line[]) {
  let [removed, added]: [Line[], Line[]] = [[], []];
  for (const [index, line] of lines.entries()) {
    if (line.kind === "kept") continue;
    (line.kind === "removed" ? removed : added).push(line);
    if ((lines[index + 1]?.kind ?? "kept") !== "kept") continue;
    pairRun(removed, added);
    [removed, added] = [[], []];
  }
}

/** Lines that are alike come together first, so that a line put between them does not part them. */
function pairRun(removed: Line[], added: Line[]) {
  const hasChoice = removed.length * added.length > 1;
  if (!hasChoice || removed.length + added.length > MAX_COMPARED_LINES) {
    return pairInOrder(removed, added);
  }
  const parts = diffArrays(removed.map(wordsOf), added.map(wordsOf), { comparator: areAlike });
  let [oldCount, newCount] = [0, 0];
  for (const part of parts) {
    if (part.removed) oldCount += part.count;
    else if (part.added) newCount += part.count;
    else {
      pairInOrder(removed.splice(0, oldCount), added.splice(0, newCount));
      pairInOrder(removed.splice(0, part.count), added.splice(0, part.count));
      [oldCount, newCount] = [0, 0];
    }
  }
  pairInOrder(removed, added);
}

function pairInOrder(removed: Line[], added: Line[]) {
  for (const [index, line] of removed.entries()) {
    const partner = added[index];
    if (partner) [line.partner, partner.partner] = [partner, line];
  }
}

const wordsOf = (line: Line) => new Set(line.text.match(/[\p{L}\p{N}_]+/gu));

function areAlike(one: Set<string>, other: Set<string>) {
  const shared = [...one].filter((word) => other.has(word)).length;
  return shared > 0 && 2 * shared >= MIN_SHARED_WORDS * (one.size + other.size);
}

/** Returns one hunk's lines as rows of old and new. An unchanged line is on both sides. */
export function sideBySide(lines: Line[]): { left?: Line; right?: Line }[] {
  const old = lines.filter((line) => line.kind !== "added");
  const now = lines.filter((line) => line.kind !== "removed");
  const isAlone = (line?: Line) => line && line.kind !== "kept" && !line.partner;
  const pairs = [];
  let [oldIndex, newIndex] = [0, 0];
  while (oldIndex < old.length || newIndex < now.length) {
    if (isAlone(old[oldIndex])) pairs.push({ left: old[oldIndex++] });
    else if (isAlone(now[newIndex])) pairs.push({ right: now[newIndex++] });
    else pairs.push({ left: old[oldIndex++], right: now[newIndex++] });
  }
  return pairs;
}
