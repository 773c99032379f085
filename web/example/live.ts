// Runs examples: which cluster each gets, and which steps come first. It is loaded with the engine, on the
// reader's first sign of intent.
import { createCluster } from "../hosts/index.ts";
import type { Block } from "./block.ts";
import { isExpected } from "./body.ts";
import { codeText } from "./page.ts";
import { type Connection, send } from "./send.ts";
import type { Progress, Step } from "./step.ts";

// `kubepen check` uses the same two, so that a reader sees the names, uids and times that the page records.
const seed = 1;
const clock = "2026-01-01T00:00:00Z";

type Cluster = Awaited<ReturnType<typeof createCluster>>;
type Mode = "none" | "lifecycle" | "all" | "cloud";

/** One cluster, and what has been done to it. */
interface Session extends Connection {
  cluster: Cluster;
  ended: AbortController;
  steps: Step[];
  done: Map<Step, Block>;
  setups: Set<string>;
}

const sessions = new Map<Step, Session>();
const turns = new WeakMap<Step, Promise<unknown>>();
const listeners = new Set<(progress: Progress) => void>();
let engine: Promise<Cluster> | undefined;

/** Starts the page's one engine. The empty cluster that this makes stays open, and so keeps it running. */
export async function prepare(onProgress: (progress: Progress) => void): Promise<void> {
  listeners.add(onProgress);
  engine ??= createCluster({
    controllers: "none",
    onProgress: (progress) => {
      for (const listener of listeners) listener(progress);
    },
  });
  try {
    await engine;
  } catch (error) {
    engine = undefined;
    throw error;
  } finally {
    listeners.delete(onProgress);
  }
}

function end(session: Session): void {
  session.ended.abort();
  session.cluster.close();
  for (const step of session.steps) if (sessions.get(step) === session) sessions.delete(step);
}

/** Throws away the cluster of these steps, and returns those from `from` on to their recorded answers. */
export function reset(steps: Step[], from = 0): void {
  for (const step of steps) {
    const session = sessions.get(step);
    if (session) end(session);
  }
  for (const step of steps.slice(from)) {
    step.streaming();
    step.answer();
    step.say("");
  }
}

/** Runs `target`, after those of `steps` that come before it and have not run. `signal` cancels what has no cluster yet. */
export function run(target: Step, steps: Step[], signal: AbortSignal): Promise<void> {
  const [first = target] = steps;
  const turn = (turns.get(first) ?? Promise.resolve()).then(() => takeTurn(target, steps, signal));
  turns.set(
    first,
    turn.catch(() => {}),
  );
  return turn;
}

const writes = ({ request }: Block) => !/^(?:GET|HEAD|OPTIONS)$/.test(request?.method ?? "POST");

/**
 * Whether the cluster has to start again for `target` to get the answer that the page describes. A second create
 * would only meet the first one's object, but a read can be repeated to see what later steps did.
 */
function isStale({ done, steps: known }: Session, target: Step, steps: Step[]): boolean {
  const last = done.get(target);
  if (last && (writes(last) || writes(target.read()))) return true;
  const edited = (step: Step) => done.has(step) && JSON.stringify(done.get(step)) !== JSON.stringify(step.read());
  const sameSteps = known.length === steps.length && known.every((step, index) => step === steps[index]);
  return !sameSteps || steps.slice(0, steps.indexOf(target)).some(edited);
}

async function open(steps: Step[], due: number, signal: AbortSignal): Promise<Session> {
  reset(steps, due);
  const controllers = (steps[0]?.read().controllers || "all") as Mode;
  const cluster = await createCluster({ controllers, seed, clock });
  if (signal.aborted) cluster.close();
  signal.throwIfAborted();
  const ended = new AbortController();
  const session: Session = {
    cluster,
    ended,
    signal: ended.signal,
    fetch: (path, init) => cluster.fetch(path, init),
    answers: new Map(),
    steps,
    done: new Map(),
    setups: new Set(),
  };
  for (const step of steps) sessions.set(step, session);
  return session;
}

async function takeTurn(target: Step, steps: Step[], signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  const due = steps.slice(0, steps.indexOf(target) + 1);
  const place = (step: Step) => (step === target ? "" : `Step ${steps.indexOf(step) + 1}: `);
  for (const step of due) if (step.read().error) throw new Error(place(step) + step.read().error);

  const current = sessions.get(target);
  const session = current && !isStale(current, target, steps) ? current : await open(steps, due.length, signal);
  const earlier = due.filter((step) => step !== target && !session.done.has(step));
  let remark = earlier.length ? `Ran ${earlier.length} earlier step${earlier.length > 1 ? "s" : ""} first.` : "";
  for (const step of [...earlier, target]) {
    target.say(step === target ? "Running…" : `Running step ${steps.indexOf(step) + 1} of ${due.length}…`);
    try {
      const expected = await runStep(session, step);
      if (!expected && step !== target) remark = `${place(step)}its answer is not the expected one.`;
    } catch (error) {
      if (session.signal.aborted) return;
      // What the step left behind is not known, so the next run starts again.
      end(session);
      throw new Error(place(step) + (error instanceof Error ? error.message : error));
    }
  }
  target.say(remark);
}

/** Resolves when the next step may start, with whether the status was the expected one. */
async function runStep(session: Session, step: Step): Promise<boolean> {
  const block = step.read();
  await applySetup(session, block.setup);
  await demand(session.fetch("/_kubepen/settled", { signal: session.signal }), "the cluster did not settle");
  // A read that is repeated after later steps may rightly get another status.
  const isRepeat = session.done.has(step);
  session.done.set(step, block);
  const { code, finished } = await send(session, step, block, isRepeat);
  // A page can hold many private clusters, and each run of one starts afresh anyway.
  if (session.steps.length === 1) finished.then(() => session.signal.aborted || end(session));
  return isExpected(block, code);
}

async function demand(answer: Promise<Response>, failure: string): Promise<void> {
  const response = await answer;
  const text = await response.text();
  if (!response.ok) throw new Error(`${failure}: ${JSON.parse(text).message}`);
}

async function applySetup(session: Session, names: string[]): Promise<void> {
  const then = names.indexOf("then");
  if (then >= 0) {
    await applySetup(session, names.slice(0, then));
    return applySetup(session, names.slice(then + 1));
  }
  const fresh = [...new Set(names)].filter((name) => !session.setups.has(name));
  if (!fresh.length) return;
  const body = new FormData();
  for (const [name, content] of await Promise.all(fresh.map(loadSetup))) body.append(name, content, name);
  const path = "/_kubepen/manifests?fieldManager=kubepen";
  await demand(session.fetch(path, { method: "POST", body, signal: session.signal }), "the setup was refused");
  for (const name of fresh) session.setups.add(name);
}

async function loadSetup(name: string): Promise<[string, Blob]> {
  if (name.startsWith("#")) {
    const holder = document.getElementById(name.slice(1));
    if (!holder) throw new Error(`the setup ${name} is not on this page`);
    return [name, new Blob([codeText(holder), "\n"])];
  }
  const response = await fetch(new URL(name, document.baseURI)).catch(() => undefined);
  if (!response?.ok) throw new Error(`the setup ${name} could not be fetched (${response?.status ?? "no answer"})`);
  return [name, await response.blob()];
}
