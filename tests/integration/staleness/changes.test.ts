/** What each kind of change makes `run` recompute, and what it reports. */
import { mkdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { duck, ingot, ingotOk, writeFiles } from "../../support/cli.js";
import { clockOn, dailySql, incremental, shop, writtenBy } from "../../support/shop.js";

const run = async (dir: string, ...flags: string[]) => writtenBy(await ingotOk(dir, "run", "--json", ...flags));
const nothing = { daily: "", trend: "" };

test("each change recomputes just the partitions that read it", async () => {
  const { dir, sql, expectRebuild } = await shop();
  await run(dir);
  const cases = [
    ["INSERT INTO orders VALUES (100, '2026-03-21', 1)", { daily: "03-21..03-22", trend: "03-21..03-24" }],
    ["INSERT INTO orders VALUES (101, '2026-03-05', 1)", { daily: "03-05..03-06", trend: "03-05..03-08" }],
    ["DELETE FROM orders WHERE d = '2026-03-10'", { daily: "03-10..03-11", trend: "03-10..03-13" }],
    // The day's count and maximum stay the same, so the change stops there.
    ["UPDATE orders SET amount = 0 WHERE id = 3", { daily: "03-02..03-03", trend: "" }],
    ["DROP TABLE daily", { daily: "03-01..03-10 03-11..03-22", trend: "" }],
    ["DELETE FROM trend WHERE d = '2026-03-15'", { daily: "", trend: "03-15..03-16" }],
    [
      "CREATE OR REPLACE TABLE trend AS SELECT d, n3 + (d = '2026-03-16')::INT AS n3 FROM trend",
      { daily: "", trend: "03-16..03-17" },
    ],
    ["CREATE OR REPLACE TABLE orders AS FROM orders ORDER BY id DESC", nothing],
  ] as const;
  for (const [change, written] of cases) {
    await sql(change);
    expect(await run(dir), change).toEqual(written);
    await expectRebuild();
  }
});

test("comments, layout and a deleted .ingot folder make nothing stale, and an edit does", async () => {
  const { dir } = await shop();
  await run(dir);
  rmSync(join(dir, ".ingot"), { recursive: true });
  writeFiles(dir, { "models/daily.sql": incremental(`-- Takings\n${dailySql.toLowerCase().replaceAll(" ", "\n ")};`) });
  expect(await run(dir)).toEqual(nothing);
  writeFiles(dir, { "models/daily.sql": incremental(dailySql.replace("GROUP", "WHERE id <> 0 GROUP")) });
  expect(await run(dir)).toEqual({ daily: "03-01..03-21", trend: "03-01..03-04" });
});

test("status and --dry-run name what is stale and why, and change nothing", async () => {
  const { dir, sql } = await shop();
  await run(dir);
  await sql("INSERT INTO orders VALUES (100, '2026-03-05', 1)");
  const { stdout } = await ingotOk(dir, "status");
  expect(stdout).toContain("[2026-03-05, 2026-03-06): orders changed");
  expect(stdout).toContain("[2026-03-05, 2026-03-08): daily is stale");
  const expected = { daily: "03-05..03-06", trend: "03-05..03-08" };
  expect(await run(dir, "--dry-run")).toEqual(expected);
  expect(await run(dir)).toEqual(expected);
  expect((await ingotOk(dir, "history", "--json")).json.runs).toHaveLength(2);
});

test("a window or a selection says what it left stale", async () => {
  const { dir, expectRebuild } = await shop();
  const windowed = await ingotOk(dir, "run", "--start", "2026-03-03", "--end", "2026-03-21", "--select", "daily");
  expect(windowed.stdout).toContain("Left stale: daily [2026-03-01, 2026-03-03)");
  expect(windowed.stdout).toContain("may now be stale: trend");
  expect(await run(dir)).toEqual({ daily: "03-01..03-03", trend: "03-01..03-23" });
  await expectRebuild();
});

test("--since-upstream prints each edge's dirty window and runs it", async () => {
  const { dir, sql, expectRebuild } = await shop();
  await run(dir);
  await sql("INSERT INTO orders VALUES (100, '2026-03-05', 1)");
  const landed = ["--since-upstream", "--source", "orders", "--landed", "2026-03-05..2026-03-06"];
  const { stdout } = await ingotOk(dir, "run", ...landed);
  expect(stdout).toContain("daily <- orders: [2026-03-05, 2026-03-06)");
  expect(stdout).toContain("trend <- daily: [2026-03-05, 2026-03-08)");
  await expectRebuild();
});

test("backbuild goes in chunks, with what its upstreams must hold, and resumes", async () => {
  const { dir, sql } = await shop({
    "models/daily.sql": incremental(dailySql.replace("max(amount)", "max(amount::TINYINT)")),
  });
  await sql("UPDATE orders SET amount = 999 WHERE id = 40");
  const backbuild = () => ingot(dir, "backbuild", "trend", "--start", "2026-03-03", "--end", "2026-03-21", "--json");
  expect((await backbuild()).json.models.map(({ status }) => status)).toEqual(["failed", "skipped"]);
  expect(await sql("SELECT count(*)::INT AS days FROM daily")).toEqual([{ days: 7 }]);
  await sql("UPDATE orders SET amount = 9 WHERE id = 40");
  const resumed = await backbuild();
  expect(writtenBy(resumed)).toEqual({ daily: "03-08..03-21", trend: "03-03..03-21" });
  expect(resumed.json.models[1].chunks).toHaveLength(3);
});

test("a change travels through an ordered model until a partition comes out the same", async () => {
  const record = `SELECT d, max(top) AS top FROM (SELECT d, top FROM daily UNION ALL SELECT d + 1, top - 1 FROM fading) GROUP BY d`;
  const { dir, sql } = await shop({ "models/fading.sql": incremental(record) });
  await run(dir);
  await sql("UPDATE orders SET amount = 15 WHERE id = 12");
  expect((await run(dir)).fading).toBe("03-05..03-09");
  expect(await sql("SELECT list(top ORDER BY d)[4:9] AS tops FROM fading")).toEqual([
    { tops: [12, 15, 14, 13, 12, 12] },
  ]);
});

test("a change in an input without a clock dirties every partition, unless it is to be ignored", async () => {
  const priced = "SELECT d, id, amount * rate AS price FROM orders, rates";
  const { dir, sql } = await shop({
    "models/priced.sql": incremental(priced),
    "models/frozen.sql": incremental(priced, "d", "day", "ignore_changes: [rates]"),
    "models/rates.yml": "name: main.rates\n",
  });
  await sql("CREATE TABLE rates AS SELECT 2 AS rate");
  await run(dir);
  await sql("UPDATE rates SET rate = 3");
  expect(await run(dir)).toEqual({ ...nothing, priced: "03-01..03-21", frozen: "" });
});

describe("signals that assume something", () => {
  test.each([
    ["mutation_profile: append_only", "UPDATE orders SET amount = 99 WHERE id = 57", "03-20..03-21"],
    ["changes_within: 3 days", "UPDATE orders SET amount = 99 WHERE d = '2026-03-05'", "03-05..03-06"],
  ])("%s misses what breaks it; verify and --rescan do not", async (declared, change, window) => {
    const { dir, sql, expectRebuild } = await shop({
      "models/orders.yml": `name: main.orders\n${clockOn("d")}\n${declared}\n`,
    });
    await run(dir);
    await sql("INSERT INTO orders VALUES (99, '2026-03-18', 1)");
    expect((await run(dir)).daily).toBe("03-18..03-19");
    await sql(change);
    expect(await run(dir)).toEqual(nothing);
    const verified = await ingot(dir, "verify");
    expect(verified.code).toBe(1);
    expect(verified.stdout).toContain(`2026-${window.slice(0, 5)}`);
    expect((await run(dir, "--rescan")).daily).toBe(window);
    await expectRebuild();
    await ingotOk(dir, "verify", "--repeat");
  });
});

test("files that are added, rewritten, touched or removed", async () => {
  const { dir } = await shop({ "models/orders.yml": `path: data/*.parquet\n${clockOn("d")}\n` });
  const path = (day: number) => join(dir, "data", `${day}.parquet`);
  const save = (day: number, rows: number) =>
    duck(
      ":memory:",
      `COPY (SELECT i AS id, DATE '2026-03-0${day}' AS d, 1 AS amount FROM range(${rows}) r(i)) TO '${path(day)}'`,
    );
  mkdirSync(join(dir, "data"));
  await save(1, 2);
  await save(5, 2);
  await run(dir);
  await save(3, 1);
  expect((await run(dir)).daily).toBe("03-03..03-04");
  await save(5, 4);
  expect((await run(dir)).daily).toBe("03-05..03-06");
  utimesSync(path(5), 0, statSync(path(5)).mtimeMs / 1000 + 60);
  expect(await run(dir)).toEqual(nothing);
  rmSync(path(1));
  expect((await run(dir)).daily).toBe("03-01..03-02");
  expect(await duck(join(dir, "dev.duckdb"), "SELECT list(n3::INT ORDER BY d) AS n3 FROM trend")).toEqual([
    { n3: [1, 5] },
  ]);
});

test.each([
  ["-1::HUGEINT", "0::HUGEINT"],
  ["[]::INT[]", "NULL"],
  ["INTERVAL 1 MONTH", "INTERVAL 30 DAY"],
  ["0.0::DOUBLE", "-(0.0::DOUBLE)"],
])("a value that changes from %s to %s is noticed, although DuckDB hashes both alike", async (before, after) => {
  const { dir, sql } = await shop({ "models/copied.sql": incremental("SELECT d, odd::VARCHAR AS odd FROM orders") }, 2);
  await sql(`CREATE OR REPLACE TABLE orders AS SELECT *, ${before} AS odd FROM orders`);
  await run(dir);
  // An UPDATE leaves alone a value that compares equal to the new one.
  await sql(
    `INSERT INTO orders SELECT * REPLACE (${after} AS odd) FROM orders WHERE id = 0; DELETE FROM orders WHERE rowid = 0`,
  );
  expect((await run(dir)).copied).toBe("03-01..03-02");
});

test("a row without a partition stops the run, and a stray year 9999 plans no gap", async () => {
  const { dir, sql, expectRebuild } = await shop();
  await sql("INSERT INTO orders VALUES (100, NULL, 1), (101, NULL, 1)");
  const refused = await ingot(dir, "run");
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining("d IS NOT NULL")]);
  await sql("UPDATE orders SET d = '9999-12-01' WHERE d IS NULL");
  expect((await ingotOk(dir, "run", "--json")).json.models[0].partitions_computed).toBe(21);
  await expectRebuild();
});
