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
  const dismiss = () =>
    dismissed.set([...notices.map((notice) => tab.id + notice), ...hidden].slice(0, MAX_DISMISSED));
  return (
    <>
      <StateBanner tab={tab} mayManage={mayManage} />
      {notices.length > 0 && (
        <div className="banner">
          <div className="notices grow">
            {notices.map((notice) => (
              <p key={notice}>
                <Info size={13} /> {notice}
              </p>
            ))}
          </div>
          <IconButton icon={X} name="Dismiss the notices" onClick={dismiss} />
        </div>
      )}
    </>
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
