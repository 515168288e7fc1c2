// A socket opens with each side proving that it has the link's key, which is never sent.

import type { SignIn } from "./wire/SignIn";
import type { TerminalRequest } from "./wire/TerminalRequest";

const KEY_NAME = `key ${location.pathname}`;
const encoder = new TextEncoder();

/** Moves the key out of the address bar, where it would be seen and copied. */
export function takeKey() {
  const [, key, route] = /^#([0-9a-f]{32})(\/.*)?$/.exec(location.hash) ?? [];
  if (!key) return;
  localStorage.setItem(KEY_NAME, key);
  history.replaceState(null, "", location.pathname + (route ? `#${route}` : ""));
}

export const hasKey = () => localStorage.getItem(KEY_NAME) !== null;

async function proof(speaker: string, nonce: string) {
  const secret = encoder.encode(localStorage.getItem(KEY_NAME) ?? "none");
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", secret, algorithm, false, ["sign"]);
  const mac = await crypto.subtle.sign(
    "HMAC",
    key,
    encoder.encode(`${speaker} ${location.host} ${nonce}`),
  );
  return btoa(String.fromCharCode(...new Uint8Array(mac)));
}

interface Handlers {
  opened(): void;
  received(data: string | ArrayBuffer): void;
  closed(): void;
}

export interface Socket {
  /** What is sent while it is not open is dropped, never kept for later. */
  send(data: string | Uint8Array<ArrayBuffer>): void;
  unsentBytes(): number;
  /** Calls no handler. */
  close(): void;
}

export function openSocket(terminal: TerminalRequest | null, handlers: Handlers): Socket {
  const socket = new WebSocket(new URL("socket", location.href).href.replace(/^http/, "ws"));
  let isOpen = false;
  socket.binaryType = "arraybuffer";
  socket.onclose = () => {
    isOpen = false;
    handlers.closed();
  };
  socket.onmessage = async (challenge) => {
    const nonce = crypto.randomUUID();
    const [own, expected] = await Promise.all([proof("page", challenge.data), proof("hub", nonce)]);
    if (socket.readyState !== WebSocket.OPEN) return;
    socket.onmessage = (reply) => {
      if (reply.data !== expected) return socket.close();
      socket.onmessage = (message) => handlers.received(message.data);
      isOpen = true;
      handlers.opened();
    };
    socket.send(JSON.stringify({ proof: own, nonce, terminal } satisfies SignIn));
  };
  return {
    send: (data) => void (isOpen && socket.send(data)),
    unsentBytes: () => socket.bufferedAmount,
    close() {
      isOpen = false;
      socket.onclose = socket.onmessage = null;
      socket.close();
    },
  };
}
