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
    super.update(changed);
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#connection.abort();
  }
}

export const inputValue = (event: Event) => (event.target as HTMLInputElement).value;
