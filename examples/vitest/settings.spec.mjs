// Tests with the official JavaScript client. Each starts from cluster.yaml:
//
//     kubepen api -f cluster.yaml -- npx vitest run

import { once } from "node:events";
import { request } from "node:https";
import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
import { beforeEach, expect, test } from "vitest";

const config = new KubeConfig();
config.loadFromFile(process.env.KUBECONFIG);
const core = config.makeApiClient(CoreV1Api);
const settings = { namespace: "shop", name: "settings" };

beforeEach(async () => {
  const options = { method: "POST" };
  await config.applyToHTTPSOptions(options);
  const [response] = await once(
    request(`${config.getCurrentCluster().server}/_kubepen/reset`, options).end(),
    "response",
  );
  expect(response.resume().statusCode).toBe(200);
});

test.for(["blue", "green"])("a change to %s is stored, and a stale one is refused", async (colour) => {
  const before = await core.readNamespacedConfigMap(settings);
  expect(before.data).toEqual({ colour: "red" });

  await core.replaceNamespacedConfigMap({ ...settings, body: { ...before, data: { colour } } });
  expect((await core.readNamespacedConfigMap(settings)).data).toEqual({ colour });
  await expect(core.replaceNamespacedConfigMap({ ...settings, body: before })).rejects.toMatchObject({ code: 409 });
});
