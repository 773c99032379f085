// What a project's tests ask of the package, in words that Jest and Vitest share.

const configMaps = "/api/v1/namespaces/default/configmaps";
const yaml = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata: {word: größe}\n`;
const labels = { app: "web" };
const deployment = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "web" },
  spec: {
    replicas: 2,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [{ name: "web", image: "nginx" }] } },
  },
};

/** `timers` is `jest` or `vi`. */
module.exports = ({ createCluster, StatusError }, { test, expect, afterEach, timers }) => {
  let cluster;
  const read = async (path) => (await cluster.fetch(path)).json();
  afterEach(async () => {
    await cluster?.close();
    timers.useRealTimers();
  });

  // First, so that the engine starts under them.
  test("controllers run, and requests time out, under fake timers", async () => {
    timers.useFakeTimers({ now: 0 });
    cluster = await createCluster({ controllers: "all", manifests: deployment });
    await cluster.settled();
    expect((await read("/apis/apps/v1/namespaces/default/deployments/web")).status.readyReplicas).toBe(2);
    expect(await (await cluster.fetch("/api/v1/secrets?watch=true&timeoutSeconds=1")).text()).toBe("");
    expect(timers.getTimerCount()).toBe(0);
  });

  test("kubectl runs, and a signal ends it, under fake timers", async () => {
    timers.useFakeTimers({ now: 0 });
    cluster = await createCluster({ controllers: "none" });
    const { stdout } = await cluster.run("kubectl apply -f a.yaml", { files: { "a.yaml": Buffer.from(yaml("a")) } });
    expect(stdout).toBe("configmap/a created\n");
    const stop = new AbortController();
    const watching = cluster.run("kubectl get configmaps -w", { signal: stop.signal });
    while (!(await cluster.requests()).some(({ verb }) => verb === "watch"));
    stop.abort();
    expect((await watching).exitCode).toBe(130);
    expect(timers.getTimerCount()).toBe(0);
  });

  test("apply and restore take the environment's own files and bytes", async () => {
    cluster = await createCluster({ controllers: "none", manifests: yaml("a") });
    const files = [new File([yaml("b")], "b.yaml"), new Blob([yaml("c")]), Buffer.from(yaml("d")), yaml("e")];
    expect((await cluster.apply(files)).map(({ data }) => data)).toStrictEqual(Array(4).fill({ word: "größe" }));
    expect(await cluster.apply(new Blob([yaml("f")]), { namespace: "kube-public" })).toMatchObject([
      { metadata: { name: "f", namespace: "kube-public" } },
    ]);
    const refused = cluster.apply(new File([yaml("Not_Valid")], 'a "bad" größe.yaml'));
    await expect(refused).rejects.toBeInstanceOf(StatusError);
    await expect(refused).rejects.toThrow('a "bad" größe.yaml: document 1');

    const snapshot = await cluster.snapshot();
    for (const form of [snapshot, new Blob([JSON.stringify(snapshot)])]) {
      await cluster.reset();
      await cluster.restore(form);
      expect((await read(configMaps)).items.map(({ metadata }) => metadata.name)).toEqual([..."abcde"]);
    }
  });

  test("fetch takes the environment's own signal and body, and gives OpenAPI", async () => {
    cluster = await createCluster({ controllers: "none" });
    const controller = new AbortController();
    const watch = await cluster.fetch(`${configMaps}?watch=true`, { signal: controller.signal });
    const body = new Blob([yaml("sent")], { type: "application/yaml" });
    expect((await cluster.fetch(configMaps, { method: "POST", body })).status).toBe(201);
    const reader = watch.body.getReader();
    expect(Buffer.from((await reader.read()).value).toString()).toContain('"name":"sent"');
    controller.abort();
    await expect(reader.read()).rejects.toMatchObject({ name: "AbortError" });
    expect((await read("/openapi/v3/apis/batch/v1")).components.schemas).toHaveProperty(["io.k8s.api.batch.v1.Job"]);
  });

  test("a port answers under fake timers", async () => {
    timers.useFakeTimers({ now: 0 });
    cluster = await createCluster({ controllers: "none" });
    const { url, token, certificate } = await cluster.listen();
    const options = { ca: certificate, headers: { authorization: `Bearer ${token}` } };
    const response = await new Promise((resolve, reject) => {
      require("node:https").get(url + configMaps, options, resolve).on("error", reject);
    });
    expect(response.resume().statusCode).toBe(200);
  });
};
