/** The terminal, `--json` and the site all print an `Explanation`, so each place in one must be in a file of the user's. */
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { locate, nowhere, type Span } from "../../src/core/diagnostic.js";
import { type Explanation, explain } from "../../src/engine/commands/explain/explain.js";
import { openWorkspace } from "../../src/engine/commands/open.js";
import { copyExample, duck, ingotOk, repoRoot, tempProject, writeFiles } from "../support/cli.js";
import { keyedProject, keyedQueries } from "../support/key-grain.js";
import { caseFiles, casesIn, clocks, tables } from "../support/reach.js";

function placedIn({ increments, folding, diagnostics }: Explanation): { says: string; span?: Span | undefined }[] {
  const bands = increments?.bounds.flatMap((bound) => bound.bands) ?? [];
  return [
    ...bands.flatMap(({ before, after }) => [...before.clauses, ...after.clauses]),
    ...bands.flatMap(({ places }) => places.map((span) => ({ says: "a band", span }))),
    ...(increments?.lateness?.clauses ?? []),
    ...(increments?.assumptions ?? []),
    ...(folding?.parts.map(({ span }) => ({ says: "an aggregate", span })) ?? []),
    ...diagnostics.map(({ code, span }) => ({ says: code, span })),
  ];
}

async function expectPlaces(dir: string, atLeast: number): Promise<void> {
  const ws = await openWorkspace({ access: "read", projectDir: dir });
  const explanations = await explain(ws).finally(() => ws.close());
  const placed = explanations.flatMap((each) => placedIn(each).map((one) => ({ ...one, model: each.node.name })));
  const isWritten = (span: Span): boolean => {
    const { file, line, lineText } = locate(span);
    const path = join(dir, file);
    return file !== "" && existsSync(path) && readFileSync(path, "utf8").split("\n")[line - 1]?.trimEnd() === lineText;
  };
  expect(placed.filter(({ span = nowhere }) => !isWritten(span)).map(({ model, says }) => `${model}: ${says}`)).toEqual(
    [],
  );
  expect(placed.length).toBeGreaterThanOrEqual(atLeast);
}

test.each([
  ["web_analytics", []],
  ["flights", []],
  ["profiles", ["run"]],
  ["dbt", ["build"]],
  ["bruin", ["build", "--start-date", "2026-03-01", "--end-date", "2026-03-07"]],
])("examples/%s", async (name, build) => {
  const dir = copyExample(name);
  if (build.length > 0) await ingotOk(dir, ...build);
  await expectPlaces(dir, 1);
});

test("Profiles features", async () => {
  const dir = tempProject({ "ingot.yml": "targets: {dev: {type: duckdb, database: dev.duckdb}}" });
  cpSync(join(repoRoot, "tests/fixtures/profiles-shop"), dir, { recursive: true });
  await duck(
    join(dir, "dev.duckdb"),
    `CREATE TABLE orders (timestamp TIMESTAMP, user_id BIGINT, email VARCHAR, value INTEGER, country VARCHAR);
     CREATE TABLE visits (timestamp TIMESTAMP, device VARCHAR, user_id BIGINT)`,
  );
  await expectPlaces(dir, 10);
});

test.each([
  ["day", "day"],
  ["seen_at", "day"],
  ["seen_at", "hour"],
  ["seen_at", "month"],
])("key grain over %s, by %s", async (column, grain) => {
  const { dir } = await keyedProject(keyedQueries);
  writeFiles(dir, { "models/events.yml": `timeseries: {partition_column: ${column}, granularity: ${grain}}` });
  await expectPlaces(dir, 50);
});

const timeseries = ({ column, grain, eventTime }: { column: string; grain: string; eventTime?: string }) => ({
  timeseries: {
    partition_column: column,
    event_time_column: eventTime,
    ...(grain === "sunday-week" ? { granularity: "week", week_start: "sunday" } : { granularity: grain }),
  },
});

function modelOf(settings: object, given: string | undefined, sql: string): string {
  const { determines, fullScan, waivers = [], plausibleColumns = [] } = JSON.parse(given ?? "{}");
  const assumed = {
    assume: determines && { determines },
    allow_full_scan: fullScan,
    safety_overrides: Object.fromEntries(waivers.map((name: string) => [`allow_${name.replace("-", "_")}`, true])),
    columns: Object.fromEntries(plausibleColumns.map((name: string) => [name, { contract: "plausible" }])),
  };
  return `---\n${JSON.stringify({ refresh: "incremental", ...settings, ...assumed })}\n---\n${sql}`;
}

test.each(caseFiles)("the reach cases of %s, by partition and by key", async (file) => {
  const cases = casesIn(file).filter(({ sql }) => !/\bmodel\b/.test(sql));
  const models = cases.flatMap(({ sql, given, grain = "day", "event time": eventTime }, at) => [
    [
      `models/by_partition_${at}.sql`,
      modelOf({ grain: "partition", ...timeseries({ column: "p", grain, eventTime }) }, given, sql),
    ],
    [
      `models/by_key_${at}.sql`,
      modelOf({ grain: "key" }, given, `SELECT p, count(*) AS n FROM (\n${sql}\n) GROUP BY p`),
    ],
  ]);
  const sources = Object.entries(clocks).map(([name, clock]) => [
    `models/${name}.yml`,
    JSON.stringify(timeseries(clock)),
  ]);
  const dir = tempProject({
    "ingot.yml": "targets: {dev: {type: duckdb, database: dev.duckdb}}",
    ...Object.fromEntries([...sources, ...models]),
  });
  await duck(join(dir, "dev.duckdb"), tables(1, 1));
  await expectPlaces(dir, cases.length);
});

const handSet = {
  dbt: {
    files: {
      "dbt_project.yml": "name: shop\nprofile: shop",
      "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: dev.duckdb}}}",
    },
    model: (name: string, sql: string) => [
      `models/${name}.sql`,
      `{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='p', begin='2024-01-01', batch_size='day') }}\n${sql}`,
    ],
  },
  Bruin: {
    files: {
      ".bruin.yml": "environments: {default: {connections: {duckdb: [{name: local, path: dev.duckdb}]}}}",
      "pipeline.yml": "name: shop\ndefault_connections: {duckdb: local}",
    },
    model: (name: string, sql: string) => [
      `assets/${name}.sql`,
      `/* @bruin
name: main.${name}
type: duckdb.sql
materialization: {type: table, strategy: time_interval, incremental_key: p, time_granularity: date}
@bruin */
FROM (\n${sql}\n) WHERE p BETWEEN '{{ start_date }}' AND '{{ end_date }}'`,
    ],
  },
};

test.each(Object.entries(handSet))("the reach cases of measures.sql, with the windows of %s", async (_, tool) => {
  const models = casesIn("measures.sql").map(({ sql }, at) =>
    tool.model(`case_${at}`, sql.replaceAll(/^--.*\n/gm, "")),
  );
  const dir = tempProject({ ...tool.files, ...Object.fromEntries(models) });
  await duck(join(dir, "dev.duckdb"), tables(1, 1));
  await expectPlaces(dir, models.length);
});

test("what ingot derives is shown at what it is derived from", async () => {
  const { dir } = await keyedProject({ totals: "SELECT user_id, count(*) AS n\nFROM events GROUP BY user_id" });
  writeFiles(dir, {
    "models/events.yml": "timeseries: {partition_column: seen_at, granularity: day}",
    "models/ranks.sql": modelOf(
      { grain: "partition", ...timeseries({ column: "p", grain: "day" }) },
      undefined,
      "SELECT seen_at::DATE AS p, count(*) OVER (PARTITION BY year(seen_at), month(seen_at)) AS n FROM events",
    ),
  });
  const shown = async (model: string) => (await ingotOk(dir, "explain", model)).stdout;
  expect(await shown("totals")).toMatch(/totals.sql:6:6: for the partials, seen_at rounds down to the day\n +events\n/);
  expect(await shown("ranks")).toMatch(/ranks.sql:4:71: rounds down to the month\n +month\(seen_at\)\n/);
});
