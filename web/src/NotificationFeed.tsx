import { run } from "./actions";
import { useCell } from "./cell";
import { runLine } from "./launches";
import { type Note, notes } from "./notifications";
import { Age, Button } from "./parts";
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
        "id" in each ? (
          <Seen key={each.id} note={each} />
        ) : (
          <Kept key={each.at} notification={each} />
        ),
      )}
    </div>
  );
}

function Seen({ note }: { note: Note }) {
  return (
    <article className={`card row note ${note.tone}`}>
      {note.tab && (
        <a className="name" href={`#/${tabRoute(note.tab.id)}`}>
          {note.tab.label}
        </a>
      )}
      <p className="grow">{note.text}</p>
      <Age since={note.at} />
    </article>
  );
}

/** Returns the number of the message that waits for a person to release it, if this is about one. */
export const heldNumber = ({ command }: Notification) =>
  /^inbox --release (\d+)$/.exec(command ?? "")?.[1];

export function Kept({ notification }: { notification: Notification }) {
  const { at, from, text, command } = notification;
  const held = heldNumber(notification);
  return (
    <article className="card message">
      <header className="row">
        <strong className="grow clip">{from}</strong>
        <Age since={at} />
      </header>
      <p>{text}</p>
      {held && (
        <div className="choices">
          <Button className="primary" onClick={() => run("inbox", "--release", held)}>
            Release
          </Button>
          <Button onClick={() => run("inbox", "--drop", held)}>Drop</Button>
        </div>
      )}
      {command && !held && (
        <div className="copyable">
          <code className="grow">{command}</code>
          <Button onClick={() => runLine(command, null)}>Run</Button>
        </div>
      )}
    </article>
  );
}
