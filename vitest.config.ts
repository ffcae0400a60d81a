import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/build.ts",
    testTimeout: 60_000,
    hookTimeout: 90_000,
    maxWorkers: 3,
    expect: { poll: { timeout: 20_000, interval: 25 } },
  },
});
