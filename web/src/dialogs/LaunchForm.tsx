import { type SubmitEvent, useState } from "react";
import { present } from "../actions";
import { ask, useAnswer } from "../hub";
import { closeDialog, Dialog } from "./Dialog";
import { Field, wordsOf } from "./Field";

/** The form spells a command, so it has no rules of its own. */
function command(form: FormData) {
  const { field, clause, flag } = wordsOf(form);
  const agents = [field("program"), ...field("others").split(/[\s,]+/)].filter(Boolean);
  const start = field("program") ? ["harness", agents.join(",")] : ["agent"];
  return [
    ...start,
    ...["as", "on", "--project", "--model", "--resume"].flatMap(clause),
    ...["-w", "--here", "-y"].flatMap(flag),
    ...clause("with"),
  ];
}

export function LaunchForm() {
  const known = useAnswer("suggestions", { type: "suggestions" });
  const [isShell, setShell] = useState(false);
  const [isBusy, setBusy] = useState(false);
  const [problem, setProblem] = useState("");
  async function submit(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    setBusy(true);
    const answer = await ask({
      type: "words",
      words: command(new FormData(event.currentTarget)),
      current: null,
    });
    setBusy(false);
    if (answer.type === "failed") return setProblem(answer.message);
    closeDialog();
    present("New tab", answer);
  }
  if (!known)
    return (
      <Dialog key="waiting" title="New tab">
        Asking Janus…
      </Dialog>
    );
  return (
    <Dialog title="New tab">
      <form onSubmit={submit}>
        <label>
          Agent
          <select name="program" onChange={(event) => setShell(!event.target.value)}>
            {known.harnesses.map((name) => (
              <option key={name}>{name}</option>
            ))}
            <option value="">a shell</option>
          </select>
        </label>
        <Field title="Machine" name="on" hint="this one" offers={known.addresses} />
        <Field
          title="Project"
          name="--project"
          hint="~/src/app"
          offers={known.projects}
          initial={known.projects[0]}
        />
        <Field title="Label" name="as" hint="automatic" />
        {!isShell && <Field title="Model" name="--model" hint="the agent's own" />}
        {!isShell && <Field title="Same task for" name="others" hint="codex, gemini" />}
        {!isShell && <Field title="Resume" name="--resume" hint="a conversation's id" />}
        {!isShell && (
          <label className="whole">
            First prompt
            <textarea name="with" rows={3} />
          </label>
        )}
        <label className="whole row">
          <input type="checkbox" name="-w" /> Work in a fresh clone (always so on another machine)
        </label>
        <label className="whole row">
          <input type="checkbox" name="--here" /> Start from my branch, with my edits
        </label>
        {!isShell && (
          <label className="whole row">
            <input type="checkbox" name="-y" /> Allow every permission request
          </label>
        )}
        {problem && <p className="whole failure">{problem}</p>}
        <div className="whole row end">
          <button type="submit" className="primary" disabled={isBusy}>
            Launch
          </button>
        </div>
      </form>
    </Dialog>
  );
}
