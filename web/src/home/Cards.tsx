// Home's cards for the tabs that need a person.

import { Check } from "lucide-react";
import type { ReactNode } from "react";
import { Markdown } from "../chat/Markdown";
import { Badge, Figures } from "../Glance";
import { ask, useAnswer } from "../hub";
import { Age, Button, Dot, HostChip, IconButton, TabLink } from "../parts";
import { Request } from "../Request";
import { doingOf, hasFailed, isSigningIn, isWaitingOutOfReach, reasonOf } from "../status";
import { Reconnect } from "../tab/Notices";
import { openTerminal } from "../view";
import type { Overview } from "../wire/Overview";
import type { PageTab } from "../wire/PageTab";

function Card(props: { tab: PageTab; tone: string; action?: ReactNode; children: ReactNode }) {
  const { tab } = props;
  return (
    <article className={`card ${props.tone}`}>
      <header className="row">
        <Dot tab={tab} />
        <TabLink tab={tab} />
        <Badge tab={tab} />
        <HostChip tab={tab} />
        <span className="task muted grow clip">{tab.task}</span>
        <Age since={tab.since} />
        {props.action}
      </header>
      {props.children}
      <Figures tab={tab} />
    </article>
  );
}

export function Waiting({ tab, overview }: { tab: PageTab; overview: Overview }) {
  let body = <Request tab={tab} mayAnswer={overview.may_type} />;
  if (isWaitingOutOfReach(tab)) {
    body = (
      <>
        <p>{doingOf(tab)}.</p>
        {overview.may_manage && <Reconnect tab={tab} />}
      </>
    );
  } else if (isSigningIn(tab)) {
    body = (
      <>
        <p>Signing in to {tab.host}. ssh may be asking for a passphrase or a code.</p>
        <Button onClick={() => openTerminal(tab.id, overview.may_type)}>See what ssh asks</Button>
      </>
    );
  }
  return (
    <Card tab={tab} tone="waiting">
      {body}
    </Card>
  );
}

export function Finished({ tab, mayType }: { tab: PageTab; mayType: boolean }) {
  const reply = useAnswer("text", { type: "last_reply", label: tab.id }, tab.feed_changes)?.text;
  const seen = (
    <IconButton
      icon={Check}
      name="Mark as seen"
      onClick={() => ask({ type: "seen", label: tab.id })}
    />
  );
  return (
    <Card tab={tab} tone={hasFailed(tab) ? "error" : "done"} action={mayType && seen}>
      {hasFailed(tab) && <p className="failure">{reasonOf(tab) ?? "The turn failed."}</p>}
      {reply && (
        <div className="last-reply">
          <Markdown text={reply} />
        </div>
      )}
    </Card>
  );
}
