import { defineConfig } from "vitest/config";

// A suite that needs more than Node is named for it: `x.spark.test.ts` needs Java, `x.native.test.ts` the Rust addon.
const suites = {
  spark: ["tests/support/spark-server.ts"],
  native: [],
  dbt: ["tests/support/real-dbt.ts"],
  servers: ["tests/support/servers.ts"],
  browser: [],
  install: [],
};
const shared = { testTimeout: 180_000, hookTimeout: 300_000, env: { DO_NOT_TRACK: "1" } };
const slow = { ...shared, testTimeout: 900_000 };

// Its leases and timeouts last seconds, so it waits until no other file keeps the server busy.
const sparkFailures = "tests/integration/spark-failures.spark.test.ts";

// These need only Node too. They play whole projects, and would double the time of `npm test`.
const long = [
  "scenarios-*",
  "staleness/{histories-*,queries,crashes}",
  "{examples,tutorial,field-reports,printed-sql,explain-places,tpc-by-key,reach-property,microbatch-zones,review-edits,names}",
].map((name) => `tests/integration/${name}.test.ts`);

export default defineConfig({
  test: {
    // The default leaves a core idle, which is half of a small machine.
    maxWorkers: "100%",
    projects: [
      {
        test: {
          ...shared,
          name: "local",
          include: ["{src,tests}/**/*.test.ts"],
          exclude: [...Object.keys(suites).map((name) => `**/*.${name}.test.ts`), ...long],
        },
      },
      { test: { ...shared, name: "long", include: long } },
      ...Object.entries(suites).map(([name, globalSetup]) => ({
        test: { ...slow, name, globalSetup, include: [`{src,tests}/**/*.${name}.test.ts`], exclude: [sparkFailures] },
      })),
      {
        test: {
          ...slow,
          name: "spark-failures",
          globalSetup: suites.spark,
          include: [sparkFailures],
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
