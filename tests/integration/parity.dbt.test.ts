/** ingot and real dbt run the same commands on two copies of a project, and must leave the same tables. */
import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { duck, ingotOk, repoRoot, tempProject } from "../support/cli.js";
import { dbt } from "../support/real-dbt.js";

function copyOf(folder) {
  const dir = tempProject();
  cpSync(join(repoRoot, folder), dir, {
    recursive: true,
    filter: (path) => !/\.duckdb$|[\\/](target|logs|\.ingot)$/.test(path),
  });
  return dir;
}

/** Each table's columns and sorted rows. A time of the run itself becomes its rank, and a hash of one is left out. */
async function tablesIn(dir, database) {
  const query = (sql) => duck(join(dir, database), `SET file_search_path = '${dir}'; ${sql}`);
  const listed = await query(`
    SELECT table_schema || '.' || table_name AS name, string_agg(column_name || ' ' || data_type || coalesce(' -- ' || COLUMN_COMMENT, ''), ', ' ORDER BY ordinal_position) AS columns
    FROM information_schema.columns WHERE NOT suffix(table_schema, '_ingot') GROUP BY ALL`);
  const today = new Date(Date.now() - 86_400_000).toISOString().slice(0, 10);
  const isRecent = (cell) =>
    /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$/.test(cell) && cell > today && !cell.startsWith("9999");
  const tables = {};
  for (const { name, columns } of listed) {
    const rows = await query(`SELECT COLUMNS(*)::VARCHAR FROM ${name}`);
    const isSnapshot = columns.includes("dbt_scd_id");
    const times = [...new Set(rows.flatMap(Object.values).filter((cell) => isSnapshot && isRecent(cell)))].sort();
    const steady = (row) =>
      Object.entries(row).map(([column, cell]) => {
        if (column === "dbt_scd_id" && times.includes(row.dbt_updated_at)) return "hash";
        return times.includes(cell) ? `run ${times.indexOf(cell)}` : cell;
      });
    tables[name] = { columns, rows: rows.map((row) => JSON.stringify(steady(row))).sort() };
  }
  return tables;
}

async function expectSameTables(theirs, ours, database, least) {
  const expected = await tablesIn(theirs, database);
  expect(Object.keys(expected).length).toBeGreaterThanOrEqual(least);
  expect(await tablesIn(ours, database)).toEqual(expected);
}

const both = (theirs, ours, ...args) => Promise.all([dbt(theirs, ...args), ingotOk(ours, ...args)]);

test("examples/dbt, over four builds", async () => {
  const [theirs, ours] = [copyOf("examples/dbt"), copyOf("examples/dbt")];
  for (const [day, ...flags] of [
    ["01"],
    ["02"],
    ["03", "--event-time-start", "2026-03-01", "--event-time-end", "2026-03-04"],
    ["03", "--full-refresh"],
  ]) {
    await both(theirs, ours, "build", "--vars", `{as_of: '2026-03-${day}'}`, ...flags);
    await expectSameTables(theirs, ours, "bikes.duckdb", 9);
  }
});

test("every strategy, helper and naming rule", async () => {
  const [theirs, ours] = [copyOf("tests/fixtures/dbt-features"), copyOf("tests/fixtures/dbt-features")];
  await dbt(theirs, "deps");
  await both(theirs, ours, "seed");
  const window = ["--event-time-start", "2026-03-01", "--event-time-end", "2026-03-04 12:00:00"];
  for (const [step, ...flags] of [["1"], ["2"], ["3"], ["2", "--full-refresh"]]) {
    await both(theirs, ours, "run", "--vars", `{step: ${step}}`, ...window, ...flags);
    await both(theirs, ours, "snapshot", "--vars", `{step: ${step}}`);
    await expectSameTables(theirs, ours, "features.duckdb", 35);
  }
});

test("plain tables that are kept by key, among hooks, comments and indexes", async () => {
  const model = (sql, config = "") => `{{ config(materialized='table', ${config}) }} ${sql}`;
  const files = {
    "dbt_project.yml": `name: kept
profile: kept
models: {+persist_docs: {relation: true, columns: true}}
on-run-start: "update raw.orders set amount = amount + 1 where id = 3"
on-run-end: "create index last_touch on main.touched (customer)"`,
    "profiles.yml": "kept: {target: dev, outputs: {dev: {type: duckdb, path: kept.duckdb}}}",
    "seeds/names.csv": "customer,name\n1,Ana\n",
    "models/all.yml": `sources: [{name: raw, tables: [{name: orders}]}]
models: [{name: totals, description: "What's spent", columns: [{name: spent, description: In cents}]}]`,
    "models/stg.sql": "select * from {{ source('raw', 'orders') }}",
    "models/totals.sql": model(
      "select customer, sum(amount) as spent, count(*), avg(amount) / 3 from {{ ref('stg') }} group by 1",
      "indexes=[{'columns': ['customer'], 'unique': true}]",
    ),
    "models/named.sql": model(
      "select * from {{ ref('totals') }} t left join {{ ref('names') }} n on t.customer = n.customer",
    ),
    "models/cut.sql": model("from {{ ref('totals') }}", "post_hook='delete from {{ this }} where customer > 4'"),
    "models/touched.sql": model("select customer, spent from {{ ref('cut') }}"),
  };
  const [theirs, ours] = [tempProject(files), tempProject(files)];
  const inBoth = (sql) => Promise.all([theirs, ours].map((dir) => duck(join(dir, "kept.duckdb"), sql)));
  await inBoth(
    "CREATE SCHEMA raw; CREATE TABLE raw.orders AS SELECT range AS id, range % 9 AS customer, range AS amount FROM range(90)",
  );
  await both(theirs, ours, "build");
  await inBoth("DELETE FROM raw.orders WHERE customer = 2; INSERT INTO raw.orders VALUES (99, NULL, 5)");
  const [, { json }] = await Promise.all([
    dbt(theirs, "build"),
    ingotOk(ours, "build", "--json", "--prefer-increments"),
  ]);
  expect(json.models.filter(({ method }) => method === "keys").map(({ name }) => name)).toEqual(["totals", "named"]);
  await expectSameTables(theirs, ours, "kept.duckdb", 7);
  const [expected, found] = await inBoth(
    `SELECT table_name, comment, index_count FROM duckdb_tables() WHERE schema_name = 'main' ORDER BY 1`,
  );
  expect(found).toEqual(expected);
});
