// What the machine's trash holds from under one navigator's root.

import { File, Folder, Trash2 } from "lucide-react";
import { type FormEvent, useCallback, useEffect, useState } from "react";
import { Dialog } from "../dialogs/Dialog";
import { Age, IconButton } from "../parts";
import type { FileAnswer } from "../wire/FileAnswer";
import type { FileAsk } from "../wire/FileAsk";
import type { Obstacle } from "../wire/Obstacle";
import type { PageTab } from "../wire/PageTab";
import type { TrashCause } from "../wire/TrashCause";
import type { TrashItem } from "../wire/TrashItem";
import { askFiles, expect, join, nameOf, parentOf, shown } from "./tree";

const CAUSES: Record<TrashCause, string> = {
  deleted: "Deleted",
  replaced: "Replaced",
  undone: "Removed by an undo",
};

type Listing = Extract<FileAnswer, { type: "trash" }>;

type RowState =
  | { type: "ready" }
  | { type: "busy" }
  | { type: "confirming" }
  | { type: "blocked"; obstacle: Obstacle; path: string }
  | { type: "failed"; message: string };

export function Trash({ tab }: { tab: PageTab }) {
  const tabId = tab.id;
  const [listing, setListing] = useState<Listing>();
  const [failure, setFailure] = useState<string>();
  const [outcome, setOutcome] = useState<string>();
  const load = useCallback(() => {
    expect("trash", tabId, { type: "list_trash" }).then(setListing, (error: Error) =>
      setFailure(error.message),
    );
  }, [tabId]);
  useEffect(load, [load]);

  function finish(text: string) {
    setOutcome(text);
    load();
  }

  const machine = tab.host ?? "this machine";
  return (
    <Dialog title="Trash">
      {listing && (
        <p className="muted">
          What you deleted or replaced in this folder is kept on {machine} for {listing.days} days.
          After the tab has closed, <code>janus trash list</code> there still finds it.
        </p>
      )}
      {failure && <p className="failure">{failure}</p>}
      {outcome && <p role="status">{outcome}</p>}
      {!listing && !failure && <p className="muted">Looking…</p>}
      {listing?.items.length === 0 && <p>Nothing from this folder is in the trash.</p>}
      {listing && listing.items.length > 0 && (
        <ul className="trash">
          {listing.items.map((item) => (
            <Row key={item.id} tabId={tabId} item={item} onDone={finish} />
          ))}
        </ul>
      )}
      {listing && listing.more > 0 && (
        <p className="muted">
          There are {listing.more} more, which <code>janus trash list</code> shows.
        </p>
      )}
    </Dialog>
  );
}

function Row(props: { tabId: string; item: TrashItem; onDone(outcome: string): void }) {
  const { id, path, cause, deleted } = props.item;
  const [state, setState] = useState<RowState>({ type: "ready" });

  async function perform(question: FileAsk, target: string, outcome: string) {
    setState({ type: "busy" });
    try {
      const answer = await askFiles(props.tabId, question);
      if (answer.type === "not_restored") {
        setState({ type: "blocked", obstacle: answer.obstacle, path: target });
      } else {
        props.onDone(outcome);
      }
    } catch (error) {
      setState({ type: "failed", message: error instanceof Error ? error.message : String(error) });
    }
  }

  const restore = (to: string | null) =>
    perform({ type: "restore", id, to }, to ?? path, `Restored ${shown(to ?? path)}.`);
  const deleteForGood = () =>
    perform({ type: "delete_for_good", id }, path, `Deleted ${shown(path)} for good.`);
  const cancel = () => setState({ type: "ready" });

  const Icon = props.item.is_folder ? Folder : File;
  const isAsking = state.type === "blocked" || state.type === "confirming";
  return (
    <li aria-label={shown(path)}>
      <div className="row">
        <Icon size={16} />
        <div className="grow">
          <p>{shown(path)}</p>
          <p className="muted fate">
            {CAUSES[cause]} <Age since={deleted} />
          </p>
        </div>
        {state.type === "busy" && <span className="muted">Working…</span>}
        {!isAsking && state.type !== "busy" && (
          <>
            <button type="button" onClick={() => restore(null)}>
              Restore
            </button>
            <IconButton
              icon={Trash2}
              name="Delete for good"
              onClick={() => setState({ type: "confirming" })}
            />
          </>
        )}
      </div>
      {state.type === "failed" && <p className="failure">{state.message}</p>}
      {state.type === "blocked" && (
        <OtherPlace
          obstacle={state.obstacle}
          path={state.path}
          onChoose={restore}
          onCancel={cancel}
        />
      )}
      {state.type === "confirming" && (
        <div className="row">
          <p className="grow">This cannot be undone.</p>
          <button type="button" onClick={cancel}>
            Cancel
          </button>
          <button type="button" className="danger" onClick={deleteForGood}>
            Delete for good
          </button>
        </div>
      )}
    </li>
  );
}

/** Says why an item could not go back, and offers a path that should work. */
function OtherPlace(props: {
  obstacle: Obstacle;
  path: string;
  onChoose(path: string): void;
  onCancel(): void;
}) {
  const { obstacle, path } = props;
  const folder = parentOf(path);
  const otherName = nameOf(path).replace(/(?<=.)(\.[^.]*)?$/, " restored$1");
  const { reason, offer } = {
    name_taken: {
      reason: `Something else is now called ${shown(path)}. Choose another name.`,
      offer: join(folder, otherName),
    },
    folder_gone: {
      reason: `The folder ${shown(folder)} is gone. Restore will make it again.`,
      offer: path,
    },
  }[obstacle];

  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    props.onChoose(String(new FormData(event.currentTarget).get("path")));
  }

  return (
    <>
      <p className="obstacle">{reason}</p>
      <form className="row" onSubmit={submit}>
        <input
          className="grow"
          name="path"
          aria-label="Restore as"
          defaultValue={offer}
          required
          autoCapitalize="off"
          autoComplete="off"
        />
        <button type="button" onClick={props.onCancel}>
          Cancel
        </button>
        <button type="submit" className="primary">
          Restore
        </button>
      </form>
    </>
  );
}
