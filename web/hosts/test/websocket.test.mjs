// The WebSockets of intercept(). Each conversation is held twice, and must go the same way: with Chromium's own
// WebSocket and a cluster on a port, and with the replacement and the cluster in the service worker.

import assert from "node:assert/strict";
import test, { after } from "node:test";
import { createCluster } from "../../../dist/kubepen.js";
import { openSite, patience, stopWorkers } from "../../test/browser.mjs";
import { configMap, configMaps, serveWithEmptyPage, start } from "./pages.mjs";

const pod = "/api/v1/namespaces/default/pods/talker";
const watch = `${configMaps}?watch=1&fieldSelector=metadata.name%3Dgiven`;
const exec = (script, query = "") =>
  `${pod}/exec?stdout=1&stderr=1&command=sh&command=-c&command=${encodeURIComponent(script)}${query}`;
const bearer = (token) => `base64url.bearer.authorization.k8s.io.${Buffer.from(token).toString("base64url")}`;
const [v4, v5] = ["v4.channel.k8s.io", "v5.channel.k8s.io"];

const container = { name: "main", image: "busybox", stdin: true };
const options = {
  controllers: "all",
  manifests: [
    configMap("given", { text: "é".repeat(40_000) }),
    {
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "talker" },
      spec: { containers: [{ ...container, command: ["sh", "-c", "echo started; while read x; do echo $x!; done"] }] },
    },
    // A request with no token is then the administrator's on the port, as it is in a page.
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRoleBinding",
      metadata: { name: "anyone" },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "User", name: "system:anonymous" }],
    },
  ],
};

/** Runs in the page. `talk` opens a socket, lets `act` use it, and gives all that happened until it closed. */
function defineTalk(base) {
  window.base = base;
  window.talk = async (path, protocols, act, Socket = WebSocket) => {
    const socket = new Socket(base + path, protocols);
    socket.binaryType = "arraybuffer";
    const seen = [];
    const next = (type) => new Promise((resolve) => socket.addEventListener(type, resolve, { once: true }));
    const thrown = (call) => {
      try {
        call();
      } catch (error) {
        return error.name;
      }
    };
    socket.onopen = () => seen.push(`open ${socket.protocol}`);
    socket.onerror = () => seen.push(`error in state ${socket.readyState}`);
    socket.onclose = ({ code, wasClean }) => seen.push(`close ${code} ${wasClean ? "clean" : "unclean"}`);
    socket.onmessage = ({ data }) => {
      if (data instanceof Blob) return seen.push("blob");
      if (typeof data !== "string") return seen.push(`bytes ${new TextDecoder().decode(data)}`);
      if (!data.startsWith("{")) return seen.push(`text ${data}`);
      const { type, object } = JSON.parse(data);
      seen.push(`${type} ${object.code ?? object.data.text.length}`);
    };
    await Promise.all([next("close"), act?.({ socket, seen, next, thrown })]);
    return seen;
  };
}

const closeAtFirstMessage = async ({ socket, next }) => {
  await next("message");
  socket.close();
};
const clean = "close 1000 clean";
const failed = ["error in state 3", "close 1006 unclean"];
const success = 'bytes \x03{"metadata":{},"status":"Success"}';

const conversations = {
  "a watch, with a token": {
    open: [watch, [bearer("admin"), "base64.binary.k8s.io"], closeAtFirstMessage],
    want: ["open base64.binary.k8s.io", "ADDED 40000", clean],
  },
  "a watch that times out": { open: [`${watch}-to-nobody&timeoutSeconds=1`], want: ["open ", clean] },
  "a wrong token": { open: [watch, [bearer("nope"), "base64.binary.k8s.io"]], want: failed },
  "a watch with two subprotocols": { open: [watch, ["one", "two"]], want: failed },
  "a watch that a fault expires": {
    open: [
      watch,
      [],
      async ({ next }) => {
        await next("message");
        await window.addFault({ action: "expire", resource: "configmaps" });
      },
    ],
    want: ["open ", "ADDED 40000", "ERROR 410", clean],
  },
  "a watch that a fault has waited for": {
    fault: { action: "expire", resource: "configmaps" },
    open: [`${watch}&resourceVersion=1`],
    want: ["open ", "ERROR 410", clean],
  },
  "a log as text": {
    open: [`${pod}/log?limitBytes=8`, "base64.binary.k8s.io"],
    want: ["open base64.binary.k8s.io", "text ", `text ${btoa("started\n")}`, clean],
  },
  "a log as Blobs": {
    open: [`${pod}/log?limitBytes=8`, "binary.k8s.io", ({ socket }) => Object.assign(socket, { binaryType: "blob" })],
    want: ["open binary.k8s.io", "blob", "blob", clean],
  },
  "a log with an unknown subprotocol": { open: [`${pod}/log`, v4], want: failed },
  "exec in version 1, which fails": {
    open: [exec("echo no >&2; exit 3"), "channel.k8s.io"],
    want: [
      "open channel.k8s.io",
      "bytes \x01",
      "bytes \x02no\n",
      "bytes \x03command terminated with non-zero exit code: command terminated with exit code 3",
      clean,
    ],
  },
  "exec in base64": {
    open: [
      exec("read x; echo $x", "&stdin=1"),
      "base64.channel.k8s.io",
      ({ socket, next }) => next("open").then(() => socket.send(`0${btoa("hi\n")}`)),
    ],
    want: ["open base64.channel.k8s.io", "text 1", `text 1${btoa("hi\n")}`, clean],
  },
  "exec in the first version that is known": {
    open: [exec("true"), ["base64.binary.k8s.io", v4, "channel.k8s.io"]],
    want: [`open ${v4}`, "bytes \x01", success, clean],
  },
  "exec in version 5, wherever it is offered, with each type of data in its order": {
    open: [
      exec('x=$(cat); echo "$x"', "&stdin=1"),
      [v4, v5],
      async ({ socket, seen, next }) => {
        await next("open");
        const reused = Uint8Array.of(9, 0, 99, 9);
        socket.send(new Blob(["\0a"]));
        socket.send(Uint8Array.of(0, 98).buffer);
        socket.send(reused.subarray(1, 3));
        reused[2] = 100;
        socket.send(new DataView(reused.buffer, 1, 2));
        socket.send("\0é");
        socket.send(Uint8Array.of(255, 0));
        seen.push(socket.bufferedAmount);
      },
    ],
    want: [`open ${v5}`, 13, "bytes \x01", "bytes \x01abcdé\n", success, clean],
  },
  "exec with messages of each length, and one larger than a request": {
    open: [
      exec("read x; echo $x", "&stdin=1"),
      v5,
      async ({ socket, next }) => {
        await next("open");
        for (const size of [0, 125, 126, 65_535, 65_536, 1_500_000]) socket.send(new Uint8Array(size).fill(9));
        socket.send("\0after\n");
      },
    ],
    want: [`open ${v5}`, "bytes \x01", "bytes \x01after\n", success, clean],
  },
  "exec with no subprotocol": { open: [exec("true")], want: failed },
  "exec in a Pod that is not there": { open: [exec("true").replace("talker", "nobody"), v4], want: failed },
  attach: {
    open: [
      `${pod}/attach?stdin=1&stdout=1`,
      v4,
      async ({ socket, next }) => {
        await next("message");
        socket.send("\0hello\n");
        await next("message");
        socket.close(4000, "enough");
      },
    ],
    want: [`open ${v4}`, "bytes \x01", "bytes \x01hello!\n", clean],
  },
  "closing before it is open": {
    open: [
      watch,
      [],
      ({ socket, seen, thrown }) => {
        seen.push(thrown(() => socket.send("")));
        socket.close();
        seen.push(socket.readyState);
      },
    ],
    want: ["InvalidStateError", 2, ...failed],
  },
  "no message after close(), and nothing sent": {
    open: [
      watch,
      [],
      async ({ socket, seen, next }) => {
        await next("open");
        socket.close();
        socket.send("lost");
        socket.close();
        await next("close");
        seen.push(socket.bufferedAmount);
      },
    ],
    want: ["open ", clean, 4],
  },
  "the interface": {
    open: [
      watch,
      [],
      async ({ socket, seen, next, thrown }) => {
        class Own extends WebSocket {
          close() {
            seen.push("own close");
            super.close();
          }
        }
        const { url, extensions, readyState, CLOSING } = socket;
        seen.push([`${socket}`, socket.constructor === WebSocket, socket instanceof WebSocket, socket instanceof Own]);
        seen.push([url.startsWith(window.base), extensions, readyState, CLOSING, WebSocket.OPEN, WebSocket.name]);
        const wrongUses = [
          () => socket.close(1001),
          () => socket.close(1000, "é".repeat(62)),
          () => new WebSocket(url, ["a", "a"]),
          () => new WebSocket(url, "a b"),
          () => new WebSocket(`${url}#`),
        ];
        seen.push(wrongUses.map(thrown));
        socket.binaryType = "unknown";
        socket.addEventListener("open", () => seen.push("listener"));
        socket.onopen = function () {
          seen.push(`handler ${this === socket} ${this.binaryType}`);
        };
        socket.onmessage = null;
        await next("open");
        for (let turns = 0; turns < 100; turns++) await null;
        const { origin, target } = await next("message");
        seen.push(origin === new URL(url).origin && target === socket);
        await window.talk(url.slice(window.base.length), [], ({ socket }) => socket.close(), Own);
        WebSocket.prototype.close.call(socket);
      },
    ],
    want: [
      ["[object WebSocket]", true, true, false],
      [true, "", 0, 2, 1, "WebSocket"],
      ["InvalidAccessError", "SyntaxError", "SyntaxError", "SyntaxError", "SyntaxError"],
      "handler true arraybuffer",
      "listener",
      true,
      "own close",
      clean,
    ],
  },
};

const site = await openSite(await serveWithEmptyPage());
const onPort = await createCluster(options);
after(() => onPort.close());
const port = await onPort.listen({ plainHttp: true, token: "admin" });
const socketBase = (url) => new URL(url).origin.replace("http", "ws");

function talk(page, path, protocols = [], act = undefined) {
  return page.evaluate(`talk(${JSON.stringify(path)}, ${JSON.stringify(protocols)}, ${act})`);
}

async function holdConversations(t, page) {
  for (const [name, { fault, open, want }] of Object.entries(conversations)) {
    await t.test(name, { timeout: patience }, async () => {
      if (fault) await page.evaluate((fault) => window.addFault(fault), fault);
      assert.deepEqual(await talk(page, ...open), want);
    });
  }
}

async function visitIntercepted(t, prefix, contextOptions) {
  const page = await site.visit(t, "empty.html", contextOptions);
  await page.evaluate("window.Native = WebSocket; null");
  const { shared } = await start(page, "intercept", { ...options, prefix, webSockets: true });
  await page.evaluate("window.addFault = cluster.addFault; cluster.settled()");
  await page.evaluate(defineTalk, socketBase(site.url) + (prefix ?? ""));
  return { page, shared };
}

test("the browser's WebSocket, to a port", async (t) => {
  const page = await site.visit(t, "empty.html");
  await onPort.settled();
  await page.exposeFunction("addFault", onPort.addFault);
  await page.evaluate(defineTalk, socketBase(port.url));
  await holdConversations(t, page);
});

test("the replacement, to the shared cluster under a prefix", async (t) => {
  const { page, shared } = await visitIntercepted(t, "/clusters/one");
  assert.ok(shared);
  await holdConversations(t, page);

  await t.test("leaves another server's WebSocket to the browser", async () => {
    await onPort.apply(configMap("elsewhere", { text: "far" }));
    await page.evaluate(defineTalk, socketBase(port.url));
    const seen = await talk(page, watch.replace("given", "elsewhere"), [], closeAtFirstMessage);
    assert.deepEqual(seen, ["open ", "ADDED 3", clean]);
    await page.evaluate(defineTalk, `${socketBase(site.url)}/clusters/one`);
  });

  await t.test("fails when the worker is stopped, and opens again", async () => {
    await page.exposeFunction("stopWorkers", () => stopWorkers(page));
    const seen = await talk(page, exec("cat", "&stdin=1"), v4, ({ next }) => next("message").then(window.stopWorkers));
    assert.deepEqual(seen, [`open ${v4}`, "bytes \x01", ...failed]);
    assert.deepEqual(await talk(page, watch, [], closeAtFirstMessage), ["open ", "ADDED 40000", clean]);
  });

  await t.test("fails when its handle is closed, which gives the page its WebSocket back", async () => {
    const seen = await talk(page, watch, [], ({ next }) => next("message").then(window.cluster.close));
    assert.deepEqual(seen, ["open ", "ADDED 40000", ...failed]);
    assert.ok(await page.evaluate(() => WebSocket === window.Native));
  });
});

test("the replacement, to the private cluster of a page that has no service worker", async (t) => {
  const { page, shared } = await visitIntercepted(t, undefined, { serviceWorkers: "block" });
  assert.equal(shared, false);
  const { open, want } = conversations["exec in base64"];
  assert.deepEqual(await talk(page, ...open), want);

  await t.test("leaves the site's own WebSocket under /api/v1 to the browser", async () => {
    assert.deepEqual(await talk(page, "/api/v1/chat"), failed);
    assert.ok(site.requests.includes("GET /api/v1/chat"));
  });
});
