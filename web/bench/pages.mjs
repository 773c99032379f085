// The pages that the benchmark opens: Kubepen's, and the peers that it is measured beside.

const page = (script) => `<!doctype html><script type="module">${script}</script>`;

/** Each page with a script sets `ready` to the time from its navigation to its first answer. */
export const pages = {
  "/blank.html": "<!doctype html>",

  "/kubepen.html": page(`
    import { intercept } from "/kubepen.js";
    await intercept({ controllers: "none" });
    const spec = { containers: [{ name: "web", image: "nginx:1.27" }] };
    const response = await fetch("/api/v1/namespaces/default/pods", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ metadata: { generateName: "web-" }, spec }),
    });
    if (response.status === 201) window.ready = performance.now();`),

  "/pglite.html": page(`
    import { PGlite } from "/pglite/index.js";
    await new PGlite().query("select 1");
    window.ready = performance.now();`),

  "/floor/page.html": page(`
    await navigator.serviceWorker.register("sw.js");
    if (!navigator.serviceWorker.controller) {
      await new Promise((resolve) => navigator.serviceWorker.addEventListener("controllerchange", resolve));
    }
    window.ready = performance.now();`),

  // The least that any service worker must do: answer a read with a constant, and commit a write as one record.
  "/floor/sw.js": `
    const answer = (status) => new Response("x".repeat(2000), { status, headers: { "content-type": "application/json" } });
    const opening = indexedDB.open("floor");
    opening.onupgradeneeded = () => opening.result.createObjectStore("records", { autoIncrement: true });
    const opened = new Promise((resolve) => (opening.onsuccess = () => resolve(opening.result)));
    async function commit(request) {
      const record = await request.arrayBuffer();
      const transaction = (await opened).transaction("records", "readwrite");
      transaction.objectStore("records").put(record);
      await new Promise((resolve) => (transaction.oncomplete = resolve));
      return answer(201);
    }
    onactivate = (event) => event.waitUntil(clients.claim());
    onfetch = (event) => {
      const { request } = event;
      if (request.url.includes("/api/")) event.respondWith(request.method === "GET" ? answer(200) : commit(request));
    };`,
};
