// Loads a script when it is first needed.

/** A browser remembers a failed import, so the function that this gives tries again at another address. */
export function late<Module>(address: string | URL): () => Promise<Module> {
  const url = new URL(address);
  let module: Promise<Module> | undefined;
  let failures = 0;
  return () => {
    module ??= import(url.href).catch(() => {
      module = undefined;
      url.search = `retry=${++failures}`;
      throw new Error(`${url.pathname} could not be downloaded. Check the connection and try again.`);
    });
    return module;
  };
}
