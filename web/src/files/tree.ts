// One tab's tree, as the host answers for it.

import { useEffect, useRef } from "react";
import { ask } from "../hub";
import type { FileAnswer } from "../wire/FileAnswer";
import type { FileAsk } from "../wire/FileAsk";
import type { PageTab } from "../wire/PageTab";

const PART_BYTES = 96 << 10;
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

/** Throws the hub's own message. */
export async function askFiles(label: string, question: FileAsk): Promise<FileAnswer> {
  const reply = await ask({ type: "files", label, ask: question });
  if (reply.type !== "files")
    throw new Error(reply.type === "failed" ? reply.message : "No answer.");
  return reply.answer;
}

export async function expect<T extends FileAnswer["type"]>(
  type: T,
  label: string,
  question: FileAsk,
) {
  const answer = await askFiles(label, question);
  if (answer.type !== type) throw new Error("The host's reply does not fit the request.");
  return answer as Extract<FileAnswer, { type: T }>;
}

export async function readFile(label: string, path: string) {
  const read = (offset: number) => expect("content", label, { type: "read", path, offset });
  const first = await read(0);
  const bytes = new Uint8Array(first.size);
  for (let offset = 0; offset < first.size; offset += PART_BYTES) {
    const part = offset ? await read(offset) : first;
    if (part.version !== first.version)
      throw new Error(`${shown(path)} changed while it was read. Open it again.`);
    bytes.set(
      Uint8Array.from(atob(part.base64), (byte) => byte.charCodeAt(0)).subarray(
        0,
        first.size - offset,
      ),
      offset,
    );
  }
  return { bytes, version: first.version };
}

export async function saveFile(label: string, path: string, text: string, version: string | null) {
  const [bytes, id] = [
    new TextEncoder().encode(text),
    crypto.randomUUID().replaceAll("-", "").slice(-16),
  ];
  for (let offset = 0; offset === 0 || offset < bytes.length; offset += PART_BYTES) {
    const part = Array.from(bytes.subarray(offset, offset + PART_BYTES), (byte) =>
      String.fromCharCode(byte),
    );
    await askFiles(label, { type: "stage", id, base64: btoa(part.join("")) });
  }
  return askFiles(label, { type: "save", id, size: bytes.length, path, version });
}

/** Runs `look` now, when `key` changes, and again and again while the page is in sight. */
export function useLooking(key: string, look: () => Promise<unknown>) {
  const latest = useRef(look);
  latest.current = look;
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    let isOver = key === "";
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
