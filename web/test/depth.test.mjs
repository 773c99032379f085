// The limits on nesting, in Chromium.

import { test } from "node:test";
import { openSite, serveFiles } from "./browser.mjs";
import { checkDepth } from "./depth.mjs";

const site = await openSite(await serveFiles({ pages: { "/blank.html": "<!doctype html><title>Limits</title>" } }));

test("the engine takes what is at a limit on nesting, and refuses what is past it", async (t) => {
  await checkDepth(await site.visit(t, "blank.html"));
});
