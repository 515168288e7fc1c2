// How a changed file is named and counted, in the list and above its lines.

import { FileDiff, FileMinus, FilePlus, FileSymlink } from "lucide-react";
import { nameOf, parentOf, shown } from "../tree";
import type { ChangedFile } from "./patch";

const ICONS = { new: FilePlus, deleted: FileMinus, renamed: FileSymlink, modified: FileDiff };

export const counted = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function StatusIcon({ file }: { file: ChangedFile }) {
  const Icon = ICONS[file.status];
  return <Icon size={15} className={`status-${file.status}`} />;
}

/** When there is too little room, the folder is cut before the name. */
export function FileName({ file }: { file: ChangedFile }) {
  const folder = parentOf(file.path);
  return (
    <span className="file-name" title={shown(file.path)}>
      {folder && <span className="clip muted">{shown(folder)}/</span>}
      <span className="clip">{shown(nameOf(file.path))}</span>
    </span>
  );
}

export function LineCounts({ files }: { files: ChangedFile[] }) {
  const added = files.reduce((sum, file) => sum + file.added, 0);
  const removed = files.reduce((sum, file) => sum + file.removed, 0);
  return (
    <span className="line-counts">
      {added > 0 && <span className="status-new">+{added.toLocaleString("en")}</span>}{" "}
      {removed > 0 && <span className="status-deleted">−{removed.toLocaleString("en")}</span>}
    </span>
  );
}
