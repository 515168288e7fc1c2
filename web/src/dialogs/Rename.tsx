import type { PageTab } from "../wire/PageTab";
import { closeDialog, Dialog } from "./Dialog";
import { Field } from "./Field";
import { Form } from "./Form";

export function RenameForm({ tab: { id, label } }: { tab: PageTab }) {
  return (
    <Dialog title={`Rename ${label}`}>
      <Form
        command={({ field }) => ["rename", id, field("label")]}
        onDone={closeDialog}
        submit={
          <button type="submit" className="primary">
            Rename
          </button>
        }
      >
        <Field title="Label" name="label" hint="fix-login" initial={label} isWhole />
      </Form>
    </Dialog>
  );
}
