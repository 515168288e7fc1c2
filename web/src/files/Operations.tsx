// What can be done to a tree's rows. The host keeps the undo history.

import { overview } from "../hub";
import { toast } from "../notifications";
import { dialog } from "../view";
import type { FileAsk } from "../wire/FileAsk";
import type { Move } from "../wire/Move";
import type { PageTab } from "../wire/PageTab";
import { followMoves, followRetracedMoves } from "./following";
import { ClashDialog, NameDialog } from "./TreeDialogs";
import { askFiles, expect, fullPath, join, nameOf, parentOf, shown } from "./tree";

/** Rows that were cut, copied or dragged. A label would not do, since a later tab may have it. */
export interface Held {
  tabId: string;
  paths: string[];
  isCopy: boolean;
}

let clipboard: Held | undefined;
/** The requests that have no answer yet. On a slow link, people press again. */
const pending = new Set<string>();

/** Without what lies inside another of them. */
function outermost(paths: string[]) {
  const all = new Set(paths);
  const isInside = (path: string): boolean =>
    path !== "" && (all.has(parentOf(path)) || isInside(parentOf(path)));
  return paths.filter((path) => !isInside(path));
}

/** Returns "a copy.txt" for "a.txt", or "a copy 2.txt" if that is taken, and so on. */
function nameForCopy(name: string, taken: Set<string>) {
  for (let number = 1; ; number++) {
    const suffix = number === 1 ? " copy" : ` copy ${number}`;
    const candidate = name.replace(/(?<=.)(\.[^.]*)?$/s, `${suffix}$1`);
    if (!taken.has(candidate)) return candidate;
  }
}

/** The tree that the operations are made in. */
interface Tree {
  tab: PageTab;
  refresh(): void;
  /** Opens this folder and those that lead to it. */
  reveal(folder: string): void;
}

interface Transfer {
  source: PageTab;
  moves: Move[];
  isCopy: boolean;
  onDone?(): void;
}

export class Operations {
  constructor(private tree: Tree) {}

  /** Returns nothing if it failed, which it has then said. */
  async #perform(question: FileAsk) {
    const answer = await askFiles(this.tree.tab.id, question).catch((error: Error) => {
      toast(error.message, "error");
    });
    this.tree.refresh();
    return answer;
  }

  /** Does nothing while the same request still waits for its answer. */
  async #performOnce(question: FileAsk) {
    const key = JSON.stringify([this.tree.tab.id, question]);
    if (pending.has(key)) return;
    pending.add(key);
    return this.#perform(question).finally(() => pending.delete(key));
  }

  async retrace(direction: "undo" | "redo") {
    if (await this.#perform({ type: direction })) await followRetracedMoves();
  }

  create(folder: string, isFolder: boolean) {
    const create = async (name: string) => {
      const path = join(folder, name);
      const answer = await this.#performOnce({ type: "create", path, is_folder: isFolder });
      if (answer) this.tree.reveal(parentOf(path));
    };
    const title = isFolder ? "Create folder" : "Create file";
    dialog.set(<NameDialog title={title} initial="" onName={create} />);
  }

  rename(from: string) {
    const rename = (name: string) => {
      const moves = [{ from, to: join(parentOf(from), name) }];
      void this.#transfer({ source: this.tree.tab, moves, isCopy: false });
    };
    dialog.set(<NameDialog title="Rename" initial={nameOf(from)} onName={rename} />);
  }

  async delete(paths: string[]) {
    if (paths.length === 0) return;
    const what = paths.length === 1 ? shown(paths[0] ?? "") : `${paths.length} items`;
    if (await this.#performOnce({ type: "delete", paths: outermost(paths) })) {
      toast(`Moved ${what} to the trash. Undo brings it back.`, "plain");
    }
  }

  hold(paths: string[], isCopy: boolean) {
    if (paths.length > 0) clipboard = { tabId: this.tree.tab.id, paths, isCopy };
  }

  async paste(folder: string) {
    const held = clipboard;
    if (!held) return toast("Copy or cut some rows first.", "plain");
    await this.put(held, folder, () => {
      if (clipboard === held && !held.isCopy) clipboard = undefined;
    });
  }

  /** A copy into its own folder gets a new name. */
  async put({ tabId, paths, isCopy }: Held, folder: string, onDone?: () => void) {
    const source = overview.value?.tabs.find((tab) => tab.id === tabId);
    if (!source) {
      return toast("The tab that these rows came from has closed. Choose them again.", "error");
    }
    const all = outermost(paths).map((from) => ({ from, to: join(folder, nameOf(from)) }));
    const staying = all.filter(
      ({ from, to }) => fullPath(source, from) === fullPath(this.tree.tab, to),
    );
    const moves = isCopy ? all : all.filter((move) => !staying.includes(move));
    const transfer = { source, moves, isCopy, onDone };
    const ownNames = staying.map(({ to }) => to);
    if (isCopy && ownNames.length > 0) await this.#keepBoth(transfer, ownNames);
    else if (moves.length > 0) await this.#transfer(transfer);
  }

  async #transfer(transfer: Transfer, replaces = false) {
    const { source, moves, isCopy } = transfer;
    const { tab } = this.tree;
    const question = { source: source.id, moves, is_copy: isCopy, replaces };
    const answer = await this.#performOnce({ type: "transfer", ...question });
    if (answer?.type === "clash") {
      dialog.set(
        <ClashDialog
          paths={answer.paths}
          onKeepBoth={() => this.#keepBoth(transfer, answer.paths)}
          onReplace={() => this.#transfer(transfer, true)}
        />,
      );
    } else if (answer) {
      transfer.onDone?.();
      if (isCopy) return;
      followMoves(
        moves.map(({ from, to }) => [
          { tab: source, path: from },
          { tab, path: to },
        ]),
      );
    }
  }

  /** Gives new names to the targets that are taken, which are all in one folder. */
  async #keepBoth(transfer: Transfer, clashes: string[]) {
    const folder = parentOf(clashes[0] ?? "");
    const question = { type: "list", path: folder } as const;
    const listing = await expect("listing", this.tree.tab.id, question).catch((error: Error) => {
      toast(error.message, "error");
    });
    if (!listing) return;
    const taken = new Set([
      ...listing.names.map((name) => name.replace(/\/$/, "")),
      ...transfer.moves.map(({ to }) => nameOf(to)),
    ]);
    const moves = transfer.moves.map(({ from, to }) => {
      if (!clashes.includes(to)) return { from, to };
      const name = nameForCopy(nameOf(to), taken);
      taken.add(name);
      return { from, to: join(folder, name) };
    });
    await this.#transfer({ ...transfer, moves });
  }
}
