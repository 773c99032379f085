// A browser that Playwright does not drive: its page does the work, and posts the result to /report as JSON.

import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { serveFiles } from "./browser.mjs";

/**
 * Serves the site with `pages`, and has `start(profile, url)` spawn a browser on a new profile. Gives the page's report
 * and the requests that the server saw. It fails if the browser ends, or `signal` aborts, before there is a report.
 */
export async function runUndriven({ pages, start, signal }) {
  const reports = new EventTarget();
  const server = await serveFiles({
    pages,
    async handle(request, response) {
      if (request.url !== "/report") return false;
      reports.dispatchEvent(new CustomEvent("report", { detail: await json(request) }));
      return response.end();
    },
  });
  const profile = await mkdtemp(join(tmpdir(), "kubepen-profile-"));
  let browser;
  let exited;
  try {
    browser = start(profile, server.url);
    exited = once(browser, "exit");
    const [{ detail }] = await Promise.race([
      once(reports, "report", { signal }),
      exited.then((status) => Promise.reject(new Error(`The browser ended with no report: ${status.join(" ")}`))),
    ]);
    return { report: detail, requests: server.requests };
  } finally {
    browser?.kill();
    await Promise.allSettled([exited, server.close()]);
    // The browser's last processes may still be writing.
    await rm(profile, { recursive: true, force: true, maxRetries: 10 });
  }
}
