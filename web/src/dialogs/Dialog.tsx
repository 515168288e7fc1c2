import { X } from "lucide-react";
import type { ReactNode } from "react";
import { IconButton } from "../parts";
import { dialog } from "../view";

export const closeDialog = () => dialog.set(null);
const showModal = (element: HTMLDialogElement | null) => element?.showModal();

export function Dialog({
  title,
  isWide,
  children,
}: {
  title: string;
  isWide?: boolean;
  children: ReactNode;
}) {
  return (
    <dialog
      ref={showModal}
      aria-label={title}
      className={isWide ? "wide" : ""}
      onClose={closeDialog}
    >
      <h2 className="clip">{title}</h2>
      {children}
      <IconButton icon={X} name="Close dialog" className="corner" onClick={closeDialog} />
    </dialog>
  );
}

export function TextDialog({ title, note, text }: { title: string; note?: string; text: string }) {
  return (
    <Dialog title={title} isWide>
      {note && <p className="muted">{note}</p>}
      <pre>{text}</pre>
    </Dialog>
  );
}

export function Confirm(props: { action: string; consequence: string; onConfirm(): void }) {
  const confirm = () => {
    closeDialog();
    props.onConfirm();
  };
  return (
    <Dialog title={`${props.action}?`}>
      <p>{props.consequence}</p>
      <div className="row end">
        <button type="button" onClick={closeDialog}>
          Cancel
        </button>
        <button type="button" className="danger" onClick={confirm}>
          {props.action}
        </button>
      </div>
    </Dialog>
  );
}
