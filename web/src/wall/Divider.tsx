import type { KeyboardEvent, PointerEvent } from "react";

const MIN_SHARE = 20;
const MAX_SHARE = 80;
const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -5,
  ArrowUp: -5,
  ArrowRight: 5,
  ArrowDown: 5,
};

/** A line that the pointer or the arrow keys move. `share` is its place in its parent, in percent. */
export function Divider(props: {
  between: "columns" | "rows";
  share: number;
  onMove(share: number): void;
}) {
  const isUpright = props.between === "columns";
  const move = (share: number) => props.onMove(Math.min(MAX_SHARE, Math.max(MIN_SHARE, share)));
  function drag({ currentTarget: line, pointerId, clientX, clientY }: PointerEvent<HTMLElement>) {
    const area = line.parentElement?.getBoundingClientRect();
    if (!area || !line.hasPointerCapture(pointerId)) return;
    move(100 * (isUpright ? (clientX - area.x) / area.width : (clientY - area.y) / area.height));
  }
  function press({ key }: KeyboardEvent) {
    const step = KEY_STEPS[key];
    if (step) move(props.share + step);
  }
  return (
    <hr
      className={isUpright ? "divider upright" : "divider level"}
      tabIndex={0}
      aria-label={`Size of the ${props.between}`}
      aria-orientation={isUpright ? "vertical" : "horizontal"}
      aria-valuenow={Math.round(props.share)}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={drag}
      onKeyDown={press}
    />
  );
}
