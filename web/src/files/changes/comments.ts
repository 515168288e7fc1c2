// The comments on one tab's changes that have not been sent. They outlast the view and a reload.

import { run } from "../../actions";
import { Cell, storedCell } from "../../cell";
import { type Anchor, anchorAt, nameOfSpot, type Spot } from "./anchors";
import type { ChangedFile, Line } from "./patch";

/** Another window of this browser sees the change too, so it cannot send the same comment again. */
function sharedCell<T>(name: string, initial: T): Cell<T> {
  const cell = storedCell(name, initial);
  addEventListener("storage", ({ key, newValue }) => {
    // Setting the cell stores its value, which must not undo what has been typed since.
    const isLatest = newValue === localStorage.getItem(name);
    if (key === name && newValue && isLatest) cell.set(JSON.parse(newValue));
  });
  return cell;
}

export class Comments {
  static #byTab = new Map<string, Comments>();

  /** Every view of one tab shares its comments, and sees a send that another view began. */
  static of(tabId: string): Comments {
    const comments = Comments.#byTab.get(tabId) ?? new Comments(tabId);
    Comments.#byTab.set(tabId, comments);
    return comments;
  }

  readonly anchors: Cell<Anchor[]>;
  /** By id. These are apart from the anchors, so that typing does not lay the diff out again. */
  readonly texts: Cell<Record<string, string>>;
  readonly isSending = new Cell(false);

  private constructor(private tabId: string) {
    this.anchors = sharedCell(`comment anchors ${tabId}`, []);
    this.texts = sharedCell(`comment texts ${tabId}`, {});
  }

  #textOf = (id: string) => this.texts.value[id]?.trim() ?? "";

  countUnsent() {
    return this.anchors.value.filter(({ id }) => this.#textOf(id)).length;
  }

  /** Returns the new comment's id. It takes the place of any that is still empty. */
  begin(file: ChangedFile, line: Line): string {
    const anchor = anchorAt(crypto.randomUUID(), file, line);
    this.anchors.set([...this.anchors.value.filter(({ id }) => this.#textOf(id)), anchor]);
    return anchor.id;
  }

  move(id: string, file: ChangedFile, line: Line) {
    const moved = anchorAt(id, file, line);
    this.anchors.set(this.anchors.value.map((anchor) => (anchor.id === id ? moved : anchor)));
  }

  write(id: string, text: string) {
    this.texts.set({ ...this.texts.value, [id]: text });
  }

  remove(ids: string[]) {
    this.anchors.set(this.anchors.value.filter(({ id }) => !ids.includes(id)));
    const others = Object.entries(this.texts.value).filter(([id]) => !ids.includes(id));
    this.texts.set(Object.fromEntries(others));
  }

  /** Gives them to the agent as one message. They stay if that fails. */
  async send(spots: Spot[]) {
    const written = spots.filter(({ anchor }) => this.#textOf(anchor.id));
    if (this.isSending.value || written.length === 0) return;
    const blocks = written.map((spot) => {
      const quote = spot.anchor.quote.replace(/\p{Cc}/gu, " ");
      return `${nameOfSpot(spot)}\n> ${quote}\n${this.#textOf(spot.anchor.id)}`;
    });
    const message = ["Comments on your changes:", ...blocks].join("\n\n");
    this.isSending.set(true);
    const isSent = await run("send", this.tabId, "--", message);
    if (isSent) this.remove(spots.map(({ anchor }) => anchor.id));
    this.isSending.set(false);
  }
}
