// Lays a diff and its comments out as one list of rows, of which only those in sight are drawn.

import type { Spot } from "./anchors";
import { sideBySide } from "./pairs";
import type { ChangedFile, Hunk, Line } from "./patch";

/** A file with more changed lines starts folded. It is probably generated, and would bury the rest. */
const MAX_UNFOLDED_LINES = 2000;

export type Row = { key: string } & (
  | { type: "file"; file: ChangedFile; isFolded: boolean }
  | { type: "gap"; file: ChangedFile; hunk: Hunk }
  | { type: "line"; file: ChangedFile; line: Line }
  | { type: "pair"; file: ChangedFile; left?: Line; right?: Line }
  | { type: "comment"; file?: ChangedFile; spot: Spot }
);

/** The old number is preferred because it stays the same while the agent edits. */
const keyOf = (file: ChangedFile, line?: Line) =>
  `${line?.oldNumber ?? `+${line?.number}`} ${file.key}`;

/** `folds` has the files that the person folded or unfolded, by their keys. */
export function layOut(
  files: ChangedFile[],
  spots: Spot[],
  folds: ReadonlyMap<string, boolean>,
  isSideBySide: boolean,
): Row[] {
  const rows: Row[] = [];
  const spotsByFile = Map.groupBy(spots, (spot) => spot.file);
  const spotsByLine = Map.groupBy(spots, (spot) => spot.type !== "lost" && spot.line);
  function addComments(own: Spot[] = []) {
    for (const spot of own) {
      rows.push({ type: "comment", key: spot.anchor.id, file: spot.file, spot });
    }
  }

  function addLines(file: ChangedFile, lines: Line[]) {
    for (const line of lines) {
      rows.push({ type: "line", key: keyOf(file, line), file, line });
      addComments(spotsByLine.get(line));
    }
  }

  function addPairs(file: ChangedFile, lines: Line[]) {
    for (const { left, right } of sideBySide(lines)) {
      rows.push({ type: "pair", key: keyOf(file, left ?? right), file, left, right });
      if (left) addComments(spotsByLine.get(left));
      if (right && right !== left) addComments(spotsByLine.get(right));
    }
  }

  addComments(spotsByFile.get(undefined));
  for (const file of files) {
    const own = spotsByFile.get(file);
    const isFolded = folds.get(file.key) ?? file.added + file.removed > MAX_UNFOLDED_LINES;
    rows.push({ type: "file", key: `file ${file.key}`, file, isFolded });
    addComments(own?.filter((spot) => isFolded || spot.type === "lost"));
    const hasTwoSides = isSideBySide && file.status !== "new" && file.status !== "deleted";
    for (const [index, hunk] of isFolded ? [] : file.hunks.entries()) {
      if (hunk.skipped > 0) rows.push({ type: "gap", key: `gap ${index} ${file.key}`, file, hunk });
      if (hasTwoSides) addPairs(file, hunk.lines);
      else addLines(file, hunk.lines);
    }
  }
  return rows;
}
