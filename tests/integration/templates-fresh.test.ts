/** A dbt or Bruin table is skipped when fresh and kept by key, and is rebuilt whenever that could differ from the other tool. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  duck,
  exceptAllBothWays,
  ingot,
  ingotOk,
  ingotWith,
  spawnIngot,
  tempProject,
  writeFiles,
} from "../support/cli.js";

const table = (sql, config = "") => `{{ config(materialized='table'${config && `, ${config}`}) }}\n${sql}`;
const orders = "{{ source('raw', 'orders') }}";
const totals = "SELECT customer, sum(amount) AS spent FROM raw.orders GROUP BY customer";

async function project(files, settings = "", profile = "") {
  const dir = tempProject({
    "dbt_project.yml": `name: shop\nprofile: shop\n${settings}`,
    "profiles.yml": `shop: {target: dev, outputs: {dev: {type: duckdb, path: dev.duckdb${profile}}}}`,
    "models/sources.yml": "sources: [{name: raw, tables: [{name: orders}]}]",
    ...files,
  });
  const sql = (text) => duck(join(dir, "dev.duckdb"), text);
  await sql(`CREATE SCHEMA raw;
    CREATE TABLE raw.orders AS SELECT range AS id, range % 20 AS customer, range * 3 AS amount FROM range(200)`);
  return {
    dir,
    sql,
    /** How each node was brought up to date. */
    async build(...args) {
      const { json } = await ingotOk(dir, "build", "--json", "--prefer-increments", ...args);
      return Object.fromEntries(
        [...json.seeds, ...json.models].map(({ name, status, method }) => [name, status === "ran" ? method : status]),
      );
    },
    async equals(name, oracle) {
      expect(await exceptAllBothWays(join(dir, "dev.duckdb"), `FROM ${name}`, oracle), name).toEqual([]);
    },
  };
}

const chain = {
  "models/stg.sql": `select * from ${orders}`,
  "models/totals.sql": table("select customer, sum(amount) as spent from {{ ref('stg') }} group by customer"),
  "models/big.sql": table(
    "select t.*, l.label from {{ ref('totals') }} t left join {{ ref('labels') }} l using (customer)",
  ),
  "seeds/labels.csv": "customer,label\n1,a\n",
};

test("tables, views and seeds are fresh until something changes, and tables follow it by key", async () => {
  const { dir, sql, build, equals } = await project(chain);
  expect((await ingotOk(dir, "status", "big")).stdout).toMatch(/^big: missing/);
  await build();
  expect(await build()).toEqual({ labels: "fresh", stg: "fresh", totals: "fresh", big: "fresh" });
  await sql("UPDATE raw.orders SET amount = 0 WHERE id = 7; DELETE FROM raw.orders WHERE customer = 3");
  const { json } = await ingotOk(dir, "status", "--json");
  expect(json.models.map(({ name, status }) => `${name} ${status}`).sort()).toEqual([
    "big stale",
    "labels fresh",
    "stg fresh",
    "totals stale",
  ]);
  expect(await build()).toEqual({ labels: "fresh", stg: "fresh", totals: "keys", big: "keys" });
  await equals("big", `SELECT *, CASE customer WHEN 1 THEN 'a' END FROM (${totals})`);
  expect((await ingotOk(dir, "explain", "totals", "--json")).stdout).toMatch(/"by": "keys"/);
  expect(
    await sql(
      "FROM (FROM duckdb_tables() UNION ALL BY NAME FROM duckdb_views()) WHERE schema_name = 'main' AND comment IS NOT NULL",
    ),
  ).toEqual([]);
  expect(await build("--full-refresh")).toEqual({ labels: "whole", stg: "view", totals: "whole", big: "whole" });
});

test("a table reads the view that is stored, and not the one that was edited and left out", async () => {
  const { dir, sql, build, equals } = await project(chain);
  await build();
  writeFiles(dir, { "models/stg.sql": `select id, customer, 1 as amount from ${orders}` });
  await sql("DELETE FROM raw.orders WHERE id = 5");
  expect(await build("--select", "totals")).toEqual({ totals: "keys" });
  await equals("totals", totals);
  await sql("CREATE OR REPLACE VIEW stg AS FROM raw.orders WHERE id < 50");
  await build("--select", "totals");
  await equals("totals", "SELECT customer, sum(amount) FROM raw.orders WHERE id < 50 GROUP BY ALL");
  await build();
  await equals("totals", "SELECT customer, count(*) FROM raw.orders GROUP BY ALL");
});

test("what another program did to a table, a seed or a source's columns is undone or followed", async () => {
  const { sql, build, equals } = await project({ ...chain, "models/wide.sql": table("from {{ ref('stg') }}") });
  await build();
  await sql(`UPDATE totals SET spent = 0 WHERE customer = 2; UPDATE labels SET label = 'z';
    ALTER TABLE big RENAME spent TO other; ALTER TABLE raw.orders ADD note VARCHAR DEFAULT 'n'`);
  await build();
  await equals(
    "(SELECT customer, spent, label FROM big)",
    `SELECT *, CASE customer WHEN 1 THEN 'a' END FROM (${totals})`,
  );
  await equals("wide", "FROM raw.orders");
});

test("the SQL is rendered on every run, so variables and a template's queries count", async () => {
  const { sql, build, equals } = await project({
    "models/m.sql": table(`-- {{ invocation_id }}
      select {{ var('n', 1) }} as n, {{ run_query('select max(id) from raw.orders')[0][0] if execute else 0 }} as top`),
  });
  await build();
  expect(await build()).toEqual({ m: "fresh" });
  await sql("INSERT INTO raw.orders VALUES (900, 1, 1)");
  await build("--vars", "{n: 2}");
  await equals("m", "SELECT 2, 900");
});

test("what the template of a fresh model runs is committed", async () => {
  const noting = `{% do run_query("insert into raw.log values (1)") %} select 1 as n`;
  const { sql, build, equals } = await project({ "models/shown.sql": noting, "models/stored.sql": table(noting) });
  await sql("CREATE TABLE raw.log (n INT)");
  await build();
  expect(await build()).toEqual({ shown: "fresh", stored: "fresh" });
  await equals("(SELECT count(*) FROM raw.log)", "SELECT 4");
});

test("the clock, chance, a macro and the catalog rebuild a model, and its readers go by what came out", async () => {
  const { sql, build, equals } = await project({
    "models/stamped.sql": table(`select *, current_timestamp as loaded_at from ${orders}`),
    "models/today.sql": "select current_date as day",
    "models/dated.sql": table("from {{ ref('today') }}"),
    "models/sampled.sql": table(`from ${orders} using sample 3`),
    "models/short.sql": table("table raw.orders"),
    "models/scaled.sql": table("select factor() as n"),
    "models/listed.sql": table("select count(*) as n from information_schema.columns where table_schema = 'raw'"),
    "models/totals.sql": table("select customer, sum(amount) as spent from {{ ref('stamped') }} group by all"),
  });
  await sql("CREATE MACRO factor() AS 2");
  await build();
  await sql("CREATE OR REPLACE MACRO factor() AS 3; CREATE TABLE raw.more (a INT)");
  const always = {
    stamped: "whole",
    today: "view",
    dated: "whole",
    sampled: "whole",
    short: "whole",
    scaled: "whole",
    listed: "whole",
  };
  expect(await build()).toEqual({ ...always, totals: "fresh" });
  await equals("(FROM scaled, listed)", "SELECT 3, 4");
  await sql("DELETE FROM raw.orders WHERE id = 9");
  expect(await build()).toEqual({ ...always, totals: "keys" });
  await equals("totals", totals);
});

test("files, a stranger's view and SQL that the IR cannot hold are fresh until they change", async () => {
  const { dir, sql, build, equals } = await project({
    "data/a.csv": "n\n1\n",
    "models/files.yml": "sources: [{name: in, tables: [{name: f, meta: {external_location: 'data/*.csv'}}]}]",
    "models/stg.sql": "from {{ source('in', 'f') }}",
    "models/filed.sql": table("select sum(n) as n from {{ ref('stg') }}"),
    "models/viewed.sql": table("select count(*) as n from raw.few"),
    "models/pivoted.sql": table(`pivot (select customer % 2 as odd, amount from ${orders}) on odd using sum(amount)`),
  });
  await sql("CREATE VIEW raw.few AS FROM raw.orders WHERE id < 10");
  await build();
  expect(await build()).toEqual({ stg: "fresh", filed: "fresh", viewed: "fresh", pivoted: "fresh" });
  writeFiles(dir, { "data/_b.csv": "n\n5\n" });
  await sql("DELETE FROM raw.orders WHERE id = 1");
  await build();
  await equals("(FROM filed, viewed)", "SELECT 6, 9");
  await equals("pivoted", "PIVOT (SELECT customer % 2 AS odd, amount FROM raw.orders) ON odd USING sum(amount)");
  rmSync(join(dir, "data"), { recursive: true });
  expect((await ingot(dir, "build")).code).toBe(1);
});

test("hooks run every time, and what they write is rebuilt or read anew", async () => {
  const { sql, build, equals } = await project(
    {
      ...chain,
      "models/hooked.sql": table("from {{ ref('totals') }}", `post_hook="insert into raw.log values ('post')"`),
      "models/cut.sql": table("from {{ ref('hooked') }}", `post_hook="delete from {{ this }} where customer > 4"`),
      "models/logged.sql": table("-- {{ ref('hooked') }}\nselect count(*) as n from raw.log"),
      "models/rest.sql": table("select count(*) as n from {{ ref('cut') }}"),
    },
    `on-run-start: ["create table if not exists raw.log (what text)", "update raw.orders set amount = amount + 1 where id = 3"]
on-run-end: ["create index by_customer on main.big (customer)", "update main.big set spent = spent + 1"]`,
  );
  await build();
  const expected = { totals: "keys", big: "whole", hooked: "whole", cut: "whole", rest: "fresh" };
  expect(await build()).toMatchObject(expected);
  await equals("totals", totals);
  await equals("(SELECT customer, spent - 1 FROM big)", totals);
  await equals("(FROM logged, rest)", "SELECT 2, 5");
  expect(await sql("SELECT index_name FROM duckdb_indexes()")).toEqual([{ index_name: "by_customer" }]);
});

test("a hook that writes a table after its run has built it leaves nothing behind", async () => {
  const hook = `post_hook="update {{ ref('totals') }} set spent = spent + 1"`;
  const { build, equals } = await project({ ...chain, "models/meddler.sql": table("select 1 as n", hook) });
  await build();
  await build();
  await equals("(SELECT customer, spent - 1 FROM totals)", totals);
  await build("--exclude", "meddler");
  await equals("totals", totals);
});

test("a hook may drop a whole schema, or define a view or a type anew", async () => {
  const { build, equals } = await project(
    {
      "models/apart.sql": table("select 1 as n", "schema='apart'"),
      "models/viewed.sql": table("select count(*) as n from raw.few"),
      "models/typed.sql": table("select try_cast('b' as letter) is null as n"),
    },
    `on-run-start:
  - drop schema if exists main_apart cascade
  - "create or replace view raw.few as from raw.orders where id < {{ var('n', 3) }}"
  - "create or replace type letter as enum ('{{ var('letter', 'a') }}')"`,
  );
  await build();
  expect(await build()).toEqual({ apart: "whole", viewed: "fresh", typed: "fresh" });
  await build("--vars", "{n: 5}");
  await equals("viewed", "SELECT 5");
  await build("--vars", "{n: 5, letter: b}");
  await equals("(FROM main_apart.apart, typed)", "SELECT 1, false");
});

test("the same rows in a new order reach the models that rest on that order", async () => {
  const { dir, build, equals } = await project({
    "seeds/ranks.csv": "k\nb\na\n",
    "models/copied.sql": table("from {{ ref('ranks') }}"),
    "models/numbered.sql": table("select k, row_number() over () as n from {{ ref('copied') }}"),
    "models/sorted.sql": table("from range({{ var('n', 5) }}) order by range {{ var('way', 'asc') }}"),
    "models/passed.sql": table("from {{ ref('sorted') }}"),
    "models/hooked.sql": table("from {{ ref('passed') }}", "post_hook='select 1'"),
    "models/top.sql": table("from {{ ref('hooked') }} limit 1"),
  });
  await build();
  writeFiles(dir, { "seeds/ranks.csv": "k\na\nb\n" });
  await ingotOk(dir, "seed");
  await build("--vars", "{way: desc}");
  await equals("(FROM numbered, top)", "VALUES ('a', 1, 4), ('b', 2, 4)");
  await build("--vars", "{way: desc, n: 6}");
  await equals("top", "SELECT 5");
  expect(await build("--vars", "{way: desc, n: 6}")).toMatchObject({
    numbered: "fresh",
    passed: "fresh",
    top: "fresh",
  });
});

test("a hook that comes to nothing on this target spoils no freshness, and one that only logs still runs", async () => {
  const { dir, build } = await project(
    { ...chain, "models/said.sql": table("select 1 as n", `post_hook="{{ log('it ran', info=true) if execute }}"`) },
    `models: {+post-hook: "{% if target.name == 'prod' %}analyze {{ this }}{% endif %}"}`,
  );
  await build();
  const { json, stderr } = await ingotOk(dir, "build", "--json");
  expect(json.models.filter(({ status }) => status === "ran").map(({ name }) => name)).toEqual(["said"]);
  expect(stderr.match(/it ran/g)).toHaveLength(1);
});

test("verify holds a kept table against its query", async () => {
  const { dir, sql, build } = await project(chain);
  await build();
  expect((await ingotOk(dir, "verify")).stdout).toMatch(/2 of 2 models/);
  await sql("UPDATE big SET spent = 0");
  expect(await ingot(dir, "verify")).toMatchObject({ code: 1, stdout: expect.stringMatching(/big/) });
});

test("a credential in a description stays out of the table's comment", async () => {
  const { dir, equals } = await project({
    "models/m.sql": table("select 1 as n", "persist_docs={'relation': true}"),
    "models/m.yml": `models: [{name: m, description: "From {{ env_var('API_TOKEN') }}"}]`,
  });
  expect((await ingotWith({ env: { API_TOKEN: "sesame-open" } }, dir, "build")).code).toBe(0);
  await equals("(SELECT comment FROM duckdb_tables() WHERE table_name = 'm')", "SELECT 'From ***'");
});

test("a machine outside UTC is told that dbt would use its zone", async () => {
  const { dir } = await project(chain);
  const { done } = await spawnIngot(dir, ["ls"], { env: { TZ: "Asia/Tokyo" } });
  expect((await done).stderr).toMatch(/no-time-zone.*Asia\/Tokyo/);
});

test("a value that changes only its tag is not missed", async () => {
  const { sql, build, equals } = await project({ "models/m.sql": table("select union_tag(v)::text from raw.tagged") });
  await sql("CREATE TABLE raw.tagged AS SELECT union_value(a := 1)::UNION(a INT, b INT) AS v");
  await build();
  await sql("UPDATE raw.tagged SET v = union_value(b := 1)");
  await build();
  await equals("m", "SELECT 'b'");
});

test("a type that another program creates anew counts", async () => {
  const { sql, build, equals } = await project({ "models/m.sql": table("select len(enum_range(null::mood)) as n") });
  await sql("CREATE TYPE mood AS ENUM ('a')");
  await build();
  await sql("CREATE OR REPLACE TYPE mood AS ENUM ('a', 'b')");
  await build();
  await equals("m", "SELECT 2");
});

test("a setting counts, whether a profile or a hook makes it", async () => {
  const { dir, build, equals } = await project(
    {
      "models/local.sql": table("select hour(timestamptz '2026-01-01 00:00:00+00') as h"),
      "models/half.sql": table(`select max(id) / 2 as h from ${orders}`),
    },
    `on-run-start: "{{ 'set global integer_division = true' if var('whole', false) }}"`,
  );
  await build();
  const profile = "{type: duckdb, path: dev.duckdb, settings: {TimeZone: Asia/Tokyo}}";
  writeFiles(dir, { "profiles.yml": `shop: {target: dev, outputs: {dev: ${profile}}}` });
  await build();
  await equals("(FROM local, half)", "SELECT 9, 99.5");
  await build("--vars", "{whole: true}");
  await equals("half", "SELECT 99");
});

test("persist_docs and indexes come with the table, which is still kept by key", async () => {
  const docs = (text) => `models:
  - name: totals
    description: "${text}"
    config: {persist_docs: {relation: true, columns: true}, indexes: [{columns: [customer], unique: true}]}
    columns: [{name: spent, description: "It's all"}]
  - {name: stg, description: A view, config: {persist_docs: {relation: true}}}`;
  const { dir, sql, build, equals } = await project({ ...chain, "models/docs.yml": docs("Totals") });
  const stored = `(SELECT (SELECT comment FROM duckdb_tables() WHERE table_name = 'totals'),
    (SELECT comment FROM duckdb_columns() WHERE table_name = 'totals' AND column_name = 'spent'),
    (SELECT comment FROM duckdb_views() WHERE view_name = 'stg'), (SELECT count(*) FROM duckdb_indexes()))`;
  await build();
  await sql("UPDATE raw.orders SET amount = 1 WHERE id = 4");
  expect(await build()).toMatchObject({ stg: "fresh", totals: "keys" });
  await equals("totals", totals);
  await equals(stored, "SELECT 'Totals', 'It''s all', 'A view', 1");
  writeFiles(dir, { "models/docs.yml": docs("") });
  await build();
  await equals(stored, "SELECT NULL, 'It''s all', 'A view', 1");
});

test("an indexed incremental table can lose a column, and a hook can update an indexed table", async () => {
  const indexes = "indexes=[{'columns': ['id'], 'unique': true}]";
  const { build, equals } = await project({
    "models/kept.sql": `{{ config(materialized='incremental', unique_key='id', on_schema_change='sync_all_columns', ${indexes}) }}
      select 1 as id, {{ var('rest', '2 as v, 3 as w') }}`,
    "models/hooked.sql": table("select 1 as id, 2 as v", `${indexes}, post_hook="update {{ this }} set v = 3"`),
  });
  await build();
  await build("--vars", "{rest: '4::bigint as v'}");
  await equals("(FROM kept, hooked, (SELECT count(*) FROM duckdb_indexes()))", "SELECT 1, 4, 1, 3, 2");
});

test("an environment holds what changed, writes nothing of production's, and is promoted", async () => {
  const { dir, sql, build, equals } = await project(
    {
      ...chain,
      "models/shown.sql": "select main.totals.customer, spent from {{ ref('totals') }}",
      "models/seen.sql": `{{ config(materialized='incremental', post_hook="update {{ this }} set n = n") }}
        select count(*) as n from {{ ref('shown') }} {{ 'where spent > (select min(n) from ' ~ this ~ ')' if is_incremental() }}`,
      "models/t.yml":
        "models: [{name: totals, columns: [{name: customer, data_tests: [{accepted_values: {values: [0, 1], config: {enabled: \"{{ var('strict', false) }}\"}}}]}]}]",
    },
    `on-run-start: "create or replace macro who() as '{{ var('by', 'prod') }}'"
on-run-end: "create or replace table raw.last as select '{{ var('by', 'prod') }}' as who"`,
  );
  await build();
  await build();
  expect(await build("--env", "idle")).toEqual({});
  const edited = "select customer, sum(amount) as spent from {{ ref('stg') }} where customer < 2 group by customer";
  writeFiles(dir, { "models/totals.sql": table(edited) });
  const ran = await build("--env", "trial", "--vars", "{by: trial, strict: true}");
  expect(Object.keys(ran).sort()).toEqual(["big", "seen", "shown", "totals"]);
  await equals("totals", totals);
  await equals("(SELECT *, who() FROM raw.last)", "SELECT 'prod', 'prod'");
  await equals("seen", "VALUES (20), (20)");
  await equals("main__env_trial.seen", "VALUES (20), (20), (2)");
  expect((await ingot(dir, "diff", "--env", "trial")).code).toBe(1);
  await ingotOk(dir, "promote", "trial");
  await equals("shown", `FROM (${totals}) WHERE customer < 2`);
  expect(await sql("FROM duckdb_schemas() WHERE schema_name LIKE '%trial%'")).toEqual([]);
  expect(await build()).toMatchObject({ totals: "fresh", big: "fresh", shown: "fresh" });

  writeFiles(dir, { "models/big.sql": table("select 1 as n", `post_hook="delete from raw.orders"`) });
  expect((await ingot(dir, "run", "--env", "trial")).stderr).toMatch(/raw\.orders, which is outside environment trial/);
  await equals("(SELECT count(*) FROM raw.orders)", "SELECT 200");
});

test("status shows the days that a model holds, and the batches that a microbatch model lacks", async () => {
  const days = `select date '2026-03-01' + (id % 2 * 2)::int as day from ${orders}`;
  const batched = "materialized='incremental', incremental_strategy='microbatch', begin='2026-03-01', batch_size='day'";
  const { dir, build } = await project({
    "models/days.sql": table(days, "event_time='day'"),
    "models/batched.sql": `{{ config(${batched}, event_time='day') }} from {{ ref('days') }}`,
  });
  await build("--event-time-start", "2026-03-01", "--event-time-end", "2026-03-04");
  expect((await ingotOk(dir, "status", "--json")).json.models).toMatchObject([
    { name: "days", status: "fresh", partitions_fresh: 2, partitions_missing: 0 },
    { name: "batched", status: "untracked", partitions_fresh: 2, missing: [["2026-03-02", "2026-03-03"]] },
  ]);
});

test("a removed model leaves no helper table, and a native project does not take a dbt table for its own", async () => {
  const { dir, sql, build } = await project(chain);
  await build();
  for (const name of ["big", "totals"]) rmSync(join(dir, `models/${name}.sql`));
  await build();
  expect(await sql("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main__ingot'")).toEqual([]);
  const native = tempProject({
    "ingot.yml": `targets: {dev: {type: duckdb, database: "${join(dir, "dev.duckdb")}"}}`,
    "models/totals.sql": "SELECT 1 AS n",
  });
  expect((await ingot(native, "run")).stderr).toMatch(/--adopt totals/);
});

test("a Bruin table is kept by key behind a script that loads its input", async () => {
  const asset = (name, more, sql) => `/* @bruin\nname: ${name}\ntype: duckdb.sql\n${more}\n@bruin */\n${sql}`;
  const dir = tempProject({
    ".bruin.yml": "environments: {default: {connections: {duckdb: [{name: duckdb-default, path: dev.duckdb}]}}}",
    "pipeline.yml": "name: shop",
    "assets/load.sql": asset(
      "raw.load",
      "",
      `CREATE SCHEMA IF NOT EXISTS raw;
       CREATE TABLE IF NOT EXISTS raw.orders AS SELECT range % 9 AS customer, range AS amount FROM range(90);
       INSERT INTO raw.orders VALUES (1, 1);`,
    ),
    "assets/totals.sql": asset("mart.totals", "materialization: {type: table}\ndepends: [raw.load]", totals),
  });
  await ingotOk(dir, "run");
  const { json } = await ingotOk(dir, "run", "--json", "--prefer-increments");
  expect(json.models.at(-1)).toMatchObject({ name: "mart.totals", method: "keys", rows_inserted: 1 });
  expect(await exceptAllBothWays(join(dir, "dev.duckdb"), "FROM mart.totals", totals)).toEqual([]);
});
