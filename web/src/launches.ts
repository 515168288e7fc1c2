// What each tab was launched with, so that a launch that fails can be tried again with its prompt.

import { present } from "./actions";
import { storedCell } from "./cell";
import { ask } from "./hub";
import { whenListed } from "./view";
import type { Answer } from "./wire/Answer";

const MAX_LAUNCHES = 20;

/** The launch form's fields, by their names. */
export type Fields = Record<string, string>;
type Launch = { fields: Fields } | { line: string; current: string | null };

const launches = storedCell<[id: string, Launch][]>("launches", [], sessionStorage);

export const launchOf = (id: string) => launches.value.find(([own]) => own === id)?.[1];

export function rememberLaunch(answer: Answer, launch: Launch) {
  if (answer.type !== "open") return;
  whenListed(answer.label, ({ id }) => {
    // `attach` opens a tab too, and is not what launched it.
    if (!launchOf(id)) launches.set([[id, launch], ...launches.value.slice(0, MAX_LAUNCHES - 1)]);
  });
}

/** Runs a line as the command bar takes it, and returns whether it succeeded. */
export async function runLine(line: string, current: string | null) {
  const answer = await ask({ type: "line", line, current });
  rememberLaunch(answer, { line, current });
  return present(line, answer);
}
