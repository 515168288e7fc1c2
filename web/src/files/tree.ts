// One tab's tree, as the host answers for it.

import { useEffect, useRef } from "react";
import { fromBase64, toBase64 } from "../base64";
import { ask } from "../hub";
import type { Answer } from "../wire/Answer";
import type { FileAnswer } from "../wire/FileAnswer";
import type { FileAsk } from "../wire/FileAsk";
import type { PageTab } from "../wire/PageTab";

const MAX_FILE_BYTES = 20 << 20;
const REFRESH_MS = 700;
/** Looking takes at most this share of the time, however large the tree. */
const REFRESH_SHARE = 0.2;

export const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);
export const parentOf = (path: string) => path.slice(0, Math.max(0, path.lastIndexOf("/")));
export const join = (folder: string, name: string) => (folder ? `${folder}/${name}` : name);
export const shown = (path: string) =>
  path.replace(/[\u{10ff00}-\u{10ffff}]/gu, "�").replaceAll("\n", "↵");

/** With the host, so that it means the same anywhere. */
export function fullPath({ address, cwd }: PageTab, path: string) {
  return `${address ? `${address.split(":")[0]}:` : ""}${cwd}${path && "/"}${path}`;
}

const failure = (reply: Answer) =>
  new Error(reply.type === "failed" ? reply.message : "No answer.");

/** Throws the hub's own message. */
export async function askFiles(tabId: string, question: FileAsk): Promise<FileAnswer> {
  const reply = await ask({ type: "files", label: tabId, ask: question });
  if (reply.type !== "files") throw failure(reply);
  return reply.answer;
}

export async function expect<T extends FileAnswer["type"]>(
  type: T,
  tabId: string,
  question: FileAsk,
) {
  const answer = await askFiles(tabId, question);
  if (answer.type !== type) throw new Error("The host's reply does not fit the request.");
  return answer as Extract<FileAnswer, { type: T }>;
}

/** Throws the hub's own message. */
export async function readFile(tabId: string, path: string) {
  const reply = await ask({ type: "read_file", label: tabId, path });
  if (reply.type !== "file") throw failure(reply);
  return { bytes: fromBase64(reply.base64), version: reply.version };
}

/** Throws the hub's own message. */
export async function saveFile(tabId: string, path: string, text: string, version: string | null) {
  const content = new Blob([text]);
  if (content.size > MAX_FILE_BYTES) throw new Error("it is over the limit of 20 MiB");
  const base64 = await toBase64(content);
  const reply = await ask({ type: "save_file", label: tabId, path, version, base64 });
  if (reply.type !== "saved") throw failure(reply);
  return reply.outcome;
}

/** Runs `look` now, when `key` changes, and again and again while the page is in sight. */
export function useLooking(key: string, look: () => Promise<unknown>) {
  const latest = useRef(look);
  latest.current = look;
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    let isOver = false;
    async function round() {
      const start = performance.now();
      if (!document.hidden && !isOver) await latest.current().catch(() => {});
      if (!isOver)
        timer = setTimeout(
          round,
          Math.max(REFRESH_MS, (performance.now() - start) / REFRESH_SHARE),
        );
    }
    void round();
    return () => {
      isOver = true;
      clearTimeout(timer);
    };
  }, [key]);
}
