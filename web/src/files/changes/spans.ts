// A line's text in pieces, each with its syntax colour and whether its words changed.

import { classHighlighter, highlightCode } from "@lezer/highlight";
import { diffWordsWithSpace } from "diff";
import { languageOf } from "../languages";
import type { Line } from "./patch";

/** A longer line is probably generated. It gets no colours, and only this much of it is shown. */
export const MAX_LINE_CHARS = 2000;
const MAX_WORD_EDITS = 100;
/** Two lines that share less than this are a rewrite, in which marks would only be noise. */
const MIN_SHARED = 0.4;

interface Token {
  text: string;
  classes: string;
}

export interface Span extends Token {
  start: number;
  isChanged: boolean;
}

type Range = [from: number, to: number];

const tokens = new WeakMap<Line, Token[]>();
const isTooLong = (line: Line) => line.text.length > MAX_LINE_CHARS;

export function spansOf(path: string, line: Line): Span[] {
  if (!tokens.has(line)) colourBlock(path, line);
  const changes = changedWords(line);
  const edges = changes.flat();
  const spans: Span[] = [];
  let start = 0;
  for (const { text, classes } of tokens.get(line) ?? []) {
    const end = start + text.length;
    for (const stop of [...edges.filter((edge) => edge > start && edge < end), end]) {
      const isChanged = changes.some(([from, to]) => from <= start && start < to);
      spans.push({ text: line.text.slice(start, stop), classes, start, isChanged });
      start = stop;
    }
  }
  return spans;
}

/** Parses the version of the block that has this line. The parsers accept a part of a file. */
function colourBlock(path: string, { kind, block }: Line) {
  const lines = block.filter((line) => line.kind !== (kind === "removed" ? "added" : "removed"));
  const coloured: Token[][] = [[]];
  const parser = languageOf(path)?.language.parser;
  if (parser) {
    const code = lines.map((line) => (isTooLong(line) ? "" : line.text)).join("\n");
    highlightCode(
      code,
      parser.parse(code),
      classHighlighter,
      (text, classes) => coloured.at(-1)?.push({ text, classes }),
      () => coloured.push([]),
    );
  }
  for (const [index, line] of lines.entries()) {
    const plain = [{ text: line.text.slice(0, MAX_LINE_CHARS), classes: "" }];
    const own = coloured[index];
    if (!tokens.has(line)) tokens.set(line, own?.length ? own : plain);
  }
}

function changedWords(line: Line): Range[] {
  const { partner } = line;
  if (!partner || isTooLong(line) || isTooLong(partner)) return [];
  const isAdded = line.kind === "added";
  const [before, after] = isAdded ? [partner.text, line.text] : [line.text, partner.text];
  const parts = diffWordsWithSpace(before, after, { maxEditLength: MAX_WORD_EDITS }) ?? [];
  const ranges: Range[] = [];
  let [position, shared] = [0, ""];
  for (const { value, added, removed } of parts) {
    if (isAdded ? removed : added) continue;
    const [last, end] = [ranges.at(-1), position + value.length];
    if (!added && !removed) shared += value;
    // Changed words with only spaces between them read better as one mark.
    else if (last && line.text.slice(last[1], position).trim() === "") last[1] = end;
    else ranges.push([position, end]);
    position = end;
  }
  const shorter = Math.min(before.trim().length, after.trim().length);
  return shared.trim().length >= MIN_SHARED * shorter ? ranges : [];
}
