// A kind's objects as rows in the server's columns, kept current.

import { acceptTable, type Fetch, type Metadata } from "../api/client.ts";
import { canWatch, collectionPath, type Kind } from "../api/discovery.ts";
import { follow, type Page } from "../api/follow.ts";
import { Store } from "./store.ts";

export interface Row {
  cells: unknown[];
  object: { metadata: Metadata };
}

export interface Column {
  name: string;
  description?: string;
  priority?: number;
}

export interface Table extends Page {
  columnDefinitions: Column[] | null;
  rows: Row[] | null;
}

const keyOf = ({ object: { metadata } }: Row) => `${metadata.namespace ?? ""} ${metadata.name}`;

export class LiveTable extends Store {
  columns: Column[] = [];
  loaded = false;
  error = "";
  #rows = new Map<string, Row>();
  #sorted: Row[] | undefined;

  /** With `ages`, the rows are listed again now and then, because the server writes an age as text. */
  constructor(
    fetch: Fetch,
    signal: AbortSignal,
    readonly kind: Kind,
    { namespace = "", ages = false } = {},
  ) {
    super();
    follow<Table, Table>(fetch, signal, {
      path: collectionPath(kind, namespace),
      accept: { list: acceptTable, watch: acceptTable },
      relistAfter: ages ? () => 15 + Math.floor(this.#rows.size / 20) : undefined,
      polls: !canWatch(kind),
      listed: (pages) => {
        this.columns = pages[0]?.columnDefinitions ?? [];
        this.#rows = new Map(pages.flatMap((page) => page.rows ?? []).map((row) => [keyOf(row), row]));
        this.loaded = true;
        this.#update();
      },
      happened: ({ type, object }) => {
        for (const row of object.rows ?? []) {
          if (type === "DELETED") this.#rows.delete(keyOf(row));
          else this.#rows.set(keyOf(row), row);
        }
        this.#update();
      },
      failed: (message) => this.#update(message),
    });
  }

  #update(error = ""): void {
    this.error = error;
    this.#sorted = undefined;
    this.changedSoon();
  }

  get rows(): Row[] {
    this.#sorted ??= [...this.#rows].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
    return this.#sorted;
  }

  cell(row: Row, column: string): unknown {
    return row.cells[this.columns.findIndex(({ name }) => name === column)];
  }
}
