// What programs ask of a terminal that xterm.js leaves to its page.

import type { Terminal } from "@xterm/xterm";
import { fromBase64 } from "../base64";

const MAX_KEY_STACK = 16;

/** Returns what Shift+Enter sends now. Ctrl+J is a new line to every agent CLI, and Enter to a shell. */
export function followExtendedKeys({ parser }: Terminal): () => string {
  let stack = [0];
  let modifiesOtherKeys = false;
  const on = (prefix: string, final: string, act: (first: number, second: number) => void) =>
    parser.registerCsiHandler({ prefix, final }, ([first, second]) => {
      act(Number(first ?? 0), Number(second ?? 0));
      return true;
    });
  on(">", "u", (flags) => {
    stack = [flags, ...stack].slice(0, MAX_KEY_STACK);
  });
  on("<", "u", (count) => stack.splice(0, count || 1));
  on("=", "u", (flags, how) => {
    const old = stack[0] ?? 0;
    stack[0] = { 2: old | flags, 3: old & ~flags }[how] ?? flags;
  });
  on(">", "m", (resource, level) => {
    if (resource === 4) modifiesOtherKeys = level > 0;
  });
  parser.registerEscHandler({ final: "c" }, () => {
    [stack, modifiesOtherKeys] = [[0], false];
    return false;
  });
  return () => (stack[0] || modifiesOtherKeys ? "\x1b[13;2u" : "\n");
}

/** OSC 52. The host passes on only writes, and only to the viewer that typed last. */
export function onCopy({ parser }: Terminal, copy: (text: string) => void) {
  parser.registerOscHandler(52, (data) => {
    const base64 = /^[^;]*;([A-Za-z0-9+/]{2,})=*$/.exec(data)?.[1];
    if (base64 && base64.length % 4 !== 1) {
      copy(new TextDecoder().decode(fromBase64(base64)));
    }
    return true;
  });
}

export function openLink(_: MouseEvent, address: string) {
  if (/^https?:\/\//i.test(address)) open(address, "_blank", "noopener,noreferrer");
}
