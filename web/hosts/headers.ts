// A header's value in Fetch is bytes, one to a character. Kubernetes reads those bytes as UTF-8.

/** Gives the value under which this text reaches the cluster as it is. */
export function headerBytes(text: string): string {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}

/** Gives the text that a header's value stands for. */
export function headerText(bytes: string): string {
  return new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
}
