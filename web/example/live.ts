// Runs examples: which cluster each gets, and which steps come first. It is loaded with the engine, on the
// reader's first sign of intent.
import { url as stepsScript } from "kubepen-terminal-steps";
import { messageOf } from "../hosts/errors.ts";
import { createCluster } from "../hosts/index.ts";
import type { Block } from "./block.ts";
import { isExpected } from "./body.ts";
import { late } from "./late.ts";
import { type Connection, send } from "./send.ts";
import { applySetup, demand } from "./setup.ts";
import type { Asker, Outcome, Progress, Step } from "./step.ts";
import type { Workspace } from "./terminal/workspace.ts";

// `kubepen check` uses the same three, so that a reader sees the names, uids and times that the page records.
const seed = 1;
const clock = "2026-01-01T00:00:00Z";
/** The time that a reader takes to get from one block of commands to the next. Tutorials count on it. */
const pause = "10s";

type Cluster = Awaited<ReturnType<typeof createCluster>>;
type Mode = "none" | "lifecycle" | "all" | "cloud";

/** One cluster, and what has been done to it. */
interface Session extends Connection {
  cluster: Cluster;
  ended: AbortController;
  steps: Step[];
  done: Map<Step, Block>;
  setups: Set<string>;
  /** Made when commands first need it, since that fetches the terminal. */
  workspace?: Workspace;
}

const loadWorkspace = late<typeof import("./terminal/workspace.ts")>(stepsScript);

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
    step.progress();
  }
}

/** One cluster does one thing at a time. */
function inTurn(target: Step, steps: Step[], work: () => Promise<void>): Promise<void> {
  const [first = target] = steps;
  const turn = (turns.get(first) ?? Promise.resolve()).then(work);
  turns.set(
    first,
    turn.catch(() => {}),
  );
  return turn;
}

/** Runs `target`, after those of `steps` that come before it and have not run. `signal` cancels what has no cluster yet. */
export function run(target: Step, steps: Step[], signal: AbortSignal): Promise<void> {
  return inTurn(target, steps, async () => void (await runUpTo(target, steps, signal, true)));
}

/** Opens a terminal on the cluster, once the steps before `target` have run. */
export function openTerminal(target: Step, steps: Step[], signal: AbortSignal): Promise<void> {
  return inTurn(target, steps, async () => {
    const session = await runUpTo(target, steps, signal, false);
    if (!session) return;
    await applySetup(session, target.read().setup);
    await (await workspaceOf(session)).openTerminal(target);
  });
}

/** Gives a file's new text to the terminal, whose commands do not pass through here. */
export function save(step: Step): void {
  const workspace = sessions.get(step)?.workspace;
  if (workspace?.isReaders && step.read().file) workspace.save(step);
}

const writes = ({ request }: Block) => !/^(?:GET|HEAD|OPTIONS)$/.test(request?.method ?? "POST");
const isEdited = ({ done }: Session, step: Step) =>
  done.has(step) && JSON.stringify(done.get(step)) !== JSON.stringify(step.read());

/** A second create would only meet the first one's object, but a read can be repeated to see what later steps did. */
function cannotRepeat({ done, workspace }: Session, step: Step): boolean {
  const last = done.get(step);
  if (last?.commands) return !!workspace?.writers.has(step);
  return !!last && (writes(last) || writes(step.read()));
}

/** Whether the cluster has to start again for `target` to get the answer that the page describes. */
function isStale(session: Session, target: Step, steps: Step[], runsTarget: boolean): boolean {
  // What a reader has done in the terminal cannot be done again for them.
  if (session.workspace?.isReaders) return false;
  if (runsTarget && cannotRepeat(session, target)) return true;
  const known = session.steps;
  const sameSteps = known.length === steps.length && known.every((step, index) => step === steps[index]);
  return !sameSteps || steps.slice(0, steps.indexOf(target)).some((step) => isEdited(session, step));
}

async function open(steps: Step[], due: number, signal: AbortSignal): Promise<Session> {
  reset(steps, due);
  const blocks = steps.map((step) => step.read());
  const controllers = (blocks[0]?.controllers || (blocks.some(({ commands }) => commands) ? "cloud" : "all")) as Mode;
  const cluster = await createCluster({ controllers, seed, clock });
  if (signal.aborted) cluster.close();
  signal.throwIfAborted();
  const ended = new AbortController();
  const session: Session = {
    cluster,
    ended,
    signal: ended.signal,
    fetch: cluster.fetch,
    answers: new Map(),
    steps,
    done: new Map(),
    setups: new Set(),
  };
  return session;
}

async function workspaceOf(session: Session): Promise<Workspace> {
  const { Workspace } = await loadWorkspace();
  session.signal.throwIfAborted();
  session.workspace ??= new Workspace(session);
  return session.workspace;
}

/** Whether a step is run for the sake of a later one. */
function isOwed(session: Session, step: Step, before?: Step): boolean {
  const { check, solution, file } = step.read();
  if (check || (solution && before && session.workspace?.met.has(before))) return false;
  return !session.done.has(step) || (!!file && isEdited(session, step));
}

/** Gives the session, unless the reader has stopped the run or thrown the cluster away. */
async function runUpTo(target: Step, steps: Step[], signal: AbortSignal, runsTarget: boolean) {
  signal.throwIfAborted();
  const before = steps.slice(0, steps.indexOf(target));
  const last = runsTarget ? [target] : [];
  const place = (step: Step) => (step === target ? "" : `Step ${steps.indexOf(step) + 1}: `);
  for (const step of [...before, ...last]) if (step.read().error) throw new Error(place(step) + step.read().error);

  let session = steps.map((step) => sessions.get(step)).find(Boolean);
  if (!session || isStale(session, target, steps, runsTarget)) {
    session = await open(steps, before.length + last.length, signal);
  }
  session.steps = steps;
  for (const step of steps) sessions.set(step, session);

  // A reader may have typed the earlier steps in the terminal. Running them now could undo what the check looks for.
  const isAlone = runsTarget && target.read().check && session.workspace?.isReaders;
  const earlier = isAlone ? [] : before.filter((step, index) => isOwed(session, step, before[index - 1]));
  const count = earlier.filter((step) => !step.read().file).length;
  let remark = count ? `Ran ${count} earlier step${count > 1 ? "s" : ""} first.` : "";
  for (const step of [...earlier, ...last]) {
    const doing = step === target ? "Running…" : `Running step ${steps.indexOf(step) + 1} of ${before.length + 1}…`;
    target.say(doing);
    try {
      const { isStopped, surprise } = await runStep(session, step, { target, doing });
      if (isStopped) return target.say(step === target ? "" : `${place(step)}it was stopped.`);
      if (surprise && step !== target) remark = place(step) + surprise;
    } catch (error) {
      if (session.signal.aborted) return;
      // What the step left behind is not known, so the next run starts again.
      if (!session.workspace?.isReaders) end(session);
      throw new Error(place(step) + messageOf(error));
    }
  }
  target.say(remark);
  return session;
}

const settle = ({ fetch, signal }: Session) =>
  demand(fetch("/_kubepen/settled", { signal }), "the cluster did not settle");

/** Resolves when the next step may start. */
async function runStep(session: Session, step: Step, asker: Asker): Promise<Outcome> {
  const block = step.read();
  await applySetup(session, block.setup);
  await settle(session);
  // A read that is repeated after later steps may rightly get another status.
  const isRepeat = session.done.has(step);
  session.done.set(step, block);
  if (block.file) return {};
  if (block.commands) {
    const outcome = await (await workspaceOf(session)).run(step, block, asker);
    if (!block.check && !isRepeat) await settle(session).then(() => session.cluster.advanceClock(pause));
    return outcome;
  }

  const { code, finished } = await send(session, step, block, isRepeat);
  // A page can hold many private clusters, and each run of one starts afresh anyway.
  if (session.steps.length === 1) finished.then(() => session.signal.aborted || end(session));
  return isExpected(block, code) ? {} : { surprise: "its answer is not the expected one." };
}
