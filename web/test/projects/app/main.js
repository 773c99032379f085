// Uses each file that a bundler has to find: the Worker, the engine and an OpenAPI document.

import { createCluster, intercept } from "kubepen";

async function run() {
  const own = await createCluster({ controllers: "none" });
  const { shared } = await intercept({ controllers: "none" });
  const answers = [await own.fetch("/openapi/v3/apis/batch/v1"), await fetch("/openapi/v3/apis/batch/v1")];
  return { shared, statuses: answers.map(({ status }) => status) };
}

window.outcome = run();
