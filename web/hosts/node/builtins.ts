// Reaches Node's own modules in a way that bundlers for browsers do not see, with types for the little that we use.
// Node's full types would change the globals of every page in this project.

import type { Bytes, Header } from "../protocol.ts";

export type NodeBuffer = Bytes & { toString(encoding: "base64url"): string };

export interface IncomingMessage extends AsyncIterable<Bytes> {
  method: string;
  url: string;
  statusCode: number;
  headersDistinct: Record<string, string[]>;
  socket: Socket;
}

export function headersOf({ headersDistinct }: IncomingMessage): Header[] {
  return Object.entries(headersDistinct).flatMap(([name, values]) => values.map((value): Header => [name, value]));
}

export interface Socket {
  removeAllListeners(event: "data"): void;
  on(event: "data", listener: (bytes: Bytes) => void): void;
}

interface ClientRequest {
  on(event: "error", listener: (error: Error) => void): ClientRequest;
  end(body: string): void;
}

interface NodeWorker {
  postMessage(message: unknown, transfer: Transferable[]): void;
  on(event: "message" | "error", listener: (value: never) => void): void;
  terminate(): void;
  ref(): void;
  unref(): void;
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
  zlib: { brotliDecompressSync(data: Bytes, options: { chunkSize: number }): Bytes };
  buffer: {
    Blob: typeof Blob;
    Buffer: {
      concat(parts: Uint8Array[]): NodeBuffer;
      from(data: string | ArrayLike<number>, encoding?: "base64url"): NodeBuffer;
    };
  };
  crypto: {
    generateKeyPairSync(type: "ec", options: { namedCurve: string }): { publicKey: KeyObject; privateKey: KeyObject };
    sign(algorithm: string, data: Bytes, key: KeyObject): Bytes;
    randomBytes(count: number): Bytes;
    randomUUID(): string;
    X509Certificate: new (der: Bytes) => { toString(): string };
  };
  http: { createServer(listener: Listener): Server };
  https: {
    createServer(options: { key: string; cert: string }, listener: Listener): Server;
    request(url: string, options: object, answered: (response: IncomingMessage) => void): ClientRequest;
  };
  "stream/consumers": { text(source: AsyncIterable<Bytes>): Promise<string> };
  stream: {
    promises: { pipeline(source: ReadableStream<Bytes>, destination: ServerResponse | Socket): Promise<void> };
  };
  timers: { setTimeout(callback: () => void, delay: number): { unref(): void; close(): void } };
  perf_hooks: { performance: Performance };
  util: { transferableAbortController(): AbortController };
  vm: { runInThisContext(code: "globalThis"): typeof globalThis };
  worker_threads: {
    Worker: new (file: string, options: { execArgv: string[] }) => NodeWorker;
    parentPort: MessagePort | null;
  };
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
