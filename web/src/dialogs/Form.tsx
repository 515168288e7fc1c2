import { type ReactNode, type SubmitEvent, useState } from "react";
import { askWords } from "../hub";
import { useOnce } from "../parts";
import type { Answer } from "../wire/Answer";
import { wordsOf } from "./Field";

/** A form that spells a command. If that fails, the form stays as it is and says why. */
export function Form(props: {
  command(words: ReturnType<typeof wordsOf>): string[];
  onDone(answer: Answer): void;
  onEdit?(form: FormData): void;
  submit: ReactNode;
  children: ReactNode;
}) {
  const [problem, setProblem] = useState("");
  const [isBusy, once] = useOnce();
  function submit(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    const words = props.command(wordsOf(new FormData(event.currentTarget)));
    once(async () => {
      const answer = await askWords(words);
      if (answer.type === "failed") setProblem(answer.message);
      else props.onDone(answer);
    });
  }
  return (
    <form
      aria-busy={isBusy}
      onSubmit={submit}
      onChange={(event) => props.onEdit?.(new FormData(event.currentTarget))}
    >
      {props.children}
      {problem && (
        <p className="whole failure" role="alert">
          {problem}
        </p>
      )}
      <div className="whole row end">{props.submit}</div>
    </form>
  );
}
