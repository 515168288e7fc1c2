import { useState } from "react";
import { present, runIfConfirmed } from "../actions";
import { ask, useAnswer } from "../hub";
import type { PageTab } from "../wire/PageTab";
import { closeDialog, Dialog } from "./Dialog";
import { Field, wordsOf } from "./Field";

export function Connections({ tab }: { tab: PageTab }) {
  const { label } = tab;
  const localPorts = (name: string) =>
    tab.forwards
      .filter(({ port }) => name === `port:${port}`)
      .map(({ local }) => `at localhost:${local}, `);
  const connections = useAnswer("connections", { type: "connections", label })?.connections;
  return (
    <Dialog title={`Connections of ${label}`}>
      {connections?.map(({ name, tabs, closes_tabs: closesTabs }) => (
        <div className="row" key={name}>
          <p className="grow">
            <code>{name}</code>{" "}
            <span className="muted">
              {localPorts(name)}used by {tabs.join(", ")}
            </span>
          </p>
          <button
            type="button"
            aria-label={`Close ${name}`}
            onClick={() =>
              runIfConfirmed(
                `Close ${name}`,
                closesTabs ? `This also closes ${tabs.join(", ")}.` : "The tab stays open.",
                "connection",
                "close",
                name,
                "in",
                label,
              )
            }
          >
            Close
          </button>
        </div>
      ))}
      {(tab.kind === "agent" || tab.kind === "harness") && <ForwardForm tab={tab} />}
    </Dialog>
  );
}

function ForwardForm({ tab: { label, ports } }: { tab: PageTab }) {
  const [problem, setProblem] = useState("");
  return (
    <form
      onSubmit={async (event) => {
        event.preventDefault();
        const { field } = wordsOf(new FormData(event.currentTarget));
        const words = ["forward", label, field("port"), field("local") || field("port")];
        const answer = await ask({ type: "words", words, current: null });
        if (answer.type === "failed") return setProblem(answer.message);
        closeDialog();
        present("Forward", answer);
      }}
    >
      <Field
        title="Forward its port"
        name="port"
        hint="5432"
        offers={ports.map(({ port }) => String(port))}
      />
      <Field title="To this machine's port" name="local" hint="the same" />
      {problem && (
        <p className="whole failure" role="alert">
          {problem}
        </p>
      )}
      <div className="whole row end">
        <button type="submit">Forward</button>
      </div>
    </form>
  );
}
