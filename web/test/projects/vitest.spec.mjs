import * as kubepen from "kubepen";
import { afterEach, expect, test, vi } from "vitest";
import cases from "./cases.cjs";

cases(kubepen, { test, expect, afterEach, timers: vi });
