import { ArchiveRestore } from "lucide-react";
import { useEffect, useState } from "react";
import { useCell } from "../cell";
import { HostChip, Switch } from "../parts";
import { dialog } from "../view";
import type { Hit } from "../wire/Hit";
import type { PageTab } from "../wire/PageTab";
import { FileView } from "./FileView";
import { placeOf } from "./place";
import { Trash } from "./Trash";
import { TreeView } from "./TreeView";
import { expect, shown } from "./tree";

const TYPING_PAUSE_MS = 250;

export function Navigator({ tab }: { tab: PageTab }) {
  return <TabNavigator key={tab.id} tab={tab} />;
}

function TabNavigator({ tab }: { tab: PageTab }) {
  const stored = placeOf(tab.id);
  const { open, file, line } = useCell(stored);
  const [text, setText] = useState("");
  const [inContent, setInContent] = useState(false);
  const show = (file?: string, line?: number | null) => stored.set({ open, file, line });
  return (
    <div className={file ? "navigator showing" : "navigator"}>
      <aside>
        <p className="row root">
          <HostChip tab={tab} />
          <span className="folder clip">
            <bdi>{tab.cwd}</bdi>
          </span>
        </p>
        <div className="row searching">
          <input
            className="grow"
            type="search"
            aria-label="Search files"
            placeholder="Search"
            value={text}
            onChange={(event) => setText(event.target.value)}
          />
          <Switch off="Name" on="Content" isOn={inContent} onChange={setInContent} />
        </div>
        {text ? (
          <Results tabId={tab.id} text={text} inContent={inContent} onShow={show} />
        ) : (
          <TreeView
            tab={tab}
            open={open}
            onOpen={(open) => stored.set({ ...stored.value, open })}
            onShow={show}
          />
        )}
        <button
          type="button"
          className="row open-trash"
          onClick={() => dialog.set(<Trash tab={tab} />)}
        >
          <ArchiveRestore size={15} /> Trash
        </button>
      </aside>
      {file ? (
        <FileView key={file} tab={tab} path={file} line={line} onClose={() => show()} />
      ) : (
        <p className="file empty muted">Choose a file.</p>
      )}
    </div>
  );
}

/** A quick look at once, and a thorough one when the typing pauses. */
function Results(props: {
  tabId: string;
  text: string;
  inContent: boolean;
  onShow(path: string, line: number | null): void;
}) {
  const { tabId, text, inContent } = props;
  const [found, setFound] = useState({ hits: [] as Hit[], note: "Searching…" });
  useEffect(() => {
    let isCurrent = true;
    const search = (isQuick: boolean) =>
      expect("found", tabId, { type: "search", text, in_content: inContent, is_quick: isQuick });
    async function run() {
      let { hits, is_partial: isPartial } = await search(true);
      if (isPartial && isCurrent) {
        setFound({ hits, note: "Searching…" });
        await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
        if (isCurrent) ({ hits, is_partial: isPartial } = await search(false));
      }
      if (isCurrent)
        setFound({
          hits,
          note: isPartial ? "There may be more. Narrow the search." : `${hits.length} found.`,
        });
    }
    run().catch((error: Error) => isCurrent && setFound({ hits: [], note: error.message }));
    return () => {
      isCurrent = false;
    };
  }, [tabId, text, inContent]);
  return (
    <div className="hits">
      {found.hits.map((hit) => (
        <button
          type="button"
          key={`${hit.path}:${hit.line}`}
          onClick={() => props.onShow(hit.path, hit.line)}
        >
          <p className="clip">{shown(hit.path) + (hit.line ? `:${hit.line}` : "")}</p>
          {hit.text && <code className="clip muted">{hit.text}</code>}
        </button>
      ))}
      <p className="muted">{found.note}</p>
    </div>
  );
}
