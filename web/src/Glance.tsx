// What every row says about a tab: in the sidebar, on Home, on a tile and in the tab's header.

import { GitBranch } from "lucide-react";
import { counted } from "./files/changes/labels";
import { conditionOf, doingOf } from "./status";
import type { ChangeSize } from "./wire/ChangeSize";
import type { ContextUse } from "./wire/ContextUse";
import type { PageTab } from "./wire/PageTab";

const NEARLY_FULL_PERCENT = 80;

export const compact = new Intl.NumberFormat("en", { notation: "compact" });
export const dollars = (amount: number) =>
  amount > 0 && amount < 0.01 ? "<$0.01" : `$${amount.toFixed(2)}`;

/** Names the condition in a word, unless the tab is simply idle or working. */
export function Badge({ tab }: { tab: PageTab }) {
  const condition = conditionOf(tab);
  if (condition === "idle" && tab.unread) return <span className="badge new">new</span>;
  if (condition === "idle" || condition === "working") return null;
  return <span className={`badge ${condition}`}>{condition}</span>;
}

export function Doing({ tab }: { tab: PageTab }) {
  const text = doingOf(tab);
  return (
    text && (
      <span className="doing clip" title={[tab.task, text].filter(Boolean).join("\n")}>
        {text}
      </span>
    )
  );
}

export function Meter({ percent }: { percent: number }) {
  return (
    <span className={percent >= NEARLY_FULL_PERCENT ? "meter high" : "meter"}>
      <span style={{ width: `${Math.min(100, percent)}%` }} />
    </span>
  );
}

/** Empty and binary files have no lines to count. */
function Change({ files, added, removed }: ChangeSize) {
  return (
    <span className="change" title={`Changed files: ${files}`}>
      {added + removed === 0 ? (
        counted(files, "file")
      ) : (
        <>
          <ins>+{added}</ins> <del>−{removed}</del>
        </>
      )}
    </span>
  );
}

/** Some CLIs name no window, and Claude Code may name its own only when a turn has ended. */
function Context({ used, window }: ContextUse) {
  if (!window) return <span title={`Context: ${used} tokens`}>{compact.format(used)} ctx</span>;
  const percent = Math.round((100 * used) / window);
  return (
    <span title={`Context: ${used} of ${window} tokens`}>
      <Meter percent={percent} />
      {percent}%
    </span>
  );
}

/** The branch, the size of the change, the context and the cost, as far as they are known. */
export function Figures({ tab, branch = tab.branch }: { tab: PageTab; branch?: string | null }) {
  const { changes, context, cost_usd: cost } = tab;
  return (
    <span className="figures">
      {branch && (
        <span className="branch" title={`Branch ${branch}`}>
          <GitBranch size={12} />
          <span className="clip">
            <bdi>{branch}</bdi>
          </span>
        </span>
      )}
      {changes && changes.files > 0 && <Change {...changes} />}
      {context && <Context {...context} />}
      {cost !== null && cost > 0 && (
        <span className="cost" title="Cost so far">
          {dollars(cost)}
        </span>
      )}
    </span>
  );
}
