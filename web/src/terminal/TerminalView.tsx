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
import { upload } from "./images";
import { Screen } from "./Screen";

interface Props {
  label: string;
  isTyping: boolean;
  mayType: boolean;
  controls: ReactNode;
}

const refuse = (mayType: boolean) =>
  toast(
    mayType
      ? "View only. Switch to Typing (Alt+Shift+Y) to use the keyboard."
      : "This link is view only.",
    "plain",
  );

export function TerminalView({ label, isTyping, mayType, controls }: Props) {
  const element = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<Screen>();
  const isUp = useCell(connection) === "up";
  // Ahead of the first paint, so that the socket opens meanwhile.
  useLayoutEffect(() => {
    if (!element.current) return;
    const made = new Screen(element.current, label, () => refuse(mayType));
    setScreen(made);
    return () => made.dispose();
  }, [label, mayType]);
  useEffect(() => {
    if (isUp) screen?.connect(isTyping);
    else screen?.disconnect();
  }, [screen, isTyping, isUp]);
  useEffect(() => {
    if (isTyping) screen?.terminal.focus();
  }, [screen, isTyping]);

  function takeImages(event: SyntheticEvent, data: DataTransfer) {
    if (data.files.length === 0 || (event.type === "paste" && data.getData("text/plain"))) return;
    event.preventDefault();
    event.stopPropagation();
    if (isTyping) void upload(label, [...data.files], (path) => screen?.terminal.paste(path));
    else refuse(mayType);
  }

  return (
    <>
      <div className="toolbar">
        {controls}
        {screen && <Find screen={screen} />}
      </div>
      <section
        aria-label="Terminal"
        className={isTyping ? "frame typing" : "frame"}
        onPasteCapture={(event) => takeImages(event, event.clipboardData)}
        onDragOver={(event) => event.preventDefault()}
        onDrop={(event) => takeImages(event, event.dataTransfer)}
      >
        <div className="screen" ref={element} />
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

function Find({ screen }: { screen: Screen }) {
  const [isMissing, setMissing] = useState(false);
  const find = (text: string, isForward = false) =>
    setMissing(!screen.search[isForward ? "findNext" : "findPrevious"](text) && text !== "");
  return (
    <label className="find">
      <Search size={14} />
      <input
        id="find"
        aria-label="Find in the terminal"
        aria-invalid={isMissing}
        placeholder="Find"
        onChange={(event) => find(event.target.value)}
        onKeyDown={(event) => {
          if (event.key === "Enter") find(event.currentTarget.value, event.shiftKey);
          else if (event.key === "Escape") screen.terminal.focus();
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
