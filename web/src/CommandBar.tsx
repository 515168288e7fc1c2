import { ChevronRight } from "lucide-react";
import { type KeyboardEvent, useRef, useState } from "react";
import { present } from "./actions";
import { storedCell } from "./cell";
import { ask } from "./hub";

const MAX_HISTORY = 200;
const history = storedCell<string[]>("history", []);

export function CommandBar({ current }: { current: string | null }) {
  const [line, setLine] = useState("");
  const [offers, setOffers] = useState<string[]>([]);
  const [isBusy, setBusy] = useState(false);
  const recall = useRef({ depth: -1, draft: "" });
  const latest = useRef("");

  function show(text: string) {
    latest.current = text;
    setLine(text);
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
    if (!/^\s*(janus\s+)?token\s/.test(line)) {
      history.set([line, ...history.value.filter((each) => each !== line)].slice(0, MAX_HISTORY));
    }
    void edit("");
    setBusy(true);
    const hasWorked = present(line, await ask({ type: "line", line, current }));
    setBusy(false);
    if (!hasWorked && !latest.current) show(line);
  }

  function press(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return;
    if (event.key === "Enter") void submit();
    else if (event.key === "Escape") setOffers([]);
    else if (event.key === "Tab" && !event.shiftKey && offers[0]) void edit(offers[0]);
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
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => edit(offer)}
            >
              {offer.trimEnd().split(" ").at(-1)}
              {index === 0 && <kbd>Tab</kbd>}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
