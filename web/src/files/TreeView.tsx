import { useVirtualizer } from "@tanstack/react-virtual";
import {
  ChevronDown,
  ChevronRight,
  ClipboardPaste,
  Copy,
  File,
  FilePlus,
  FolderPlus,
  type LucideIcon,
  Pencil,
  Redo2,
  Scissors,
  Trash2,
  Undo2,
} from "lucide-react";
import { type DragEvent, type KeyboardEvent, useId, useRef, useState } from "react";
import { IconButton } from "../parts";
import type { PageTab } from "../wire/PageTab";
import { Operations } from "./Operations";
import { fullPath, nameOf, parentOf, shown } from "./tree";
import { type Row, useGitMarks, useRows } from "./useRows";

const ROW_HEIGHT = matchMedia("(pointer: coarse)").matches ? 44 : 26;
const INDENT = 14;
/** A drop is judged by its type alone, so the machine's name follows this in the type. */
const ROWS_TYPE = "janus/";

interface Props {
  tab: PageTab;
  open: string[];
  onOpen(open: string[]): void;
  onShow(path: string): void;
}

/** What a drop would do now. */
type Target = { type: "folder"; path: string } | { type: "other_machine" };
type Modifiers = { shiftKey: boolean; ctrlKey: boolean; metaKey: boolean };
const folderAt = (row?: Row) => (row?.isFolder ? row.path : parentOf(row?.path ?? ""));

export function TreeView({ tab, open, onOpen, onShow }: Props) {
  const [changes, setChanges] = useState(0);
  const [rows, markOf] = [useRows(tab.id, open, changes), useGitMarks(tab.id, changes)];
  const [choice, setChoice] = useState({ paths: new Set<string>(), at: "", anchor: "" });
  const [target, setTarget] = useState<Target>();
  const currentRowId = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 10,
  });
  const indexOf = (path: string) => rows.findIndex((row) => row.path === path);
  const chosen = () => rows.map((row) => row.path).filter((path) => choice.paths.has(path));
  const here = () => folderAt(rows[indexOf(choice.at)]);
  const reveal = (folder: string) => {
    const closed = [];
    for (let up = folder; up; up = parentOf(up)) if (!open.includes(up)) closed.push(up);
    if (closed.length > 0) onOpen([...open, ...closed]);
    return folder;
  };
  const operations = new Operations({
    tab,
    reveal,
    refresh: () => setChanges((count) => count + 1),
  });
  const activate = ({ path, isFolder }: Row) => {
    if (!isFolder) onShow(path);
    else onOpen(open.includes(path) ? open.filter((each) => each !== path) : [...open, path]);
  };
  const actions: [name: string, keys: string, icon: LucideIcon, act: () => unknown][] = [
    ["New file", "N", FilePlus, () => operations.create(reveal(here()), false)],
    ["New folder", "Shift+N", FolderPlus, () => operations.create(reveal(here()), true)],
    ["Rename", "F2", Pencil, () => choice.at && operations.rename(choice.at)],
    ["Cut", "Ctrl+X", Scissors, () => operations.hold(chosen(), false)],
    ["Copy", "Ctrl+C", Copy, () => operations.hold(chosen(), true)],
    ["Paste", "Ctrl+V", ClipboardPaste, () => operations.paste(reveal(here()))],
    ["Delete", "Delete", Trash2, () => operations.delete(chosen())],
    ["Undo", "Ctrl+Z", Undo2, () => void operations.retrace("undo")],
    ["Redo", "Ctrl+Shift+Z", Redo2, () => void operations.retrace("redo")],
  ];

  function choose(index: number, { shiftKey, ctrlKey, metaKey }: Modifiers) {
    const at = rows[index]?.path;
    if (at === undefined) return;
    const from = shiftKey && indexOf(choice.anchor) >= 0 ? indexOf(choice.anchor) : index;
    const paths = new Set(
      ctrlKey || metaKey
        ? choice.paths
        : rows.slice(Math.min(from, index), Math.max(from, index) + 1).map((row) => row.path),
    );
    if ((ctrlKey || metaKey) && !paths.delete(at)) paths.add(at);
    setChoice({ paths, at, anchor: rows[from]?.path ?? at });
    list.scrollToIndex(index);
  }

  function press(event: KeyboardEvent) {
    const [index, plain] = [indexOf(choice.at), { ...event, ctrlKey: false, metaKey: false }];
    const row = rows[index];
    const keys =
      `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.shiftKey ? "Shift+" : ""}${event.key}`.toLowerCase();
    const step = {
      ArrowDown: index + 1,
      ArrowUp: Math.max(0, index - 1),
      Home: 0,
      End: rows.length - 1,
    }[event.key];
    const action = actions.find(([, own]) => own.toLowerCase() === keys);
    const isOpen = row !== undefined && open.includes(row.path);
    if (step !== undefined) choose(step, plain);
    else if (action) action[3]();
    else if (keys === "ctrl+a")
      setChoice({ ...choice, paths: new Set(rows.map(({ path }) => path)) });
    else if (keys === "escape") setChoice({ paths: new Set(), at: "", anchor: "" });
    else if (row && (keys === "enter" || keys === (isOpen ? "arrowleft" : "arrowright")))
      activate(row);
    else if (row && keys === "arrowleft") choose(indexOf(parentOf(row.path)), plain);
    else return;
    event.preventDefault();
  }

  const rowsType = `${ROWS_TYPE}${tab.address?.split(":")[0] ?? ""}`.toLowerCase();
  const rowUnder = (event: DragEvent) =>
    rows[Number((event.target as HTMLElement).closest<HTMLElement>("[data-index]")?.dataset.index)];

  function drag(event: DragEvent) {
    const path = rowUnder(event)?.path ?? "";
    const paths = choice.paths.has(path) ? chosen() : [path];
    event.dataTransfer.setData(rowsType, JSON.stringify([tab.id, paths]));
    event.dataTransfer.setData("text/plain", paths.map((each) => fullPath(tab, each)).join(" "));
  }

  function drop(event: DragEvent) {
    const type = event.dataTransfer.types.find((each) => each.startsWith(ROWS_TYPE));
    if (type === undefined) return;
    if (type !== rowsType) return setTarget({ type: "other_machine" });
    event.preventDefault();
    const folder = folderAt(rowUnder(event));
    setTarget(event.type === "drop" ? undefined : { type: "folder", path: folder });
    if (event.type !== "drop") return;
    scroller.current?.focus();
    const [tabId, paths] = JSON.parse(event.dataTransfer.getData(rowsType));
    void operations.put({ tabId, paths, isCopy: event.ctrlKey || event.altKey }, reveal(folder));
  }

  const targetFolder = target?.type === "folder" ? target.path : undefined;
  return (
    <>
      <div className="file-tools">
        {actions.map(([name, keys, icon, act]) => (
          <IconButton
            key={name}
            icon={icon}
            name={`${name} (${keys})`}
            data-repeats={name === "Undo" || name === "Redo" || undefined}
            onClick={() => {
              // The keys stay with the tree, and a dialog gives them back to it.
              scroller.current?.focus();
              return act();
            }}
          />
        ))}
      </div>
      {target?.type === "other_machine" && (
        <p className="drop-refusal" role="status">
          These rows are on another machine. Moves and copies stay on one machine.
        </p>
      )}
      <div
        className={targetFolder === "" ? "tree target" : "tree"}
        role="tree"
        aria-label="Files"
        aria-multiselectable
        aria-activedescendant={choice.at ? currentRowId : undefined}
        tabIndex={0}
        ref={scroller}
        onKeyDown={press}
        onClick={(event) =>
          event.target === event.currentTarget &&
          setChoice({ paths: new Set(), at: "", anchor: "" })
        }
        onDragStart={drag}
        onDragOver={drop}
        onDrop={drop}
        onDragLeave={() => setTarget(undefined)}
      >
        <div style={{ height: list.getTotalSize() }}>
          {list.getVirtualItems().map(({ index, start }) => {
            const row = rows[index];
            if (!row) return null;
            const [mark, isOpen] = [markOf(row.path), open.includes(row.path)];
            const Icon = row.isFolder ? (isOpen ? ChevronDown : ChevronRight) : File;
            return (
              // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the tree takes the keys
              <div
                key={row.path}
                id={row.path === choice.at ? currentRowId : undefined}
                role="treeitem"
                aria-label={shown(row.path)}
                aria-level={row.depth + 1}
                aria-expanded={row.isFolder ? isOpen : undefined}
                aria-selected={choice.paths.has(row.path)}
                className={row.path === targetFolder ? "target" : ""}
                data-index={index}
                data-git={mark}
                title={mark}
                draggable
                style={{ top: start, height: ROW_HEIGHT, paddingLeft: 8 + row.depth * INDENT }}
                onClick={(event) => {
                  choose(index, event);
                  if (!event.shiftKey && !event.ctrlKey && !event.metaKey) activate(row);
                }}
              >
                <Icon size={14} />
                <span className="grow clip">{shown(nameOf(row.path))}</span>
              </div>
            );
          })}
        </div>
      </div>
    </>
  );
}
