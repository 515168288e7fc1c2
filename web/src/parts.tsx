// Small pieces that several views share.

import { useEffect, useState } from "react";
import type { PageTab } from "./wire/PageTab";

export { Button, IconButton, useOnce } from "./Button";

const AGE_REFRESH_MS = 20_000;

export function Switch(props: {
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
          aria-pressed={side === props.isOn}
          onClick={() => props.onChange(side)}
        >
          {side ? props.on : props.off}
        </button>
      ))}
    </div>
  );
}

export function Dot({ tab }: { tab: PageTab }) {
  const state =
    tab.state === "idle" && tab.outcome === "error" && tab.reason ? "failed" : tab.state;
  return <span className={`dot ${state}`} role="img" aria-label={state} title={state} />;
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

export function DiffLines({ text }: { text: string }) {
  const kinds: Record<string, string> = { "+": "added", "-": "removed", "@": "muted" };
  return [...text.matchAll(/^(.).*/gm)].map((line) => (
    <div key={line.index} className={kinds[line[1] ?? ""]}>
      {line[0]}
    </div>
  ));
}
