import { Check, Copy } from "lucide-react";
import type { ReactNode } from "react";
import { copy, run, runIfConfirmed } from "./actions";
import { storedCell, useCell } from "./cell";
import { Markdown } from "./chat/Markdown";
import { Confirm } from "./dialogs/Dialog";
import { LaunchForm } from "./dialogs/LaunchForm";
import { drafts, setDraft } from "./files/drafts";
import { ask, useAnswer } from "./hub";
import { Age, Dot, HostChip, IconButton } from "./parts";
import { Request } from "./Request";
import { dialog, hasEnded, hasFailed, isUnseen, tabRoute, waitingTabs } from "./view";
import type { ClosedTab } from "./wire/ClosedTab";
import type { Overview } from "./wire/Overview";
import type { PageTab } from "./wire/PageTab";

const MAX_DISMISSED = 100;
const dismissed = storedCell<string[]>("dismissed", []);

const hasReport = (tab: ClosedTab) => tab.failure !== null || tab.rescue.length > 0;

export function Home({ overview }: { overview: Overview }) {
  const { tabs, may_manage: mayManage, may_type: mayType } = overview;
  const [hidden, unsaved] = [useCell(dismissed), useCell(drafts)];
  const closed = overview.closed.filter((tab) => !hidden.includes(tab.closed));
  const [waiting, unseen] = [waitingTabs(tabs), tabs.filter(isUnseen)];
  const working = tabs.filter((tab) => tab.state === "working");
  const restorable = tabs.filter((tab) => tab.is_restorable).map((tab) => tab.label);
  const running = tabs.filter((tab) => !hasEnded(tab)).length;
  const mayReopen = (tab: ClosedTab) =>
    tab.can_reopen && tabs.every((open) => open.label !== tab.label);
  const stopAll = () =>
    runIfConfirmed(
      "Stop all agents",
      `${running} running, ${working.length} of them in the middle of work. Tabs and workspaces stay, and Restore brings them back.`,
      "stop-all",
    );
  return (
    <div className="page">
      <header className="row">
        <h1 className="grow">Home</h1>
        {mayManage && running > 0 && (
          <button type="button" onClick={stopAll}>
            Stop all agents
          </button>
        )}
      </header>
      {mayManage && restorable.length > 0 && (
        <div className="card row">
          <p className="grow">
            {overview.tabs.some((tab) => tab.is_overdue)
              ? "Janus was down for more than 24 hours. Restore these agents? "
              : "Stopped: "}
            <strong>{restorable.join(", ")}</strong>
          </p>
          <button type="button" className="primary" onClick={() => run("restore")}>
            Restore
          </button>
        </div>
      )}
      {tabs.length === 0 && <Welcome mayManage={mayManage} />}
      {tabs.length > 0 && waiting.length + unseen.length === 0 && (
        <p className="card calm">
          <Check size={18} /> Nothing needs you.
        </p>
      )}
      <Group title="Waiting for you">
        {waiting.map((tab) => (
          <Card key={tab.id} tab={tab} tone="waiting">
            <Request tab={tab} mayAnswer={mayType} />
          </Card>
        ))}
      </Group>
      <Group title="Finished">
        {unseen.map((tab) => (
          <Finished key={tab.id} tab={tab} mayType={mayType} />
        ))}
      </Group>
      <Group title="Working">
        {working.map((tab) => (
          <Card key={tab.id} tab={tab} />
        ))}
      </Group>
      <Group title="Unsaved edits">
        {[...unsaved].map(([path, { text }]) => (
          <Unsaved key={path} path={path} text={text} />
        ))}
      </Group>
      <Group title="Rescued work and failed launches">
        {closed.filter(hasReport).map((tab) => (
          <Closed key={tab.id} tab={tab} mayReopen={mayReopen(tab)} />
        ))}
      </Group>
      <Group title="Recently closed">
        {closed
          .filter((tab) => !hasReport(tab) && mayReopen(tab))
          .map((tab) => (
            <Closed key={tab.id} tab={tab} mayReopen />
          ))}
      </Group>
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

function Card(props: { tab: PageTab; tone?: string; action?: ReactNode; children?: ReactNode }) {
  const { tab } = props;
  return (
    <article className={`card ${props.tone ?? ""}`}>
      <header className="row">
        <Dot tab={tab} />
        <a className="name" href={`#/${tabRoute(tab.label)}`}>
          {tab.label}
        </a>
        <HostChip tab={tab} />
        <span className="muted grow clip">{tab.team}</span>
        <Age since={tab.since} />
        {props.action}
      </header>
      {props.children}
    </article>
  );
}

function Finished({ tab, mayType }: { tab: PageTab; mayType: boolean }) {
  const reply = useAnswer("text", { type: "last_reply", label: tab.label }, tab.feed_changes)?.text;
  const seen = (
    <IconButton
      icon={Check}
      name="Mark as seen"
      onClick={() => ask({ type: "seen", label: tab.label })}
    />
  );
  return (
    <Card tab={tab} tone={hasFailed(tab) ? "error" : ""} action={mayType && seen}>
      {hasFailed(tab) && <p className="failure">{tab.reason ?? "The turn failed."}</p>}
      {reply && (
        <div className="last-reply">
          <Markdown text={reply} />
        </div>
      )}
    </Card>
  );
}

function Closed({ tab, mayReopen }: { tab: ClosedTab; mayReopen: boolean }) {
  const dismiss = () => dismissed.set([tab.closed, ...dismissed.value].slice(0, MAX_DISMISSED));
  return (
    <article className={tab.failure ? "card error" : "card"}>
      <header className="row">
        <strong className="grow">{tab.label}</strong>
        <Age since={tab.closed} />
        {mayReopen && (
          <button type="button" onClick={() => run("reopen", tab.id)}>
            Reopen
          </button>
        )}
        <IconButton icon={Check} name="Dismiss" onClick={dismiss} />
      </header>
      {tab.failure && <p className="failure">{tab.failure}</p>}
      {tab.rescue.map((line) => {
        const command = /^To [a-z ]+: (git .*)/.exec(line)?.[1];
        return command ? <Copyable key={line} text={command} /> : <p key={line}>{line}</p>;
      })}
      {tab.saved && tab.saved.contents?.refs.length !== 0 && (
        <>
          <p>To get its commits as a branch of your project:</p>
          <Copyable text={`janus rescue fetch ${tab.saved.name}`} />
        </>
      )}
    </article>
  );
}

/** The text stays in reach here after its workspace has gone. */
function Unsaved({ path, text }: { path: string; text: string }) {
  const confirm = (
    <Confirm
      action="Discard my changes"
      consequence={`Your unsaved text in ${path} is lost.`}
      onConfirm={() => setDraft(path, null)}
    />
  );
  return (
    <article className="card row">
      <code className="grow clip" title={path}>
        {path}
      </code>
      <button type="button" onClick={() => copy(text)}>
        Copy the text
      </button>
      <button type="button" onClick={() => dialog.set(confirm)}>
        Discard
      </button>
    </article>
  );
}

function Copyable({ text }: { text: string }) {
  return (
    <div className="copyable">
      <code className="grow">{text}</code>
      <IconButton icon={Copy} name="Copy the command" onClick={() => copy(text)} />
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
      <button type="button" className="primary" onClick={() => dialog.set(<LaunchForm />)}>
        Or use the form
      </button>
    </div>
  );
}
