// What the reader's code finds around it: `controller`, `client`, `console`, `ownerReference` and `ignoreNotFound`.

import type { ApiObject } from "../api/client.ts";
import type { Call, Fault, FromSandbox, Key, KindName, limits, Outcome, Setup, ToSandbox } from "./messages.ts";

type Options = Call["options"];
type Reconcile = (key: Key) => Promise<Outcome | undefined>;

/**
 * Its text is the start of the Worker's script, so it can use nothing from outside itself. The reader's code follows,
 * after `linesBefore` lines.
 */
export function inside(linesBefore: number, most: typeof limits): void {
  const { port1: port, port2 } = new MessageChannel();
  postMessage(null, { transfer: [port2] });
  const post: (message: FromSandbox) => void = port.postMessage.bind(port);

  function lineOf(error: unknown): number | undefined {
    const frames = `${(error as Error | undefined)?.stack}`.split(`${location.href}:`).slice(1);
    return frames.map((frame) => Number.parseInt(frame, 10) - linesBefore).find((line) => line > 0);
  }

  function shown(value: unknown): string {
    try {
      return (typeof value === "object" && !(value instanceof Error) && JSON.stringify(value)) || String(value);
    } catch {
      return "[an object that is not JSON]";
    }
  }

  const cut = (text: string) => (text.length > most.lineLength ? `${text.slice(0, most.lineLength)}…` : text);
  const faultOf = (error: unknown): Fault => ({ text: cut(shown(error)), line: lineOf(error) });

  // A test double for the time must not lift the limit.
  const clock = performance.now.bind(performance);
  let second = 0;
  let lines = 0;
  /** It posts at once, since a loop that never ends would never let a timer do it. */
  function log(tone: "said" | "warning" | "error", entry: () => Fault): void {
    const now = clock();
    if (now - second >= 1000) [second, lines] = [now, 0];
    if (++lines <= most.linesASecond) post({ type: "log", tone, ...entry() });
    else if (lines === most.linesASecond + 1) {
      post({ type: "log", tone: "warning", text: `Lines past ${most.linesASecond} a second are left out.` });
    }
  }

  function printer(tone: "said" | "warning" | "error") {
    return (...values: unknown[]) =>
      log(tone, () => ({ text: cut(values.map(shown).join(" ")), line: lineOf(new Error()) }));
  }

  // An int64 that a number would round keeps its digits, so that an update does not change it.
  const exactly = (_: string, value: unknown, context?: { source?: string }) =>
    !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? "")
      ? JSON.rawJSON?.(context?.source ?? "")
      : value;

  const answers = new Map<number, (answer: { code: number; text: string }) => void>();
  const waiting: (() => void)[] = [];
  let calls = 0;

  async function call(verb: Call["verb"], of: KindName, key?: Partial<Key>, options: Options = {}, content?: unknown) {
    // Made before any wait, while the reader's line is on the stack.
    const error = new Error();
    const { apiVersion, kind } = of ?? {};
    if (typeof apiVersion !== "string" || typeof kind !== "string") {
      throw new TypeError(`The first argument of client.${verb} needs an apiVersion and a kind.`);
    }
    const body = JSON.stringify(content);
    if (body?.length > most.bodyLength) throw new RangeError(`The body is over ${most.bodyLength >> 20} MiB.`);
    const plain = JSON.parse(JSON.stringify({ name: key?.name, namespace: key?.namespace, options }));
    const { code, text } = await new Promise<{ code: number; text: string }>((resolve) => {
      const send = () => {
        answers.set(++calls, resolve);
        post({ type: "call", id: calls, verb, apiVersion, kind, body, ...plain });
      };
      if (answers.size < most.callsAtOnce) send();
      else waiting.push(send);
    });
    const value = code && text.startsWith("{") ? JSON.parse(text, exactly) : undefined;
    if (code >= 200 && code < 300) return value;
    const refusal = code && { name: "StatusError", code, reason: value?.reason, details: value?.details };
    throw Object.assign(error, { message: value?.message ?? text }, refusal);
  }

  const client = {
    get: (kind: KindName, key: Key) => call("get", kind, key),
    async list(kind: KindName, { namespace, ...options }: Options & Partial<Key> = {}) {
      const { items } = await call("list", kind, { namespace }, options);
      // The items of a built-in kind's list do not say what they are, and the other calls need that.
      return (items ?? []).map((item: object) => ({ apiVersion: kind.apiVersion, kind: kind.kind, ...item }));
    },
    create: (object: ApiObject, options?: Options) => call("create", object, object?.metadata, options, object),
    update: (object: ApiObject, options?: Options) => call("update", object, object?.metadata, options, object),
    updateStatus: (object: ApiObject, options?: Options) =>
      call("update", object, object?.metadata, { ...options, subresource: "status" }, object),
    patch: (object: ApiObject, patch: unknown, options?: Options) =>
      call("patch", object, object?.metadata, options, patch),
    apply: (object: ApiObject, options?: Options) => call("apply", object, object?.metadata, options, object),
    delete: (object: ApiObject, options?: Options) => call("delete", object, object?.metadata, options),
  };

  let reconcile: Reconcile | undefined;
  let setup: Setup | undefined;
  let started = false;

  function controller(given: Setup & { reconcile: Reconcile }): void {
    const kindName = (value: KindName, place: string) => {
      const { apiVersion, kind } = value ?? {};
      if (typeof apiVersion === "string" && typeof kind === "string") return { apiVersion, kind };
      throw new TypeError(`${place} must be like { apiVersion: "apps/v1", kind: "Deployment" }.`);
    };
    const { name = "own-controller", owns = [] } = given ?? {};
    if (setup) throw new Error("controller() can be called only once.");
    if (typeof given?.reconcile !== "function") throw new TypeError("controller() needs a reconcile function.");
    if (!Array.isArray(owns)) throw new TypeError("“owns” must be a list of kinds.");
    setup = {
      name: `${name}`,
      for: kindName(given.for, "“for”"),
      owns: owns.map((each) => kindName(each, "Each of “owns”")),
    };
    reconcile = given.reconcile.bind(given);
  }

  async function outcomeFor(key: Key): Promise<Outcome> {
    try {
      const { requeueAfter = 0 } = (await reconcile?.(key)) ?? {};
      if (Number.isFinite(requeueAfter) && requeueAfter >= 0) return { requeueAfter };
      throw new TypeError(`requeueAfter is ${shown(requeueAfter)}, and must be a number of milliseconds.`);
    } catch (error) {
      return { fault: faultOf(error) };
    }
  }

  port.onmessage = async ({ data }: MessageEvent<ToSandbox>) => {
    if (data.type === "reconcile") return post({ type: "done", ...(await outcomeFor(data.key)) });
    answers.get(data.id)?.(data);
    answers.delete(data.id);
    waiting.shift()?.();
  };

  addEventListener("error", (event) => {
    event.preventDefault();
    const fault = () => faultOf(event.error ?? event.message);
    if (started) log("error", fault);
    else post({ type: "fatal", ...fault() });
  });
  addEventListener("unhandledrejection", (event) => {
    event.preventDefault();
    log("error", () => faultOf(event.reason));
  });
  // By then the reader's script has run to its end.
  setTimeout(() => {
    started = true;
    post(setup ? { type: "ready", ...setup } : { type: "fatal", text: "The code never calls controller()." });
  });

  const said = printer("said");
  for (const method of Object.keys(console)) Object.assign(console, { [method]: said });
  Object.assign(console, { warn: printer("warning"), error: printer("error") });
  Object.assign(globalThis, {
    controller,
    client,
    // Its messages would reach the frame, which can share the page's thread, with no limit.
    postMessage: undefined,
    ownerReference({ apiVersion, kind, metadata: { name, uid } }: ApiObject) {
      return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
    },
    ignoreNotFound(error: { code?: number }) {
      if (error?.code !== 404) throw error;
    },
  });
}
