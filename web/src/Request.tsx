// A tab's open request, whole, with every way to answer it.

import { type FormEvent, useState } from "react";
import { run } from "./actions";
import { Button, DiffLines, useOnce } from "./parts";
import { openTerminal } from "./view";
import type { Dialog } from "./wire/Dialog";
import type { Inquiry } from "./wire/Inquiry";
import type { PageTab } from "./wire/PageTab";

const LONG_LINES = 7;

type Answer = (...words: string[]) => Promise<unknown>;

export function Request({ tab, mayAnswer }: { tab: PageTab; mayAnswer: boolean }) {
  const { request, id } = tab;
  const inquiry = request?.questions?.[request.question ?? 0];
  // The answer names the request, so it cannot land on the next one.
  const answer: Answer = (...words) =>
    run("answer", id, "--request", String(request?.id), ...words);
  const needsTerminal = !request || request.is_cut || !(request.choices.length || inquiry);
  return (
    <fieldset key={request?.id} className="request" disabled={!mayAnswer}>
      {request ? <Wording request={request} /> : <p className="question">{tab.reason}</p>}
      {inquiry && <Question inquiry={inquiry} answer={answer} />}
      {request && !inquiry && (
        <Choices request={request} takesReason={tab.kind === "harness"} answer={answer} />
      )}
      {needsTerminal && (
        <Button className="primary" onClick={() => openTerminal(id, true)}>
          Answer in the terminal
        </Button>
      )}
    </fieldset>
  );
}

function Wording({ request: { text, source, kind, diff, is_cut: isCut } }: { request: Dialog }) {
  if (kind === "question" && source === "program") return <p className="question">{text}</p>;
  const [heading, ...lines] = source === "program" ? text.trimEnd().split("\n") : ["", text];
  const body = lines.join("\n");
  return (
    <>
      {heading && (
        <p className="row">
          <strong className="grow">{heading}</strong>
          {lines.length > 1 && <span className="chip">{lines.length} lines</span>}
        </p>
      )}
      <pre className={lines.length > LONG_LINES ? "question long" : "question"}>
        {diff === null ? body : <DiffLines text={body} />}
      </pre>
      {isCut && <p className="failure">This is too long to show whole.</p>}
      {source === "screen" && (kind === "permission" || kind === "plan") && (
        <p className="muted">This was read off the screen, which may not show all of it.</p>
      )}
    </>
  );
}

function Choices(props: { request: Dialog; takesReason: boolean; answer: Answer }) {
  const { request, answer } = props;
  const all = request.choices.map((title, place) => ({
    title,
    word: title === "Deny" ? "deny" : `#${place + 1}`,
  }));
  const plain = all.filter(({ title }) => title === "Allow" || title === "Deny");
  const offered = request.is_cut
    ? plain.filter(({ title }) => title === "Deny")
    : [...plain, ...all.filter((it) => !plain.includes(it))];
  const styleOf = (choice: (typeof all)[number]) => {
    if (choice.word === "#1") return "primary";
    return plain.length > 0 && !plain.includes(choice) ? "lasting" : "";
  };
  return (
    <div className="choices">
      {offered.map((choice) => (
        <Button key={choice.word} className={styleOf(choice)} onClick={() => answer(choice.word)}>
          {choice.title}
        </Button>
      ))}
      {props.takesReason && plain.length > 0 && (
        <OwnWords
          hint="Or say why not"
          action="Send"
          onSubmit={(text) => answer("deny", `--reason=${text}`)}
        />
      )}
    </div>
  );
}

function Question({ inquiry, answer }: { inquiry: Inquiry; answer: Answer }) {
  const [chosen, setChosen] = useState<number[]>([]);
  const toggle = (number: number) =>
    setChosen(chosen.includes(number) ? chosen.filter((it) => it !== number) : [...chosen, number]);
  const options = inquiry.options.map((option, place) => ({ ...option, number: place + 1 }));
  return (
    <>
      {options.map(({ number, label, description }) => {
        const words = (
          <span>
            <strong>{label}</strong> <span className="muted">{description}</span>
          </span>
        );
        return inquiry.multiple ? (
          <label key={number} className="option">
            <input
              type="checkbox"
              checked={chosen.includes(number)}
              onChange={() => toggle(number)}
            />
            {words}
          </label>
        ) : (
          <Button key={number} className="option" onClick={() => answer(`#${number}`)}>
            {words}
          </Button>
        );
      })}
      {inquiry.multiple && (
        <Button
          className="primary"
          disabled={chosen.length === 0}
          onClick={() => answer("--choose", chosen.join(","))}
        >
          Submit
        </Button>
      )}
      <OwnWords
        hint="Or answer in your own words"
        action="Answer"
        onSubmit={(text) => answer(`--text=${text}`)}
      />
    </>
  );
}

function OwnWords(props: { hint: string; action: string; onSubmit(text: string): unknown }) {
  const [isBusy, once] = useOnce();
  const [text, setText] = useState("");
  function submit(event: FormEvent) {
    event.preventDefault();
    if (text.trim()) once(() => props.onSubmit(text));
  }
  return (
    <form className="row" onSubmit={submit}>
      <input
        className="grow"
        aria-label={props.hint}
        placeholder={props.hint}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      {text.trim() && (
        <button type="submit" aria-busy={isBusy}>
          {props.action}
        </button>
      )}
    </form>
  );
}
