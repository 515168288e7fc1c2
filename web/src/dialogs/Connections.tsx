import { present, runIfConfirmed } from "../actions";
import { useCell } from "../cell";
import { overview, useAnswer } from "../hub";
import type { PageTab } from "../wire/PageTab";
import { closeDialog, Dialog } from "./Dialog";
import { Field } from "./Field";
import { Form } from "./Form";

/** Asks again whenever a tab comes or goes, since it may share a connection. */
function useConnections(id: string) {
  const labels = useCell(overview)?.tabs.map((tab) => [tab.label, tab.state]);
  return useAnswer("connections", { type: "connections", label: id }, labels)?.connections;
}

export function Connections({ tab }: { tab: PageTab }) {
  const localPorts = (name: string) =>
    tab.forwards
      .filter(({ port }) => name === `port:${port}`)
      .map(({ local }) => `at localhost:${local}, `);
  const close = (name: string) =>
    runIfConfirmed(
      `Close ${name}`,
      <Consequence id={tab.id} name={name} />,
      ...["connection", "close", name, "in", tab.id],
    );
  return (
    <Dialog title={`Connections of ${tab.label}`}>
      {useConnections(tab.id)?.map(({ name, tabs }) => (
        <div className="row" key={name}>
          <p className="grow">
            <code>{name}</code>{" "}
            <span className="muted">
              {localPorts(name)}used by {tabs.join(", ")}
            </span>
          </p>
          <button type="button" aria-label={`Close ${name}`} onClick={() => close(name)}>
            Close
          </button>
        </div>
      ))}
      {(tab.kind === "agent" || tab.kind === "harness") && <ForwardForm tab={tab} />}
    </Dialog>
  );
}

function Consequence({ id, name }: { id: string; name: string }) {
  const connection = useConnections(id)?.find((each) => each.name === name);
  if (!connection) return "Asking Janus what uses it…";
  return connection.closes_tabs
    ? `This also closes ${connection.tabs.join(", ")}.`
    : "The tab stays open.";
}

function ForwardForm({ tab: { id, ports } }: { tab: PageTab }) {
  return (
    <Form
      command={({ field }) => ["forward", id, field("port"), field("local") || field("port")]}
      onDone={(answer) => {
        closeDialog();
        present("Forward", answer);
      }}
      submit={<button type="submit">Forward</button>}
    >
      <Field
        title="Forward its port"
        name="port"
        hint="5432"
        offers={ports.map(({ port }) => String(port))}
      />
      <Field title="To this machine's port" name="local" hint="the same" />
    </Form>
  );
}
