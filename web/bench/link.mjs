// A file server behind a slow connection, which all its responses share.

import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { mediaTypes, serveFiles } from "../test/browser.mjs";

const packet = 32 << 10;

/** With `gzip` it compresses what a CDN would: scripts, JSON and WebAssembly. Files are read and compressed only once. */
export function serveSlowly({ folders, pages, megabits, gzip }) {
  const files = new Map();
  let freeAt = 0;

  async function load(path) {
    const [prefix, folder] = Object.entries(folders).find(([prefix]) => path.startsWith(prefix));
    const content = await readFile(join(folder, path.slice(prefix.length)));
    const type = mediaTypes[extname(path)];
    if (!gzip || !type) return { content, headers: { "content-type": type ?? "application/octet-stream" } };
    return { content: gzipSync(content), headers: { "content-type": type, "content-encoding": "gzip" } };
  }

  async function handle({ url }, response) {
    const path = url.replace(/\?.*/, "");
    if (!files.has(path)) files.set(path, await load(path).catch(() => undefined));
    const file = files.get(path);
    if (!file) return false;
    response.writeHead(200, file.headers);
    freeAt = Math.max(freeAt, performance.now());
    for (let at = 0; at < file.content.length; at += packet) {
      const bytes = file.content.subarray(at, at + packet);
      freeAt += (bytes.length * 8) / (megabits * 1000);
      // A timer that fires late is made up for by the next packets.
      if (freeAt > performance.now()) await sleep(freeAt - performance.now());
      response.write(bytes);
    }
    return response.end();
  }
  return serveFiles({ folders, pages, handle });
}
