// A tile's picture of a terminal. It only watches, so it never resizes the agent.
//
// Twenty busy tiles must leave the page quick. So output waits until its tile's turn, and the tiles
// take turns one at a time. The hub sends no more than one window of output that is not drawn yet,
// and skips to the newest screen for a tile that is behind.

import { UnicodeGraphemesAddon } from "@xterm/addon-unicode-graphemes";
import { Terminal } from "@xterm/xterm";
import { openSocket, type Socket } from "../socket";
import type { TerminalEvent } from "../wire/TerminalEvent";
import { paint } from "./paint";

/** A tile is drawn at most this often. */
const TILE_INTERVAL_MS = 250;
/** Between two turns, the page is left alone for this long. */
const TURN_GAP_MS = 8;
/** While a person types, turns are taken this long after a key, between its echo and the next key. */
const BETWEEN_KEYS_MS = { from: 30, to: 70 };
/** Typing is over when no key has come for this long. */
const TYPING_PAUSE_MS = 400;
const RETRY_MS = 1000;
const FULL_RESET = new TextEncoder().encode("\x1bc");

/** The tiles that have something new, in the order in which they asked for a turn. */
const queue = new Set<TileScreen>();
let isTakingTurns = false;
let lastKey = 0;
addEventListener(
  "keydown",
  () => {
    lastKey = performance.now();
  },
  { capture: true },
);

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

function mayDelayEcho() {
  const sinceKey = performance.now() - lastKey;
  const isBetweenKeys = sinceKey >= BETWEEN_KEYS_MS.from && sinceKey < BETWEEN_KEYS_MS.to;
  return sinceKey < TYPING_PAUSE_MS && !isBetweenKeys;
}

async function takeTurns() {
  if (isTakingTurns) return;
  isTakingTurns = true;
  try {
    for (const tile of queue) {
      do await pause(TURN_GAP_MS);
      while (mayDelayEcho());
      // A tile that has left the wall meanwhile has left the queue too.
      if (queue.delete(tile)) tile.catchUp();
    }
  } finally {
    isTakingTurns = false;
  }
}

export class TileScreen {
  /** It is never opened, so it only keeps the grid and draws nothing. */
  #terminal = new Terminal({ allowProposedApi: true, scrollback: 0 });
  #unread: (Uint8Array | TerminalEvent)[] = [];
  #undrawnBytes = 0;
  #socket?: Socket;
  #retry?: ReturnType<typeof setTimeout>;
  #nextTurn?: ReturnType<typeof setTimeout>;
  #lastTurn = Number.NEGATIVE_INFINITY;
  #size = { width: 0, height: 0 };
  #resizes = new ResizeObserver(([entry]) => {
    if (entry) this.#size = entry.contentRect;
    this.#askForTurn();
  });
  /** A tile that is scrolled out of sight has no socket. */
  #sightings = new IntersectionObserver((entries) =>
    entries.at(-1)?.isIntersecting ? this.#connect() : this.#disconnect(),
  );

  constructor(
    private canvas: HTMLCanvasElement,
    private id: string,
  ) {
    this.#terminal.loadAddon(new UnicodeGraphemesAddon());
    this.#resizes.observe(canvas);
    this.#sightings.observe(canvas);
  }

  dispose() {
    this.#disconnect();
    this.#resizes.disconnect();
    this.#sightings.disconnect();
    this.#terminal.dispose();
  }

  catchUp() {
    const [terminal, socket, bytes] = [this.#terminal, this.#socket, this.#undrawnBytes];
    this.#nextTurn = undefined;
    this.#lastTurn = performance.now();
    this.#undrawnBytes = 0;
    for (const piece of this.#unread.splice(0)) {
      if (piece instanceof Uint8Array) terminal.write(piece);
      else if (piece.type === "resize") {
        terminal.write("", () => terminal.resize(piece.size.columns, piece.size.rows));
      }
    }
    terminal.write("", () => {
      if (socket !== this.#socket) return;
      socket?.send(JSON.stringify({ type: "drawn", bytes } satisfies TerminalEvent));
      // The rest of an update that is cut in two should not wait for a whole interval.
      if (terminal.modes.synchronizedOutputMode) this.#lastTurn = Number.NEGATIVE_INFINITY;
      else paint(this.canvas, this.#size, terminal);
    });
  }

  #askForTurn() {
    if (!this.#socket) return;
    this.#nextTurn ??= setTimeout(
      () => {
        queue.add(this);
        void takeTurns();
      },
      Math.max(0, this.#lastTurn + TILE_INTERVAL_MS - performance.now()),
    );
  }

  #connect() {
    this.#disconnect();
    const size = { columns: this.#terminal.cols, rows: this.#terminal.rows };
    this.#socket = openSocket(
      { label: this.id, size, typing: false },
      {
        opened: () => this.#unread.push(FULL_RESET),
        received: (data) => {
          const isEvent = typeof data === "string";
          this.#unread.push(isEvent ? JSON.parse(data) : new Uint8Array(data));
          this.#undrawnBytes += isEvent ? 0 : data.byteLength;
          this.#askForTurn();
        },
        closed: () => {
          this.#retry = setTimeout(() => this.#connect(), RETRY_MS);
        },
      },
    );
  }

  #disconnect() {
    clearTimeout(this.#retry);
    clearTimeout(this.#nextTurn);
    queue.delete(this);
    this.#socket?.close();
    this.#socket = this.#nextTurn = undefined;
    this.#unread = [];
    this.#undrawnBytes = 0;
  }
}
