// Runs commands, and shows what comes of them.

import type { ReactNode } from "react";
import { Confirm, TextDialog } from "./dialogs/Dialog";
import { askWords } from "./hub";
import { toast } from "./notifications";
import { dialog, openChat, openTerminal, whenListed } from "./view";
import type { Answer } from "./wire/Answer";

/** Returns whether the command succeeded. */
export function present(title: string, answer: Answer): boolean {
  if (answer.type === "failed") toast(answer.message, "error");
  else if (answer.type === "open")
    whenListed(answer.label, (tab) => openTerminal(tab.id, answer.typing));
  else if (answer.type === "chat") whenListed(answer.label, (tab) => openChat(tab.id));
  else if (answer.type === "capture")
    dialog.set(<TextDialog title="Capture" note={answer.path} text={answer.text} />);
  else if (answer.type === "text" && answer.text.trim().includes("\n")) {
    dialog.set(<TextDialog title={title} text={answer.text} />);
  } else if (answer.type === "text" && answer.text) toast(answer.text.trim(), "plain");
  return answer.type !== "failed";
}

/** Its report is a toast. It may come much later, and a dialog would then take the person's keys. */
export async function run(...words: string[]) {
  const answer = await askWords(words);
  if (answer.type !== "text") return present(words.join(" "), answer);
  if (answer.text) toast(answer.text.trim(), "plain");
  return true;
}

export function runIfConfirmed(action: string, consequence: ReactNode, ...words: string[]) {
  dialog.set(<Confirm action={action} consequence={consequence} onConfirm={() => run(...words)} />);
}

export async function copy(text: string) {
  await navigator.clipboard.writeText(text).then(
    () => toast("Copied.", "plain"),
    () => toast("The browser did not allow the copy. Click the page and try again.", "error"),
  );
}
