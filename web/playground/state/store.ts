// State that views subscribe to.

export class Store extends EventTarget {
  #timer: ReturnType<typeof setTimeout> | undefined;

  protected changed(): void {
    this.dispatchEvent(new Event("change"));
  }

  /** Reports a burst of changes, such as a watch's events, as one. */
  protected changedSoon(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.changed();
    }, 80);
  }
}
