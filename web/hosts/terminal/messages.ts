// What passes between a host and the shell's instance. wasm/terminal/internal/host/messages.go says what each means.

import type { Bytes } from "../protocol.ts";
import type { Completion, Missing } from "./types.ts";

export interface Message {
  type: string;
  id?: number;
  job?: number;
  script?: string;
  columns?: number;
  rows?: number;
  stream?: number;
  status?: number;
  error?: string;
  wait?: number;
  inputs?: number;
  path?: string;
  mode?: number;
  isFolder?: boolean;
  method?: string;
  url?: string;
  headers?: Record<string, string[]>;
  command?: string[];
  settings?: { addresses: string[]; editor: boolean; repeatable: boolean };
  missing?: Missing[];
  words?: Completion["words"];
  replaces?: string;
  unfinished?: boolean;
}

export type Send = (message: Message, data?: Bytes) => void;
