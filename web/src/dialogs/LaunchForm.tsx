import { present } from "../actions";
import { storedCell, useCell } from "../cell";
import { useAnswer } from "../hub";
import { type Fields, rememberLaunch } from "../launches";
import { dialog } from "../view";
import type { Answer } from "../wire/Answer";
import { closeDialog, Dialog } from "./Dialog";
import { Field, type wordsOf } from "./Field";
import { Form } from "./Form";

/** What the form holds stays until it has launched a tab. */
const draft = storedCell<Fields>("launch form", {}, sessionStorage);

export function openLaunchForm(fields = draft.value) {
  draft.set(fields);
  dialog.set(<LaunchForm />);
}

/** Returns the machine that the form names, unless its address has a repository already. */
const bareMachine = (address = "") => (address.includes(":") ? "" : address.trim());

/** The form spells a command, so it has no rules of its own. */
function command({ field, clause, flag }: ReturnType<typeof wordsOf>) {
  const agents = [field("program"), ...field("others").split(/[\s,]+/)].filter(Boolean);
  const start = field("program") ? ["harness", agents.join(",")] : ["agent"];
  const address = [field("on"), field("repository")].filter(Boolean).join(":");
  return [
    ...start,
    ...(address ? ["on", address] : []),
    ...["as", "--project", "--model", "--resume"].flatMap(clause),
    ...["-w", "--here", "-y"].flatMap(flag),
    ...clause("with"),
  ];
}

function launched(answer: Answer) {
  rememberLaunch(answer, { fields: draft.value });
  draft.set({});
  closeDialog();
  present("New tab", answer);
}

function keep(form: FormData) {
  const fields = Object.fromEntries([...form].map(([name, value]) => [name, String(value)]));
  // A shell has no field for the prompt, which should be there again once an agent is chosen.
  draft.set({ with: draft.value.with ?? "", ...fields });
}

function LaunchForm() {
  const known = useAnswer("suggestions", { type: "suggestions" });
  const fields = useCell(draft);
  if (!known) {
    return (
      <Dialog key="waiting" title="New tab">
        Asking Janus…
      </Dialog>
    );
  }
  const isShell = fields.program === "";
  const machine = bareMachine(fields.on);
  const named = (name: string) => ({ name, initial: fields[name] });
  const checkbox = (name: string, title: string) => (
    <label className="whole row">
      <input type="checkbox" name={name} defaultChecked={name in fields} /> {title}
    </label>
  );
  return (
    <Dialog title="New tab">
      <Form
        command={command}
        onEdit={keep}
        onDone={launched}
        submit={
          <button type="submit" className="primary">
            Launch
          </button>
        }
      >
        <label>
          Agent
          <select name="program" defaultValue={fields.program}>
            {known.harnesses.map((name) => (
              <option key={name}>{name}</option>
            ))}
            <option value="">a shell</option>
          </select>
        </label>
        <Field title="Machine" {...named("on")} hint="this one" offers={known.addresses} />
        {machine && (
          <Field
            title={`Project on ${machine}`}
            {...named("repository")}
            hint="the one that last worked there, or ~/src/app"
            isWhole
          />
        )}
        <Field
          title={fields.on?.trim() ? "Local copy, which its work comes back to" : "Project"}
          name="--project"
          initial={fields["--project"] ?? known.projects[0]}
          hint="~/src/app"
          offers={known.projects}
          isWhole
        />
        {!isShell && (
          <label className="whole">
            First prompt
            <textarea name="with" rows={3} defaultValue={fields.with} />
          </label>
        )}
        <Field title="Label" {...named("as")} hint="automatic" />
        {!isShell && <Field title="Model" {...named("--model")} hint="the agent's own" />}
        {!isShell && <Field title="Same task for" {...named("others")} hint="codex, gemini" />}
        {!isShell && <Field title="Resume" {...named("--resume")} hint="a conversation's id" />}
        {checkbox("-w", "Work in a fresh clone (always so on another machine)")}
        {checkbox("--here", "Start from my branch, with my edits")}
        {!isShell && checkbox("-y", "Allow every permission request")}
      </Form>
    </Dialog>
  );
}
