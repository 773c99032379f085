// Serves the built WebAssembly engine from Node on a loopback port, with no controllers, so that recorded scenarios can be
// replayed against it. It prints its address, and runs until it is ended.
//
//   node web/test/serve-engine.mjs PORT TOKEN

import { createCluster } from "kubepen";

const [port, token] = process.argv.slice(2);
if (!/^\d+$/.test(port) || !token) {
  console.error("Usage: node web/test/serve-engine.mjs PORT TOKEN");
  process.exit(2);
}
const cluster = await createCluster({ controllers: "none" });
console.log((await cluster.listen({ port: Number(port), token })).url);
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, cluster.close);
