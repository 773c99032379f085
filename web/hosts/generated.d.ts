// The modules that the site build (server/internal/site/build) generates.

declare module "kubepen-release" {
  /** Names the engine and the hosts' code together. Two halves work with each other only if theirs are equal. */
  export const release: string;
  /** The URL of each file that the hosts load: the programs, their Workers, OpenAPI, and discovery by its paths. */
  export const files: Record<string, string> &
    Record<"engine" | "worker" | "terminal" | "terminalWorker" | "openapi" | "api.json" | "apis.json", string>;
}

declare module "kubepen-engine" {
  /** The sizes of the programs' files, in bytes. */
  export const engineSize: number;
  export const terminalSize: number;
}

declare module "kubepen-openapi" {
  /** Where each document starts and ends in the unpacked file, by its path with ".json" added. */
  export const places: Record<string, [start: number, end: number]>;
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
