import { Check } from "lucide-react";
import type { ReactNode } from "react";
import { run, runIfConfirmed } from "../actions";
import { useCell } from "../cell";
import { openLaunchForm } from "../dialogs/LaunchForm";
import { drafts } from "../files/drafts";
import { UnsavedEdit } from "../files/UnsavedEdit";
import { connection, overview as latest } from "../hub";
import { Kept } from "../NotificationFeed";
import { Button } from "../parts";
import { byTeam, hasEnded } from "../status";
import type { ClosedTab } from "../wire/ClosedTab";
import type { Overview } from "../wire/Overview";
import type { PageTab } from "../wire/PageTab";
import { AgentRow } from "./AgentRow";
import { Finished, Waiting } from "./Cards";
import { Closed, Copyable, dismissed } from "./Closed";
import { needsOf } from "./needs";
import { Limits, Tally } from "./Summary";

const hasReport = (tab: ClosedTab) => tab.failure !== null || tab.rescue.length > 0;

export function Home({ overview }: { overview: Overview }) {
  const { tabs, may_manage: mayManage, may_type: mayType } = overview;
  const hidden = useCell(dismissed);
  const closed = overview.closed.filter((tab) => !hidden.includes(tab.closed));
  const { waiting, held, unseen } = needsOf(overview);
  const others = byTeam(tabs)
    .flat()
    .filter((tab) => !waiting.includes(tab) && !unseen.includes(tab));
  const working = others.filter((tab) => tab.state === "working");
  const mayReopen = (tab: ClosedTab) =>
    tab.can_reopen && tabs.every((open) => open.label !== tab.label);
  return (
    <div className="page home">
      <header className="row wrap">
        <h1>Home</h1>
        <Tally tabs={tabs} />
        {mayManage && !tabs.every(hasEnded) && (
          <Button onClick={() => runIfConfirmed("Stop all agents", <Stopping />, "stop-all")}>
            Stop all agents
          </Button>
        )}
      </header>
      <div className="columns">
        <div>
          {mayManage && <Restore tabs={tabs} />}
          {tabs.length === 0 && <Welcome mayManage={mayManage} />}
          {tabs.length > 0 && waiting.length + held.length + unseen.length === 0 && (
            <Calm tabs={tabs} />
          )}
          <Group title="Waiting for you">
            {waiting.map((tab) => (
              <Waiting key={tab.id} tab={tab} overview={overview} />
            ))}
          </Group>
          <Group title="Held messages">
            {held.map((each) => (
              <Kept key={each.command} notification={each} />
            ))}
          </Group>
          <Group title="Finished">
            {unseen.map((tab) => (
              <Finished key={tab.id} tab={tab} mayType={mayType} />
            ))}
          </Group>
          <Group title="Unsaved edits">
            {[...useCell(drafts)].map(([path, { text }]) => (
              <UnsavedEdit key={path} path={path} text={text} />
            ))}
          </Group>
          <Group title="Rescued work and failed launches">
            {closed.filter(hasReport).map((tab) => (
              <Closed key={tab.id} tab={tab} mayReopen={mayReopen(tab)} />
            ))}
          </Group>
        </div>
        <div>
          <Rows title="Working" tabs={working} />
          <Rows title="Other tabs" tabs={others.filter((tab) => !working.includes(tab))} />
          <Limits tabs={tabs} />
          <Group title="Recently closed">
            {closed
              .filter((tab) => !hasReport(tab) && mayReopen(tab))
              .map((tab) => (
                <Closed key={tab.id} tab={tab} mayReopen />
              ))}
          </Group>
        </div>
      </div>
    </div>
  );
}

function Group({ title, children }: { title: string; children: ReactNode[] }) {
  return (
    children.length > 0 && (
      <section aria-label={title}>
        <h2>{title}</h2>
        {children}
      </section>
    )
  );
}

function Rows({ title, tabs }: { title: string; tabs: PageTab[] }) {
  return (
    tabs.length > 0 && (
      <section aria-label={title}>
        <h2>{title}</h2>
        <div className="card list">
          {tabs.map((tab) => (
            <AgentRow key={tab.id} tab={tab} />
          ))}
        </div>
      </section>
    )
  );
}

/** It says that nothing needs the person only when that is known of every tab. */
function Calm({ tabs }: { tabs: PageTab[] }) {
  const away = tabs.filter((tab) => tab.state === "reconnecting").map((tab) => tab.label);
  if (useCell(connection) !== "up") return null;
  if (away.length > 0) {
    return <p className="card calm">Out of reach, and may need you: {away.join(", ")}.</p>;
  }
  return (
    <p className="card calm">
      <Check size={18} /> Nothing needs you.
    </p>
  );
}

function Stopping() {
  const running = useCell(latest)?.tabs.filter((tab) => !hasEnded(tab)) ?? [];
  const working = running.filter((tab) => tab.state === "working");
  return `${running.length} running, ${working.length} of them in the middle of work. Tabs and workspaces stay, and Restore brings them back.`;
}

function Restore({ tabs }: { tabs: PageTab[] }) {
  const restorable = tabs.filter((tab) => tab.is_restorable).map((tab) => tab.label);
  if (restorable.length === 0) return null;
  return (
    <div className="card row">
      <p className="grow">
        {tabs.some((tab) => tab.is_overdue)
          ? "Janus was down for more than 24 hours. Restore these agents? "
          : "Stopped: "}
        <strong>{restorable.join(", ")}</strong>
      </p>
      <Button className="primary" onClick={() => run("restore")}>
        Restore
      </Button>
    </div>
  );
}

function Welcome({ mayManage }: { mayManage: boolean }) {
  if (!mayManage) return <p className="card calm">No tab is open for this link.</p>;
  return (
    <div className="card welcome">
      <h2>Start an agent</h2>
      <p>
        Type a command in the bar above. The first runs in the folder where you ran{" "}
        <code>janus</code>, the second in a fresh clone of a repository on a machine that ssh
        reaches.
      </p>
      <Copyable text="harness claude with explain this project" />
      <Copyable text="harness claude on devbox:~/proj with fix the tests" />
      <Button className="primary" onClick={() => openLaunchForm()}>
        Or use the form
      </Button>
    </div>
  );
}
