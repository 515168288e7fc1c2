// Where each tab's navigator stands: its open folders, and the file that it shows.

import { type Cell, storedCell } from "../cell";

export interface Place {
  open: string[];
  file?: string;
  line?: number | null;
}

const places = new Map<string, Cell<Place>>();

/** Every view of one tab shares one place. */
export function placeOf(tabId: string): Cell<Place> {
  const place =
    places.get(tabId) ?? storedCell<Place>(`files ${tabId}`, { open: [] }, sessionStorage);
  places.set(tabId, place);
  return place;
}
