// What a tab serves: a link to each port, and one of its pages beside the terminal or the chat.

import { AppWindow, ExternalLink, RotateCw, X } from "lucide-react";
import { useState } from "react";
import { storedCell, useCell } from "../cell";
import { IconButton } from "../parts";
import type { OpenPort } from "../wire/OpenPort";
import type { PageTab } from "../wire/PageTab";

const MAX_CHIPS = 3;
/** The links lead to the hub's own machine, so a phone or a tunnel has no use for them. */
const IS_ON_HUBS_MACHINE = ["127.0.0.1", "localhost"].includes(location.hostname);
/** The page may do all that it does in a window of its own, but not take this one elsewhere. */
const SANDBOX =
  "allow-scripts allow-same-origin allow-forms allow-modals allow-popups allow-downloads";

/** The port that each tab shows, by its id. It stays while its server restarts. */
const previewed = storedCell<Record<string, OpenPort | undefined>>("previews", {}, sessionStorage);

const show = (tab: PageTab, open?: OpenPort) =>
  previewed.set({ ...previewed.value, [tab.id]: open });
const linked = (tab: PageTab) => tab.ports.filter(({ url }) => url && IS_ON_HUBS_MACHINE);

export function PortLinks({ tab }: { tab: PageTab }) {
  const shown = useCell(previewed)[tab.id];
  const [first] = linked(tab);
  const others = tab.ports.slice(MAX_CHIPS).map(({ port }) => port);
  return (
    <>
      {tab.ports.slice(0, MAX_CHIPS).map(({ port, program, url }) => (
        <a
          key={port}
          className="chip port"
          href={(IS_ON_HUBS_MACHINE && url) || undefined}
          target="_blank"
          rel="noreferrer"
          title={`${program} listens on port ${port}`}
        >
          :{port}
        </a>
      ))}
      {others.length > 0 && (
        <span className="chip" title={others.join(", ")}>
          +{others.length}
        </span>
      )}
      {(first || shown) && (
        <IconButton
          icon={AppWindow}
          name="Preview"
          isPressed={Boolean(shown)}
          onClick={() => show(tab, shown ? undefined : first)}
        />
      )}
    </>
  );
}

export function Preview({ tab }: { tab: PageTab }) {
  const chosen = useCell(previewed)[tab.id];
  const [loads, setLoads] = useState(0);
  const ports = linked(tab);
  const current = ports.find(({ port }) => port === chosen?.port);
  const shown = current ?? chosen;
  if (!shown?.url) return null;
  const choose = (number: string) =>
    show(
      tab,
      ports.find(({ port }) => port === Number(number)),
    );
  return (
    <aside className="preview" aria-label="Preview">
      <div className="toolbar">
        <select aria-label="Port" value={shown.port} onChange={(it) => choose(it.target.value)}>
          {!current && <option value={shown.port}>{shown.port} · not listening</option>}
          {ports.map(({ port, program }) => (
            <option key={port} value={port}>
              {port} · {program}
            </option>
          ))}
        </select>
        <span className="grow" />
        <IconButton icon={RotateCw} name="Reload the page" onClick={() => setLoads(loads + 1)} />
        <IconButton
          icon={ExternalLink}
          name="Open in a window"
          onClick={() => open(shown.url ?? "", "_blank", "noreferrer")}
        />
        <IconButton icon={X} name="Close the preview" onClick={() => show(tab)} />
      </div>
      <iframe key={loads} title={`Port ${shown.port}`} src={shown.url} sandbox={SANDBOX} />
    </aside>
  );
}
