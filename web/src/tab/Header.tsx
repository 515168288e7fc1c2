// The top of a tab's page: who it is, where it is, and what can be done with it.

import { Columns2, Columns3, Ellipsis, Moon, Plus, Sun, X } from "lucide-react";
import { useRef } from "react";
import { run } from "../actions";
import { useCell } from "../cell";
import { compact, Figures } from "../Glance";
import { useAnswer } from "../hub";
import { ProgressLine } from "../Progress";
import { Button, Dot, HostChip, IconButton } from "../parts";
import { conditionOf, reasonOf } from "../status";
import { dialog, isPhone } from "../view";
import type { Overview } from "../wire/Overview";
import type { PageTab } from "../wire/PageTab";
import { operationsOn } from "./operations";
import { PortLinks } from "./Ports";
import { TabMenu } from "./TabMenu";

export function Header({ tab, overview }: { tab: PageTab; overview: Overview }) {
  const isOnPhone = useCell(isPhone);
  const more = useRef<HTMLButtonElement>(null);
  const version = [tab.since, tab.feed_changes];
  const place = useAnswer("whereabouts", { type: "whereabouts", label: tab.id }, version);
  const { compare, split, shell, wake, sleep, close } = operationsOn(tab, overview);
  const note = reasonOf(tab) ?? tab.task;
  return (
    <header className="metadata">
      <p className="status">
        <Dot tab={tab} />
        <strong className="clip">{tab.label}</strong>
        <span className="grow clip" title={note ?? undefined}>
          {conditionOf(tab)}
          {tab.is_closing && " · closing"}
          {note && ` · ${note}`}
        </span>
      </p>
      {tab.progress ? (
        <Transfer tab={tab} progress={tab.progress} />
      ) : (
        <Facts tab={tab} folder={place?.folder ?? tab.cwd} branch={place?.branch ?? tab.branch} />
      )}
      <div className="buttons">
        <PortLinks tab={tab} />
        {!isOnPhone && (
          <>
            {compare && <IconButton icon={Columns3} name="Compare" onClick={compare} />}
            <IconButton icon={Columns2} name="Add to the split" onClick={split} />
            {shell && <IconButton icon={Plus} name="New shell beside this tab" onClick={shell} />}
            {wake && <IconButton icon={Sun} name="Wake" onClick={wake} />}
            {sleep && <IconButton icon={Moon} name="Sleep" onClick={sleep} />}
          </>
        )}
        <IconButton
          ref={more}
          icon={Ellipsis}
          name="More"
          aria-haspopup="menu"
          onClick={() => dialog.set(<TabMenu id={tab.id} anchor={more.current} />)}
        />
        {close && <IconButton icon={X} name="Close tab" onClick={close} />}
      </div>
    </header>
  );
}

/** Progress takes the place of the facts, since a row of its own would resize the terminal. */
function Transfer({ tab, progress }: { tab: PageTab; progress: NonNullable<PageTab["progress"]> }) {
  return (
    <div className="facts">
      <HostChip tab={tab} />
      <ProgressLine progress={progress} />
      {progress.step === "waiting" && (
        <Button onClick={() => run("move", tab.id, "here", "--now")}>Move now</Button>
      )}
    </div>
  );
}

function Facts(props: { tab: PageTab; folder: string | null; branch: string | null }) {
  const { tab, folder } = props;
  const { tokens } = tab;
  return (
    <div className="facts">
      <HostChip tab={tab} />
      <span className="folder clip" title={folder ?? undefined}>
        <bdi>{folder}</bdi>
      </span>
      <Figures tab={tab} branch={props.branch} />
      {tab.model && <span title="Model">{tab.model}</span>}
      {tokens && (
        <span title={`${tokens.input} in, ${tokens.output} out`}>
          {compact.format(tokens.input + tokens.output)} tokens
        </span>
      )}
    </div>
  );
}
