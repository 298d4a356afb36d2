/** The examples, at a small scale, against SQL that DuckDB runs whole. */
import { execFileSync } from "node:child_process";
import { readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { copyExample, duck, editFile, ingot, ingotOk, repoRoot } from "../support/cli.js";

/** Runs the windows between these bounds, in an order that the seed decides. */
async function runShuffled(dir: string, bounds: readonly string[], seed: number): Promise<void> {
  const windows = bounds.slice(1).map((end, index) => ["--start", bounds[index], "--end", end]);
  const [order] = fc.sample(fc.shuffledSubarray(windows, { minLength: windows.length }), { seed, numRuns: 1 });
  expect(order).not.toEqual(windows);
  for (const window of order) await ingotOk(dir, "run", ...window);
}

/** Each table must have rows, and exactly those of its query. */
async function expectTables(dir: string, setup: string, expected: Record<string, string>): Promise<void> {
  const counts = Object.entries(expected).map(
    ([table, query]) => `SELECT '${table}' AS name, (SELECT count(*) > 0 FROM ${table}) AS filled,
      (SELECT count(*)::INT FROM (FROM ${table} EXCEPT ALL (${query}))) AS extra,
      (SELECT count(*)::INT FROM ((${query}) EXCEPT ALL FROM ${table})) AS missing`,
  );
  expect(await duck(join(dir, "dev.duckdb"), `${setup}; ${counts.join(" UNION ALL ")}`)).toEqual(
    Object.keys(expected).map((name) => ({ name, filled: true, extra: 0, missing: 0 })),
  );
}

describe("web analytics", () => {
  const dir = copyExample("web_analytics");
  const oracle = readFileSync(join(repoRoot, "tests/fixtures/examples/web_analytics.sql"), "utf8");
  const tables = [
    ...[
      "events_parsed",
      "sessions",
      "sessions_chained",
      "events_enriched",
      "events_enriched_dual",
      "device_user_edges",
    ].map((name) => ["silver", name]),
    ...[
      "identity_forward_only",
      "identity_backward_fill",
      "identity_connected_components",
      "eventstream_with_identity",
    ].map((name) => ["gold", name]),
  ];
  const expectRebuild = () =>
    expectTables(
      dir,
      `SET VARIABLE root = '${dir}'; ${oracle}`,
      Object.fromEntries(tables.map(([layer, name]) => [`${layer}_${name}`, `FROM ${name}`])),
    );

  beforeAll(async () => {
    // Few devices and whole ten-minute steps, so that sessions cross midnight, gaps are exactly 30 minutes and times tie.
    const steps = Array.from({ length: 144 }, (_, index) => index * 600);
    editFile(dir, "datagen.yaml", (text) =>
      text
        .replace("num_rows: 1000000", "num_rows: 25000000")
        .replace("days: 60", "days: 10")
        .replace("pool_size: 100000", "pool_size: 30")
        .replace("{type: uniform_int, min: 0, max: 86400}", `{type: one_of, values: [${steps}]}`),
    );
    await ingotOk(dir, "datagen", "--scale-factor", "0.0002");
    await duck(
      ":memory:",
      `COPY (
         SELECT 1000000 + epoch(ts)::BIGINT AS event_id, 999 AS device_id, NULL::INT AS user_id, 0 AS seconds_in_day,
           ts::VARCHAR AS event_time, ts::VARCHAR AS arrival_time, NULL::VARCHAR AS utm_campaign,
           '{"platform": "web"}' AS payload, ts::DATE AS event_date
         FROM range(TIMESTAMP '2026-03-19', TIMESTAMP '2026-03-28', INTERVAL 29 MINUTE) AS r(ts)
       ) TO '${dir}/data/events' (FORMAT parquet, PARTITION_BY event_date, OVERWRITE_OR_IGNORE)`,
    );
  });

  test("derives each reach from the SQL", async () => {
    const { models } = (await ingotOk(dir, "explain", "--json")).json;
    const reach = (model: string, input: string) => models[model].incremental.source_bounds[input];
    expect(reach("silver.sessions", "silver.events_parsed")).toMatchObject({ before: "P2D", after: "P1D" });
    expect(reach("silver.sessions_chained", "silver.events_parsed")).toMatchObject({ before: "P0D", after: "P1D" });
    expect(reach("silver.events_enriched", "silver.sessions")).toMatchObject({
      before: "P1D",
      after: expect.stringMatching(/^P[01]D$/),
    });
  });

  test("windows in shuffled order equal the whole query", async () => {
    await runShuffled(dir, ["2026-03-19", "2026-03-22", "2026-03-23", "2026-03-27", "2026-03-29"], 3);
    await expectRebuild();
    const counts = `SELECT (SELECT count(*)::INT FROM silver_sessions WHERE device_id = 999) AS sessions,
      (SELECT count(*)::INT FROM silver_sessions_chained WHERE device_id = 999) AS chained`;
    expect(await duck(join(dir, "dev.duckdb"), counts)).toEqual([{ sessions: 9, chained: 5 }]);
  });

  test("a one-day run reads four days of bronze, and rewrites the sessions of the day before", async () => {
    const day = ["--start", "2026-03-24", "--end", "2026-03-25", "--json"];
    const alone = async (model: string) => (await ingotOk(dir, "run", "--select", model, ...day)).json.models[0];
    expect((await alone("silver.events_parsed")).read).toEqual({ "bronze.raw_events": [["2026-03-21", "2026-03-25"]] });
    expect((await alone("silver.sessions")).written).toEqual([["2026-03-23", "2026-03-25"]]);
  });

  test("the dedup is refused until it is assumed or overridden", async () => {
    const [copy, path] = [copyExample("web_analytics"), "models/silver/events_parsed.sql"];
    const explain = () => ingot(copy, "explain", "silver.events_parsed", "--json");
    editFile(copy, path, (text) => text.replace(/^assume:\n.*$/m, "# none"));
    const { code, json } = await explain();
    expect([code, json.diagnostics]).toMatchObject([
      1,
      [{ code: "unbounded-window", file: path, help: expect.stringContaining("determines: {event_id: event_date}") }],
    ]);
    editFile(copy, path, (text) => text.replace("# none", "safety_overrides: {allow_window_functions: true}"));
    expect((await explain()).code).toBe(0);
  });

  test("a day that goes, and comes back late, is found with no flag", async () => {
    const [day, away] = [join(dir, "data/events/event_date=2026-03-23"), join(dir, "data/held-back")];
    renameSync(day, away);
    await ingotOk(dir, "run");
    await expectRebuild();
    renameSync(away, day);
    const { models } = (await ingotOk(dir, "build", "--json")).json;
    const computed = (model: string) => models.find(({ name }) => name === `silver.${model}`).partitions_computed;
    expect([computed("events_parsed"), computed("sessions")]).toEqual([1, 4]);
    expect(computed("events_enriched")).toBeLessThanOrEqual(6);
    await expectRebuild();
  });

  test("passes its eight tests", async () => {
    const { json } = await ingotOk(dir, "test", "--json");
    expect(json.tests.map(({ status }) => status)).toEqual(Array(8).fill("passed"));
  });
});

test("flights: windows in shuffled order equal the whole query", async () => {
  const dir = copyExample("flights");
  const data = join(repoRoot, "node_modules/vega-datasets/data");
  await duck(
    ":memory:",
    `COPY (FROM '${data}/flights-3m.parquet' WHERE hash(origin) % 40 = 0 OR abs(delay) > 600) TO '${dir}/few.parquet'`,
  );
  editFile(dir, "models/sources/flights.yml", (text) => text.replace(/^path: .*/m, "path: few.parquet"));
  await runShuffled(dir, ["2000-12-01", "2001-02-10", "2001-02-11", "2001-05-01", "2001-08-01"], 3);

  const setup = `CREATE TEMP TABLE flights AS SELECT *, date::DATE AS day FROM '${dir}/few.parquet'`;
  await expectTables(dir, setup, {
    staging_airport_days:
      "SELECT day, origin, count(*), count_if(delay >= 15), sum(delay), sum(distance) FROM flights GROUP BY ALL",
    marts_rolling_week: `SELECT d.day, origin, count(*), count_if(delay >= 15) / count(*), sum(delay) / count(*)
      FROM (SELECT DISTINCT day, origin FROM flights) d JOIN flights f USING (origin)
      WHERE d.day - f.day BETWEEN 0 AND 6 GROUP BY ALL`,
    marts_due_days: `SELECT due, origin, count(*), count_if(day > due), max(delay)
      FROM (SELECT *, (date - delay * INTERVAL 1 MINUTE)::DATE AS due FROM flights) GROUP BY ALL`,
    marts_state_months: `SELECT date_trunc('month', day)::DATE, state, count(DISTINCT origin), count(*), sum(distance),
        count_if(delay >= 15) / count(*)
      FROM flights LEFT JOIN '${data}/airports.csv' ON iata = origin GROUP BY ALL`,
  });
});

test("shop: a plain run follows a new day", async () => {
  const dir = copyExample("shop");
  const feed = (...args: string[]) => execFileSync(process.execPath, [join(dir, "feed.mjs"), ...args]);
  const lastDay = () => duck(join(dir, "dev.duckdb"), "SELECT max(last_order)::VARCHAR AS day FROM customer_360");
  feed("load", "0.002");
  expect((await ingotOk(dir, "build", "--json")).json.models).toHaveLength(24);
  expect(await lastDay()).toEqual([{ day: "2025-12-31" }]);

  feed("new day");
  await ingotOk(dir, "run");
  expect(await lastDay()).toEqual([{ day: "2026-01-01" }]);
  await ingotOk(dir, "verify");
});
