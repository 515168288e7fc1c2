// What can be done to a tree's rows. The host keeps the undo history.

import { Cell } from "../cell";
import { Confirm, closeDialog, Dialog } from "../dialogs/Dialog";
import { toast } from "../notifications";
import { dialog } from "../view";
import type { FileAsk } from "../wire/FileAsk";
import { askFiles, join, nameOf, parentOf, shown } from "./tree";

const MAX_NAMED_CLASHES = 10;
const clipboard = new Cell<{ label: string; paths: string[]; isCopy: boolean } | null>(null);

/** Without what lies inside another of them. */
function outermost(paths: string[]) {
  const all = new Set(paths);
  const isInside = (path: string): boolean =>
    path !== "" && (all.has(parentOf(path)) || isInside(parentOf(path)));
  return paths.filter((path) => !isInside(path));
}

function askName(title: string, initial: string, use: (name: string) => void) {
  dialog.set(
    <Dialog title={title}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          const name = String(new FormData(event.currentTarget).get("name"));
          closeDialog();
          if (name !== initial) use(name);
        }}
      >
        <input
          className="whole"
          name="name"
          aria-label="Name"
          defaultValue={initial}
          required
          autoCapitalize="off"
          autoComplete="off"
        />
        <div className="whole row end">
          <button type="submit" className="primary">
            {title}
          </button>
        </div>
      </form>
    </Dialog>,
  );
}

export class Operations {
  constructor(
    private label: string,
    private onChange: () => void,
  ) {}

  async perform(question: FileAsk, onDone?: () => void) {
    const answer = await askFiles(this.label, question).catch((error: Error) =>
      toast(error.message, "error"),
    );
    this.onChange();
    if (answer?.type === "done") onDone?.();
    if (answer?.type !== "clash" || question.type !== "transfer") return;
    const names = answer.paths.slice(0, MAX_NAMED_CLASHES).map(shown).join(", ");
    const more =
      answer.paths.length > MAX_NAMED_CLASHES
        ? ` and ${answer.paths.length - MAX_NAMED_CLASHES} more`
        : "";
    const replace = () => this.perform({ ...question, replaces: true }, onDone);
    dialog.set(
      <Confirm
        action="Replace"
        consequence={`Already there: ${names}${more}. What is replaced goes to the trash.`}
        onConfirm={replace}
      />,
    );
  }

  create(folder: string, isFolder: boolean) {
    askName(isFolder ? "Create folder" : "Create file", "", (name) =>
      this.perform({ type: "create", path: join(folder, name), is_folder: isFolder }),
    );
  }

  rename(from: string) {
    askName("Rename", nameOf(from), (name) => {
      const moves = [{ from, to: join(parentOf(from), name) }];
      void this.perform({ type: "transfer", source: null, moves, is_copy: false, replaces: false });
    });
  }

  delete(paths: string[]) {
    if (paths.length === 0) return;
    const what = paths.length === 1 ? shown(paths[0] ?? "") : `${paths.length} items`;
    void this.perform({ type: "delete", paths: outermost(paths) }, () =>
      toast(`Moved ${what} to the trash. Undo brings it back.`, "plain"),
    );
  }

  hold(paths: string[], isCopy: boolean) {
    if (paths.length > 0) clipboard.set({ label: this.label, paths, isCopy });
  }

  paste(folder: string) {
    const held = clipboard.value;
    if (held)
      this.transfer(
        held.label,
        held.paths,
        folder,
        held.isCopy,
        () => held.isCopy || clipboard.set(null),
      );
    else toast("Copy or cut some rows first.", "plain");
  }

  /** A copy into its own folder gets a new name. */
  transfer(source: string, paths: string[], folder: string, isCopy: boolean, onDone?: () => void) {
    const moves = outermost(paths).flatMap((from) => {
      const to = join(folder, nameOf(from));
      if (to !== from || source !== this.label) return { from, to };
      return isCopy
        ? { from, to: join(folder, nameOf(from).replace(/(?<=.)(\.[^.]*)?$/, " copy$1")) }
        : [];
    });
    if (moves.length > 0)
      void this.perform(
        { type: "transfer", source, moves, is_copy: isCopy, replaces: false },
        onDone,
      );
  }
}
