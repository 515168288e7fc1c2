// The forms that take a tab's conversation and work elsewhere.

import type { ReactNode } from "react";
import { run } from "../actions";
import { useAnswer } from "../hub";
import type { PageTab } from "../wire/PageTab";
import { closeDialog, Dialog } from "./Dialog";
import { Field, wordsOf } from "./Field";

/** A fork's prompt, by its tab's id. It stays until a fork has taken it. */
const prompts = new Map<string, string>();

/** The dialog closes at once, since the tab itself shows how far the command has come. */
function CommandForm(props: {
  action: string;
  label: string;
  note: string;
  command(words: ReturnType<typeof wordsOf>): string[];
  onSuccess?(): void;
  children: ReactNode;
}) {
  return (
    <Dialog title={`${props.action} ${props.label}`}>
      <p className="muted">{props.note}</p>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          const words = props.command(wordsOf(new FormData(event.currentTarget)));
          void run(...words).then((hasWorked) => hasWorked && props.onSuccess?.());
          closeDialog();
        }}
      >
        {props.children}
        <div className="whole row end">
          <button type="submit" className="primary">
            {props.action}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

function Machine({ hint }: { hint: string }) {
  const offers = useAnswer("suggestions", { type: "suggestions" })?.addresses;
  return <Field title="Machine" name="on" hint={hint} offers={offers} />;
}

export function MoveForm({ tab: { id, label, host } }: { tab: PageTab }) {
  return (
    <CommandForm
      action="Move"
      label={label}
      note="Its conversation, work and queue go on there, with the tabs that share its workspace. Running commands do not move."
      command={({ field, flag }) => [
        "move",
        id,
        ...(field("on") ? ["on", field("on")] : ["here"]),
        ...flag("--now"),
      ]}
    >
      <Machine hint={host ? "this one" : "user@host"} />
      <label className="whole row">
        <input type="checkbox" name="--now" /> Do not wait for the turn to end
      </label>
    </CommandForm>
  );
}

export function ForkForm({ tab: { id, label, kind } }: { tab: PageTab }) {
  return (
    <CommandForm
      action="Fork"
      label={label}
      note="A second tab goes on from a copy of the conversation and the work."
      command={({ clause }) => ["fork", id, ...["as", "on", "with"].flatMap(clause)]}
      onSuccess={() => prompts.delete(id)}
    >
      <Machine hint="the same" />
      <Field title="Label" name="as" hint="automatic" />
      {kind === "harness" && (
        <label className="whole">
          Next prompt
          <textarea
            name="with"
            rows={3}
            defaultValue={prompts.get(id)}
            onChange={(event) => prompts.set(id, event.target.value)}
          />
        </label>
      )}
    </CommandForm>
  );
}
