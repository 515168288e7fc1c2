import { present } from "./actions";
import { useCell } from "./cell";
import { ask } from "./hub";
import { type Note, notes } from "./notifications";
import { Age } from "./parts";
import { tabRoute } from "./view";
import type { Notification } from "./wire/Notification";
import type { Overview } from "./wire/Overview";

/** What the hub has kept, and what this page has seen, newest first. */
export function NotificationFeed({ overview }: { overview: Overview }) {
  const all = [...useCell(notes), ...overview.notifications];
  all.sort((one, other) => Date.parse(other.at) - Date.parse(one.at));
  return (
    <div className="page">
      <h1>Notifications</h1>
      {all.length === 0 && (
        <p className="card calm">Nothing has happened since you opened this page.</p>
      )}
      {all.map((each) =>
        "id" in each ? <Seen key={each.id} note={each} /> : <Kept key={each.at} {...each} />,
      )}
    </div>
  );
}

function Seen({ note }: { note: Note }) {
  return (
    <article className={`card row note ${note.tone}`}>
      {note.label && (
        <a className="name" href={`#/${tabRoute(note.label)}`}>
          {note.label}
        </a>
      )}
      <p className="grow">{note.text}</p>
      <Age since={note.at} />
    </article>
  );
}

function Kept({ at, from, text, command }: Notification) {
  const runLine = async (line: string) =>
    present(line, await ask({ type: "line", line, current: null }));
  return (
    <article className="card message">
      <header className="row">
        <strong className="grow">{from}</strong>
        <Age since={at} />
      </header>
      <p>{text}</p>
      {command && (
        <div className="copyable">
          <code className="grow">{command}</code>
          <button type="button" onClick={() => runLine(command)}>
            Run
          </button>
        </div>
      )}
    </article>
  );
}
