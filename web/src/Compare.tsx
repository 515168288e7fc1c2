// The work of several agents on one task, side by side.

import { run } from "./actions";
import { Markdown } from "./chat/Markdown";
import { Confirm } from "./dialogs/Dialog";
import { DiffView } from "./files/changes/DiffView";
import { counted, LineCounts } from "./files/changes/labels";
import { useDiff } from "./files/changes/useDiff";
import { dollars } from "./Glance";
import { useAnswer } from "./hub";
import { Button, Dot, HostChip, TabLink } from "./parts";
import { conditionOf } from "./status";
import { dialog } from "./view";
import type { PageTab } from "./wire/PageTab";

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
  const { files, note } = useDiff(tab.id);
  const reply = useAnswer("text", { type: "last_reply", label: tab.id }, tab.feed_changes)?.text;
  const losers = others.map((other) => other.label);
  const fetchWork = () => run("fetch", tab.id);
  const take = () =>
    dialog.set(
      <Confirm
        action={`Take ${label}`}
        consequence={`Its work is fetched into the branch janus/${label}. Then ${losers.join(" and ")} close, and can be reopened from Home.`}
        onConfirm={async () => (await fetchWork()) && run("close", ...others.map(({ id }) => id))}
      />,
    );
  return (
    <section aria-label={label}>
      <header className="row">
        <Dot tab={tab} />
        <TabLink tab={tab} />
        <HostChip tab={tab} />
        <span className="muted grow clip">
          {tab.program} · {conditionOf(tab)}
          {tab.cost_usd !== null && ` · ${dollars(tab.cost_usd)}`}
        </span>
        <Button onClick={losers.length > 0 ? take : fetchWork}>Take</Button>
      </header>
      <div className="last-reply">{reply && <Markdown text={reply} />}</div>
      {files && (
        <p className="row muted">
          {files.length === 0 ? "No changes yet." : counted(files.length, "changed file")}
          <LineCounts files={files} />
        </p>
      )}
      {note && <p className="banner waiting">{note}</p>}
      {files && <DiffView files={files} />}
    </section>
  );
}
