require("./cases.cjs")(require("kubepen"), { test, expect, afterEach, timers: jest });
