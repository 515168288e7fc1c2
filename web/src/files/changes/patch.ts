// git's diff, as files and their numbered lines.

import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";
import { shown } from "../tree";
import { findPartners } from "./pairs";

const FILE_START = "\ndiff --git ";
const HUNK_START = "\n@@ ";
const [EXECUTABLE, LINK, SUBMODULE] = ["100755", "120000", "160000"];
/** Lines get their syntax colours in blocks of this many, when one of them first comes into view. */
const BLOCK_LINES = 200;

export interface Line {
  kind: "added" | "removed" | "kept";
  text: string;
  /** In the old file for a removed line, and otherwise in the new one. */
  number: number;
  /** In the old file. An added line has none. */
  oldNumber?: number;
  /** The line that this one replaced, or that replaced it. */
  partner?: Line;
  block: Line[];
  lacksLineBreak?: boolean;
}

export interface Hunk {
  /** How many unchanged lines lie between this hunk and the one before it. */
  skipped: number;
  /** The function or heading that git found above it. */
  heading: string;
  lines: Line[];
}

export interface ChangedFile {
  /** A file that became a link is listed as deleted and as new, so its path is not enough. */
  key: string;
  path: string;
  oldPath: string;
  status: "new" | "deleted" | "renamed" | "modified";
  /** What the lines do not show, in words. */
  remarks: string[];
  added: number;
  removed: number;
  hunks: Hunk[];
}

/** Each file by its part of the diff. */
export type Parsed = ReadonlyMap<string, ChangedFile>;

/** A file whose part is as it was in `before` stays the same object, and keeps its colours. */
export function parseDiff(diff: string, isCut: boolean, before?: Parsed): Parsed {
  const whole = diff.slice(0, Math.max(0, diff.lastIndexOf("\n")));
  const parts = `\n${whole}`.split(FILE_START).slice(1);
  const cutPart = isCut ? mendCutPart(parts.pop() ?? "") : undefined;
  const parsed = new Map(parts.map((part) => [part, before?.get(part) ?? parseFile(part)]));
  if (cutPart) {
    const file = parseFile(cutPart);
    file.remarks.push("Only its start is shown and counted");
    parsed.set(cutPart, file);
  }
  return parsed;
}

/** Makes the last hunk's header agree with the lines that came. A part with no hunk is dropped. */
function mendCutPart(part: string): string | undefined {
  const start = part.lastIndexOf(HUNK_START);
  if (start < 0) return undefined;
  const [header = "", ...lines] = part.slice(start + 1).split("\n");
  const countWithout = (sign: string) =>
    lines.filter((line) => !line.startsWith(sign) && !line.startsWith("\\")).length;
  const mended = header.replace(
    /-(\d+)\S* \+(\d+)\S*/,
    `-$1,${countWithout("+")} +$2,${countWithout("-")}`,
  );
  return [part.slice(0, start), mended, ...lines].join("\n");
}

function parseFile(part: string): ChangedFile {
  const [patch] = parsePatch(`${FILE_START.trimStart()}${part}\n`);
  if (!patch) throw new Error("git's diff names no file.");
  const withoutPrefix = (name = "") => name.replace(/^[ab]\//, "");
  const path = withoutPrefix(patch.isDelete ? patch.oldFileName : patch.newFileName);
  const oldPath = patch.isRename ? withoutPrefix(patch.oldFileName) : path;
  const headings = [...part.matchAll(/\n@@ [^@]*@@ ?(.*)/g)].map((match) => match[1] ?? "");
  let nextLine = 1;
  const hunks = patch.hunks.map((hunk, index) => {
    const skipped = hunk.oldStart - nextLine;
    nextLine = hunk.oldStart + hunk.oldLines;
    return { skipped, heading: headings[index] ?? "", lines: linesOf(hunk) };
  });
  const lines = hunks.flatMap((hunk) => hunk.lines);
  const count = (kind: Line["kind"]) => lines.filter((line) => line.kind === kind).length;
  return {
    key: `${patch.isDelete ? "-" : "+"}${path}`,
    path,
    oldPath,
    status: statusOf(patch),
    remarks: remarksOn(patch, oldPath),
    added: count("added"),
    removed: count("removed"),
    hunks,
  };
}

function statusOf(patch: StructuredPatch): ChangedFile["status"] {
  if (patch.isCreate) return "new";
  if (patch.isDelete) return "deleted";
  return patch.isRename ? "renamed" : "modified";
}

function remarksOn(patch: StructuredPatch, oldPath: string): string[] {
  const { oldMode, newMode } = patch;
  const nouns: Record<string, string> = {
    [EXECUTABLE]: "executable file",
    [LINK]: "link",
    [SUBMODULE]: "submodule",
  };
  const isEmpty = patch.hunks.length === 0 && !patch.isBinary;
  const noun = nouns[newMode ?? oldMode ?? ""] ?? (isEmpty ? "empty file" : "file");
  const remarks = [];
  if (patch.isCreate) remarks.push(`New ${noun}`);
  if (patch.isDelete) remarks.push(`Deleted ${noun}`);
  if (patch.isRename) remarks.push(`Renamed from ${shown(oldPath)}`);
  if (oldMode && newMode) {
    remarks.push(newMode === EXECUTABLE ? "Made executable" : "No longer executable");
  }
  if (patch.isBinary) remarks.push("Binary or over 1 MiB, so not shown");
  return remarks;
}

function linesOf(hunk: StructuredPatchHunk): Line[] {
  const lines: Line[] = [];
  let [oldNumber, newNumber] = [hunk.oldStart, hunk.newStart];
  let block: Line[] = [];
  for (const raw of hunk.lines) {
    if (raw.startsWith("\\")) {
      const previous = lines.at(-1);
      if (previous) previous.lacksLineBreak = true;
      continue;
    }
    if (block.length === BLOCK_LINES) block = [];
    const text = raw.slice(1);
    let line: Line;
    if (raw.startsWith("-")) {
      line = { kind: "removed", text, block, number: oldNumber, oldNumber: oldNumber++ };
    } else if (raw.startsWith("+")) {
      line = { kind: "added", text, block, number: newNumber++ };
    } else {
      line = { kind: "kept", text, block, number: newNumber++, oldNumber: oldNumber++ };
    }
    lines.push(line);
    block.push(line);
  }
  findPartners(lines);
  return lines;
}
