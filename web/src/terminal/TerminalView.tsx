import { Search } from "lucide-react";
import {
  type ReactNode,
  type SyntheticEvent,
  useEffect,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { useCell } from "../cell";
import { connection } from "../hub";
import { toast } from "../notifications";
import { keepFocus } from "./focus";
import { upload } from "./images";
import { Screen } from "./Screen";

interface Props {
  id: string;
  isTyping: boolean;
  mayType: boolean;
  controls: ReactNode;
  /** It lies over the terminal, since a row of its own would resize the agent. */
  banner: ReactNode;
}

const refuse = (mayType: boolean) =>
  toast(
    mayType
      ? "View only. Switch to Typing (Alt+Shift+Y) to use the keyboard."
      : "This link is view only.",
    "plain",
  );

export function TerminalView({ id, isTyping, mayType, controls, banner }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<Screen>();
  const isUp = useCell(connection) === "up";
  // Ahead of the first paint, so that the socket opens meanwhile.
  useLayoutEffect(() => {
    if (!element.current) return;
    const made = new Screen(element.current, id, () => refuse(mayType));
    setScreen(made);
    return () => made.dispose();
  }, [id, mayType]);
  useEffect(() => {
    if (isUp) screen?.connect(isTyping);
    else screen?.disconnect();
  }, [screen, isTyping, isUp]);
  useEffect(() => {
    if (isTyping && screen && element.current) return keepFocus(screen.terminal, element.current);
  }, [screen, isTyping]);

  function takeImages(event: SyntheticEvent, data: DataTransfer) {
    if (data.files.length === 0 || (event.type === "paste" && data.getData("text/plain"))) return;
    event.preventDefault();
    event.stopPropagation();
    if (isTyping) void upload(id, [...data.files], (path) => screen?.terminal.paste(path));
    else refuse(mayType);
  }

  return (
    <>
      <div className="toolbar">
        {controls}
        {screen && <Find screen={screen} isTyping={isTyping} />}
      </div>
      <section
        aria-label="Terminal"
        className={isTyping ? "frame typing" : "frame"}
        onPasteCapture={(event) => takeImages(event, event.clipboardData)}
        onDragOver={(event) => event.preventDefault()}
        onDrop={(event) => takeImages(event, event.dataTransfer)}
      >
        <div className="screen" ref={element} />
        {banner}
      </section>
      {isTyping && (
        <p className="warning">
          Typing sends your keys to this agent only, as if you sat at its keyboard; give typing only
          to people you would give a shell.
        </p>
      )}
      {isTyping && screen && <PhoneKeys screen={screen} />}
    </>
  );
}

function Find({ screen, isTyping }: { screen: Screen; isTyping: boolean }) {
  const [isMissing, setMissing] = useState(false);
  const find = (text: string, isForward = false) =>
    setMissing(!screen.search[isForward ? "findNext" : "findPrevious"](text) && text !== "");
  function leave() {
    // With the match still selected, Ctrl+C would copy it and not interrupt.
    if (isTyping) screen.terminal.clearSelection();
    screen.terminal.focus();
  }
  return (
    <label className="find">
      <Search size={14} />
      <input
        aria-label="Find in the terminal"
        aria-invalid={isMissing}
        placeholder="Find"
        onChange={(event) => find(event.target.value)}
        onKeyDown={(event) => {
          if (event.key === "Enter") find(event.currentTarget.value, event.shiftKey);
          else if (event.key === "Escape") leave();
        }}
      />
    </label>
  );
}

function PhoneKeys({ screen }: { screen: Screen }) {
  const isCtrlHeld = useCell(screen.isCtrlHeld);
  const keys: [string, () => void][] = [
    ["Esc", () => screen.press("\x1b")],
    ["Tab", () => screen.press("\t")],
    ["Ctrl", () => screen.isCtrlHeld.set(!isCtrlHeld)],
    ["←", () => screen.pressArrow("D")],
    ["↓", () => screen.pressArrow("B")],
    ["↑", () => screen.pressArrow("A")],
    ["→", () => screen.pressArrow("C")],
  ];
  return (
    <div className="phone-keys">
      {keys.map(([name, press]) => (
        <button
          type="button"
          key={name}
          data-repeats
          aria-pressed={name === "Ctrl" ? isCtrlHeld : undefined}
          // The on-screen keyboard closes if the terminal loses the focus.
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => {
            press();
            screen.terminal.focus();
          }}
        >
          {name}
        </button>
      ))}
    </div>
  );
}
