// Reaches Node's own modules in a way that bundlers for browsers do not see, with types for the little that we use.
// Node's full types would change the globals of every page in this project.

import type { Bytes } from "../protocol.ts";

export type NodeBuffer = Bytes & { toString(encoding: "base64"): string };

export interface IncomingMessage extends AsyncIterable<Bytes> {
  method: string;
  url: string;
  headersDistinct: Record<string, string[]>;
}

export interface ServerResponse {
  writeHead(status: number, headers: Record<string, string | string[]>): void;
  flushHeaders(): void;
  on(event: "close", listener: () => void): void;
  end(): void;
  destroy(): void;
}

export interface Server {
  listen(port: number, host: string, listening: () => void): void;
  once(event: "error", listener: (error: Error) => void): void;
  address(): { port: number; address: string };
  close(closed: () => void): void;
  closeAllConnections(): void;
}

type Listener = (request: IncomingMessage, response: ServerResponse) => void;

interface KeyObject {
  export(options: { type: "spki"; format: "der" }): Bytes;
  export(options: { type: "pkcs8"; format: "pem" }): string;
}

interface Builtins {
  fs: {
    promises: { readFile(path: string): Promise<Bytes>; writeFile(path: string, data: Bytes): Promise<void> };
    copyFileSync(from: string, to: string): void;
    existsSync(path: string): boolean;
    readFileSync(path: string, encoding: "utf8"): string;
    mkdirSync(path: string, options: { recursive: true }): void;
    mkdtempSync(prefix: string): string;
    writeFileSync(path: string, text: string, options: { mode: number }): void;
    rmSync(path: string, options: { recursive: true; force: true }): void;
  };
  os: { tmpdir(): string };
  path: { join(...parts: string[]): string };
  url: { fileURLToPath(url: string): string };
  zlib: { gunzipSync(data: Bytes, options: { chunkSize: number }): Bytes };
  buffer: { Buffer: { concat(parts: Uint8Array[]): NodeBuffer; from(data: string | ArrayLike<number>): NodeBuffer } };
  crypto: {
    generateKeyPairSync(type: "ec", options: { namedCurve: string }): { publicKey: KeyObject; privateKey: KeyObject };
    sign(algorithm: string, data: Bytes, key: KeyObject): Bytes;
    X509Certificate: new (der: Bytes) => { toString(): string };
  };
  http: { createServer(listener: Listener): Server };
  https: { createServer(options: { key: string; cert: string }, listener: Listener): Server };
  stream: { promises: { pipeline(source: ReadableStream<Bytes>, destination: ServerResponse): Promise<void> } };
  timers: { setInterval(callback: () => void, delay: number): { ref(): void; unref(): void; close(): void } };
  process: {
    argv: string[];
    exitCode: number;
    once(event: "exit", listener: () => void): void;
    off(event: "exit", listener: () => void): void;
  };
}

const { process } = globalThis as {
  process?: { versions?: { node?: string }; getBuiltinModule?(id: string): unknown };
};

export const inNode = process?.versions?.node !== undefined;

export function builtin<Name extends keyof Builtins>(name: Name): Builtins[Name] {
  if (!process?.getBuiltinModule) throw new Error("This needs Node 20.16, 22.3 or later.");
  return process.getBuiltinModule(name) as Builtins[Name];
}
