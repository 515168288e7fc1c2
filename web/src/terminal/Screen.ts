// A tab's live terminal. When typing, the page sets its size; when viewing, the page shrinks to it.

import { FitAddon } from "@xterm/addon-fit";
import { SearchAddon } from "@xterm/addon-search";
import { UnicodeGraphemesAddon } from "@xterm/addon-unicode-graphemes";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { Terminal } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import { copy } from "../actions";
import { Cell } from "../cell";
import { openSocket, type Socket } from "../socket";
import type { TerminalEvent } from "../wire/TerminalEvent";
import { FONT_FAMILY, THEME } from "./looks";
import { followExtendedKeys, onCopy, openLink } from "./protocols";

const FONT_SIZE = 13;
const MIN_FONT_SIZE = 8;
const MAX_KEYS_BYTES = 16 << 10;
const RETRY_MS = 1000;
/** A page out of sight is never painted. */
const PAINT_PATIENCE_MS = 100;
const FULL_RESET = "\x1bc";
/** The scrollback is fetched anew once the size and the keyboard have been still for this long. */
const SETTLING_MS = 400;
/** A socket that another has replaced stays open for this long, for the keys that it still holds. */
const LINGER_MS = 2000;

export class Screen {
  readonly search = new SearchAddon();
  /** The phone's Ctrl key, which holds for the next letter. */
  readonly isCtrlHeld = new Cell(false);
  readonly terminal = new Terminal({
    allowProposedApi: true,
    fontFamily: FONT_FAMILY,
    fontSize: FONT_SIZE,
    scrollback: 10_000,
    macOptionClickForcesSelection: true,
    theme: THEME,
    linkHandler: {
      activate: openLink,
      hover: (_, address) => this.element.setAttribute("title", address),
      leave: () => this.element.removeAttribute("title"),
    },
  });
  #fit = new FitAddon();
  #resizes = new ResizeObserver(() => this.#layOut());
  #socket?: Socket;
  #retry?: ReturnType<typeof setTimeout>;
  #settling?: ReturnType<typeof setTimeout>;
  /** It takes the place of the socket as soon as it has opened. */
  #successor?: Socket;
  #isTyping = false;
  /** The socket has brought output, which was drawn at the size of that moment. */
  #hasOutput = false;
  /** The last row with text, as of the last time that it was brought into sight. */
  #lastRow?: number;

  constructor(
    private element: HTMLElement,
    private id: string,
    onRefusedKey: () => void,
  ) {
    const { terminal } = this;
    for (const addon of [
      this.#fit,
      this.search,
      new UnicodeGraphemesAddon(),
      new WebLinksAddon(openLink),
    ]) {
      terminal.loadAddon(addon);
    }
    terminal.open(element);
    const shiftEnter = followExtendedKeys(terminal);
    onCopy(terminal, copy);
    terminal.onRender(() => this.#revealLastRow());
    terminal.onData((keys) => this.press(keys));
    terminal.onBinary((bytes) => this.#send(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
    terminal.attachCustomKeyEventHandler((event) => {
      const isDown = event.type === "keydown";
      if (event.ctrlKey && event.code === "KeyC" && (event.shiftKey || terminal.hasSelection())) {
        if (isDown && terminal.hasSelection()) void copy(terminal.getSelection());
        terminal.clearSelection();
      } else if (!this.#isTyping) {
        if (isDown && event.key.length === 1 && !event.ctrlKey && !event.metaKey) onRefusedKey();
        return event.shiftKey && event.key.startsWith("Page");
      } else if (event.key === "Enter" && event.shiftKey) {
        if (isDown) this.press(shiftEnter());
      } else return true;
      event.preventDefault();
      return false;
    });
    this.#resizes.observe(element);
  }

  connect(isTyping: boolean) {
    this.disconnect();
    this.#isTyping = isTyping;
    this.terminal.options.disableStdin = !isTyping;
    this.#layOut();
    this.#open();
  }

  #open() {
    const isTyping = this.#isTyping;
    this.#successor?.close();
    let firstPaint: Promise<void> | undefined;
    const socket = openSocket(
      { label: this.id, size: this.#size(), typing: isTyping },
      {
        opened: () => {
          const replaced = this.#socket;
          setTimeout(() => replaced?.close(), LINGER_MS);
          this.#socket = socket;
          this.#successor = undefined;
          this.#hasOutput = false;
          this.terminal.write(FULL_RESET);
          this.element.dataset.live = isTyping ? "typing" : "viewing";
          if (isTyping) this.#tell(socket, { type: "resize", size: this.#size() });
        },
        received: (data) => {
          // The scrollback follows the first picture, and nothing is painted until it is all in.
          if (firstPaint) void firstPaint.then(() => this.#take(socket, data));
          else {
            this.#take(socket, data);
            if (typeof data !== "string") firstPaint = this.#painted();
          }
        },
        closed: () => {
          if (socket !== this.#socket && socket !== this.#successor) return;
          this.disconnect();
          this.#retry = setTimeout(() => this.connect(isTyping), RETRY_MS);
        },
      },
    );
    this.#successor = socket;
  }

  /**
   * A resize moves rows between the screen and the scrollback, and this terminal does that at
   * another moment and in another way than the host's. Rows would be doubled or lost.
   */
  #refetchWhenSettled() {
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#settling = undefined;
      this.#open();
    }, SETTLING_MS);
  }

  disconnect() {
    clearTimeout(this.#retry);
    clearTimeout(this.#settling);
    this.#socket?.close();
    this.#successor?.close();
    this.#socket = this.#successor = this.#settling = undefined;
    delete this.element.dataset.live;
  }

  dispose() {
    this.disconnect();
    this.#resizes.disconnect();
    this.terminal.dispose();
  }

  press(keys: string) {
    const isControl = this.isCtrlHeld.value && /^[@-_a-z ]$/.test(keys);
    if (this.isCtrlHeld.value && keys.length === 1) this.isCtrlHeld.set(false);
    this.#send(
      isControl ? Uint8Array.of(keys.charCodeAt(0) & 0x1f) : new TextEncoder().encode(keys),
    );
  }

  pressArrow(final: string) {
    this.press(`\x1b${this.terminal.modes.applicationCursorKeysMode ? "O" : "["}${final}`);
  }

  #send(bytes: Uint8Array<ArrayBuffer>) {
    if (this.#settling) this.#refetchWhenSettled();
    for (let at = 0; at < bytes.length; at += MAX_KEYS_BYTES) {
      this.#socket?.send(bytes.subarray(at, at + MAX_KEYS_BYTES));
    }
  }

  #tell(socket: Socket | undefined, event: TerminalEvent) {
    socket?.send(JSON.stringify(event));
  }

  #size() {
    return { columns: this.terminal.cols, rows: this.terminal.rows };
  }

  #take(socket: Socket, data: string | ArrayBuffer) {
    if (socket !== this.#socket) return;
    if (typeof data === "string") return this.#follow(JSON.parse(data));
    this.#hasOutput = true;
    this.terminal.write(new Uint8Array(data), () =>
      this.#tell(socket, { type: "drawn", bytes: data.byteLength }),
    );
  }

  /** Waits for what has been written, unless that ends in mid-update. */
  async #painted() {
    await new Promise<void>((parsed) => this.terminal.write("", parsed));
    if (this.terminal.modes.synchronizedOutputMode) return;
    await new Promise((painted) => {
      requestAnimationFrame(painted);
      setTimeout(painted, PAINT_PATIENCE_MS);
    });
  }

  /** After the output that was written for the old size. */
  #follow(event: TerminalEvent) {
    if (event.type !== "resize") return;
    const hadOutput = this.#hasOutput;
    this.terminal.write("", () => {
      if (this.#isTyping) return;
      const { columns, rows } = event.size;
      const isOther = columns !== this.terminal.cols || rows !== this.terminal.rows;
      if (hadOutput && isOther && this.#socket) this.#refetchWhenSettled();
      this.terminal.resize(columns, rows);
      this.#layOut();
    });
  }

  /** A screen that is too tall even in the smallest text shows its end, where the news is. */
  #revealLastRow() {
    if (this.#isTyping) return;
    const { terminal, element } = this;
    const { active } = terminal.buffer;
    const textAt = (row: number) =>
      active
        .getLine(active.baseY + row)
        ?.translateToString()
        .trim();
    let row = terminal.rows - 1;
    while (row > 0 && !textAt(row)) row--;
    if (row === this.#lastRow) return;
    this.#lastRow = row;
    element.scrollTop = (element.scrollHeight * (row + 1)) / terminal.rows - element.clientHeight;
  }

  #layOut() {
    const { terminal, element } = this;
    this.#lastRow = undefined;
    terminal.options.fontSize = FONT_SIZE;
    const room = this.#fit.proposeDimensions();
    if (!room?.cols) return;
    if (!this.#isTyping) {
      const scale = Math.min(1, room.cols / terminal.cols, room.rows / terminal.rows);
      terminal.options.fontSize = Math.max(MIN_FONT_SIZE, Math.floor(FONT_SIZE * scale * 2) / 2);
      terminal.refresh(0, 0);
    } else if (room.cols !== terminal.cols || room.rows !== terminal.rows) {
      this.#fit.fit();
      element.scrollTo(0, 0);
      this.#tell(this.#socket, { type: "resize", size: this.#size() });
      if (this.#socket) this.#refetchWhenSettled();
    }
  }
}
