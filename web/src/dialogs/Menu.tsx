import type { LucideIcon } from "lucide-react";
import type { CSSProperties, KeyboardEvent, ReactNode } from "react";
import { closeDialog, onClosed, showModal } from "./Dialog";

function step(event: KeyboardEvent<HTMLElement>) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  event.preventDefault();
  const items = [...event.currentTarget.querySelectorAll("button")];
  const place = items.findIndex((item) => item.matches(":focus"));
  items.at((place + by) % items.length)?.focus();
}

/** It hangs under `anchor`. On a phone it rises from the bottom, where a thumb reaches it. */
export function Menu(props: { title: string; anchor: Element | null; children: ReactNode }) {
  const { bottom = 0, right = 0 } = props.anchor?.getBoundingClientRect() ?? {};
  const place = { "--top": `${bottom + 4}px`, "--right": `${innerWidth - right}px` };
  return (
    <dialog
      ref={showModal}
      className="menu"
      aria-label={props.title}
      style={place as CSSProperties}
      onClose={onClosed}
      onKeyDown={step}
      onClick={(event) => event.target === event.currentTarget && closeDialog()}
    >
      <div role="menu">{props.children}</div>
    </dialog>
  );
}

export function MenuItem({
  icon: Icon,
  name,
  onClick,
  ...rest
}: {
  icon: LucideIcon;
  name: string;
  onClick(): unknown;
}) {
  function choose() {
    closeDialog();
    onClick();
  }
  return (
    <button type="button" role="menuitem" onClick={choose} {...rest}>
      <Icon size={16} /> {name}
    </button>
  );
}
