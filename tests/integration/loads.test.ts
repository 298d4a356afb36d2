import { join } from "node:path";
import { expect, test } from "vitest";
import { duck, ingot, ingotOk, tempProject, writeFiles } from "../support/cli.js";
import { dbtProject } from "../support/dbt.js";
import { loadsSuite } from "../support/loads-suite.js";

loadsSuite("DuckDB", () => "{type: duckdb, database: t.duckdb}");

test("a write and its hooks are one transaction", async () => {
  const model = (after) => ({
    "models/m.sql": `{{ config(materialized='incremental', pre_hook="{% if is_incremental() %}delete from {{ this }}{% endif %}",
      post_hook="${after}") }} select {{ 2 if is_incremental() else 1 }} as n`,
  });
  const dir = dbtProject(model("select 1"));
  await ingotOk(dir, "run");
  writeFiles(dir, model("select error('late')"));
  expect((await ingot(dir, "run")).stderr).toContain("late");
  expect(await duck(join(dir, "shop.duckdb"), "from m")).toEqual([{ n: 1 }]);
});

test("a dry run prints the statements and changes nothing", async () => {
  const dir = dbtProject({
    "models/a.sql": "select 1 as id",
    "models/m.sql": "{{ config(materialized='incremental', incremental_strategy='append') }} from {{ ref('a') }}",
  });
  await ingotOk(dir, "run", "--dry-run");
  await ingotOk(dir, "run");
  expect((await ingotOk(dir, "run", "--dry-run", "--verbose")).stdout).toContain("INSERT INTO");
  expect(await duck(join(dir, "shop.duckdb"), "from m")).toEqual([{ id: 1 }]);
});

test("native merge and scd2 models follow their query's columns", async () => {
  const models = (rows) => ({
    "models/feed.sql": rows,
    "models/latest.sql": "---\nstrategy: merge\nunique_key: id\n---\nselect * from ingot.feed",
    "models/history.sql": "---\nstrategy: scd2\nunique_key: id\n---\nselect * from ingot.feed",
    "models/open.sql": "select id from ingot.history where _is_current",
  });
  const dir = tempProject({
    "ingot.yml": "name: n\ntargets: {dev: {type: duckdb, database: dev.duckdb}}",
    ...models("from (values (1, 1), (2, 2), (3, 3)) t(id, v)"),
  });
  const rows = async (sql) =>
    (await duck(join(dir, "dev.duckdb"), `${sql} order by all`)).map((row) => Object.values(row).join());
  await ingotOk(dir, "run");
  writeFiles(dir, models("from (values (1, 5000000000, 'x'), (3, 3, null)) t(id, v, note)"));
  await ingotOk(dir, "run");
  await ingotOk(dir, "run");
  expect(await rows("from latest")).toEqual(["1,5000000000,x", "2,2,", "3,3,"]);
  expect(await rows("select id, v, _is_current, year(_valid_until) = 9999 as endless from history")).toEqual([
    "1,1,false,false",
    "1,5000000000,true,true",
    "2,2,false,false",
    "3,3,true,true",
  ]);
  expect(await rows("from open")).toEqual(["1", "3"]);
  writeFiles(dir, models("select 1 as id, 0.5 as v"));
  expect((await ingot(dir, "run")).stderr).toContain("v changes from BIGINT to DECIMAL");
});
