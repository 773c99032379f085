# The code that the page starts with, and that of each step of the tour, by the name that the step gives.
first: |
  // Keeps an upper-case copy of a labelled ConfigMap. Try:
  //   kubectl create cm hello --from-literal=greeting=hi
  //   kubectl label cm hello shout=yes
  const ConfigMap = { apiVersion: "v1", kind: "ConfigMap" };

  controller({
    name: "shouter",
    for: ConfigMap,
    owns: [ConfigMap],
    async reconcile(key) {
      const source = await client.get(ConfigMap, key)
        .catch(ignoreNotFound);
      if (!source?.metadata.labels?.shout) return;

      const data = {};
      for (const [name, text] of Object.entries(source.data ?? {})) {
        data[name] = text.toUpperCase();
      }
      const metadata = {
        namespace: key.namespace,
        name: `${key.name}-loud`,
        ownerReferences: [ownerReference(source)],
      };
      await client.apply({ ...ConfigMap, metadata, data }, { force: true });
      console.log("copied", data);
    },
  });
pages: |
  const apiVersion = "tour.example.com/v1";
  const Site = { apiVersion, kind: "Site" };
  const ConfigMap = { apiVersion: "v1", kind: "ConfigMap" };

  controller({
    name: "site-controller",
    for: Site,
    owns: [ConfigMap],
    async reconcile(key) {
      const site = await client.get(Site, key)
        .catch(ignoreNotFound);
      if (!site) return;

      const { title } = site.spec;
      const ownerReferences = [ownerReference(site)];
      await client.apply({
        ...ConfigMap,
        metadata: { ...key, ownerReferences },
        data: { "index.html": `<h1>${title}</h1>` },
      }, { force: true });

      site.status = { published: title };
      await client.updateStatus(site);
    },
  });
finalizer: |
  const apiVersion = "tour.example.com/v1";
  const Site = { apiVersion, kind: "Site" };
  const ConfigMap = { apiVersion: "v1", kind: "ConfigMap" };
  const finalizer = "tour.example.com/dns";

  controller({
    name: "site-controller",
    for: Site,
    owns: [ConfigMap],
    async reconcile(key) {
      let site = await client.get(Site, key)
        .catch(ignoreNotFound);
      if (!site) return;
      const finalizers = site.metadata.finalizers ?? [];
      const record = {
        ...ConfigMap,
        metadata: { namespace: "kube-public", name: `${key.name}.${key.namespace}` },
      };

      if (site.metadata.deletionTimestamp) {
        await client.delete(record).catch(ignoreNotFound);
        console.log("removed the record of", key.name);
        site.metadata.finalizers = finalizers.filter((name) => name !== finalizer);
        await client.update(site);
        return;
      }
      // The finalizer comes first, so that no record is ever left behind.
      if (!finalizers.includes(finalizer)) {
        site.metadata.finalizers = [...finalizers, finalizer];
        site = await client.update(site);
      }
      const host = `${key.name}.example.com`;
      await client.apply({ ...record, data: { host } }, { force: true });

      const { title } = site.spec;
      const ownerReferences = [ownerReference(site)];
      await client.apply({
        ...ConfigMap,
        metadata: { ...key, ownerReferences },
        data: { "index.html": `<h1>${title}</h1>` },
      }, { force: true });

      site.status = { published: title, host };
      await client.updateStatus(site);
    },
  });
