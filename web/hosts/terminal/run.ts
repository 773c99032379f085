// cluster.run: a script in, and its text out.

import type { Fetch } from "../manifests.ts";
import type { Bytes } from "../protocol.ts";
import { realm } from "../realm.ts";
import { newShell } from "./shell.ts";
import { shells } from "./shells.ts";
import type { JobOptions, Shell } from "./types.ts";

export interface RunOptions {
  /** The script's standard input. By default it is empty. */
  stdin?: string | Uint8Array;
  /** Files to write first, by their paths from the shell's current folder. They stay for later calls. */
  files?: Record<string, string | Uint8Array>;
  /** Ends the script as Ctrl-C does. The call then resolves with the output so far, and the exit code 130. */
  signal?: AbortSignal;
}

export interface RunResult {
  stdout: string;
  stderr: string;
  exitCode: number;
}

/** The most that a script may print, in bytes. */
const outputLimit = 64 << 20;

function bytesOf(content: unknown, what: string): Bytes {
  if (typeof content === "string") return new realm.TextEncoder().encode(content);
  if (!ArrayBuffer.isView(content)) throw new TypeError(`${what} must be a string or a Uint8Array.`);
  return new Uint8Array(content.buffer, content.byteOffset, content.byteLength).slice();
}

export async function run(fetch: Fetch, script: string, options: RunOptions = {}): Promise<RunResult> {
  const { stdin = "", files = {}, signal, ...unknown } = options;
  if (typeof script !== "string") throw new TypeError("The script must be a string.");
  for (const name in unknown) throw new TypeError(`run has no option "${name}". It has stdin, files and signal.`);
  const input = bytesOf(stdin, "stdin");
  const given = Object.entries(files).map(([path, content]) => ({ path, data: bytesOf(content, `The file ${path}`) }));
  if (signal?.aborted) return { stdout: "", stderr: "", exitCode: 130 };

  const shell = shells.get(fetch) ?? newShell(fetch);
  shells.set(fetch, shell);
  return execute(shell, script, { stdin: input, files: given }, signal);
}

async function execute(
  shell: Shell,
  script: string,
  given: Pick<JobOptions, "stdin" | "files">,
  signal?: AbortSignal,
): Promise<RunResult> {
  let printed: Record<"stdout" | "stderr", string> | undefined = { stdout: "", stderr: "" };
  const decoders = { stdout: newDecoder(), stderr: newDecoder() };
  let size = 0;
  const job = shell.start(script, {
    ...given,
    onOutput(data, stream) {
      if (!printed || size > outputLimit) return;
      size += data.length;
      if (size > outputLimit) job.interrupt();
      else printed[stream] += decoders[stream].decode(data, { stream: true });
    },
  });
  signal?.addEventListener("abort", job.interrupt);
  try {
    const { exitCode } = await job.ended;
    if (size > outputLimit)
      throw new RangeError(`The script was stopped: it printed more than ${outputLimit >> 20} MiB.`);
    return {
      stdout: printed.stdout + decoders.stdout.decode(),
      stderr: printed.stderr + decoders.stderr.decode(),
      exitCode,
    };
  } finally {
    printed = undefined;
    signal?.removeEventListener("abort", job.interrupt);
  }
}

const newDecoder = () => new realm.TextDecoder("utf-8", { ignoreBOM: true });
