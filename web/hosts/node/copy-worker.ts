// The npm package's command, kubepen-sw. A service worker must come from the page's own origin, so it copies sw.js there.

import { messageOf } from "../errors.ts";
import { handleHeader } from "../routes.ts";
import { builtin } from "./builtins.ts";

const usage = `Usage: kubepen-sw DIR

Copies Kubepen's service worker to DIR/sw.js, for intercept(). DIR is the folder that your site serves at its root.
Run it again after each upgrade of the package.

Example: npx kubepen-sw public`;

function copyTo(folder: string): void {
  const { copyFileSync, existsSync, mkdirSync, readFileSync } = builtin("fs");
  const target = builtin("path").join(folder, "sw.js");
  if (existsSync(target) && !readFileSync(target, "utf8").includes(handleHeader)) {
    throw new Error(`${target} is another service worker, and was left as it is. A page can have only one.`);
  }
  mkdirSync(folder, { recursive: true });
  copyFileSync(builtin("url").fileURLToPath(new URL("../sw.js", import.meta.url).href), target);
  console.log(`Wrote ${target}`);
}

const process = builtin("process");
const [folder, ...rest] = process.argv.slice(2);
try {
  if (folder === "--help" || folder === "-h") console.log(usage);
  else if (!folder || folder.startsWith("-") || rest.length > 0) throw new Error(`give one folder.\n\n${usage}`);
  else copyTo(folder);
} catch (error) {
  console.error(`kubepen-sw: ${messageOf(error)}`);
  process.exitCode = 1;
}
