// WebKit, the engine of Safari, as WebKitGTK's MiniBrowser on a virtual screen.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { until } from "../browser.mjs";
import { capabilities, Tab } from "./tab.mjs";

export const name = "WebKit";
/** The programs that it needs, and their packages in Debian. */
export const programs = { WebKitWebDriver: "webkit2gtk-driver", Xvfb: "xvfb", ps: "procps" };

const paths = {
  NewWindow: "window/new",
  SwitchToWindow: "window",
  SetWindowRect: "window/rect",
  Navigate: "url",
  ExecuteScript: "execute/sync",
  ExecuteAsyncScript: "execute/async",
  PerformActions: "actions",
};

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

export async function launch(home, atEnd) {
  const screen = spawn("Xvfb", ["-displayfd", "1", "-screen", "0", "1400x1000x24"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  atEnd(() => screen.kill());
  const [display] = await once(screen.stdout, "data");
  const port = await freePort();
  const env = { ...process.env, HOME: home, DISPLAY: `:${Number(display)}` };
  // In a process group of its own, by which the browser's processes are found and ended.
  const driver = spawn("WebKitWebDriver", [`--port=${port}`], { env, stdio: "ignore", detached: true });
  atEnd(() => process.kill(-driver.pid, "SIGKILL"));

  async function post(path, parameters) {
    const response = await fetch(`http://127.0.0.1:${port}/${path}`, {
      method: "POST",
      body: JSON.stringify(parameters),
    });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`WebKit refused ${path}: ${value.error} ${value.message}`);
    return value;
  }
  await until("WebKit's driver listens", () => fetch(`http://127.0.0.1:${port}/status`).catch(() => false));
  const { sessionId } = await post("session", { capabilities: { alwaysMatch: capabilities } });

  const command = (name, parameters) => post(`session/${sessionId}/${paths[name]}`, parameters);

  return {
    async open(url) {
      // WebKit runs a worker in a tab's own process, unless that has shown another site.
      const tab = await Tab.open(command, url.replace("127.0.0.1", "localhost").replace(/[^/]*$/, "empty.html"));
      await tab.goto(url);
      return tab;
    },
    /** The most megabytes that any one of the browser's processes has had resident. */
    peakMemory() {
      const ids = execFileSync("pgrep", ["-g", `${driver.pid}`], { encoding: "utf8" }).match(/\d+/g);
      const peakOf = (id) => /^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${id}/status`, "utf8"))?.[1] ?? 0;
      return Math.round(Math.max(...ids.map(peakOf)) * 1.024e-3);
    },
    /** Kills the process that has a service worker's thread. */
    async endWorker() {
      const threads = () => execFileSync("ps", ["-eLo", "pgid=,pid=,comm="], { encoding: "utf8" });
      const thread = new RegExp(`^ *${driver.pid} +(\\d+) .*ServiceWorker`, "m");
      const [, id] = await until("a worker runs", () => thread.exec(threads()));
      process.kill(Number(id), "SIGKILL");
    },
  };
}
