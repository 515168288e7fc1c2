import { memo } from "react";
import { Badge, Doing, Figures } from "../Glance";
import { Age, Dot, HostChip } from "../parts";
import { tabRoute } from "../view";
import type { PageTab } from "../wire/PageTab";

export const AgentRow = memo(({ tab }: { tab: PageTab }) => (
  <a className="agent-row" href={`#/${tabRoute(tab.id)}`}>
    <Dot tab={tab} />
    <span className="row">
      <strong className="label clip">{tab.label}</strong>
      <Badge tab={tab} />
      <HostChip tab={tab} />
      <span className="task muted grow clip">{tab.task}</span>
      <Age since={tab.since} />
    </span>
    <Doing tab={tab} />
    <Figures tab={tab} />
  </a>
));
