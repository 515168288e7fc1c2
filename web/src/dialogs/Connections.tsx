import { runIfConfirmed } from "../actions";
import { useAnswer } from "../hub";
import { Dialog } from "./Dialog";

export function Connections({ label }: { label: string }) {
  const connections = useAnswer("connections", { type: "connections", label })?.connections;
  return (
    <Dialog title={`Connections of ${label}`}>
      {connections?.map(({ name, tabs, closes_tabs: closesTabs }) => (
        <div className="row" key={name}>
          <p className="grow">
            <code>{name}</code> <span className="muted">used by {tabs.join(", ")}</span>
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
    </Dialog>
  );
}
