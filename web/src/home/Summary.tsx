// The top of Home: how many tabs are in each condition, what they cost, and each account's limits.

import { dollars, Meter } from "../Glance";
import { ConditionIcon } from "../parts";
import { type Condition, conditionOf } from "../status";
import type { Limit } from "../wire/Limit";
import type { PageTab } from "../wire/PageTab";

const ORDER: Condition[] = ["waiting", "failed", "finished", "working", "reconnecting", "idle"];
const DAY_MINUTES = 1440;

export function Tally({ tabs }: { tabs: PageTab[] }) {
  const groups = Map.groupBy(tabs, conditionOf);
  const cost = tabs.reduce((sum, tab) => sum + (tab.cost_usd ?? 0), 0);
  return (
    <p className="tally grow">
      {[...new Set([...ORDER, ...groups.keys()])].map(
        (condition) =>
          groups.has(condition) && (
            <span key={condition}>
              <ConditionIcon condition={condition} /> {groups.get(condition)?.length} {condition}
            </span>
          ),
      )}
      {cost > 0 && <span title="What the open tabs have cost">{dollars(cost)} so far</span>}
    </p>
  );
}

/** A tab knows its account's limits as of its own last turn, so the highest figure is the newest. */
function currentLimits(tabs: PageTab[]): Limit[] {
  const current = tabs
    .flatMap((tab) => tab.limits ?? [])
    .filter(({ resets_at: end }) => !end || Date.parse(end) > Date.now())
    .sort((one, other) => one.minutes - other.minutes || one.used_percent - other.used_percent);
  return [...new Map(current.map((limit) => [limit.minutes, limit])).values()];
}

const lengthOf = (minutes: number) =>
  minutes >= DAY_MINUTES ? `${minutes / DAY_MINUTES}d` : `${minutes / 60}h`;

function resetOf({ resets_at: end, minutes }: Limit) {
  if (!end) return "";
  const weekday = minutes >= DAY_MINUTES ? "short" : undefined;
  return `resets ${new Date(end).toLocaleString([], { weekday, hour: "numeric", minute: "2-digit" })}`;
}

export function Limits({ tabs }: { tabs: PageTab[] }) {
  const accounts = [...Map.groupBy(tabs, (tab) => tab.account ?? tab.id)]
    .map(([key, own]) => ({ key, own, limits: currentLimits(own) }))
    .filter(({ limits }) => limits.length > 0);
  if (accounts.length === 0) return null;
  return (
    <section className="limits" aria-label="Limits">
      <h2>Limits</h2>
      {accounts.map(({ key, own, limits }) => (
        <div className="card" key={key}>
          <p className="clip">
            <strong>{own[0]?.program}</strong>{" "}
            <span className="muted">{own.map((tab) => tab.label).join(", ")}</span>
          </p>
          {limits.map((limit) => (
            <p className="limit" key={limit.minutes}>
              <span>{lengthOf(limit.minutes)} limit</span>
              <Meter percent={limit.used_percent} />
              <span>{Math.round(limit.used_percent)}%</span>
              <span className="muted">{resetOf(limit)}</span>
            </p>
          ))}
        </div>
      ))}
    </section>
  );
}
