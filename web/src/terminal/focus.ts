// While Typing is lit, keys belong to the terminal, and not to the button that was pressed last.

import type { Terminal } from "@xterm/xterm";
import { dialog } from "../view";

const TAKES_KEYS = "input:not([type=checkbox]), textarea, select, iframe, [contenteditable]";

/** Takes the focus, and again after each click or dialog. Returns a function that ends this. */
export function keepFocus(terminal: Terminal, element: HTMLElement) {
  let timer: ReturnType<typeof setTimeout> | undefined;
  function reclaim() {
    const isInOtherPane = element.closest(".pane:not(.active)");
    const isSelecting = getSelection()?.type === "Range";
    if (dialog.value || isInOtherPane || isSelecting) return;
    if (!document.activeElement?.matches(TAKES_KEYS)) terminal.focus();
  }
  // The page must first have drawn what the click brought about.
  function reclaimSoon() {
    clearTimeout(timer);
    timer = setTimeout(reclaim);
  }
  terminal.focus();
  const stopFollowing = dialog.subscribe(reclaimSoon);
  addEventListener("click", reclaimSoon, { capture: true });
  return () => {
    clearTimeout(timer);
    stopFollowing();
    removeEventListener("click", reclaimSoon, { capture: true });
  };
}
