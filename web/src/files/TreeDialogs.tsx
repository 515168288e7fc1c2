// What the tree asks before it makes a change.

import { closeDialog, Dialog } from "../dialogs/Dialog";
import { shown } from "./tree";

const MAX_NAMED_CLASHES = 10;

export function NameDialog(props: { title: string; initial: string; onName(name: string): void }) {
  return (
    <Dialog title={props.title}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          const name = String(new FormData(event.currentTarget).get("name"));
          closeDialog();
          if (name !== props.initial) props.onName(name);
        }}
      >
        <input
          className="whole"
          name="name"
          aria-label="Name"
          defaultValue={props.initial}
          required
          autoCapitalize="off"
          autoComplete="off"
        />
        <div className="whole row end">
          <button type="submit" className="primary">
            {props.title}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

export function ClashDialog(props: { paths: string[]; onKeepBoth(): void; onReplace(): void }) {
  const names = props.paths.slice(0, MAX_NAMED_CLASHES).map(shown).join(", ");
  const more = props.paths.length - MAX_NAMED_CLASHES;
  const choose = (choice: () => void) => () => {
    closeDialog();
    choice();
  };
  return (
    <Dialog title="Replace?">
      <p>
        Already there: {names}
        {more > 0 && ` and ${more} more`}. What is replaced goes to the trash.
      </p>
      <div className="row end">
        <button type="button" onClick={closeDialog}>
          Cancel
        </button>
        <button type="button" onClick={choose(props.onKeepBoth)}>
          Keep both
        </button>
        <button type="button" className="danger" onClick={choose(props.onReplace)}>
          Replace
        </button>
      </div>
    </Dialog>
  );
}
