// The work of several agents on one task, side by side.

import { run } from "./actions";
import { Markdown } from "./chat/Markdown";
import { Confirm } from "./dialogs/Dialog";
import { type Line, useDiff } from "./files/diff";
import { useAnswer } from "./hub";
import { Dot, HostChip } from "./parts";
import { dialog, tabRoute } from "./view";
import type { PageTab } from "./wire/PageTab";

/** The tab's own Changes shows a longer diff whole. */
const MAX_LINES = 1500;

export function Compare({ rivals }: { rivals: PageTab[] }) {
  return (
    <div className="compare">
      {rivals.map((tab) => (
        <Rival key={tab.id} tab={tab} others={rivals.filter((other) => other !== tab)} />
      ))}
    </div>
  );
}

function Rival({ tab, others }: { tab: PageTab; others: PageTab[] }) {
  const { label } = tab;
  const { lines, note, isEmpty } = useDiff(label);
  const reply = useAnswer("text", { type: "last_reply", label }, tab.feed_changes)?.text;
  const count = (kind: Line["kind"]) => lines.filter((line) => line.kind === kind).length;
  const losers = others.map((other) => other.label);
  const take = () =>
    dialog.set(
      <Confirm
        action={`Take ${label}`}
        consequence={`Its work is fetched into the branch janus/${label}. Then ${losers.join(" and ")} close, and can be reopened from Home.`}
        onConfirm={async () => (await run("fetch", label)) && run("close", ...losers)}
      />,
    );
  return (
    <section aria-label={label}>
      <header className="row">
        <Dot tab={tab} />
        <a className="name" href={`#/${tabRoute(label)}`}>
          {label}
        </a>
        <HostChip tab={tab} />
        <span className="muted grow clip">
          {tab.program} · {tab.state}
          {tab.cost_usd !== null && ` · $${tab.cost_usd.toFixed(2)}`}
        </span>
        <button type="button" onClick={() => (losers.length ? take() : run("fetch", label))}>
          Take
        </button>
      </header>
      <div className="last-reply">{reply && <Markdown text={reply} />}</div>
      <p className="muted">
        {isEmpty
          ? "No changes yet."
          : `${count("heading")} changed, +${count("added")} −${count("removed")}`}
      </p>
      {note && <p className="banner waiting">{note}</p>}
      <div className="diff">
        {[...lines.slice(0, MAX_LINES).entries()].map(([place, line]) => (
          <div key={place} className={`line ${line.kind}`}>
            <code>{line.text}</code>
          </div>
        ))}
        {lines.length > MAX_LINES && <p className="muted">The tab's Changes has the rest.</p>}
      </div>
    </section>
  );
}
