import { ArrowUp, Square } from "lucide-react";
import { present, run, runIfConfirmed } from "../actions";
import { type Cell, storedCell, useCell } from "../cell";
import { askWords, useAnswer } from "../hub";
import { IconButton } from "../parts";
import { upload } from "../terminal/images";
import type { PageTab } from "../wire/PageTab";

/** An on-screen keyboard has no Shift+Enter, so there Enter starts a line and the button sends. */
const touch = matchMedia("(pointer: coarse)");
const drafts = new Map<string, Cell<string>>();

/** Every chat of one tab shares its unsent message. */
function draftOf(id: string) {
  const draft = drafts.get(id) ?? storedCell(`draft ${id}`, "", sessionStorage);
  drafts.set(id, draft);
  return draft;
}

export function Composer({ tab, mayType }: { tab: PageTab; mayType: boolean }) {
  const { id, label } = tab;
  const draft = draftOf(id);
  const text = useCell(draft);
  const queue =
    useAnswer("queue", { type: "queue", label: id }, [tab.queued, tab.notices])?.messages ?? [];

  const queued = tab.held ? `queued: ${tab.held}` : "queued";
  const isShell = tab.kind === "agent";
  const verb = isShell ? ["acp", "in"] : [tab.kind === "joined" ? "msg" : "send"];

  async function send() {
    if (!text.trim()) return;
    draft.set("");
    const answer = await askWords([...verb, id, "--", text]);
    if (answer.type !== "failed") return;
    present("send", answer);
    draft.set([text, draft.value].filter(Boolean).join("\n"));
  }

  return (
    <>
      {queue.length > 0 && (
        <section className="queue" aria-label="Queue">
          {[...queue.entries()].map(([place, message]) => (
            <p key={place} className="clip" title={message.text}>
              <span className="chip">
                {message.unconfirmed ? `unconfirmed: ${message.unconfirmed}` : queued}
              </span>{" "}
              {message.text}
            </p>
          ))}
          {mayType && (
            <button
              type="button"
              onClick={() =>
                runIfConfirmed(
                  "Clear the queue",
                  "These messages are dropped, and never sent.",
                  "queue",
                  "clear",
                  id,
                )
              }
            >
              Clear queue
            </button>
          )}
        </section>
      )}
      {mayType && (
        <div className="composer">
          <textarea
            aria-label="Message"
            placeholder={isShell ? `Ask the ACP agent of ${label}` : `Message ${label}`}
            rows={Math.min(8, text.split("\n").length)}
            value={text}
            onChange={(event) => draft.set(event.target.value)}
            onPaste={({ clipboardData: data }) => {
              if (!data.getData("text/plain"))
                void upload(id, [...data.files], (path) => draft.set(draft.value + path));
            }}
            onKeyDown={(event) => {
              if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
              if (touch.matches) return;
              event.preventDefault();
              void send();
            }}
          />
          {tab.kind === "harness" && tab.state === "working" && (
            <IconButton
              icon={Square}
              name="Interrupt"
              className="stop"
              onClick={() => run("interrupt", id)}
            />
          )}
          {tab.acp?.is_in_turn ? (
            <IconButton
              icon={Square}
              name="Cancel the turn"
              className="stop"
              onClick={() => run("acp", "in", id, "cancel")}
            />
          ) : (
            <IconButton
              icon={ArrowUp}
              name="Send"
              className="primary"
              onClick={() => void send()}
            />
          )}
        </div>
      )}
    </>
  );
}
