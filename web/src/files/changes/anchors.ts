// Finding a comment's line again after the agent has edited the file. A line is known by its text
// and its neighbours, since its number changes with every edit above it.

import type { ChangedFile, Line } from "./patch";

const CONTEXT_LINES = 8;
const MAX_KEPT_CHARS = 200;

export interface Anchor {
  /** The comment's id. */
  id: string;
  path: string;
  isRemoved: boolean;
  number: number;
  quote: string;
  /** No other line of the file's diff had the same text. */
  isUnique: boolean;
  /** In both lists the nearest line comes first. */
  above: string[];
  below: string[];
}

/** Where a comment belongs now. A line is "lost" once it cannot be found in the diff. */
export type Spot =
  | { type: "same" | "edited"; anchor: Anchor; file: ChangedFile; line: Line }
  | { type: "lost"; anchor: Anchor; file?: ChangedFile };

const quoteOf = (line: Line) => line.text.trim().slice(0, MAX_KEPT_CHARS);

/** Returns the lines that the diff shows of the old file, or of the new one. */
export function versionOf(file: ChangedFile, isOld: boolean): Line[] {
  const other = isOld ? "added" : "removed";
  return file.hunks.flatMap((hunk) => hunk.lines).filter((line) => line.kind !== other);
}

export function anchorAt(id: string, file: ChangedFile, line: Line): Anchor {
  const isRemoved = line.kind === "removed";
  const lines = versionOf(file, isRemoved);
  const [index, quote] = [lines.indexOf(line), quoteOf(line)];
  const above = lines.slice(Math.max(0, index - CONTEXT_LINES), index).reverse();
  return {
    id,
    path: file.path,
    isRemoved,
    number: line.number,
    quote,
    isUnique: lines.filter((each) => quoteOf(each) === quote).length === 1,
    above: above.map(quoteOf),
    below: lines.slice(index + 1, index + 1 + CONTEXT_LINES).map(quoteOf),
  };
}

export function locate(anchor: Anchor, files: ChangedFile[]): Spot {
  const namesakes = files.filter((file) => [file.path, file.oldPath].includes(anchor.path));
  for (const file of namesakes) {
    const spot = locateIn(file, anchor);
    if (spot) return spot;
  }
  return { type: "lost", anchor, file: namesakes[0] };
}

function locateIn(file: ChangedFile, anchor: Anchor): Spot | undefined {
  const lines = versionOf(file, anchor.isRemoved);
  const quotes = lines.map(quoteOf);

  /** Counts the neighbours that are as they were. A near one counts for more than a far one. */
  function likeness(index: number) {
    const score = (neighbours: string[], step: number) =>
      neighbours.reduce((sum, quote, offset) => {
        const isThere = quote !== "" && quote === quotes[index + step * (offset + 1)];
        return isThere ? sum + CONTEXT_LINES - offset : sum;
      }, 0);
    return score(anchor.above, -1) + score(anchor.below, 1);
  }

  function best(fits: (index: number) => boolean) {
    const distance = (line: Line) => Math.abs(line.number - anchor.number);
    const candidates = lines.flatMap((line, index) =>
      (line.kind === "removed") === anchor.isRemoved && fits(index)
        ? { line, score: likeness(index) }
        : [],
    );
    candidates.sort((a, b) => b.score - a.score || distance(a.line) - distance(b.line));
    return candidates[0]?.line;
  }

  const hasNeighbours = (index: number) =>
    quotes[index - 1] === anchor.above[0] && quotes[index + 1] === anchor.below[0];
  // A common line, such as a closing brace, must not pass for another of its kind.
  const same = best(
    (index) =>
      quotes[index] === anchor.quote &&
      (anchor.isUnique || hasNeighbours(index) || likeness(index) >= CONTEXT_LINES),
  );
  if (same) return { type: "same", anchor, file, line: same };
  const edited = best((index) => hasNeighbours(index) && likeness(index) > 0);
  return edited && { type: "edited", anchor, file, line: edited };
}

export function nameOfLine(path: string, number: number, isRemoved: boolean) {
  return `${path}:${number}${isRemoved ? " (removed line)" : ""}`;
}

/** Names the place for the agent, by the line's number of now. */
export function nameOfSpot(spot: Spot) {
  const { path, number, isRemoved } = spot.anchor;
  if (spot.type === "lost") {
    return `${spot.file?.path ?? path} (was line ${number}, which is no longer in the diff)`;
  }
  const name = nameOfLine(spot.file.path, spot.line.number, isRemoved);
  return spot.type === "edited" ? `${name} (edited since this comment)` : name;
}
