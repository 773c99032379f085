// The client's side of RFC 6455, as far as the API server uses it: it sends no ping, and splits no message.

import type { Fetch } from "../manifests.ts";
import type { Bytes } from "../protocol.ts";
import { Tunnel } from "./tunnel.ts";

export const Opcode = { text: 1, binary: 2, close: 8 } as const;

const finalBit = 0x80;
const maskBit = 0x80;
/** In place of a length, these say that it follows in two bytes or in eight. */
const twoBytes = 126;
const eightBytes = 127;

/** Gives the connection and the subprotocol that the server chose, or rejects with the reason for a refusal. */
export async function shakeHands(fetch: Fetch, origin: string, path: string, offered: string[], signal: AbortSignal) {
  const headers = {
    connection: "Upgrade",
    upgrade: "websocket",
    origin,
    "sec-websocket-version": "13",
    // The key, as the masks of frames, is there to protect proxies, and a tunnel passes none.
    "sec-websocket-key": btoa("kubepen-tunnel-1"),
    ...(offered.length > 0 && { "sec-websocket-protocol": offered.join(", ") }),
  };
  const tunnel = await Tunnel.open(fetch, path, headers, signal);
  let head = "";
  while (!head.endsWith("\r\n\r\n")) head += String.fromCharCode(...(await tunnel.read(1)));
  const [, status] = head.split(" ");
  if (status !== "101") throw new Error(`the cluster answered ${status} to the subprotocols that were offered`);
  const protocol = /^sec-websocket-protocol: *(.*)$/im.exec(head)?.[1];
  // Logs, exec and attach answer an offer of none with an empty one, which Chromium and WebKit do not accept.
  if (protocol === "") throw new Error("this stream needs a subprotocol, and none was offered");
  return { tunnel, protocol: protocol ?? "" };
}

export async function readFrame(tunnel: Tunnel): Promise<{ opcode: number; payload: Bytes }> {
  const read = async (count: number) => new DataView((await tunnel.read(count)).buffer);
  const head = await read(2);
  let length = head.getUint8(1);
  if (length === twoBytes) length = (await read(2)).getUint16(0);
  else if (length === eightBytes) length = Number((await read(8)).getBigUint64(0));
  return { opcode: head.getUint8(0) & ~finalBit, payload: await tunnel.read(length) };
}

/** A whole message. Its mask is four zeros, which leave the payload as it is. */
export function frame(opcode: number, payload: Blob): Blob {
  const { size } = payload;
  const extra = size < twoBytes ? 0 : size < 1 << 16 ? 2 : 8;
  const head = new DataView(new ArrayBuffer(2 + extra + 4));
  head.setUint8(0, finalBit | opcode);
  head.setUint8(1, maskBit | { 0: size, 2: twoBytes, 8: eightBytes }[extra]);
  if (extra === 2) head.setUint16(2, size);
  if (extra === 8) head.setBigUint64(2, BigInt(size));
  return new Blob([head, payload]);
}

export function closePayload(code: number, reason: string): Blob {
  return new Blob([Uint8Array.of(code >> 8, code), reason]);
}

/** The server always gives a code, and never a reason. */
export function closeCode(payload: Bytes): number {
  return new DataView(payload.buffer).getUint16(0);
}
