// Buttons that act once. Nothing else in the page needs to guard against a second click.

import type { LucideIcon } from "lucide-react";
import { type ComponentProps, useRef, useState } from "react";

// The second click of a double click would repeat the action, or land on whatever has moved under
// the pointer. A button that is meant to be pressed in quick succession says `data-repeats`.
addEventListener(
  "click",
  (event) => {
    const isOnButton =
      event.target instanceof Element && event.target.closest("button:not([data-repeats])");
    if (event.detail <= 1 || !isOnButton) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

/** Returns whether work is under way, and a function that starts work only when none is. */
export function useOnce() {
  const isRunning = useRef(false);
  const [isBusy, setBusy] = useState(false);
  function once(work: () => unknown) {
    if (isRunning.current) return;
    const result = work();
    if (!(result instanceof Promise)) return;
    isRunning.current = true;
    setBusy(true);
    void result.finally(() => {
      isRunning.current = false;
      setBusy(false);
    });
  }
  return [isBusy, once] as const;
}

export type ButtonProps = Omit<ComponentProps<"button">, "onClick"> & { onClick(): unknown };

/** If `onClick` returns a promise, the button is busy and ignores presses until that settles. */
export function Button({ onClick, ...rest }: ButtonProps) {
  const [isBusy, once] = useOnce();
  return (
    <button type="button" aria-busy={isBusy || undefined} onClick={() => once(onClick)} {...rest} />
  );
}

export function IconButton({
  icon: Icon,
  name,
  isPressed,
  className = "",
  ...rest
}: ButtonProps & { icon: LucideIcon; name: string; isPressed?: boolean }) {
  return (
    <Button
      className={`icon ${className}`}
      title={name}
      aria-label={name}
      aria-pressed={isPressed}
      {...rest}
    >
      <Icon size={16} />
    </Button>
  );
}
