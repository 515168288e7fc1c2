import {
  ArrowRightLeft,
  Cable,
  Camera,
  CirclePlay,
  Columns3,
  FileDiff,
  Folder,
  GitBranch,
  GitFork,
  Moon,
  Plus,
  Sun,
  X,
} from "lucide-react";
import { useEffect, useSyncExternalStore } from "react";
import { run, runIfConfirmed } from "./actions";
import { useCell } from "./cell";
import { Chat } from "./chat/Chat";
import { Connections } from "./dialogs/Connections";
import { Recording } from "./dialogs/Recording";
import { ForkForm, MoveForm } from "./dialogs/Travel";
import { Changes } from "./files/Changes";
import { Navigator } from "./files/Navigator";
import { ask, useAnswer } from "./hub";
import { Notices } from "./Notices";
import { PortLinks, Preview } from "./Ports";
import { ProgressLine } from "./Progress";
import { Dot, HostChip, IconButton, Switch } from "./parts";
import { TerminalView } from "./terminal/TerminalView";
import {
  compareRoute,
  dialog,
  go,
  hasEnded,
  panels,
  prefersChat,
  rivalsAt,
  setTyping,
  typingIn,
} from "./view";
import type { Overview } from "./wire/Overview";
import type { PageTab } from "./wire/PageTab";

const compact = new Intl.NumberFormat("en", { notation: "compact" });

function onVisibility(listener: () => void) {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

export function TabPage({ tab, overview }: { tab: PageTab; overview: Overview }) {
  const { label } = tab;
  // A closing tab shows only its terminal, where ssh may have a question.
  const offersChat = tab.has_chat && !tab.is_closing;
  const isChat = (useCell(prefersChat) && offersChat) || tab.kind === "joined";
  const isTyping = useCell(typingIn).has(label) && overview.may_type;
  const isHidden = useSyncExternalStore(onVisibility, () => document.hidden);
  const isSeenNow = tab.unread && !isHidden && overview.may_type;
  useEffect(() => {
    if (isSeenNow) void ask({ type: "seen", label });
  }, [isSeenNow, label]);
  const panel = useCell(panels)[tab.id];
  // A navigator waits only for ssh, whose questions are in its terminal.
  const showsFiles = panel || (tab.kind === "files" && tab.state !== "waiting");
  if (overview.may_manage && showsFiles && !tab.is_closing) {
    return (
      <>
        <Metadata tab={tab} overview={overview} />
        {tab.state === "reconnecting" && <Notices tab={tab} mayManage />}
        {panel === "changes" ? <Changes tab={tab} /> : <Navigator tab={tab} />}
      </>
    );
  }
  const controls = (
    <>
      {offersChat && tab.kind !== "joined" && (
        <Switch off="Terminal" on="Chat" isOn={isChat} onChange={(isOn) => prefersChat.set(isOn)} />
      )}
      {!isChat && overview.may_type && (
        <Switch
          off="View only"
          on="Typing"
          isOn={isTyping}
          onChange={(isOn) => setTyping(label, isOn)}
        />
      )}
      <span className="status grow clip" title={tab.reason ?? undefined}>
        <Dot tab={tab} /> <strong>{label}</strong> {tab.state}
        {tab.reason && ` · ${tab.reason}`}
        {tab.is_closing && " · closing"}
      </span>
    </>
  );
  return (
    <>
      <Metadata tab={tab} overview={overview} />
      <Notices tab={tab} mayManage={overview.may_manage} />
      <div className="beside">
        <div className="own">
          {isChat ? (
            <>
              <div className="toolbar">{controls}</div>
              <Chat tab={tab} mayType={overview.may_type} />
            </>
          ) : (
            <TerminalView
              label={label}
              isTyping={isTyping}
              mayType={overview.may_type}
              controls={controls}
            />
          )}
        </div>
        <Preview tab={tab} />
      </div>
    </>
  );
}

function Metadata({ tab, overview }: { tab: PageTab; overview: Overview }) {
  const mayManage = overview.may_manage;
  const { label } = tab;
  const hasProgram = tab.kind !== "files" && tab.kind !== "joined";
  const hasFolder = tab.kind !== "joined";
  const panel = useCell(panels)[tab.id];
  const toggle = (name: typeof panel) =>
    panels.set({ ...panels.value, [tab.id]: panel === name ? undefined : name });
  const mayUse = mayManage && !tab.is_closing;
  return (
    <header className="metadata">
      <Facts tab={tab} />
      <div className="buttons">
        <PortLinks tab={tab} />
        {mayUse && hasProgram && (
          <IconButton
            icon={Folder}
            name="Files"
            isPressed={panel === "files"}
            onClick={() => toggle("files")}
          />
        )}
        {mayUse && hasFolder && (
          <IconButton
            icon={FileDiff}
            name="Changes"
            isPressed={panel === "changes"}
            onClick={() => toggle("changes")}
          />
        )}
        {mayUse && rivalsAt(overview, compareRoute(tab)).length > 1 && (
          <IconButton icon={Columns3} name="Compare" onClick={() => go(compareRoute(tab))} />
        )}
        {mayUse && hasProgram && (
          <>
            <IconButton
              icon={GitFork}
              name="Fork this tab"
              onClick={() => dialog.set(<ForkForm tab={tab} />)}
            />
            <IconButton
              icon={ArrowRightLeft}
              name="Move this tab"
              onClick={() => dialog.set(<MoveForm tab={tab} />)}
            />
          </>
        )}
        {hasProgram && (
          <IconButton
            icon={CirclePlay}
            name="Play the recording"
            onClick={() => dialog.set(<Recording label={label} />)}
          />
        )}
        {mayManage && (
          <>
            {hasProgram && (
              <IconButton
                icon={Camera}
                name="Capture the screen"
                onClick={() => run("harness", "capture", label)}
              />
            )}
            {mayUse && hasFolder && (
              <IconButton
                icon={Plus}
                name="New shell beside this tab"
                onClick={() => run("agent", "beside", label)}
              />
            )}
            <IconButton
              icon={Cable}
              name="Connections"
              onClick={() => dialog.set(<Connections tab={tab} />)}
            />
            {mayUse && hasEnded(tab) && tab.state !== "adopted" && (
              <IconButton icon={Sun} name="Wake" onClick={() => run("wake", label)} />
            )}
            {mayUse && hasProgram && !hasEnded(tab) && (
              <IconButton icon={Moon} name="Sleep" onClick={() => sleep(tab)} />
            )}
            <IconButton
              icon={X}
              name="Close tab"
              onClick={() =>
                runIfConfirmed(`Close ${label}`, closingConsequence(tab), "close", label)
              }
            />
          </>
        )}
      </div>
    </header>
  );
}

/** Progress takes the place of the facts, since a row of its own would resize the terminal. */
function Facts({ tab }: { tab: PageTab }) {
  const { label, tokens } = tab;
  const place = useAnswer("whereabouts", { type: "whereabouts", label }, [
    tab.since,
    tab.feed_changes,
  ]);
  const folder = place?.folder ?? tab.cwd;
  if (tab.progress) {
    return (
      <div className="facts">
        <HostChip tab={tab} />
        <ProgressLine progress={tab.progress} />
        {tab.progress.step === "waiting" && (
          <button type="button" onClick={() => run("move", label, "here", "--now")}>
            Move now
          </button>
        )}
      </div>
    );
  }
  return (
    <div className="facts">
      <HostChip tab={tab} />
      <span className="folder clip" title={folder ?? undefined}>
        <bdi>{folder}</bdi>
      </span>
      {place?.branch && (
        <span className="branch" title="Branch">
          <GitBranch size={13} /> {place.branch}
        </span>
      )}
      {tab.model && <span title="Model">{tab.model}</span>}
      <Gauges tab={tab} />
      {tokens && (
        <span title={`${tokens.input} in, ${tokens.output} out`}>
          {compact.format(tokens.input + tokens.output)} tokens
        </span>
      )}
    </div>
  );
}

function closingConsequence(tab: PageTab) {
  if (tab.is_closing && (tab.state === "reconnecting" || tab.state === "waiting")) {
    return "This hides it. It ends, and its work is rescued, once its machine is reached again.";
  }
  if (tab.is_closing) return "It is closing already, and leaves the list when that is done.";
  let effect = `This ends ${tab.program} and all that it started.`;
  if (tab.kind === "files") effect = "What was deleted in it stays in its machine's trash.";
  if (tab.kind === "joined") effect = "Its agent runs on, without a seat.";
  const rescue =
    "If it is the workspace's last tab, the work there is rescued and the clone deleted. Home can reopen it.";
  return tab.workspace ? `${effect} ${rescue}` : effect;
}

function sleep({ label, state }: PageTab) {
  if (state === "idle") void run("sleep", label);
  else
    runIfConfirmed(
      `Put ${label} to sleep`,
      `It is ${state}. What it is doing is interrupted.`,
      "sleep",
      label,
    );
}

/** These show what the agent has used, as far as its CLI says. */
function Gauges({ tab: { context, cost_usd: cost, limits } }: { tab: PageTab }) {
  const current = limits?.filter(({ resets_at: end }) => !end || Date.parse(end) > Date.now());
  return (
    <>
      {context?.window && context.used * 100 >= context.window && (
        <span title={`${context.used} of ${context.window} tokens`}>
          context {Math.round((100 * context.used) / context.window)}%
        </span>
      )}
      {cost !== null && <span>${cost.toFixed(2)}</span>}
      {current?.map(({ minutes, used_percent: used, resets_at: end }) => (
        <span key={minutes} title={end ? `Resets ${new Date(end).toLocaleString()}` : undefined}>
          {minutes >= 1440 ? `${minutes / 1440}d` : `${minutes / 60}h`} limit {Math.round(used)}%
        </span>
      ))}
    </>
  );
}
