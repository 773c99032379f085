// The work queue, with controller-runtime's rules: a key waits in it once, and one that fails comes back later each time.

import type { Key } from "./messages.ts";

export const keyText = ({ namespace, name }: Key) => (namespace ? `${namespace}/${name}` : name);

const firstBackOff = 5;
const longestBackOff = 1_000_000;
/** A longer timer would fire at once. */
const longestTimer = 2 ** 31 - 1;

export class Queue {
  /** In order, each with the first cause of its being here. */
  readonly waiting = new Map<string, { key: Key; cause: string }>();
  readonly delayed = new Map<string, { due: number; cause: string; timer: ReturnType<typeof setTimeout> }>();
  readonly #failures = new Map<string, number>();

  constructor(private readonly added: () => void) {}

  add(key: Key, cause: string): void {
    if (!this.waiting.has(keyText(key))) this.waiting.set(keyText(key), { key, cause });
    this.added();
  }

  /** Of two delays for one key, the one that ends first holds. */
  addAfter(key: Key, cause: string, delay: number): void {
    const text = keyText(key);
    const due = Date.now() + delay;
    const earlier = this.delayed.get(text);
    if (earlier && earlier.due <= due) return;
    clearTimeout(earlier?.timer);
    const add = () => {
      this.delayed.delete(text);
      this.add(key, cause);
    };
    this.delayed.set(text, { due, cause, timer: setTimeout(add, Math.min(delay, longestTimer)) });
  }

  /** Gives the delay, in milliseconds. */
  backOff(key: Key): number {
    const failures = this.#failures.get(keyText(key)) ?? 0;
    this.#failures.set(keyText(key), failures + 1);
    const delay = Math.min(firstBackOff * 2 ** failures, longestBackOff);
    this.addAfter(key, `retry ${failures + 1}`, delay);
    return delay;
  }

  succeeded(key: Key): void {
    this.#failures.delete(keyText(key));
  }

  take(): { key: Key; cause: string } | undefined {
    const [first] = this.waiting.values();
    if (first) this.waiting.delete(keyText(first.key));
    return first;
  }

  clear(): void {
    for (const { timer } of this.delayed.values()) clearTimeout(timer);
    this.delayed.clear();
    this.waiting.clear();
  }
}
