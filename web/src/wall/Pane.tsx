// A tab beside others: in the split, or next to the wall.

import { Maximize2, X } from "lucide-react";
import { type ReactNode, useEffect, useId } from "react";
import { Cell, useCell } from "../cell";
import { Badge, Figures } from "../Glance";
import { Dot, HostChip, IconButton } from "../parts";
import { TabView, ViewSwitch } from "../tab/TabView";
import { go, setTyping, setView, tabRoute, type View, viewsOf } from "../view";
import type { Overview } from "../wire/Overview";
import type { PageTab } from "../wire/PageTab";

export interface PaneContent {
  id: string;
  view: View;
}

/** The pane that was used last, by its name in `typingIn`. The keyboard's shortcuts act on it. */
export const activePane = new Cell<string | null>(null);

/** It opens view only, whatever the tab's own page does, so that showing a tab never resizes it. */
export function Pane(props: {
  tab: PageTab;
  overview: Overview;
  view: View;
  title: ReactNode;
  onView(view: View): void;
  onClose(): void;
}) {
  const { tab, overview, onView } = props;
  const place = useId();
  const isActive = useCell(activePane) === place;
  const activate = () => activePane.value !== place && activePane.set(place);
  useEffect(() => {
    activePane.set(place);
    return () => {
      setTyping(place, false);
      if (activePane.value === place) activePane.set(null);
    };
  }, [place]);
  const offered = viewsOf(tab, overview.may_manage);
  const view = offered.includes(props.view) ? props.view : offered[0];
  const choice = { tab, overview, view, onView };
  function openInFull() {
    setView(tab.id, view);
    go(tabRoute(tab.id));
  }
  return (
    <section
      className={isActive ? "pane active" : "pane"}
      aria-label={`${view} of ${tab.label}`}
      onPointerDownCapture={activate}
      onFocus={activate}
    >
      <header className="row">
        <Dot tab={tab} />
        {props.title}
        <Badge tab={tab} />
        <HostChip tab={tab} />
        <span className="grow">
          <Figures tab={tab} />
        </span>
        <IconButton icon={Maximize2} name="Open in full" onClick={openInFull} />
        <IconButton icon={X} name="Close the pane" onClick={props.onClose} />
      </header>
      <TabView {...choice} place={place} controls={<ViewSwitch {...choice} />} />
    </section>
  );
}
