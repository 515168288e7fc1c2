import {
  ArrowRightLeft,
  Cable,
  Camera,
  CirclePlay,
  Columns3,
  GitFork,
  Moon,
  Pencil,
  Plus,
  Sun,
} from "lucide-react";
import { useCell } from "../cell";
import { Menu, MenuItem } from "../dialogs/Menu";
import { overview } from "../hub";
import { isPhone } from "../view";
import { operationsOn } from "./operations";

/** On a phone it also has what the header has no room for. */
export function TabMenu({ id, anchor }: { id: string; anchor: Element | null }) {
  const all = useCell(overview);
  const isOnPhone = useCell(isPhone);
  const tab = all?.tabs.find((each) => each.id === id);
  if (!all || !tab)
    return (
      <Menu title="More" anchor={anchor}>
        This tab has closed.
      </Menu>
    );
  const can = operationsOn(tab, all);
  return (
    <Menu title={`More for ${tab.label}`} anchor={anchor}>
      {can.rename && <MenuItem icon={Pencil} name="Rename" onClick={can.rename} />}
      {can.fork && <MenuItem icon={GitFork} name="Fork this tab" onClick={can.fork} />}
      {can.move && <MenuItem icon={ArrowRightLeft} name="Move this tab" onClick={can.move} />}
      {can.replay && <MenuItem icon={CirclePlay} name="Play the recording" onClick={can.replay} />}
      {can.capture && <MenuItem icon={Camera} name="Capture the screen" onClick={can.capture} />}
      {can.connections && <MenuItem icon={Cable} name="Connections" onClick={can.connections} />}
      {isOnPhone && (
        <>
          {can.compare && <MenuItem icon={Columns3} name="Compare" onClick={can.compare} />}
          {can.shell && (
            <MenuItem icon={Plus} name="New shell beside this tab" onClick={can.shell} />
          )}
          {can.wake && <MenuItem icon={Sun} name="Wake" onClick={can.wake} />}
          {can.sleep && <MenuItem icon={Moon} name="Sleep" onClick={can.sleep} />}
        </>
      )}
    </Menu>
  );
}
