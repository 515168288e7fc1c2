import { useSyncExternalStore } from "react";

/** A value that code outside React sets and components follow. */
export class Cell<T> {
  #listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T) {
    this.value = value;
    for (const listener of this.#listeners) listener();
  }

  subscribe = (listener: () => void) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };
}

export function useCell<T>(cell: Cell<T>): T {
  return useSyncExternalStore(cell.subscribe, () => cell.value);
}

/** One that this browser remembers. */
export function storedCell<T>(name: string, initial: T, storage = localStorage): Cell<T> {
  const cell = new Cell<T>(JSON.parse(storage.getItem(name) ?? "null") ?? initial);
  cell.subscribe(() => storage.setItem(name, JSON.stringify(cell.value)));
  return cell;
}
