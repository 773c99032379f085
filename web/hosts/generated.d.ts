// The modules that the site build (server/internal/site/build) generates.

declare module "kubepen-release" {
  /** Names the engine and the hosts' code together. Two halves work with each other only if theirs are equal. */
  export const release: string;
  /** The URL of each file that the hosts load: the programs, their Workers, and the built-in documents by their names. */
  export const files: Record<string, string> &
    Record<"engine" | "worker" | "terminal" | "terminalWorker" | "brotli", string>;
}

declare module "kubepen-engine" {
  /** The programs' sizes in bytes, as the site has them and unpacked. */
  export const engineSize: { packed: number; unpacked: number };
  export const terminalSize: { packed: number; unpacked: number };
}

declare module "kubepen-pages" {
  /** The playground's scripts and styles, relative to the site's root. */
  export const pageFiles: string[];
  /** Names this set of files. */
  export const pagesDigest: string;
}

declare module "kubepen-go" {
  export interface Go {
    importObject: WebAssembly.Imports;
    env: Record<string, string>;
    exit(code: number): void;
    run(instance: WebAssembly.Instance): Promise<void>;

    // The support script's own, which only go.ts touches.
    _values: unknown[];
    _ids: Map<unknown, number>;
    _goRefCounts: number[];
    _resume(): void;
  }

  export interface Surroundings {
    globalThis: object;
    console: { log(text: string): void; warn(text: string): void };
    setTimeout(callback: () => void, delay: number): unknown;
    clearTimeout(timer: never): void;
  }

  /** Runs Go's own support script with these in place of the real globals. */
  export function newGo(surroundings: Surroundings): Go;
}
