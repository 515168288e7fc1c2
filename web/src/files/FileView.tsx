import { ExternalLink, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { present } from "../actions";
import { useCell } from "../cell";
import { Confirm } from "../dialogs/Dialog";
import { ask } from "../hub";
import { toast } from "../notifications";
import { IconButton } from "../parts";
import { dialog } from "../view";
import type { PageTab } from "../wire/PageTab";
import { areDraftsLoaded, changedElsewhere, drafts, setDraft } from "./drafts";
import { BothVersions, Editor } from "./Editor";
import { expect, fullPath, readFile, saveFile, shown, useLooking } from "./tree";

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

async function load(label: string, path: string): Promise<OnDisk> {
  const { bytes, version } = await readFile(label, path);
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
  const [{ label }, key] = [tab, fullPath(tab, path)];
  const draft = useCell(drafts).get(key);
  const [disk, setDisk] = useState<OnDisk>();
  const [initial, setInitial] = useState<{ text: string }>();
  const [isComparing, setComparing] = useState(false);
  const saving = useRef({ isBusy: false, count: 0 });

  async function refresh(isForced: boolean) {
    await areDraftsLoaded;
    const saves = saving.current.count;
    const [version = null] = (await expect("versions", label, { type: "versions", paths: [path] }))
      .versions;
    if (!isForced && (saving.current.isBusy || version === disk?.version)) return;
    const now = await load(label, path).catch(
      (error: Error): OnDisk => ({ version: version && "unread", limit: error.message }),
    );
    if (!isForced && saves !== saving.current.count) return;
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

  async function save(over: string | null) {
    const text = drafts.value.get(key)?.text;
    if (text === undefined || saving.current.isBusy) return;
    saving.current = { isBusy: true, count: saving.current.count + 1 };
    try {
      const answer = await saveFile(label, path, text, over);
      if (answer.type === "saved") {
        const latest = drafts.value.get(key)?.text ?? text;
        setDraft(key, latest === text ? null : { text: latest, version: answer.version });
        setDisk({ text, version: answer.version });
      } else await refresh(true);
      setComparing(answer.type !== "saved");
    } catch (error) {
      toast(`${shown(key)} was not saved: ${(error as Error).message}`, "error");
    }
    saving.current.isBusy = false;
  }

  function edit(text: string) {
    const isAsOnDisk = text === disk?.text && !saving.current.isBusy;
    setDraft(
      key,
      isAsOnDisk ? null : { text, version: (drafts.value.get(key) ?? disk)?.version ?? null },
    );
  }

  function discard() {
    const confirmed = () => {
      setDraft(key, null);
      setComparing(false);
      setInitial(disk?.text === undefined ? undefined : { text: disk.text });
    };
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
      aria-label={shown(path)}
      onKeyDown={(event) => {
        if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
        event.preventDefault();
        void save(draft?.version ?? null);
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
            <button
              type="button"
              className="primary"
              onClick={() => save(hasBoth ? disk.version : draft.version)}
            >
              {hasBoth ? "Keep mine" : "Save"}
            </button>
          </>
        )}
        {!tab.host && (
          <IconButton
            icon={ExternalLink}
            name="Open externally"
            onClick={async () =>
              present("Open", await ask({ type: "open_externally", label, path }))
            }
          />
        )}
        <IconButton icon={X} name="Close file" onClick={props.onClose} />
      </header>
      {disk?.limit && <p className="banner waiting">{disk.limit}</p>}
      {hasBoth && (
        <p className="banner waiting">
          The file changed while you were editing. Theirs is on the left and yours on the right.
          Nothing was saved.
        </p>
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
