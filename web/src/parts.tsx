// Small pieces that several views share.

import {
  ArrowRightLeft,
  CircleCheck,
  CircleDashed,
  type LucideIcon,
  Moon,
  Power,
  Square,
  TriangleAlert,
  Unplug,
} from "lucide-react";
import { useEffect, useState } from "react";
import { type Condition, conditionOf } from "./status";
import { tabRoute } from "./view";
import type { PageTab } from "./wire/PageTab";

export { Button, IconButton, useOnce } from "./Button";

const AGE_REFRESH_MS = 20_000;

export function Switch({
  off,
  on,
  isOn,
  onChange,
  ...rest
}: {
  off: string;
  on: string;
  isOn: boolean;
  onChange(isOn: boolean): void;
}) {
  return (
    <div className="switch">
      {[false, true].map((side) => (
        <button
          type="button"
          key={String(side)}
          aria-pressed={side === isOn}
          onClick={() => onChange(side)}
          {...rest}
        >
          {side ? on : off}
        </button>
      ))}
    </div>
  );
}

/** Each condition has a shape of its own, so that colour is never the only difference. */
const ICONS: Partial<Record<Condition, LucideIcon>> = {
  finished: CircleCheck,
  failed: TriangleAlert,
  provisioning: CircleDashed,
  reconnecting: Unplug,
  asleep: Moon,
  stopped: Square,
  offline: Power,
  adopted: ArrowRightLeft,
};

export function Dot({ tab }: { tab: PageTab }) {
  return <ConditionIcon condition={conditionOf(tab)} />;
}

export function ConditionIcon({ condition }: { condition: Condition }) {
  const Icon = ICONS[condition];
  return (
    <span className={`dot ${condition}`} role="img" aria-label={condition} title={condition}>
      {Icon && <Icon size={14} strokeWidth={2.4} />}
    </span>
  );
}

export function TabLink({ tab }: { tab: PageTab }) {
  return (
    <a className="name" href={`#/${tabRoute(tab.id)}`}>
      {tab.label}
    </a>
  );
}

export function HostChip({ tab }: { tab: PageTab }) {
  return (
    tab.host && (
      <span className="chip" title={tab.address ?? undefined}>
        {tab.host}
      </span>
    )
  );
}

export function Age({ since }: { since: string }) {
  const [, refresh] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => refresh(Date.now()), AGE_REFRESH_MS);
    return () => clearInterval(timer);
  }, []);
  const minutes = Math.floor((Date.now() - Date.parse(since)) / 60_000);
  let text = `${Math.floor(minutes / 1440)}d ago`;
  if (minutes < 1) text = "just now";
  else if (minutes < 60) text = `${minutes}m ago`;
  else if (minutes < 1440) text = `${Math.floor(minutes / 60)}h ago`;
  return (
    <time className="muted" dateTime={since} title={new Date(since).toLocaleString()}>
      {text}
    </time>
  );
}

/** A hunk's header becomes the number of its first line. */
export function DiffLines({ text }: { text: string }) {
  const kinds: Record<string, string> = { "+": "added", "-": "removed", "@": "muted" };
  return [...text.matchAll(/^(.).*/gm)].map((line) => (
    <div key={line.index} className={kinds[line[1] ?? ""]}>
      {line[0].replace(/^@@ -[\d,]+ \+(\d+)(,\d+)? @@/, "Line $1")}
    </div>
  ));
}

/** Janus's own messages put commands between backticks. */
export function Sentence({ text }: { text: string }) {
  // Splitting on a group leaves what it matched at the odd places.
  return [...text.split(/`([^`]+)`/).entries()].map(([place, piece]) =>
    place % 2 ? <code key={place}>{piece}</code> : piece,
  );
}
