import { useCell } from "./cell";
import { notes } from "./notifications";
import { Age } from "./parts";
import { tabRoute } from "./view";

export function NotificationFeed() {
  const all = useCell(notes);
  return (
    <div className="page">
      <h1>Notifications</h1>
      {all.length === 0 && (
        <p className="card calm">Nothing has happened since you opened this page.</p>
      )}
      {all.map((note) => (
        <article key={note.id} className={`card row note ${note.tone}`}>
          {note.label && (
            <a className="name" href={`#/${tabRoute(note.label)}`}>
              {note.label}
            </a>
          )}
          <p className="grow">{note.text}</p>
          <Age since={note.at} />
        </article>
      ))}
    </div>
  );
}
