/** Windows that are set by hand, in dbt and Bruin projects. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { duck, exceptAllBothWays, ingotOk, tempProject, writeFiles } from "../support/cli.js";

const tables = `
  CREATE TABLE orders AS SELECT i AS id, DATE '2026-04-01' + (i % 12)::INT AS day,
    TIMESTAMP '2026-04-01' + to_hours(5 * i) AS ts, DATE '2026-04-01' + (i % 12 + i % 5)::INT AS arrived, i AS n
  FROM range(60) AS r(i);
  CREATE TABLE refunds AS SELECT id, day + (id % 5)::INT AS refunded FROM orders`;

const inInterval = (day: string, days = 0) =>
  `${day} BETWEEN '{{ start_date | add_days(${-days}) }}' AND '{{ end_date }}'`;
const week = "sum(n) OVER (ORDER BY day RANGE BETWEEN INTERVAL 6 DAY PRECEDING AND CURRENT ROW) AS total";
const refunded = (orders: string, refunds: string) => `SELECT o.id, o.day, r.refunded FROM ${orders} AS o
  LEFT JOIN ${refunds} AS r ON r.id = o.id AND r.refunded BETWEEN o.day AND o.day + 3`;
const late = "day BETWEEN arrived - 2 AND arrived";

const asset = (sql: string, modifier = "0", key = "day", granularity = "date") => ({
  "assets/out.sql": `/* @bruin
name: main.out
type: duckdb.sql
materialization: {type: table, strategy: time_interval, incremental_key: ${key}, time_granularity: ${granularity}}
interval_modifiers: {start: "${modifier}"}
@bruin */
${sql}`,
});

async function projectWith(files: Record<string, string>): Promise<string> {
  const dir = tempProject(files);
  await duck(join(dir, "dev.duckdb"), tables);
  return dir;
}

const bruin = (files: Record<string, string>) =>
  projectWith({
    ".bruin.yml": "environments: {default: {connections: {duckdb: [{name: local, path: dev.duckdb}]}}}",
    "pipeline.yml": "name: shop\ndefault_connections: {duckdb: local}",
    ...files,
  });

const dbt = (sql: string, config: string) =>
  projectWith({
    "dbt_project.yml": "name: shop\nprofile: shop",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: dev.duckdb}}}",
    "models/sources.yml":
      "sources: [{name: main, tables: [{name: orders, config: {event_time: day}}, {name: refunds}]}]",
    "models/out.sql": `{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day',
      begin='2026-04-01', ${config}) }}\n${sql}`,
  });

async function findings(dir: string): Promise<string[]> {
  const { diagnostics } = (await ingotOk(dir, "explain", "--json")).json;
  return diagnostics.map(({ severity, code, message, help }) => `${severity} ${code}: ${message} ${help}`);
}

const matching = (patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

describe("Bruin's time_interval", () => {
  const session =
    "count(*) OVER (ORDER BY ts RANGE BETWEEN INTERVAL 30 MINUTE PRECEDING AND INTERVAL 2 HOUR FOLLOWING)";
  const sessions = `SELECT * FROM (SELECT ts, ${session} AS n FROM orders
    WHERE ts BETWEEN '{{ start_datetime | add_minutes(-30) }}' AND '{{ end_datetime | add_hours(2) }}')
    WHERE ts BETWEEN '{{ start_timestamp }}' AND '{{ end_timestamp }}'`;

  test.each([
    ["a plain filter", asset(`SELECT * FROM orders WHERE ${inInterval("day")} AND arrived < '2020-01-01'`), []],
    [
      "lateness",
      asset(`SELECT * FROM orders WHERE ${late} AND ${inInterval("day")}`, "-1d"),
      [/too-small.*start: -2d/s],
    ],
    ["lateness that is covered", asset(`SELECT * FROM orders WHERE ${late} AND ${inInterval("day")}`, "-2d"), []],
    [
      "a frame over filtered rows",
      asset(`WITH o AS (FROM orders) SELECT day, ${week} FROM o WHERE ${inInterval("day")}`, "-9d"),
      [/^warning read-too-narrow.*from 6 days before the interval's start/],
    ],
    [
      "a wider read, with its extra rows kept",
      asset(`SELECT day, ${week} FROM orders WHERE ${inInterval("day", 6)}`),
      [/window-too-small.*up to 6 days before/],
    ],
    [
      "a wider read, with its extra rows dropped",
      asset(`FROM (SELECT day, ${week} FROM orders WHERE ${inInterval("day", 6)}) WHERE ${inInterval("day")}`),
      [],
    ],
    [
      "the same with QUALIFY",
      asset(`SELECT day, ${week} FROM orders WHERE ${inInterval("day", 6)} QUALIFY ${inInterval("day")}`),
      [],
    ],
    [
      "a timestamp that is compared with the end date",
      asset(`SELECT ts::DATE AS day FROM orders WHERE ${inInterval("ts")}`),
      [/read-too-narrow.*until 23 hours before the interval's end/],
    ],
    ["hours", asset(sessions, "-1h", "ts", "timestamp"), [/too-small.*start: -2h/s]],
    ["hours that are covered", asset(sessions, "-2h", "ts", "timestamp"), []],
    [
      "a running total",
      asset(`SELECT day, sum(n) OVER (ORDER BY day) AS n FROM orders WHERE ${inInterval("day")}`),
      [/^warning unbounded-window.*No interval modifier is enough/s],
    ],
    ["an input that is not there", asset("SELECT * FROM absent"), [/^warning unknown-table.*were not checked/]],
  ])("%s", async (_, files, expected) => {
    expect(await findings(await bruin(files))).toEqual(matching(expected));
  });

  test("--show-sql takes the period for the interval", async () => {
    const dir = await bruin(asset(`SELECT * FROM orders WHERE ${inInterval("day")}`));
    const { stdout } = await ingotOk(dir, "explain", "main.out", "--show-sql", "--period", "2026-04-03..2026-04-05");
    const database = join(dir, "dev.duckdb");
    await duck(database, stdout);
    expect(await exceptAllBothWays(database, "FROM out", "FROM orders WHERE day(day) IN (3, 4)")).toEqual([]);
  });

  test("the modifier that it names is the smallest under which daily runs equal the whole query", async () => {
    const sql = `${refunded("orders", "refunds")} WHERE ${inInterval("o.day")}`;
    const dir = await bruin(asset(sql));
    const database = join(dir, "dev.duckdb");
    const days = Number(/start: -(\d+)d/.exec((await findings(dir)).join())?.[1]);
    const differences = async (modifier: number) => {
      writeFiles(dir, asset(sql, `-${modifier}d`));
      await duck(database, "CREATE TABLE held AS FROM refunds; DELETE FROM refunds WHERE refunded >= '2026-04-10'");
      await ingotOk(dir, "run", "--full-refresh", "--start-date", "2026-04-01", "--end-date", "2026-04-09");
      await duck(database, "DROP TABLE refunds; ALTER TABLE held RENAME TO refunds");
      await ingotOk(dir, "run", "--apply-interval-modifiers", "--start-date", "2026-04-10", "--end-date", "2026-04-12");
      return exceptAllBothWays(database, "FROM out", refunded("orders", "refunds"));
    };
    expect(await differences(days - 1)).not.toEqual([]);
    expect(await differences(days)).toEqual([]);
    expect(await findings(dir)).toEqual([]);
  });
});

describe("dbt's microbatch", () => {
  const [orders, refunds] = ["orders", "refunds"].map((name) => `{{ source('main', '${name}') }}`);
  const unfiltered = "{{ source('main', 'orders').render() }}";

  test.each([
    ["a plain query", `SELECT * FROM ${orders}`, "batch_size='day'", []],
    ["lateness", `SELECT * FROM ${orders} WHERE ${late}`, "batch_size='day'", [/lookback of 1.*needs 2.*lookback=2/s]],
    ["a join that looks ahead", refunded(orders, refunds), "batch_size='day', lookback=2", [/lookback=3/]],
    ["a lookback that is enough", refunded(orders, refunds), "batch_size='day', lookback=3", []],
    ["months", refunded(orders, refunds), "batch_size='month', lookback=0", [/lookback=1/]],
    [
      "a frame over a filtered parent",
      `SELECT day, ${week} FROM ${orders}`,
      "batch_size='day', lookback=9",
      [/read-too-narrow.*from 6 days before the batch's start.*render\(\)/s],
    ],
    ["a frame over a parent that opts out", `SELECT day, ${week} FROM ${unfiltered}`, "batch_size='day'", []],
  ])("%s", async (_, sql, config, expected) => {
    expect(await findings(await dbt(sql, config))).toEqual(matching(expected));
  });

  test("the reach is shown as for any model, with the line of the template", async () => {
    const dir = await dbt(refunded(orders, refunds), "batch_size='day'");
    const { models, diagnostics } = (await ingotOk(dir, "explain", "out", "--json")).json;
    expect(models.out).toMatchObject({
      lookback: { set: "P1D", needed: "P3D" },
      incremental: { source_bounds: { "main.refunds": { partition_col: "refunded", before: "P0D", after: "P3D" } } },
    });
    expect(diagnostics).toMatchObject([{ code: "lookback-too-small", file: "models/out.sql", line: 4 }]);
  });
});
