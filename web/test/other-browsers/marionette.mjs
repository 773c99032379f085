// Firefox, driven through Marionette, its own carrier of WebDriver's commands.

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { until } from "../browser.mjs";
import { spawnFirefox } from "../firefox.mjs";
import { capabilities, Tab } from "./tab.mjs";

export const name = "Firefox";
/** The programs that it needs, and their packages in Debian. */
export const programs = { [process.env.FIREFOX ?? "firefox-esr"]: "firefox-esr" };

/** A message is its length in bytes, a colon, and JSON. */
async function* messagesOf(socket) {
  let unread = Buffer.alloc(0);
  for await (const chunk of socket) {
    unread = Buffer.concat([unread, chunk]);
    for (let colon = unread.indexOf(":"); colon > 0; colon = unread.indexOf(":")) {
      const end = colon + 1 + Number(unread.subarray(0, colon));
      if (unread.length < end) break;
      yield JSON.parse(unread.subarray(colon + 1, end));
      unread = unread.subarray(end);
    }
  }
  throw new Error("Firefox has ended.");
}

/** Runs with the browser's own rights. */
const terminateWorker = `const registrations = Cc["@mozilla.org/serviceworkers/manager;1"]
  .getService(Ci.nsIServiceWorkerManager).getAllRegistrations();
  return registrations.queryElementAt(0, Ci.nsIServiceWorkerRegistrationInfo).activeWorker.terminateWorker();`;

export async function launch(home, atEnd) {
  const firefox = spawnFirefox(home, ["--marionette", "--remote-allow-system-access"], { "marionette.port": 0 });
  const exited = once(firefox, "exit");
  atEnd(() => firefox.kill() && exited);
  const port = await until("Firefox listens", () =>
    readFile(join(home, "MarionetteActivePort"), "utf8").catch(() => ""),
  );
  const socket = connect(Number(port), "127.0.0.1");
  atEnd(() => socket.destroy());
  const messages = messagesOf(socket);
  await messages.next();

  async function send(name, parameters) {
    const text = JSON.stringify([0, 0, name, parameters]);
    socket.write(`${Buffer.byteLength(text)}:${text}`);
    const [, , error, result] = (await messages.next()).value;
    if (error) throw new Error(`Firefox refused ${name}: ${error.error} ${error.message}`);
    return result && "value" in result ? result.value : result;
  }
  const command = (name, parameters) => send(`WebDriver:${name}`, parameters);
  await command("NewSession", capabilities);

  return {
    open: (url) => Tab.open(command, url),
    /** Has Firefox end the worker at once, as it ends one that runs too long. */
    async endWorker() {
      await send("Marionette:SetContext", { value: "chrome" });
      await command("ExecuteScript", { script: terminateWorker });
      await send("Marionette:SetContext", { value: "content" });
    },
  };
}
