// Home's card for a tab that has closed: why, where its work went, and the way back.

import { Check, Copy } from "lucide-react";
import { copy, run } from "../actions";
import { storedCell } from "../cell";
import { openLaunchForm } from "../dialogs/LaunchForm";
import { launchOf, runLine } from "../launches";
import { Age, Button, IconButton, Sentence } from "../parts";
import type { ClosedTab } from "../wire/ClosedTab";

const MAX_DISMISSED = 100;
/** The times at which the dismissed tabs closed. */
export const dismissed = storedCell<string[]>("dismissed", []);

function retry(tab: ClosedTab) {
  const launch = launchOf(tab.id);
  if (launch && "line" in launch) return runLine(launch.line, launch.current);
  const program = tab.program === "shell" ? "" : tab.program;
  openLaunchForm(launch?.fields ?? { program, as: tab.label, on: tab.address ?? "" });
}

export function Closed({ tab, mayReopen }: { tab: ClosedTab; mayReopen: boolean }) {
  const dismiss = () => dismissed.set([tab.closed, ...dismissed.value].slice(0, MAX_DISMISSED));
  return (
    <article className={tab.failure ? "card error" : "card"}>
      <header className="row">
        <strong className="name">{tab.label}</strong>
        <span className="muted grow clip">on {tab.address ?? "this machine"}</span>
        <Age since={tab.closed} />
        {mayReopen && <Button onClick={() => run("reopen", tab.id)}>Reopen</Button>}
        <IconButton icon={Check} name="Dismiss" onClick={dismiss} />
      </header>
      {tab.failure && (
        <>
          <p className="failure">{tab.failure}</p>
          <p>To check the machine and the project, run this in a terminal:</p>
          <Copyable text={tab.address ? `janus doctor on ${tab.address}` : "janus doctor"} />
        </>
      )}
      {tab.rescue.map((line) => {
        const command = /^To [a-z ]+: (git .*)/.exec(line)?.[1];
        return command ? (
          <Copyable key={line} text={command} />
        ) : (
          <p key={line}>
            <Sentence text={line} />
          </p>
        );
      })}
      {tab.saved && tab.saved.contents?.refs.length !== 0 && (
        <>
          <p>To get its commits as a branch of your project:</p>
          <Copyable text={`janus rescue fetch ${tab.saved.name}`} />
        </>
      )}
      {tab.failure && !mayReopen && <Button onClick={() => retry(tab)}>Try again</Button>}
    </article>
  );
}

export function Copyable({ text }: { text: string }) {
  return (
    <div className="copyable">
      <code className="grow">{text}</code>
      <IconButton icon={Copy} name="Copy the command" onClick={() => copy(text)} />
    </div>
  );
}
