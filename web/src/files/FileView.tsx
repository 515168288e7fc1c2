import { ExternalLink, X } from "lucide-react";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { present } from "../actions";
import { useCell } from "../cell";
import { Confirm } from "../dialogs/Dialog";
import { ask } from "../hub";
import { Button, IconButton } from "../parts";
import { dialog } from "../view";
import type { PageTab } from "../wire/PageTab";
import { areDraftsLoaded, changedElsewhere, drafts, setDraft } from "./drafts";
import { BothVersions, Editor } from "./Editor";
import { isSaving, type Outcome, save, watchSaves } from "./saving";
import { expect, fullPath, readFile, shown, useLooking } from "./tree";

const MAX_EDITED_BYTES = 2 << 20;
const IMAGE = /\.(png|jpe?g|gif|webp|avif|bmp|ico)$/i;

/** With no version, there is no such file. */
interface OnDisk {
  version: string | null;
  text?: string;
  image?: Blob;
  /** Why it cannot be edited. */
  limit?: string;
}

async function load(tabId: string, path: string): Promise<OnDisk> {
  const { bytes, version } = await readFile(tabId, path);
  if (IMAGE.test(path)) return { version, image: new Blob([bytes]) };
  if (bytes.includes(0)) return { version, limit: `${shown(path)} is a binary file.` };
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
    return {
      version,
      text,
      limit: bytes.length > MAX_EDITED_BYTES ? "Read-only: it is over 2 MiB." : undefined,
    };
  } catch {
    return { version, text: new TextDecoder().decode(bytes), limit: "Read-only: it is not UTF-8." };
  }
}

export function FileView(props: {
  tab: PageTab;
  path: string;
  line?: number | null;
  onClose(): void;
}) {
  const { tab, path } = props;
  const key = fullPath(tab, path);
  const draft = useCell(drafts).get(key);
  const [disk, setDisk] = useState<OnDisk>();
  const [initial, setInitial] = useState<{ text: string }>();
  const [isComparing, setComparing] = useState(false);
  const savesDone = useRef(0);
  const frame = useRef<HTMLElement>(null);
  const findEditor = () => frame.current?.querySelector<HTMLElement>(".filling .cm-content");

  async function refresh(isForced: boolean) {
    await areDraftsLoaded;
    const saves = savesDone.current;
    const [version = null] = (await expect("versions", tab.id, { type: "versions", paths: [path] }))
      .versions;
    if (!isForced && (isSaving(key) || version === disk?.version)) return;
    const now = await load(tab.id, path).catch(
      (error: Error): OnDisk => ({ version: version && "unread", limit: error.message }),
    );
    // What was read before a save says nothing about the file after it.
    if (!isForced && (isSaving(key) || saves !== savesDone.current)) return;
    setDisk(now);
    const unsaved = drafts.value.get(key)?.text;
    if (unsaved === undefined) setInitial(now.text === undefined ? undefined : { text: now.text });
  }
  useLooking(key, () => refresh(false));
  useEffect(() => {
    void areDraftsLoaded.then(() => {
      const unsaved = drafts.value.get(key);
      if (unsaved) setInitial({ text: unsaved.text });
    });
    return changedElsewhere.subscribe(() => {
      if (changedElsewhere.value !== key) return;
      const unsaved = drafts.value.get(key);
      setInitial(unsaved && { text: unsaved.text });
      if (!unsaved) setDisk(undefined);
    });
  }, [key]);

  const showOutcome = useEffectEvent(async (outcome: Outcome) => {
    savesDone.current++;
    if (outcome.type === "saved") setDisk({ text: outcome.text, version: outcome.version });
    else await refresh(true);
    setComparing(outcome.type === "conflict");
  });
  useEffect(() => watchSaves({ key, show: (outcome) => showOutcome(outcome) }), [key]);

  function backToEditing() {
    flushSync(() => setComparing(false));
    findEditor()?.focus();
  }

  function edit(text: string) {
    const isAsOnDisk = text === disk?.text && !isSaving(key);
    setDraft(
      key,
      isAsOnDisk ? null : { text, version: (drafts.value.get(key) ?? disk)?.version ?? null },
    );
  }

  function discard() {
    const confirmed = () => {
      setDraft(key, null);
      setComparing(false);
      // The file may have changed behind the dialog. The next look sees that only if the version is
      // that of the text in the editor.
      setDisk(disk);
      setInitial(disk?.text === undefined ? undefined : { text: disk.text });
    };
    // The button goes with the unsaved text, so the dialog must give the keys back to the editor.
    findEditor()?.focus();
    dialog.set(
      <Confirm
        action="Discard my changes"
        consequence={`Your unsaved text in ${shown(path)} is lost.`}
        onConfirm={confirmed}
      />,
    );
  }

  const hasBoth = isComparing && draft && disk;
  return (
    <section
      className="file"
      ref={frame}
      aria-label={shown(path)}
      onKeyDown={(event) => {
        if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        void save(tab, path, drafts.value.get(key)?.version ?? null);
      }}
    >
      <header className="row">
        <strong className="clip">{shown(path)}</strong>
        <span className="grow unread">{draft && "changed"}</span>
        {draft && (
          <>
            <button type="button" onClick={discard}>
              {hasBoth ? "Take theirs" : "Discard"}
            </button>
            <Button
              className="primary"
              onClick={() => save(tab, path, hasBoth ? disk.version : draft.version)}
            >
              {hasBoth ? "Keep mine" : "Save"}
            </Button>
          </>
        )}
        {!tab.host && (
          <IconButton
            icon={ExternalLink}
            name="Open externally"
            onClick={async () =>
              present("Open", await ask({ type: "open_externally", label: tab.id, path }))
            }
          />
        )}
        <IconButton icon={X} name="Close file" onClick={props.onClose} />
      </header>
      {disk?.limit && <p className="banner waiting">{disk.limit}</p>}
      {hasBoth && (
        <div className="banner waiting row wrap">
          <p className="grow">
            {disk.version === null
              ? "The file was moved or deleted while you were editing. Keep mine makes it again."
              : "The file changed while you were editing. Theirs is on the left and yours on the right."}{" "}
            Nothing was saved.
          </p>
          <button type="button" onClick={backToEditing}>
            Back to editing
          </button>
        </div>
      )}
      {hasBoth && <BothVersions path={path} mine={draft.text} theirs={disk.text ?? ""} />}
      <div className="filling" hidden={Boolean(hasBoth)}>
        {initial && (
          <Editor
            path={path}
            initial={initial}
            line={props.line}
            isReadOnly={Boolean(disk?.limit) && !draft}
            onChange={edit}
          />
        )}
        {disk?.image && <Picture image={disk.image} name={path} />}
      </div>
    </section>
  );
}

function Picture({ image, name }: { image: Blob; name: string }) {
  const [address, setAddress] = useState<string>();
  useEffect(() => {
    const made = URL.createObjectURL(image);
    setAddress(made);
    return () => URL.revokeObjectURL(made);
  }, [image]);
  return <img src={address} alt={name} />;
}
