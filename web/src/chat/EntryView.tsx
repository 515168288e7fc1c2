import { FilePen, type LucideIcon, SquareTerminal, Wrench } from "lucide-react";
import { memo, type ReactNode } from "react";
import { DiffLines } from "../parts";
import type { Entry } from "../wire/Entry";
import { Markdown } from "./Markdown";

export const EntryView = memo(({ entry }: { entry: Entry }) => {
  switch (entry.kind) {
    case "prompt":
      return <p className="prompt">{entry.text}</p>;
    case "reply":
      return <Markdown text={entry.text} />;
    case "message":
      return (
        <div className="card message">
          <strong>From {entry.from}</strong>
          <p>{entry.text}</p>
        </div>
      );
    case "notice":
      return <p className="aside muted">{entry.text}</p>;
    case "command":
      return <Step icon={SquareTerminal} title={entry.command} isOpen body={entry.output} />;
    case "tool":
      return (
        <Step
          icon={Wrench}
          title={`${entry.name} ${gist(entry.input)}`}
          isOpen={false}
          body={`${entry.input}\n\n${entry.output ?? ""}`.trim()}
        />
      );
    case "edit":
      return (
        <Step icon={FilePen} title={entry.path} isOpen body={<DiffLines text={entry.diff} />} />
      );
    case "usage":
      return null;
  }
});

function Step(props: { icon: LucideIcon; title: string; isOpen: boolean; body: ReactNode }) {
  return (
    <details className="step" open={props.isOpen}>
      <summary>
        <props.icon size={14} />
        <code>{props.title}</code>
      </summary>
      {props.body && <pre>{props.body}</pre>}
    </details>
  );
}

/** A tool's first argument of text is what it acts on: a path, a pattern or an address. */
function gist(input: string) {
  return /^\{.*?":"((?:[^"\\]|\\.){1,200})/.exec(input)?.[1] ?? input;
}
