/** What is printed is what runs: the statements of a dry run, in a fresh connection to a copy, against the real run. */
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { duck, editFile, ingot, ingotOk, tempProject, writeFiles } from "../support/cli.js";
import { clockOn, incremental, shop } from "../support/shop.js";

/** Columns that hold the time of the run. */
const stamps = /^(_valid_from|_valid_until|dbt_.*|.*_at)$/;

async function tablesIn(database: string) {
  const columns = await duck(
    database,
    `SELECT format('"{}"."{}"', table_schema, table_name) AS name, any_value(table_type) AS kind,
       list(column_name ORDER BY ordinal_position) AS names, list(data_type ORDER BY ordinal_position) AS types
     FROM information_schema.columns JOIN information_schema.tables USING (table_catalog, table_schema, table_name)
     WHERE table_schema <> '_ingot' GROUP BY 1 ORDER BY 1`,
  );
  const rowsOf = ({ name, names }) =>
    `(SELECT list(r ORDER BY r) FROM (SELECT [${names.filter((each) => !stamps.test(each)).map((each) => `"${each}"::VARCHAR`)}] AS r FROM ${name}))`;
  const [{ rows }] = await duck(database, `SELECT [${columns.map(rowsOf)}] AS rows`);
  return columns.map((table, at) => ({ ...table, rows: rows[at] }));
}

async function expectPrintedAsRun(dir: string, database: string, ...flags: string[]): Promise<string> {
  const before = existsSync(database) ? readFileSync(database) : undefined;
  const { stdout, stderr } = await ingotOk(dir, "run", "--dry-run", "--show-sql", ...flags);
  expect(stderr).not.toContain("not-printed");
  if (before) expect(before.equals(readFileSync(database))).toBe(true);
  const copy = join(tempProject(), basename(database));
  if (before) copyFileSync(database, copy);
  await duck(copy, `SET TimeZone = 'Asia/Tokyo';\n${stdout}`);
  await ingotOk(dir, "run", ...flags);
  expect(await tablesIn(copy)).toEqual(await tablesIn(database));
  return stdout;
}

const model = (frontmatter: string, sql: string) => `---\n${frontmatter}\n---\n${sql}\n`;

const everyKind = {
  "seeds/bands.csv": "amount,band\n10,low\n11,it's mid\n12,high\n",
  "models/banded.sql": model(
    `materialization: table\n${clockOn("d")}`,
    "SELECT d, id, band, n3 FROM orders JOIN seeds.bands USING (amount) JOIN trend USING (d)",
  ),
  "models/recent.sql": model(`materialization: view\n${clockOn("d")}`, "SELECT * FROM banded WHERE id % 7 <> 0"),
  "models/by_band.sql": incremental("SELECT d, band, count(*) AS n FROM recent GROUP BY ALL"),
  "models/stock.sql": incremental(
    "SELECT d, sum(n)::INT AS n FROM (SELECT d, n3 AS n FROM trend UNION ALL SELECT d + 1, n // 2 FROM stock) GROUP BY d",
  ),
  "models/totals.sql": model(
    "refresh: incremental\ngrain: key",
    "SELECT band, max(n) AS most, avg(n) AS mean FROM by_band GROUP BY band",
  ),
  "models/inlined.sql": model("materialization: ephemeral", "SELECT band, most FROM totals"),
  "models/plain.sql": "SELECT * FROM inlined",
  "models/merged.sql": model("refresh: incremental\nstrategy: merge\nunique_key: [band]", "FROM plain"),
  "models/versions.sql": model("refresh: incremental\nstrategy: scd2\nunique_key: [band]", "FROM merged"),
  "models/wide.sql": model("materialization: table", "PIVOT by_band ON band USING sum(n)"),
};

test("every kind of native model, from the first build through changes and edits", async () => {
  const { dir, database, sql } = await shop(everyKind, 8);
  await expectPrintedAsRun(dir, database);
  await sql("INSERT INTO orders VALUES (100, '2026-03-09', 10), (101, '2026-03-09', 10)");
  await expectPrintedAsRun(dir, database);
  await sql("DELETE FROM orders WHERE d >= '2026-03-08'; UPDATE orders SET amount = 12 WHERE id = 3");
  expect(await expectPrintedAsRun(dir, database)).toContain("-- A run leaves out");

  writeFiles(dir, { "seeds/bands.csv": "amount,band\n10,low\n11,low\n12,top\n" });
  editFile(dir, "models/daily.sql", (text) => text.replace("SELECT d,", "SELECT d, min(amount) AS least,"));
  editFile(dir, "models/plain.sql", (text) => model("materialization: table", text));
  await expectPrintedAsRun(dir, database);
  editFile(dir, "models/totals.sql", (text) =>
    text.replace("refresh: incremental\ngrain: key", "materialization: view"),
  );
  await expectPrintedAsRun(dir, database, "--full-refresh", "--batch-size", "3");
});

test("a model that reads another through a view of the database", async () => {
  const { dir, database, sql } = await shop();
  await ingotOk(dir, "run");
  await sql("CREATE VIEW through AS FROM daily");
  writeFiles(dir, { "models/beyond.sql": model("materialization: table", "SELECT sum(n) AS n FROM main.through") });
  await ingotOk(dir, "run");
  await sql("DELETE FROM orders WHERE id = 1");
  await expectPrintedAsRun(dir, database);
});

test("a new environment starts with its copies of production", async () => {
  const merged = (sql: string) => model("refresh: incremental\nstrategy: merge\nunique_key: [id]", sql);
  const { dir, database, sql } = await shop({ "models/merged.sql": merged("SELECT id, amount FROM orders") });
  await ingotOk(dir, "run");
  await sql("DELETE FROM orders WHERE id < 5");
  writeFiles(dir, { "models/merged.sql": merged("SELECT id, amount + 1 AS amount FROM orders") });
  editFile(dir, "models/daily.sql", (text) => text.replace("max(", "min("));
  await expectPrintedAsRun(dir, database, "--env", "trial");
});

test("a selection that reads through a view which it leaves out", async () => {
  const { dir, database, sql } = await shop({
    "models/shown.sql": model(`materialization: view\n${clockOn("d")}`, "FROM daily"),
    "models/copied.sql": incremental("FROM shown"),
  });
  await ingotOk(dir, "run");
  await sql("INSERT INTO orders VALUES (100, '2026-04-09', 10)");
  await expectPrintedAsRun(dir, database, "--select", "daily", "copied");
});

test("a run with nothing to do prints no write", async () => {
  const { dir } = await shop();
  await ingotOk(dir, "run");
  const { stdout } = await ingotOk(dir, "run", "--dry-run", "--show-sql");
  expect(stdout.split("\n").filter((line) => !/^(--|SET |$)/.test(line))).toEqual([]);
  expect((await ingot(dir, "run", "--show-sql")).code).toBe(2);
});

test("the target's settings are among the statements", async () => {
  const { dir, database } = await shop({
    "ingot.yml": "targets:\n  dev: {type: duckdb, database: dev.duckdb, settings: {default_collation: nocase}}\n",
    "models/names.sql": model(
      "materialization: table",
      "SELECT count(DISTINCT x) AS n FROM (VALUES ('a'), ('A')) AS t(x)",
    ),
  });
  await expectPrintedAsRun(dir, database);
});

test("explain, a dry run and a run agree on a key-grain model", async () => {
  const totals = model("refresh: incremental\ngrain: key", "SELECT amount, count(*) AS n FROM orders GROUP BY amount");
  const { dir, database, sql } = await shop({ "models/totals.sql": totals });
  await ingotOk(dir, "run");
  await sql("INSERT INTO orders VALUES (100, '2026-03-05', 99)");
  const { triggers } = (
    await ingotOk(dir, "explain", "totals", "--show-sql", "--period", "2026-03-05..2026-03-06", "--json")
  ).json;
  const { models } = (await ingotOk(dir, "run", "--select", "totals", "--dry-run", "--show-sql", "--json")).json;
  expect(models[0].method).toBe("partials");
  expect(models[0].chunks.flatMap(({ statements }) => statements)).toEqual(triggers[0].statements);
  await expectPrintedAsRun(dir, database);
});

async function dbtProject(files: Record<string, string>) {
  const dir = tempProject({
    "dbt_project.yml": `name: shop\nprofile: shop\non-run-start: ["create or replace macro twice(x) as 2 * x"]`,
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: dev.duckdb}}}",
    ...files,
  });
  const database = join(dir, "dev.duckdb");
  await duck(database, "CREATE TABLE raw AS FROM (VALUES (0, 'a'), (1, 'a'), (2, 'b')) AS t(id, kind)");
  return { dir, database };
}

const counting = (input: string) =>
  `{{ config(materialized="table") }} select {{ dbt_utils.get_column_values(ref('${input}'), 'kind') | length }} as n`;

test("a dbt project whose templates ask about tables that the run has yet to build", async () => {
  const { dir, database } = await dbtProject({
    "models/base.sql": `{{ config(materialized="table") }} select * from raw`,
    "models/shown.sql": "select * from {{ ref('base') }}",
    "models/doubled.sql": `{{ config(materialized='table', post_hook="delete from {{ this }} where id = 0 -- a stray") }}
      select twice(id) as id from {{ ref('shown') }}`,
    "models/starred.sql": "select {{ dbt_utils.star(ref('shown'), except=['id']) }} from {{ ref('shown') }}",
    "models/kept.sql": `{{ config(materialized="incremental", unique_key="id", on_schema_change="append_new_columns") }}
      select * from {{ ref('shown') }} {% if is_incremental() %} where id >= (select max(id) from {{ this }}) {% endif %}`,
    "models/counted.sql": counting("kept"),
    "models/logged.sql": `{% do run_query("with one as (select 1 as id) delete from raw where id > 100 and id in (from one)") %} select 1 as n`,
  });
  await expectPrintedAsRun(dir, database, "--jobs", "1");
  await duck(database, "ALTER TABLE raw ADD COLUMN size INT DEFAULT 4; INSERT INTO raw VALUES (3, 'c', 5)");
  await expectPrintedAsRun(dir, database, "--jobs", "1");
});

test("statements that depend on what a hook does are not passed off as known", async () => {
  const { dir } = await dbtProject({
    "models/base.sql": `{{ config(materialized="table", post_hook="delete from {{ this }} where id = 2") }} select * from raw`,
    "models/counted.sql": counting("base"),
    "models/staged.sql": `{{ config(materialized="incremental", pre_hook="create temp table mine as from raw") }} select * from mine`,
  });
  const { json } = await ingotOk(dir, "run", "--dry-run", "--show-sql", "--json");
  expect(json.diagnostics.map(({ code, model }) => `${code} ${model}`).sort()).toEqual([
    "not-printed counted",
    "not-printed staged",
  ]);
});
