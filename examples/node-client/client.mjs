// A small Kubernetes client, which knows nothing of Kubepen. It is handed a fetch, as a testable client should be.

/** @typedef {{ metadata: { name: string, resourceVersion: string }, data: Record<string, string> }} ConfigMap */

export class ConfigMaps {
  /**
   * @param {typeof globalThis.fetch} fetch
   * @param {string} namespace
   */
  constructor(fetch, namespace) {
    /** @type {(path: string, init?: RequestInit) => Promise<Response>} */
    this.send = async (path, init) => {
      const response = await fetch(`/api/v1/namespaces/${namespace}/configmaps${path}`, init);
      if (!response.ok) throw failure(await response.json());
      return response;
    };
  }

  /**
   * Changes an object, and starts again from a fresh copy if someone else wrote first.
   * @param {string} name
   * @param {(object: ConfigMap) => void} change
   */
  async update(name, change) {
    for (let tries = 1; ; tries++) {
      const object = await (await this.send(`/${name}`)).json();
      change(object);
      try {
        const headers = { "content-type": "application/json" };
        await this.send(`/${name}`, { method: "PUT", headers, body: JSON.stringify(object) });
        return;
      } catch (error) {
        if (codeOf(error) !== 409 || tries === 5) throw error;
      }
    }
  }

  /**
   * Gives all of the objects, at first and after each change. A watch that ends is resumed, and a 410 means that
   * the server has forgotten that point, so that the client must list again.
   * @returns {AsyncGenerator<ConfigMap[]>}
   */
  async *follow() {
    for (;;) {
      /** @type {{ metadata: { resourceVersion: string }, items: ConfigMap[] }} */
      const list = await (await this.send("")).json();
      const known = new Map(list.items.map((object) => [object.metadata.name, object]));
      let version = list.metadata.resourceVersion;
      yield [...known.values()];
      try {
        for (;;) {
          for await (const { type, object } of events(await this.send(`?watch=true&resourceVersion=${version}`))) {
            if (type === "ERROR") throw failure(object);
            if (type === "DELETED") known.delete(object.metadata.name);
            else known.set(object.metadata.name, object);
            version = object.metadata.resourceVersion;
            yield [...known.values()];
          }
        }
      } catch (error) {
        if (codeOf(error) !== 410) throw error;
      }
    }
  }
}

/** @param {{ code: number, message: string }} status */
const failure = ({ code, message }) => Object.assign(new Error(message), { code });

/** @param {unknown} error */
const codeOf = (error) => (error instanceof Error && "code" in error ? error.code : undefined);

/** @param {Response} response */
async function* events(response) {
  let rest = "";
  for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    yield* lines.map((line) => JSON.parse(line));
  }
}
