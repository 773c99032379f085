// Makes up for what browsers do to a request and its answer between a page and a service worker.

import { headerBytes, headerText } from "../headers.ts";
import type { Answer, Bytes, Header } from "../protocol.ts";
import { handleHeader } from "../routes.ts";

const isFirefox = navigator.userAgent.includes("Firefox/");
const isChromium = navigator.userAgent.includes("Chrome/") || "userAgentData" in navigator;

/** Chromium has read the header's bytes as UTF-8. Where they were not, it has left the value empty. */
export function adaptHeader([name, value]: Header): Header {
  return [name, isChromium && /[^ -~]/.test(value) ? headerBytes(value) : value];
}

export function adaptAnswer(answer: Answer, streams: boolean): Answer {
  if (isChromium) return { ...answer, headers: answer.headers.map(([name, value]) => [name, beforeEncoding(value)]) };
  if (!isFirefox) return answer;
  // Firefox shows a page no answer before its body's first byte, and a watch may have none yet. JSON allows a space.
  const isJSON = answer.headers.some(([name, value]) => name === "Content-Type" && value.includes("json"));
  return streams && isJSON && answer.body.length === 0 ? { ...answer, body: Uint8Array.of(0x20) } : answer;
}

/** A body of this size fits Chromium's pipe, so it leaves the worker at once, whenever the page reads it. */
const smallBodyBytes = 64 << 10;

/**
 * Chromium carries a body of bytes as a Blob, by way of the browser's own process, which is a quarter of a request's
 * cost. A stream goes straight to the page, but fails if the worker is ended by force before it has been passed on.
 * So it is not used for a write, which cannot simply be sent again, or for a handle, which promises to outlast that.
 */
export function adaptBody(body: Bytes, request?: Request): BodyInit {
  const isPlainRead = request?.method === "GET" && !request.headers.has(handleHeader);
  if (!isChromium || !isPlainRead || body.length === 0 || body.length > smallBodyBytes) return body;
  return new ReadableStream({
    start(controller) {
      controller.enqueue(body);
      controller.close();
    },
  });
}

/**
 * Chromium encodes a header as UTF-8 once more, so it is given the text and not its bytes. It takes only Latin-1:
 * other characters are spelled out, with the backslash doubled as in a warning's quoted text.
 */
function beforeEncoding(bytes: string): string {
  if (!/[\x80-\xff]/.test(bytes)) return bytes;
  return headerText(bytes).replace(
    /[\u0100-\uffff]/g,
    (unit) => `\\\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
