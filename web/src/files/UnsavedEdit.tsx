// Home's card for a file with unsaved text. The text stays in reach after its workspace has gone.

import { copy } from "../actions";
import { useCell } from "../cell";
import { Confirm } from "../dialogs/Dialog";
import { overview } from "../hub";
import { dialog, go, setView, tabRoute } from "../view";
import type { PageTab } from "../wire/PageTab";
import { setDraft, unsavedFiles } from "./drafts";
import { placeOf } from "./place";
import { fullPath, nameOf, parentOf, shown } from "./tree";

function openFile(tab: PageTab, file: string) {
  const place = placeOf(tab.id);
  place.set({ open: place.value.open, file });
  setView(tab.id, "files");
  go(tabRoute(tab.id));
}

/** `path` is the file's full path, which is the key of its draft. */
export function UnsavedEdit({ path, text }: { path: string; text: string }) {
  const [holder] = (useCell(overview)?.tabs ?? [])
    .filter((tab) => tab.kind !== "joined" && !tab.is_closing)
    .flatMap((tab) => unsavedFiles(tab).map((file) => ({ tab, file })))
    .filter(({ tab, file }) => fullPath(tab, file) === path);
  const discard = () =>
    dialog.set(
      <Confirm
        action="Discard my changes"
        consequence={`Your unsaved text in ${shown(path)} is lost.`}
        onConfirm={() => setDraft(path, null)}
      />,
    );
  return (
    <article className="card row wrap unsaved-edit" title={shown(path)}>
      <div className="grow">
        <p>
          <strong>{shown(holder?.file ?? nameOf(path))}</strong>
        </p>
        <p className="muted">
          {holder ? `In ${holder.tab.label}` : `No open tab has ${shown(parentOf(path))}`}
        </p>
      </div>
      <div className="row wrap">
        {holder && (
          <button type="button" onClick={() => openFile(holder.tab, holder.file)}>
            Open the file
          </button>
        )}
        <button type="button" onClick={() => copy(text)}>
          Copy the text
        </button>
        <button type="button" onClick={discard}>
          Discard
        </button>
      </div>
    </article>
  );
}
