// Not on demand: while the hub is down, whoever holds its port would supply the script.
import { create } from "asciinema-player";
import "asciinema-player/dist/bundle/asciinema-player.css";
import { useEffect, useRef, useState } from "react";
import { ask } from "../hub";
import type { PageTab } from "../wire/PageTab";
import { Dialog } from "./Dialog";

const LONGEST_PAUSE_SECONDS = 2;

async function load(id: string) {
  const pages = [];
  for (let offset = 0; ; ) {
    const page = await ask({ type: "recording", label: id, offset });
    if (page.type === "failed") throw new Error(page.message);
    if (page.type !== "recording" || !page.text) return pages.join("");
    pages.push(page.text);
    offset = page.next;
  }
}

export function Recording({ tab: { id, label } }: { tab: PageTab }) {
  const element = useRef<HTMLDivElement>(null);
  const [status, setStatus] = useState("Loading…");
  useEffect(() => {
    const playing = load(id).then(
      (data) => {
        setStatus("");
        const options = {
          autoPlay: true,
          controls: true,
          fit: "both",
          idleTimeLimit: LONGEST_PAUSE_SECONDS,
        } as const;
        return element.current && create({ data }, element.current, options);
      },
      (error: Error) => void setStatus(error.message),
    );
    return () => void playing.then((player) => player?.dispose());
  }, [id]);
  return (
    <Dialog title={`Recording of ${label}`} isWide>
      {status && <p className="muted">{status}</p>}
      <div className="player" ref={element} />
    </Dialog>
  );
}
