import { run } from "./actions";
import { Button } from "./parts";
import { tabRoute } from "./view";
import type { ScheduleInfo } from "./wire/ScheduleInfo";

export function Schedules({ schedules }: { schedules: ScheduleInfo[] }) {
  return (
    <div className="page">
      <h1>Schedules</h1>
      {schedules.length === 0 && <p className="card calm">Nothing is scheduled.</p>}
      {schedules.map(({ name, label, when, text, next, last }) => (
        <article className="card message" key={`${label} ${name}`}>
          <header className="row wrap">
            <strong>{name}</strong>
            {label && <a href={`#/${tabRoute(label)}`}>in {label}</a>}
            <span className="muted grow">
              {when} · next {new Date(next).toLocaleString()}
            </span>
            <Button
              aria-label={`Cancel ${name}`}
              onClick={() => run("schedule", "cancel", name, ...(label ? ["in", label] : []))}
            >
              Cancel
            </Button>
          </header>
          <p>{text}</p>
          {last && <p className="muted">Last time: {last}</p>}
        </article>
      ))}
    </div>
  );
}
