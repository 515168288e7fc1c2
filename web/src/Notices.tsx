// The banners above a tab: what its state asks of a person, and the hub's notices.

import { Info, X } from "lucide-react";
import { run } from "./actions";
import { storedCell, useCell } from "./cell";
import { IconButton } from "./parts";
import { hasEnded, setTyping } from "./view";
import type { PageTab } from "./wire/PageTab";

const MAX_DISMISSED = 500;
const dismissed = storedCell<string[]>("dismissed notices", []);

export function Notices({ tab, mayManage }: { tab: PageTab; mayManage: boolean }) {
  const hidden = useCell(dismissed);
  const notices = tab.notices.filter((notice) => !hidden.includes(tab.id + notice));
  const refusals = tab.refused.filter((port) => !hidden.includes(tab.id + port));
  const dismiss = (texts: string[]) =>
    dismissed.set([...texts.map((text) => tab.id + text), ...hidden].slice(0, MAX_DISMISSED));
  return (
    <>
      <StateBanner tab={tab} mayManage={mayManage} />
      {refusals.map((port) => (
        <Refusal
          key={port}
          label={tab.label}
          port={port}
          mayGrant={mayManage}
          onDismiss={() => dismiss([port])}
        />
      ))}
      {notices.length > 0 && (
        <div className="banner">
          <div className="notices grow">
            {notices.map((notice) => (
              <p key={notice}>
                <Info size={13} /> {notice}
              </p>
            ))}
          </div>
          <IconButton icon={X} name="Dismiss the notices" onClick={() => dismiss(notices)} />
        </div>
      )}
    </>
  );
}

function Refusal(props: { label: string; port: string; mayGrant: boolean; onDismiss(): void }) {
  const { label, port } = props;
  const hasAddress = port.includes(":");
  return (
    <div className="banner waiting">
      <p className="grow">
        {hasAddress
          ? `${label} was refused ${port}. That is a container, or a metadata service that gives out this machine's cloud credentials.`
          : `${label} was refused port ${port}, on which its machine listens.`}
      </p>
      {props.mayGrant && (
        <button type="button" onClick={() => run("grant", label, "port", port)}>
          Allow for this project
        </button>
      )}
      <IconButton icon={X} name={`Dismiss ${port}`} onClick={props.onDismiss} />
    </div>
  );
}

interface Banner {
  text: string;
  action: string;
  act(): void;
}

/** Returns what keeps the tab from going on, and what a person can do about it. */
function bannerOf(tab: PageTab): Banner | null {
  const { label, state, address } = tab;
  if (state === "reconnecting") {
    return {
      text: tab.is_closing
        ? `${label} will close once its machine is reached.`
        : "The link is down. The agent works on; keys are not sent.",
      action: "Reconnect now",
      act: () => run("reconnect", ...(address ? [address] : [])),
    };
  }
  if (tab.is_closing && state === "waiting" && address && !tab.progress && !tab.request) {
    return {
      text: `${label} will close once you have answered ssh in the terminal.`,
      action: "Type the answer",
      act: () => setTyping(label, true),
    };
  }
  if (state === "adopted") {
    const place = tab.address === null ? [] : ["on", tab.address];
    return {
      text: `${label} was adopted ${tab.reason?.split(";")[0]}. This was its last screen here.`,
      action: "Take it back",
      act: () => run("adopt", ...place),
    };
  }
  if (hasEnded(tab) && !tab.is_closing) {
    return {
      text: `${label} is ${state}. This was its last screen.`,
      action: "Wake it",
      act: () => run("wake", label),
    };
  }
  return null;
}

function StateBanner({ tab, mayManage }: { tab: PageTab; mayManage: boolean }) {
  const banner = bannerOf(tab);
  if (!banner) return null;
  return (
    <div className="banner waiting">
      <p className="grow">{banner.text}</p>
      {mayManage && (
        <button type="button" onClick={banner.act}>
          {banner.action}
        </button>
      )}
    </div>
  );
}
