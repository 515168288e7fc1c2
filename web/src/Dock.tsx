// A phone's bar at the bottom of the screen, where a thumb reaches it.

import { House, LayoutGrid, PanelLeft, Plus, Search } from "lucide-react";
import type { ReactNode } from "react";
import { useCell } from "./cell";
import { openLaunchForm } from "./dialogs/LaunchForm";
import { countNeeds } from "./home/needs";
import { overview } from "./hub";
import { Item } from "./Sidebar";
import { isDrawerOpen } from "./view";

export function Dock({ children }: { children: ReactNode }) {
  const all = useCell(overview);
  const count = all ? countNeeds(all) : 0;
  return (
    <div className="dock">
      <button type="button" aria-label="Tabs" onClick={() => isDrawerOpen.set(true)}>
        <PanelLeft size={18} /> Tabs
        {count > 0 && <span className="count">{count}</span>}
      </button>
      {children}
    </div>
  );
}

/** This is the dock of every page but a tab's, which has the tab's views in it. */
export function PagesDock({ page, mayManage }: { page: string; mayManage: boolean }) {
  return (
    <Dock>
      <Item to="" isCurrent={page === ""}>
        <House size={18} /> Home
      </Item>
      <Item to="wall" isCurrent={page === "wall"}>
        <LayoutGrid size={18} /> Wall
      </Item>
      {mayManage && (
        <>
          <Item to="search" isCurrent={page === "search"}>
            <Search size={18} /> Search
          </Item>
          <button type="button" onClick={() => openLaunchForm()}>
            <Plus size={18} /> New
          </button>
        </>
      )}
    </Dock>
  );
}
