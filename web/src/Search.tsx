// Search over every conversation, those of closed tabs included.

import { useEffect, useState } from "react";
import { present } from "./actions";
import { Cell, useCell } from "./cell";
import { soughtEntry } from "./chat/Chat";
import { AgentRow } from "./home/AgentRow";
import { ask, askWords } from "./hub";
import { Button } from "./parts";
import { openChat } from "./view";
import type { Answer } from "./wire/Answer";
import type { Match } from "./wire/Match";
import type { PageTab } from "./wire/PageTab";

const TYPING_PAUSE_MS = 120;
const MAX_MATCHES = 100;

/** It outlasts the page, so that Back returns to the results. */
const query = new Cell("");
const focus = (input: HTMLInputElement | null) => input?.focus();

export function SearchPage({ tabs }: { tabs: PageTab[] }) {
  const typed = useCell(query);
  const text = typed.trim();
  const answer = useSearch(text);
  const named = tabs.filter(({ label, task, branch }) =>
    [label, task, branch].some((each) => text && each?.toLowerCase().includes(text.toLowerCase())),
  );
  return (
    <div className="page search">
      <input
        ref={focus}
        type="search"
        aria-label="Search the conversations"
        placeholder="Search every conversation"
        value={typed}
        onChange={(event) => query.set(event.target.value)}
      />
      {!text && (
        <p className="muted">
          Finds prompts, replies, commands and their output, in open and closed tabs.
        </p>
      )}
      {named.length > 0 && (
        <section aria-label="Tabs">
          <h2>Tabs</h2>
          <div className="card list">
            {named.map((tab) => (
              <AgentRow key={tab.id} tab={tab} />
            ))}
          </div>
        </section>
      )}
      {answer?.type === "failed" && <p className="failure">{answer.message}</p>}
      {answer?.type === "found" && <Matches matches={answer.matches} text={text} />}
    </div>
  );
}

function useSearch(text: string) {
  const [answer, setAnswer] = useState<Answer>();
  useEffect(() => {
    if (!text) return setAnswer(undefined);
    let isCurrent = true;
    const timer = setTimeout(async () => {
      const got = await ask({ type: "search", text });
      if (isCurrent) setAnswer(got);
    }, TYPING_PAUSE_MS);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [text]);
  return answer;
}

async function open({ id, label, number, is_open: isOpen }: Match) {
  if (!isOpen)
    return present(`Transcript of ${label}`, await askWords(["harness", "transcript", id]));
  soughtEntry.set({ id, number });
  openChat(id);
}

function Matches({ matches, text }: { matches: Match[]; text: string }) {
  if (matches.length === 0) return <p className="card calm">No conversation has those words.</p>;
  return (
    <section aria-label="Conversations">
      <h2>
        {matches.length < MAX_MATCHES ? "Conversations" : `The newest ${MAX_MATCHES} matches`}
      </h2>
      <div className="card list">
        {matches.map((match) => (
          <Button key={`${match.id} ${match.number}`} className="match" onClick={() => open(match)}>
            <span className="row">
              <strong className="clip">{match.label}</strong>
              <span className="muted">{match.kind}</span>
              {!match.is_open && <span className="badge">closed</span>}
            </span>
            <Marked excerpt={match.excerpt} text={text} />
          </Button>
        ))}
      </div>
    </section>
  );
}

function Marked({ excerpt, text }: { excerpt: string; text: string }) {
  const words = text.match(/[\p{L}\p{N}]+/gu) ?? [];
  const pieces = words.length ? excerpt.split(new RegExp(`(${words.join("|")})`, "iu")) : [excerpt];
  // Splitting on a group leaves what it matched at the odd places.
  return (
    <span>
      {[...pieces.entries()].map(([place, piece]) =>
        place % 2 ? <mark key={place}>{piece}</mark> : piece,
      )}
    </span>
  );
}
