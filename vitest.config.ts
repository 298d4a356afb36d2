import { defineConfig } from "vitest/config";

// A suite that needs more than Node is named for it: `x.spark.test.ts` needs Java, `x.native.test.ts` the Rust addon.
const suites = { spark: ["tests/support/spark-server.ts"], native: [], dbt: [], browser: [], install: [] };
const shared = { testTimeout: 180_000, hookTimeout: 300_000, env: { DO_NOT_TRACK: "1" } };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...shared,
          name: "local",
          include: ["{src,tests}/**/*.test.ts"],
          exclude: Object.keys(suites).map((name) => `**/*.${name}.test.ts`),
        },
      },
      ...Object.entries(suites).map(([name, globalSetup]) => ({
        test: { ...shared, name, globalSetup, testTimeout: 900_000, include: [`{src,tests}/**/*.${name}.test.ts`] },
      })),
    ],
  },
});
