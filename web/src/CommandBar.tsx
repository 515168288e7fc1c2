import { ChevronRight } from "lucide-react";
import { type KeyboardEvent, useRef, useState } from "react";
import { storedCell } from "./cell";
import { ask } from "./hub";
import { runLine } from "./launches";

const MAX_HISTORY = 200;
/** These commands may carry a token or a passphrase, so the browser never keeps them. */
const SECRET = /^\s*(janus\s+)?["']?(token|keys|answer)\b/i;
const history = storedCell<string[]>("history", []);
// An earlier version kept some of them.
history.set(history.value.filter((line) => !SECRET.test(line)));

const reveal = (element: HTMLElement | null) => void element?.scrollIntoView({ block: "nearest" });

export function CommandBar({ current }: { current: string | null }) {
  const [line, setLine] = useState("");
  const [offers, setOffers] = useState<string[]>([]);
  /** The place of the offer that the arrow keys have marked. */
  const [marked, setMarked] = useState<number | null>(null);
  const [isBusy, setBusy] = useState(false);
  const recall = useRef({ depth: -1, draft: "" });
  const latest = useRef("");

  function show(text: string) {
    latest.current = text;
    setLine(text);
    setMarked(null);
    setOffers([]);
  }

  async function edit(text: string) {
    show(text);
    recall.current = { depth: -1, draft: text };
    if (!text) return;
    const answer = await ask({ type: "complete", line: text });
    if (latest.current === text && answer.type === "completions") setOffers(answer.lines);
  }

  async function submit() {
    if (!line.trim()) return;
    if (!SECRET.test(line)) {
      history.set([line, ...history.value.filter((each) => each !== line)].slice(0, MAX_HISTORY));
    }
    void edit("");
    setBusy(true);
    const hasWorked = await runLine(line, current);
    setBusy(false);
    if (!hasWorked && !latest.current) show(line);
  }

  function press(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return;
    const offer = offers[marked ?? 0];
    if (event.key === "Enter") void (marked !== null && offer ? edit(offer) : submit());
    else if (event.key === "Escape") setOffers([]);
    else if (event.key === "Tab" && !event.shiftKey && offer) void edit(offer);
    else if (event.key === "ArrowDown" && offer) setMarked(((marked ?? -1) + 1) % offers.length);
    else if (event.key === "ArrowUp" && offer && marked !== null)
      setMarked(marked > 0 ? marked - 1 : null);
    else if (event.key === "ArrowUp" || event.key === "ArrowDown") {
      const by = event.key === "ArrowUp" ? 1 : -1;
      recall.current.depth = Math.max(
        -1,
        Math.min(recall.current.depth + by, history.value.length - 1),
      );
      show(history.value[recall.current.depth] ?? recall.current.draft);
    } else return;
    event.preventDefault();
  }

  return (
    <div className="command" aria-busy={isBusy}>
      <ChevronRight size={16} />
      <input
        id="command"
        aria-label="Command"
        placeholder="harness claude on devbox with fix the tests"
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        value={line}
        onChange={(event) => edit(event.target.value)}
        onKeyDown={press}
        onBlur={() => setOffers([])}
      />
      <kbd className="wide-only">Alt+Shift+K</kbd>
      {offers.length > 0 && (
        <div className="offers">
          {offers.map((offer, index) => (
            <button
              type="button"
              key={offer}
              tabIndex={-1}
              aria-current={index === marked}
              ref={index === marked ? reveal : undefined}
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => edit(offer)}
            >
              {offer.trimEnd().split(" ").at(-1)}
              {index === (marked ?? 0) && <kbd>Tab</kbd>}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
