/** Real processes that are killed, interrupted or started at once. */
import { setTimeout as sleep } from "node:timers/promises";
import { DuckDBInstance } from "@duckdb/node-api";
import { expect, test } from "vitest";
import { ingot, ingotOk, spawnIngot } from "../../support/cli.js";
import { incremental, shop } from "../../support/shop.js";

const endless = incremental(
  "SELECT d, count(*) AS n FROM orders, range(10_000_000_000) r(i) WHERE hash(i, id) = 1 GROUP BY d",
);

test("after kill -9 every partition is whole, old or new, and the next run finishes the job", async () => {
  const { dir, sql, expectRebuild } = await shop({ "models/copied.sql": incremental("FROM orders") }, 40);
  await ingotOk(dir, "run");
  await sql("UPDATE orders SET amount = amount + 100; INSERT INTO orders SELECT id + 1000, d, amount FROM orders");
  const renewed: number[] = [];
  for (const milliseconds of [0, 3, 7, 12, 20]) {
    const { child, done, waitFor } = await spawnIngot(dir, [
      "run",
      "--per-partition",
      "--verbose",
      "--select",
      "copied",
    ]);
    await waitFor("chunk 2/");
    await sleep(milliseconds);
    child.kill("SIGKILL");
    await done;
    const days = await sql(
      "SELECT count(*) || ' of ' || min(amount) || '-' || max(amount) AS rows FROM copied GROUP BY d",
    );
    const [old, fresh] = ["3 of 10-12", "6 of 110-112"].map(
      (whole) => days.filter(({ rows }) => rows === whole).length,
    );
    expect(old + fresh).toBe(40);
    renewed.push(fresh);
    if (old < 3) break;
  }
  expect(renewed[0]).toBeGreaterThan(0);
  const { json } = await ingotOk(dir, "run", "--json");
  expect(json.models.find(({ name }) => name === "copied").partitions_computed).toBe(40 - renewed.at(-1));
  await expectRebuild();
});

test("three runs started at once all succeed, and the work is done once", async () => {
  const { dir, expectRebuild } = await shop();
  const started = await Promise.all([1, 2, 3].map(() => spawnIngot(dir, ["run", "--json"])));
  const results = await Promise.all(started.map(({ done }) => done));
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(results.map(({ json }) => json.models[0].partitions_computed).sort()).toEqual([0, 0, 20]);
  await expectRebuild();
});

test("a second run says for whom it waits and times out; Ctrl-C rolls the first back", async () => {
  const { dir, sql } = await shop({ "models/slow.sql": endless });
  const first = await spawnIngot(dir, ["run", "--select", "daily", "slow"]);
  await first.waitFor("daily");
  const second = await ingot(dir, "run", "--lock-timeout", "1");
  expect(second.code).toBe(1);
  expect(second.stderr).toMatch(new RegExp(`ingot run.*${first.child.pid}`));
  first.child.kill("SIGINT");
  expect((await first.done).code).toBe(130);
  expect(await sql("SELECT table_name FROM duckdb_tables() WHERE table_name = 'slow'")).toEqual([]);
});

test("a database that another program holds gets a short message", async () => {
  const { dir, database } = await shop();
  const instance = await DuckDBInstance.create(database);
  try {
    const { code, stderr } = await (await spawnIngot(dir, ["run", "--quiet", "--lock-timeout", "1"])).done;
    expect(code).toBe(1);
    expect(stderr).toMatch(new RegExp(`dev.duckdb is in use by .*${process.pid}`));
    expect(stderr.trim().split("\n").length).toBeLessThanOrEqual(3);
  } finally {
    instance.closeSync();
  }
});
