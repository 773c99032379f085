// Applies the manifests that an example's `setup` names.
import { formOf, type ManifestFile } from "../hosts/manifests.ts";
import { codeText } from "./markup.ts";
import type { Connection } from "./send.ts";

interface Target extends Connection {
  /** Those that the cluster has had. */
  setups: Set<string>;
}

/** Throws with the cluster's own words unless the answer is a success. */
export async function demand(answer: Promise<Response>, failure: string): Promise<void> {
  const response = await answer;
  const text = await response.text();
  if (!response.ok) throw new Error(`${failure}: ${JSON.parse(text).message}`);
}

export async function applySetup(session: Target, names: string[]): Promise<void> {
  const then = names.indexOf("then");
  if (then >= 0) {
    await applySetup(session, names.slice(0, then));
    return applySetup(session, names.slice(then + 1));
  }
  const fresh = [...new Set(names)].filter((name) => !session.setups.has(name));
  if (!fresh.length) return;
  const form = await formOf(await Promise.all(fresh.map(loadSetup)));
  const path = "/_kubepen/manifests?fieldManager=kubepen";
  await demand(session.fetch(path, { method: "POST", ...form, signal: session.signal }), "the setup was refused");
  for (const name of fresh) session.setups.add(name);
}

async function loadSetup(name: string): Promise<ManifestFile> {
  if (name.startsWith("#")) {
    const holder = document.getElementById(name.slice(1));
    if (!holder) throw new Error(`the setup ${name} is not on this page`);
    return { name, data: new Blob([codeText(holder), "\n"]) };
  }
  const response = await fetch(new URL(name, document.baseURI)).catch(() => undefined);
  if (!response?.ok) throw new Error(`the setup ${name} could not be fetched (${response?.status ?? "no answer"})`);
  return { name, data: await response.blob() };
}
