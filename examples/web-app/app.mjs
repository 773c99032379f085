// A page that shows ConfigMaps as live counters. It expects a Kubernetes API on its own origin, as behind
// `kubectl proxy`, and knows nothing of Kubepen.

import { ConfigMaps } from "../node-client/client.mjs";

const client = new ConfigMaps((...request) => fetch(...request), "votes");

/** @param {string} text */
const report = (text) => document.querySelector("[role=alert]")?.replaceChildren(text);

/** @param {string} name */
async function vote(name) {
  report("");
  try {
    await client.update(name, ({ data }) => {
      data.count = String(Number(data.count) + 1);
    });
  } catch (error) {
    report(`Your vote was not counted. ${error}`);
  }
}

/** @param {import("../node-client/client.mjs").ConfigMap} counter */
function row({ metadata: { name }, data }) {
  const button = Object.assign(document.createElement("button"), { textContent: name, onclick: () => vote(name) });
  const item = document.createElement("li");
  item.append(button, `: ${data.count}`);
  return item;
}

try {
  for await (const counters of client.follow()) document.querySelector("ul")?.replaceChildren(...counters.map(row));
} catch (error) {
  report(`The votes are no longer live. ${error}`);
}
