// Runs commands, and shows what comes of them.

import { Confirm, TextDialog } from "./dialogs/Dialog";
import { ask } from "./hub";
import { toast } from "./notifications";
import { dialog, openChat, openTerminal } from "./view";
import type { Answer } from "./wire/Answer";

/** Returns whether the command succeeded. */
export function present(title: string, answer: Answer): boolean {
  if (answer.type === "failed") toast(answer.message, "error");
  else if (answer.type === "open") openTerminal(answer.label, answer.typing);
  else if (answer.type === "chat") openChat(answer.label);
  else if (answer.type === "capture")
    dialog.set(<TextDialog title="Capture" note={answer.path} text={answer.text} />);
  else if (answer.type === "text" && answer.text.trim().includes("\n")) {
    dialog.set(<TextDialog title={title} text={answer.text} />);
  } else if (answer.type === "text" && answer.text) toast(answer.text.trim(), "plain");
  return answer.type !== "failed";
}

export async function run(...words: string[]) {
  return present(words.join(" "), await ask({ type: "words", words, current: null }));
}

export function runIfConfirmed(action: string, consequence: string, ...words: string[]) {
  dialog.set(<Confirm action={action} consequence={consequence} onConfirm={() => run(...words)} />);
}

export async function copy(text: string) {
  await navigator.clipboard.writeText(text).then(
    () => toast("Copied.", "plain"),
    () => toast("The browser did not allow the copy. Click the page and try again.", "error"),
  );
}
