import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { describe, expect, test } from "vitest";
import { copyExample, duck, editFile, ingot, ingotOk, tempProject } from "../support/cli.js";

const config = "name: shop\ntargets:\n  dev: {type: duckdb, database: shop.duckdb, schema: main}\n";
const source = (table, columns) =>
  `name: raw.${table}\ncolumns:\n${columns.map((name) => `  - {name: ${name}, type: INTEGER}\n`).join("")}`;
const inputs = { orders: ["id", "customer", "amount", "status"], people: ["id", "age", "region"] };

const project = (models) =>
  tempProject({
    "ingot.yml": config,
    ...Object.fromEntries(
      Object.entries(inputs).map(([name, all]) => [`models/sources/${name}.yml`, source(name, all)]),
    ),
    ...Object.fromEntries(Object.entries(models).map(([name, sql]) => [`models/${name}.sql`, sql])),
  });

const lineageOf = async (dir, column) => (await ingotOk(dir, "lineage", column, "--json")).json;

// A query with a column x, and the columns of the sources that x comes from.
const cases = [
  ["SELECT amount * 2 AS x, status FROM sources.orders WHERE id > 0", "orders.amount"],
  ["SELECT customer, sum(amount) AS x FROM sources.orders GROUP BY 1", "orders.amount"],
  ["SELECT count(*) AS x FROM sources.orders", ""],
  ["SELECT sum(amount) FILTER (status = 1) AS x FROM sources.orders", "orders.amount orders.status"],
  ["SELECT sum(amount) OVER (PARTITION BY customer) AS x FROM sources.orders", "orders.amount orders.customer"],
  ["WITH a(x) AS (SELECT age, id FROM sources.people), b AS (FROM a) FROM b", "people.age"],
  [
    "SELECT amount AS x, id FROM sources.orders UNION ALL SELECT age, region FROM sources.people",
    "orders.amount people.age",
  ],
  ["SELECT id AS x FROM sources.orders FULL JOIN sources.people USING (id)", "orders.id people.id"],
  ["SELECT n AS x FROM sources.orders, unnest([amount, status]) AS t(n)", "orders.amount orders.status"],
  ["SELECT list_transform([id], lambda v: v + amount) AS x FROM sources.orders", "orders.amount orders.id"],
  [
    "SELECT EXISTS (SELECT amount FROM sources.orders o WHERE o.customer = p.id) AS x FROM sources.people p",
    "orders.customer people.id",
  ],
  [
    "SELECT (SELECT max(amount) FROM sources.orders WHERE status = 1) AS x, age FROM sources.people",
    "orders.amount orders.status",
  ],
  [
    'SELECT "1" AS x FROM (PIVOT sources.orders ON status IN (1, 2) USING sum(amount) GROUP BY id)',
    "orders.amount orders.status",
  ],
  ["SELECT 1 AS y, age AS x FROM sources.people USING SAMPLE 100%", "people.age people.id people.region"],
];

describe("one model", () => {
  const dir = project(Object.fromEntries(cases.map(([sql], at) => [`m${at}`, sql])));

  test.each(cases.map((each, at) => [...each, at]))("%s", async (sql, origins, at) => {
    const { upstream, diagnostics } = await lineageOf(dir, `m${at}.x`);
    expect(diagnostics).toMatchObject(sql.includes("SAMPLE") ? [{ severity: "warning", code: "unsupported-sql" }] : []);
    expect(upstream.toSorted().join(" ").replaceAll("sources.", "")).toBe(origins);
  });

  test("no column that changes the result in DuckDB is left out", async () => {
    const connection = await (await DuckDBInstance.create(":memory:")).connect();
    const load = (changed) =>
      Object.entries(inputs).map(([table, columns]) => {
        const items = columns.map(
          (name, at) => `((i * ${at + 1}) % 5 + ${+(changed === `${table}.${name}`)})::INT AS ${name}`,
        );
        return `CREATE OR REPLACE TABLE sources.${table} AS SELECT ${items} FROM range(9) t(i)`;
      });
    async function results(changed) {
      await connection.run(["CREATE SCHEMA IF NOT EXISTS sources", ...load(changed)].join(";"));
      const all = [];
      for (const [sql] of cases)
        all.push(JSON.stringify((await connection.runAndReadAll(`SELECT x FROM (${sql}) ORDER BY x`)).getRowsJson()));
      return all;
    }
    const before = await results();
    let moved = 0;
    for (const column of Object.entries(inputs).flatMap(([table, all]) => all.map((name) => `${table}.${name}`))) {
      const { downstream, decides_rows_of } = await lineageOf(dir, `sources.${column}`);
      const changed = (await results(column)).flatMap((rows, at) => (rows === before[at] ? [] : `m${at}`));
      moved += changed.length;
      expect(changed.filter((name) => !downstream.includes(`${name}.x`) && !decides_rows_of.includes(name))).toEqual(
        [],
      );
    }
    connection.closeSync();
    expect(moved).toBeGreaterThan(cases.length);
  });
});

describe("a project", () => {
  const models = {
    "staging/paid":
      "---\nmaterialization: ephemeral\n---\nSELECT customer, amount AS gross FROM sources.orders WHERE status = 1",
    totals:
      "WITH staging_paid AS (FROM staging.paid AS p(who, sum_of)) SELECT who, sum(sum_of) AS total FROM staging_paid GROUP BY 1",
    big: '---\nmaterialization: view\n---\nSELECT who, total / 100 AS "größe.eur" FROM totals',
    top: 'SELECT who FROM big WHERE "größe.eur" > 5',
  };
  const dir = project(models);

  test("is followed all the way in both directions, through ephemeral models and views, with no warehouse", async () => {
    expect(await lineageOf(dir, "totals.total")).toMatchObject({
      upstream: ["staging.paid.gross", "sources.orders.amount"],
      downstream: ["big.größe.eur"],
      decides_rows_of: ["top"],
    });
    expect(await lineageOf(dir, "ingot.sources.orders.AMOUNT")).toMatchObject({
      column: "sources.orders.amount",
      upstream: [],
      downstream: ["staging.paid.gross", "totals.total", "big.größe.eur"],
    });
    expect((await lineageOf(dir, 'big."größe.eur"')).upstream).toHaveLength(3);
    expect((await ingotOk(dir, "lineage", "sources.orders.status")).stdout).toBe(
      "sources.orders.status comes from no column.\nIt goes into no column.\nIt helps decide which rows there are in:\n  staging.paid\n",
    );
  });

  test.each([
    ["totals.totl", "totals has no column totl", "Did you mean total?"],
    ["totals", "totals names no column", "totals.COLUMN"],
    ["totls.total", "no model, seed or source named totls", "Did you mean totals?"],
  ])("%s is a mistake in the arguments", async (name, message, help) => {
    const { code, stderr } = await ingot(dir, "lineage", name);
    expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
    expect(stderr).toContain(help);
  });

  test("a broken reader makes the answer incomplete, and one that is not on the way does not", async () => {
    const broken = project({ ...models, top: "SELECT nothing FROM big" });
    const { code, json } = await ingot(broken, "lineage", "totals.total", "--json");
    expect([code, json.downstream, json.diagnostics[0].code]).toEqual([1, ["big.größe.eur"], "unknown-column"]);
    expect((await ingot(broken, "lineage", "sources.people.age")).code).toBe(0);
  });
});

test("a dbt project is followed as its files are now, through an ephemeral model and a snapshot", async () => {
  const dir = tempProject({
    "dbt_project.yml": "name: shop\nprofile: shop\n",
    "profiles.yml": "shop:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: shop.duckdb}\n",
    "models/sources.yml": "sources:\n  - name: raw\n    tables:\n      - name: orders\n",
    "models/paid.sql":
      "{{ config(materialized='ephemeral') }} select id, amount, ts from {{ source('raw', 'orders') }}",
    "models/totals.sql": "{{ config(materialized='table') }} select id, amount as total, ts from {{ ref('paid') }}",
    "snapshots/past.sql":
      "{% snapshot past %}{{ config(unique_key='id', strategy='timestamp', updated_at='ts') }} select * from {{ ref('totals') }}{% endsnapshot %}",
  });
  await duck(join(dir, "shop.duckdb"), "CREATE SCHEMA raw; CREATE TABLE raw.orders (id INT, amount INT, ts TIMESTAMP)");
  await ingotOk(dir, "build");
  editFile(dir, "models/totals.sql", (sql) => sql.replace("as total", "as gross"));
  expect((await lineageOf(dir, "paid.amount")).downstream).toEqual(["totals.gross", "past.gross"]);
  expect((await lineageOf(dir, "past.dbt_valid_from")).upstream).toEqual(["totals.ts", "paid.ts", "raw.orders.ts"]);
});

test("a dbt source that is read from files keeps its name", async () => {
  expect((await lineageOf(copyExample("dbt"), "monthly_fares.fares")).upstream).toContain("uploads.rides.fare_cents");
});
