/** Declares a test for each seed that scripts/histories.mjs asks for, or for a dozen. */
import { join } from "node:path";
import { test } from "vitest";
import { Session } from "../../../src/backends/embedded/session.js";
import { duckDbWarehouse, failing, type Warehouse } from "../warehouse.js";
import { connect } from "./oracle.js";
import { randomHistory } from "./random-history.js";
import { replay } from "./replay.js";

const first = Number(process.env.INGOT_HISTORY_SEED ?? 1);
const runs = Number(process.env.INGOT_HISTORY_RUNS ?? 12);

/** Attaching the file is several times cheaper than opening it. */
async function execute(dir: string, ...statements: string[]) {
  const connection = await connect();
  try {
    await connection.run(`ATTACH '${join(dir, "dev.duckdb")}' AS dev; USE dev`);
    return (await connection.runAndReadAll(statements.join(";\n"))).getRowsJson();
  } finally {
    await connection.run("USE memory; DETACH DATABASE IF EXISTS dev");
    connection.closeSync();
  }
}

export const quickWarehouse = (): Warehouse => ({
  ...duckDbWarehouse(),
  target: "{type: duckdb, database: dev.duckdb, settings: {threads: 1}}",
  execute,
  // Some statements reach the connection only through `call`, which is given no SQL.
  fail: (chosen) =>
    failing(Session.prototype, ["run", "texts", "call"], (sql) => chosen(typeof sql === "string" ? sql : "")),
});

/** Two test files share the seeds, so that two workers do. */
export function histories(parity: 0 | 1): void {
  const seeds = Array.from({ length: runs }, (_, offset) => first + offset).filter((seed) => seed % 2 === parity);
  for (const seed of seeds) {
    const advice = `Seed ${seed}. To replay it: npm run test:histories -- --seed ${seed} --runs 1 --keep`;
    test(`history ${seed} leaves every table equal to its rebuild`, () =>
      replay(quickWarehouse(), randomHistory(seed), advice));
  }
}
