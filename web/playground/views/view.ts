// The base of the playground's elements.

import { LitElement, type PropertyValues } from "lit";
import type { Store } from "../state/store.ts";

/** Renders into the page itself, where the shared stylesheets apply, and again whenever a store that it reads changes. */
export class View extends LitElement {
  #connection = new AbortController();
  #update = () => this.requestUpdate();

  /** Aborts when the element leaves the page. */
  protected get signal(): AbortSignal {
    return this.#connection.signal;
  }

  protected stores(): (Store | undefined)[] {
    return [];
  }

  /** Changes the element's own fields, and renders. */
  protected set<Fields extends object>(this: View & NoInfer<Fields>, changes: Fields): void {
    Object.assign(this, changes);
    this.requestUpdate();
  }

  protected override createRenderRoot(): HTMLElement {
    return this;
  }

  protected override update(changed: PropertyValues): void {
    // Adding a listener twice does nothing, so a store that arrives later is picked up here too.
    for (const store of this.stores()) store?.addEventListener("change", this.#update, { signal: this.signal });
    const around = this.#aroundFocus();
    super.update(changed);
    // A button that goes when it is pressed would send the keyboard back to the top of the page.
    const usable = around.find((element) => element.isConnected && !element.matches(":disabled"));
    if (!usable || usable === around[0] || document.activeElement?.matches(":not(body, :disabled)")) return;
    if (usable.tabIndex < 0) usable.tabIndex = -1;
    usable.focus({ preventScroll: true });
  }

  /** The element with the focus and those that hold it, innermost first, if it is in this view. */
  #aroundFocus(): HTMLElement[] {
    const around: HTMLElement[] = [];
    let element = document.activeElement as HTMLElement | null;
    for (; element && this.contains(element); element = element.parentElement) around.push(element);
    return around;
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#connection.abort();
  }
}

export const inputValue = (event: Event) => (event.target as HTMLInputElement).value;

/** Whether an element is laid out, which it is not inside anything that has `display: none`. */
export const isShown = (element?: Element | null) => Boolean(element?.getClientRects().length);
