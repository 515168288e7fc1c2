import {
  Cable,
  Camera,
  CirclePlay,
  FileDiff,
  Folder,
  GitBranch,
  Info,
  Moon,
  Plus,
  Sun,
  X,
} from "lucide-react";
import { useEffect, useSyncExternalStore } from "react";
import { run, runIfConfirmed } from "./actions";
import { storedCell, useCell } from "./cell";
import { Chat } from "./chat/Chat";
import { Connections } from "./dialogs/Connections";
import { Recording } from "./dialogs/Recording";
import { Changes } from "./files/Changes";
import { Navigator } from "./files/Navigator";
import { ask, useAnswer } from "./hub";
import { Dot, HostChip, IconButton, Switch } from "./parts";
import { TerminalView } from "./terminal/TerminalView";
import { dialog, hasEnded, panels, prefersChat, setTyping, typingIn } from "./view";
import type { Overview } from "./wire/Overview";
import type { PageTab } from "./wire/PageTab";

const MAX_DISMISSED = 500;
const dismissed = storedCell<string[]>("dismissed notices", []);
const compact = new Intl.NumberFormat("en", { notation: "compact" });

function onVisibility(listener: () => void) {
  document.addEventListener("visibilitychange", listener);
  return () => document.removeEventListener("visibilitychange", listener);
}

export function TabPage({ tab, overview }: { tab: PageTab; overview: Overview }) {
  const { label } = tab;
  const isChat = (useCell(prefersChat) && tab.has_chat) || tab.kind === "joined";
  const isTyping = useCell(typingIn).has(label) && overview.may_type;
  const isHidden = useSyncExternalStore(onVisibility, () => document.hidden);
  const isSeenNow = tab.unread && !isHidden && overview.may_type;
  useEffect(() => {
    if (isSeenNow) void ask({ type: "seen", label });
  }, [isSeenNow, label]);
  const panel = useCell(panels)[tab.id];
  // A navigator waits only for ssh, whose questions are in its terminal.
  if (overview.may_manage && (panel || (tab.kind === "files" && tab.state !== "waiting"))) {
    return (
      <>
        <Metadata tab={tab} mayManage />
        {tab.state === "reconnecting" && <Notices tab={tab} mayManage />}
        {panel === "changes" ? <Changes tab={tab} /> : <Navigator tab={tab} />}
      </>
    );
  }
  const controls = (
    <>
      {tab.has_chat && tab.kind !== "joined" && (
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
      </span>
    </>
  );
  return (
    <>
      <Metadata tab={tab} mayManage={overview.may_manage} />
      <Notices tab={tab} mayManage={overview.may_manage} />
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
    </>
  );
}

function Metadata({ tab, mayManage }: { tab: PageTab; mayManage: boolean }) {
  const { label, tokens } = tab;
  const place = useAnswer("whereabouts", { type: "whereabouts", label }, [
    tab.since,
    tab.feed_changes,
  ]);
  const hasProgram = tab.kind !== "files" && tab.kind !== "joined";
  const hasFolder = tab.kind !== "joined";
  const panel = useCell(panels)[tab.id];
  const toggle = (name: typeof panel) =>
    panels.set({ ...panels.value, [tab.id]: panel === name ? undefined : name });
  const folder = place?.folder ?? tab.cwd;
  const fate = tab.workspace
    ? " If it is the workspace's last tab, the work there is rescued and the clone deleted."
    : "";
  return (
    <header className="metadata">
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
        {tokens && (
          <span title={`${tokens.input} in, ${tokens.output} out`}>
            {compact.format(tokens.input + tokens.output)} tokens
          </span>
        )}
      </div>
      <div className="buttons">
        {mayManage && hasProgram && (
          <IconButton
            icon={Folder}
            name="Files"
            isPressed={panel === "files"}
            onClick={() => toggle("files")}
          />
        )}
        {mayManage && hasFolder && (
          <IconButton
            icon={FileDiff}
            name="Changes"
            isPressed={panel === "changes"}
            onClick={() => toggle("changes")}
          />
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
            {hasFolder && (
              <IconButton
                icon={Plus}
                name="New shell beside this tab"
                onClick={() => run("agent", "beside", label)}
              />
            )}
            <IconButton
              icon={Cable}
              name="Connections"
              onClick={() => dialog.set(<Connections label={label} />)}
            />
            {hasEnded(tab) && !tab.is_closing && (
              <IconButton icon={Sun} name="Wake" onClick={() => run("wake", label)} />
            )}
            {hasProgram && !hasEnded(tab) && (
              <IconButton icon={Moon} name="Sleep" onClick={() => sleep(tab)} />
            )}
            <IconButton
              icon={X}
              name="Close tab"
              onClick={() =>
                runIfConfirmed(
                  `Close ${label}`,
                  `${hasProgram ? `This ends ${tab.program} and all that it started.` : hasFolder ? "What was deleted in it stays in its machine's trash." : "Its agent runs on, without a seat."}${fate}`,
                  "close",
                  label,
                )
              }
            />
          </>
        )}
      </div>
    </header>
  );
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

function Notices({ tab, mayManage }: { tab: PageTab; mayManage: boolean }) {
  const hidden = useCell(dismissed);
  const notices = tab.notices.filter((notice) => !hidden.includes(tab.id + notice));
  const dismiss = () =>
    dismissed.set([...notices.map((notice) => tab.id + notice), ...hidden].slice(0, MAX_DISMISSED));
  const isAway = tab.state === "reconnecting";
  const revive = () =>
    isAway ? run("reconnect", ...(tab.address ? [tab.address] : [])) : run("wake", tab.label);
  return (
    <>
      {(isAway || hasEnded(tab)) && !tab.is_closing && (
        <div className="banner waiting">
          <p className="grow">
            {isAway
              ? "The link is down. The agent works on; keys are not sent."
              : `${tab.label} is ${tab.state}. This was its last screen.`}
          </p>
          {mayManage && (
            <button type="button" onClick={revive}>
              {isAway ? "Reconnect now" : "Wake it"}
            </button>
          )}
        </div>
      )}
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
