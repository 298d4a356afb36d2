import { expect, test } from "vitest";
import { ingot, tempProject } from "../support/cli.js";

const statuses = (entries) => Object.fromEntries(entries.map(({ name, status }) => [name, status]));
const failures = (checks) => Object.fromEntries(checks.map(({ name, failures = 0 }) => [name, failures]));

const native = (files) =>
  tempProject({
    "ingot.yml": "name: t\ntargets: {dev: {type: duckdb, database: dev.duckdb}}",
    "models/shops.sql": "SELECT * FROM (VALUES (1), (NULL)) AS t(id)",
    ...files,
  });

const orders = (columns) => `---
columns: ${columns}
---
FROM (VALUES (1, 1, 'paid'), (1, 9, 'it''s odd'), (NULL, NULL, NULL), (NULL, 1, 'lost')) AS t(id, "shop id", state)`;

test("column tests count and show the offending rows, and stop only their model's readers", async () => {
  const dir = native({
    "models/orders.sql": orders(`
  id: {tests: [not_null, unique]}
  shop id: {tests: [{relationships: {to: shops, field: id}}]}
  state: {tests: [{accepted_values: [paid, "it's odd"]}, unique]}`),
    "models/report.sql": "FROM orders",
    "models/summary.sql": "FROM report",
    "models/shop_list.sql": "FROM shops",
  });
  const { code, json } = await ingot(dir, "build", "--json");
  expect(code).toBe(1);
  expect(failures(json.checks)).toEqual({
    "orders.id.not_null": 2,
    "orders.id.unique": 1,
    "orders.shop id.relationships": 1,
    "orders.state.accepted_values": 1,
    "orders.state.unique": 0,
  });
  expect(statuses(json.models)).toEqual({
    orders: "failed",
    shops: "ran",
    shop_list: "ran",
    report: "skipped",
    summary: "skipped",
  });
  expect((await ingot(dir, "run")).code).toBe(0);

  const one = await ingot(dir, "check", "--select", "accepted");
  expect(one.stdout).toMatch(/NULL +1 +lost\n\n1 check: 1 failed\./);
  expect(one.stderr).toContain("models/orders.sql:5:");
});

test("a warning stops nothing, and checks that span models never wait for each other", async () => {
  const dir = native({
    "models/a.sql": "SELECT 1 AS n",
    "models/b.sql": "SELECT 1 AS n",
    "models/from_a.sql": "FROM a",
    "models/from_b.sql": "FROM b",
    "checks/all.sql": `ingot.check one AS (FROM a EXCEPT FROM from_b)
ingot.check two AS (FROM b EXCEPT FROM from_a)
---
severity: warn
---
ingot.check three AS (FROM a)`,
  });
  const early = await ingot(dir, "check", "--json");
  expect([early.code, early.json.diagnostics[0].code]).toEqual([1, "not-built"]);
  const { code, json } = await ingot(dir, "build", "--json");
  expect([code, statuses(json.checks)]).toEqual([
    0,
    { "checks.one": "passed", "checks.two": "passed", "checks.three": "warned" },
  ]);
  expect((await ingot(dir, "check", "--select", "tree")).code).toBe(2);
});

test("a check that cannot run is an error, and one on a failed model is skipped", async () => {
  const dir = native({
    "models/orders.sql": orders("{missing: {tests: [not_null]}}"),
    "models/broken.sql":
      "---\nmaterialization: table\ncolumns: {n: {tests: [unique]}}\n---\nSELECT CAST('x' || id AS INT) AS n FROM shops",
  });
  const { json } = await ingot(dir, "build", "--json");
  expect(statuses(json.checks)).toEqual({ "broken.n.unique": "skipped", "orders.missing.not_null": "error" });
  expect(json.diagnostics).toContainEqual(expect.objectContaining({ file: "models/orders.sql", line: 2 }));
});

test("dbt's tests keep their thresholds, filters and selectors, and a failed unit test keeps its model from being built", async () => {
  const dir = tempProject({
    "dbt_project.yml": "name: t\nprofile: t",
    "profiles.yml": "t: {target: dev, outputs: {dev: {type: duckdb, path: dev.duckdb}}}",
    "models/ids.sql": "select * from (values (1), (1), (null), (null)) as t(id)",
    "models/next_ids.sql": `{{ config(materialized='incremental') }}
select id + 1 as id from {{ ref('ids') }} {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}`,
    "tests/few.sql":
      "{{ config(tags='slow', fail_calc='coalesce(sum(id), 0)', error_if='>2', warn_if='>2') }} select * from {{ ref('ids') }}",
    "models/schema.yml": `
models:
  - name: ids
    columns:
      - name: id
        data_tests:
          - not_null: {name: some_nulls, config: {error_if: ">2", warn_if: ">1"}}
          - unique: {name: filtered, config: {where: "id > 1"}}
          - unique: {name: mild, config: {severity: warn}}
unit_tests:
  - name: only_newer
    model: next_ids
    overrides: {macros: {is_incremental: true}}
    given:
      - {input: ref('ids'), rows: [{id: 1}, {id: 5}]}
      - {input: this, rows: [{id: 2}]}
    expect: {rows: [{id: 6}]}
  - name: mistaken
    model: next_ids
    given: [{input: ref('ids'), rows: [{id: 1}]}]
    expect: {rows: [{id: 1}]}`,
  });
  const built = (await ingot(dir, "build", "--json")).json;
  expect(statuses(built.models)).toEqual({ ids: "ran", next_ids: "skipped" });
  const all = {
    only_newer: "passed",
    mistaken: "failed",
    some_nulls: "warned",
    filtered: "passed",
    mild: "warned",
    few: "passed",
  };
  const tested = async (...flags) => {
    const { tests, checks } = (await ingot(dir, "test", "--json", ...flags)).json;
    return statuses([...tests, ...checks]);
  };
  expect(await tested()).toEqual(all);
  expect(await tested("--select", "tag:slow mild")).toEqual({ few: "passed", mild: "warned" });
  expect(Object.keys(await tested("--select", "ids,test_type:generic", "--exclude", "mild"))).toEqual([
    "some_nulls",
    "filtered",
  ]);
  expect((await ingot(dir, "build", "--exclude", "test_type:unit")).code).toBe(0);
});

test("Bruin's column checks and custom checks", async () => {
  const dir = tempProject({
    ".bruin.yml": "environments: {default: {connections: {duckdb: [{name: duckdb-default, path: dev.duckdb}]}}}",
    "pipeline.yml": "name: t",
    "assets/rows.sql": `/* @bruin
name: raw.rows
type: duckdb.sql
materialization: {type: table}
columns:
  - name: n
    checks: [{name: positive}, {name: non_negative}, {name: negative}, {name: min, value: 0}, {name: max, value: 2}, {name: accepted_values, value: [0, 2]}]
  - name: code
    checks: [{name: pattern, value: "[a-z]+"}]
custom_checks:
  - {name: total, query: SELECT sum(n) FROM raw.rows, value: 1}
  - {name: none, query: SELECT n FROM raw.rows WHERE n > 5}
  - {name: rows, query: SELECT * FROM raw.rows, count: 3, blocking: false}
@bruin */
FROM (VALUES (-1, 'a'), (0, 'a1'), (2, 'b'), (NULL, NULL)) AS t(n, code)`,
  });
  const { checks } = (await ingot(dir, "build", "--json")).json;
  expect(checks.map(({ failures, status }) => failures ?? status)).toEqual([
    2,
    1,
    2,
    1,
    "passed",
    1,
    1,
    "passed",
    "passed",
    "warned",
  ]);
});
