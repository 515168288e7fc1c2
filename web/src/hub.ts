// The page's one connection for questions and news. It comes back by itself.

import { useEffect, useState } from "react";
import { Cell, useCell } from "./cell";
import { hasKey, openSocket, type Socket } from "./socket";
import type { Answer } from "./wire/Answer";
import type { Ask } from "./wire/Ask";
import type { News } from "./wire/News";
import type { Overview } from "./wire/Overview";
import type { PageTab } from "./wire/PageTab";

const RETRY_MS = 1000;
const PING_MS = 10_000;

type AnswerOf<T> = Extract<Answer, { type: T }>;
export const overview = new Cell<Overview | null>(null);
/** It is "stopped" when a person has stopped the hub, and "ended" when the link is no longer valid. */
export const connection = new Cell<"connecting" | "up" | "down" | "stopped" | "ended">(
  "connecting",
);

const waiting = new Map<number, (answer: Answer) => void>();
let socket: Socket | undefined;
let nextId = 0;

export function connect() {
  if (!hasKey()) return connection.set("ended");
  let [isHeard, unsent] = [true, 0];
  const watchdog = setInterval(() => {
    // A ping waits behind an image that is still going out.
    const unsentNow = socket?.unsentBytes() ?? 0;
    if (!isHeard && unsentNow >= unsent) return closed();
    isHeard = false;
    void ask({ type: "ping" });
    unsent = unsentNow;
  }, PING_MS);
  async function closed() {
    clearInterval(watchdog);
    socket?.close();
    if (connection.value !== "stopped") connection.set("down");
    const message = "The connection dropped before the answer came. Check whether it took effect.";
    for (const settle of waiting.values()) settle({ type: "failed", message });
    waiting.clear();
    const options = {
      method: "HEAD",
      cache: "no-store",
      signal: AbortSignal.timeout(PING_MS),
    } as const;
    const probe = await fetch(".", options).catch(() => null);
    if (probe?.status === 403) connection.set("ended");
    else setTimeout(connect, RETRY_MS);
  }
  socket = openSocket(null, {
    opened: () => connection.set("up"),
    received(data) {
      isHeard = true;
      const news: News = JSON.parse(String(data));
      if (news.type === "overview") return overview.set(news);
      if (news.type === "tabs") return update(news.tabs);
      if (news.type === "stopped") return connection.set("stopped");
      waiting.get(news.id)?.(news.answer);
      waiting.delete(news.id);
    },
    closed,
  });
}

function update(changed: PageTab[]) {
  const [all, byId] = [overview.value, new Map(changed.map((tab) => [tab.id, tab]))];
  if (all) overview.set({ ...all, tabs: all.tabs.map((tab) => byId.get(tab.id) ?? tab) });
}

export function ask(question: Ask): Promise<Answer> {
  if (connection.value !== "up") {
    return Promise.resolve({
      type: "failed",
      message: "Janus is out of reach, so nothing was done.",
    });
  }
  const id = nextId++;
  socket?.send(JSON.stringify({ id, ask: question }));
  return new Promise((settle) => waiting.set(id, settle));
}

/** Runs a command, given as the words that would follow `janus`. */
export const askWords = (words: string[]) => ask({ type: "words", words, current: null });

/** Asks again whenever `version` changes or the connection returns. */
export function useAnswer<T extends Answer["type"]>(type: T, question: Ask, version: unknown = 0) {
  const [answer, setAnswer] = useState<AnswerOf<T>>();
  const key = JSON.stringify([question, version, useCell(connection)]);
  useEffect(() => {
    let isCurrent = true;
    void ask(JSON.parse(key)[0]).then((got) => {
      if (isCurrent && got.type === type) setAnswer(got as AnswerOf<T>);
    });
    return () => {
      isCurrent = false;
    };
  }, [key, type]);
  return answer;
}
