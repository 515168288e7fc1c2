import { X } from "lucide-react";
import type { ReactNode, SyntheticEvent } from "react";
import { IconButton } from "../parts";
import { dialog } from "../view";

export const closeDialog = () => dialog.set(null);

/** Closing it before it leaves the page gives the focus back to what had it. */
export function showModal(element: HTMLDialogElement) {
  element.showModal();
  return () => element.close();
}

/** A dialog that another has replaced reports its closing too, and must not close that one. */
export function onClosed(event: SyntheticEvent<HTMLDialogElement>) {
  if (event.currentTarget.isConnected && !event.currentTarget.open) closeDialog();
}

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
    <dialog ref={showModal} aria-label={title} className={isWide ? "wide" : ""} onClose={onClosed}>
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

export function Confirm(props: { action: string; consequence: ReactNode; onConfirm(): void }) {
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
