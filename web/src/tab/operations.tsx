// What can be done with a tab now, by the link that this page was opened with.

import type { ReactNode } from "react";
import { present, run, runIfConfirmed } from "../actions";
import { Connections } from "../dialogs/Connections";
import { Recording } from "../dialogs/Recording";
import { RenameForm } from "../dialogs/Rename";
import { ForkForm, MoveForm } from "../dialogs/Travel";
import { Comments } from "../files/changes/comments";
import { counted } from "../files/changes/labels";
import { unsavedFiles } from "../files/drafts";
import { ask, askWords } from "../hub";
import { canWake, hasEnded, hasProgram } from "../status";
import { compareRoute, dialog, go, rivalsAt, viewOf } from "../view";
import { addToSplit } from "../wall/Split";
import type { Overview } from "../wire/Overview";
import type { PageTab } from "../wire/PageTab";

/** Shells differ in what these characters mean between single quotes. */
const UNQUOTABLE = /[\p{Cc}\\!']/u;

/** Each operation is false if it is not possible. */
export function operationsOn(tab: PageTab, overview: Overview) {
  const { id, label } = tab;
  const mayManage = overview.may_manage;
  const mayUse = mayManage && !tab.is_closing;
  const runs = hasProgram(tab);
  const hasRivals = rivalsAt(overview, compareRoute(tab)).length > 1;
  const opening = (content: ReactNode) => () => dialog.set(content);
  return {
    split: () => addToSplit({ id, view: viewOf(tab, mayManage) }),
    compare: mayUse && hasRivals && (() => go(compareRoute(tab))),
    shell: mayUse && tab.kind !== "joined" && (() => openShellBeside(tab)),
    wake: mayUse && canWake(tab) && (() => run("wake", id)),
    sleep: mayUse && runs && !hasEnded(tab) && (() => sleep(tab)),
    rename: mayUse && opening(<RenameForm tab={tab} />),
    fork: mayUse && runs && opening(<ForkForm tab={tab} />),
    move: mayUse && runs && opening(<MoveForm tab={tab} />),
    replay: runs && opening(<Recording tab={tab} />),
    capture: mayManage && runs && (() => run("harness", "capture", id)),
    connections: mayManage && opening(<Connections tab={tab} />),
    close:
      mayManage && (() => runIfConfirmed(`Close ${label}`, closingConsequence(tab), "close", id)),
  };
}

/** A new shell starts at the top of the workspace, and follows the tab to the folder it is in. */
async function openShellBeside({ id, cwd }: PageTab) {
  const place = await ask({ type: "whereabouts", label: id });
  const answer = await askWords(["agent", "beside", id]);
  present("New shell", answer);
  const folder = place.type === "whereabouts" ? place.folder : null;
  if (answer.type === "open" && folder && folder !== cwd && !UNQUOTABLE.test(folder)) {
    void askWords(["send", answer.label, "--", `cd '${folder}'`]);
  }
}

function sleep({ id, label, state }: PageTab) {
  if (state === "idle") return run("sleep", id);
  const consequence = `It is ${state}. What it is doing is interrupted.`;
  runIfConfirmed(`Put ${label} to sleep`, consequence, "sleep", id);
}

function closingConsequence(tab: PageTab) {
  if (tab.is_closing && (tab.state === "reconnecting" || tab.state === "waiting")) {
    return "This hides it. It ends, and its work is rescued, once its machine is reached again.";
  }
  if (tab.is_closing) return "It is closing already, and leaves the list when that is done.";
  let effect = `This ends ${tab.program} and all that it started.`;
  if (tab.kind === "files") effect = "What was deleted in it stays in its machine's trash.";
  if (tab.kind === "joined") effect = "Its agent runs on, without a seat.";
  const sentences = [effect];
  if (tab.workspace) {
    sentences.push(
      "If it is the workspace's last tab, the work there is rescued and the clone deleted.",
      "Home can reopen it.",
    );
  }
  const unsaved = unsavedFiles(tab);
  if (unsaved.length > 0) {
    sentences.push(`You have unsaved edits in ${unsaved.join(", ")}. Their text stays on Home.`);
  }
  const unsent = Comments.of(tab.id).countUnsent();
  if (unsent > 0) {
    const count = counted(unsent, "comment");
    sentences.push(`You have not sent ${count} on its changes, and closing drops that text.`);
  }
  return sentences.join(" ");
}
