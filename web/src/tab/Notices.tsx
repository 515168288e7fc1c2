// The banners of a tab: what its state asks of a person, and the hub's notices.

import { Info, TriangleAlert, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { run } from "../actions";
import { storedCell, useCell } from "../cell";
import { Button, IconButton, Sentence } from "../parts";
import { canWake } from "../status";
import { isPhone, openTerminal } from "../view";
import type { Overview } from "../wire/Overview";
import type { PageTab } from "../wire/PageTab";

const MAX_DISMISSED = 500;
const MAX_FOLDED_NOTICES = 2;
/** A refusal stays with its tab for as long as a grant would help, so only the page hides it. */
const dismissed = storedCell<string[]>("dismissed notices", []);

export function Refusals({ tab, mayManage }: { tab: PageTab; mayManage: boolean }) {
  const hidden = useCell(dismissed);
  return tab.refused
    .filter((port) => !hidden.includes(tab.id + port))
    .map((port) => (
      <Refusal
        key={port}
        tab={tab}
        port={port}
        mayGrant={mayManage}
        onDismiss={() => dismissed.set([tab.id + port, ...hidden].slice(0, MAX_DISMISSED))}
      />
    ));
}

/** Warnings come first. Folded, each notice takes one line, and a phone shows only the first. */
export function Notices({ tab, overview }: { tab: PageTab; overview: Overview }) {
  const [isUnfolded, setUnfolded] = useState(false);
  const isOnPhone = useCell(isPhone);
  const { warning = [], note = [] } = Object.groupBy(tab.notice_details, ({ weight }) => weight);
  const all = [...warning, ...note];
  if (all.length === 0) return null;
  const shown = isUnfolded ? all : all.slice(0, isOnPhone ? 1 : MAX_FOLDED_NOTICES);
  const more = all.length > shown.length ? `${all.length - shown.length} more` : "More";
  return (
    <section className={isUnfolded ? "notices" : "notices folded"} aria-label="Notices">
      {shown.map(({ id, text, weight }, place) => (
        <div key={id} className={weight === "warning" ? "banner waiting" : "banner"}>
          {weight === "warning" ? <TriangleAlert size={14} /> : <Info size={14} />}
          <p className="grow">
            <Sentence text={text} />
          </p>
          {place === 0 && (isOnPhone || all.length > MAX_FOLDED_NOTICES) && (
            <Button className="quiet" onClick={() => setUnfolded(!isUnfolded)}>
              {isUnfolded ? "Less" : more}
            </Button>
          )}
          {overview.may_type && (
            <IconButton
              icon={X}
              name="Dismiss the notice"
              onClick={() => run("dismiss", tab.id, id)}
            />
          )}
        </div>
      ))}
    </section>
  );
}

function Refusal(props: { tab: PageTab; port: string; mayGrant: boolean; onDismiss(): void }) {
  const {
    port,
    tab: { id, label },
  } = props;
  const hasAddress = port.includes(":");
  return (
    <div className="banner waiting">
      <p className="grow">
        {hasAddress
          ? `${label} was refused ${port}. That is a container, or a metadata service that gives out this machine's cloud credentials.`
          : `${label} was refused port ${port}, on which its machine listens.`}
      </p>
      {props.mayGrant && (
        <Button onClick={() => run("grant", id, "port", port)}>Allow for this project</Button>
      )}
      <IconButton icon={X} name={`Dismiss ${port}`} onClick={props.onDismiss} />
    </div>
  );
}

function Banner({ text, children }: { text: string; children: ReactNode }) {
  return (
    <div className="banner waiting">
      <p className="grow">{text}</p>
      {children}
    </div>
  );
}

/** Says what keeps the tab from going on, and offers what a person can do about it. */
export function StateBanner({ tab, mayManage }: { tab: PageTab; mayManage: boolean }) {
  const { id, label, state, address } = tab;
  if (state === "reconnecting") {
    const text = tab.is_closing
      ? `${label} will close once its machine is reached.`
      : "The link is down. The agent works on; keys are not sent.";
    return <Banner text={text}>{mayManage && <Reconnect tab={tab} />}</Banner>;
  }
  if (tab.is_closing && state === "waiting" && address && !tab.progress && !tab.request) {
    return (
      <Banner text={`${label} will close once you have answered ssh in the terminal.`}>
        {mayManage && <Button onClick={() => openTerminal(id, true)}>Type the answer</Button>}
      </Banner>
    );
  }
  if (state === "adopted") {
    const place = address === null ? [] : ["on", address];
    return (
      <Banner
        text={`${label} was adopted ${tab.reason?.split(";")[0]}. This was its last screen here.`}
      >
        {mayManage && <Button onClick={() => run("adopt", ...place)}>Take it back</Button>}
      </Banner>
    );
  }
  if (!canWake(tab)) return null;
  return (
    <Banner text={`${label} is ${state}. This was its last screen.`}>
      {mayManage && <Button onClick={() => run("wake", id)}>Wake it</Button>}
    </Banner>
  );
}

export function Reconnect({ tab: { address } }: { tab: PageTab }) {
  return (
    <Button onClick={() => run("reconnect", ...(address ? [address] : []))}>Reconnect now</Button>
  );
}
