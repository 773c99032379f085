// Firefox, for `runUndriven`. Playwright drives only its own build.

import { execFileSync, spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { patience } from "./browser.mjs";

const find = "command -v firefox-esr || true";
const firefox = process.env.FIREFOX ?? execFileSync("sh", ["-c", find], { encoding: "utf8" }).trim();

const preferences = {
  // A new profile would otherwise look for updates and settings on the network.
  "network.dns.disabled": true,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "browser.shell.checkDefaultBrowser": false,
  "browser.aboutwelcome.enabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
};

/** The options of a test that needs it. */
export const inFirefox = {
  skip: !firefox && "there is no firefox-esr on the path, and no $FIREFOX",
  timeout: 5 * patience,
};

export function spawnFirefox(profile, args, further = {}) {
  const lines = Object.entries({ ...preferences, ...further }).map(
    ([name, value]) => `user_pref("${name}", ${value});`,
  );
  writeFileSync(join(profile, "user.js"), lines.join("\n"));
  const env = { ...process.env, HOME: profile };
  return spawn(firefox, ["--headless", "--no-remote", "--profile", profile, ...args], { stdio: "ignore", env });
}

export const startFirefox = (profile, url, further) => spawnFirefox(profile, [`${url}?controllers=none`], further);
