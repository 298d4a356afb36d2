import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copyExample, duck, exceptAllBothWays, ingot, ingotOk, writeFiles } from "../support/cli.js";
import { dbtProject } from "../support/dbt.js";

const rows = async (dir, sql) => (await duck(join(dir, "shop.duckdb"), sql)).map((row) => Object.values(row).join());

test("the append walkthrough", async () => {
  const staging = (ids) => ({
    "models/stg_events.sql": ids
      .map((id) => `SELECT ${id} AS id, CURRENT_TIMESTAMP() AS updated_at`)
      .join("\nUNION ALL\n"),
  });
  const dir = dbtProject({
    ...staging([1, 2, 3]),
    "models/events.sql": `{{ config(materialized='incremental', incremental_strategy='append') }}
      SELECT * FROM {{ ref('stg_events') }}
      {% if is_incremental() %} WHERE updated_at > (SELECT MAX(updated_at) FROM {{ this }}) {% endif %}`,
  });
  await ingotOk(dir, "run", "--full-refresh", "--select", "stg_events", "events");
  writeFiles(dir, staging([1, 5]));
  await ingotOk(dir, "run", "--select", "stg_events", "events");
  expect(await rows(dir, "select id from events order by id")).toEqual(["1", "1", "2", "3", "5"]);
});

test("examples/dbt: the merge model follows its input, and the append model loses a late ride", async () => {
  const dir = copyExample("dbt");
  await ingotOk(dir, "build");
  await ingotOk(dir, "build", "--var", "as_of=2026-03-02");
  const differences = (actual, expected) =>
    exceptAllBothWays(join(dir, "bikes.duckdb"), actual, expected, `SET file_search_path = '${dir}'`);
  expect(await differences("from rides", "from main_staging.stg_rides")).toEqual([]);
  expect(await differences("select ride_id from ride_log", "select ride_id from rides")).toEqual([
    { only_in: "expected", ride_id: "4" },
  ]);
});

test("verify shows lost and doubled rows, and passes over the stamps of a run", async () => {
  const incremental = (settings, filter) => `{{ config(materialized='incremental'${settings}) }}
    select *, '{{ invocation_id }}' as run, '{{ run_started_at }}'::timestamptz as started from {{ ref('feed') }}
    {% if is_incremental() %} where ${filter} {% endif %}`;
  const feed = (rows) => ({ "models/feed.sql": `select *, now() as loaded from (values ${rows}) t(id, day)` });
  const dir = dbtProject({
    ...feed("(1, 1), (2, 2)"),
    "models/doubles.sql": incremental("", "day >= (select max(day) from {{ this }}) or id = 3"),
    "models/loses.sql": incremental("", "day > (select max(day) from {{ this }})"),
    "models/sound.sql": incremental(", unique_key='id'", "true"),
  });
  await ingotOk(dir, "run");
  writeFiles(dir, feed("(1, 1), (2, 2), (3, 1)"));
  await ingotOk(dir, "run");
  const { code, stdout } = await ingot(dir, "verify");
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /doubles differs.*only in the table:\s+id +day[-\s]+2 +2\n.*loses differs.*only in the rebuild:\s+id +day[-\s]+3 +1\n/s,
  );
  expect(stdout).toContain("1 of 3 models");
});

test("a template, its hooks and its query share a session, in the profile's time zone", async () => {
  const dir = dbtProject({
    "profiles.yml":
      "shop: {target: a, outputs: {a: {type: duckdb, path: shop.duckdb, settings: {TimeZone: Asia/Tokyo}}}}",
    "models/m.sql": `{{ config(materialized='incremental', post_hook="begin; update {{ this }} set x = x + 1; commit;") }}
      {% do run_query("create temp table kinds as select 'x' as kind, timestamptz '2026-03-01 20:00:00+00' as t") %}
      pivot kinds on kind using max(day(t))`,
  });
  await ingotOk(dir, "run");
  expect(await rows(dir, "from m")).toEqual(["3"]);
});

test.each([
  [["--start-date", "2026-03-01"], 2, "bad-arguments"],
  [["--since-upstream", "--source", "one", "--landed", "2026-03-01..2026-03-02"], 2, "bad-arguments"],
  [["--start", "2026-03-01", "--end", "2026-03-02"], 0, "idle-flag"],
  [["--batch-size", "3"], 0, "idle-flag"],
])("%j is not passed over in silence", async (flags, exitCode, code) => {
  const result = await ingot(dbtProject({ "models/one.sql": "select 1 as n" }), "run", "--json", ...flags);
  expect([result.code, result.json.diagnostics]).toMatchObject([exitCode, [{ code }]]);
});

test("a seed with semicolons is split, with a warning that dbt would not", async () => {
  const dir = dbtProject({ "seeds/towns.csv": "id;name\n1;Oslo, Norway\n" });
  expect((await ingotOk(dir, "seed", "--json")).json.diagnostics).toMatchObject([{ code: "guessed-delimiter" }]);
  expect(await duck(join(dir, "shop.duckdb"), "FROM towns")).toEqual([{ id: 1, name: "Oslo, Norway" }]);
});

test("run leaves snapshots to the snapshot command", async () => {
  const dir = dbtProject({
    "models/m.sql": "select 1 as id",
    "snapshots/s.yml":
      "snapshots: [{name: s, relation: ref('m'), config: {unique_key: id, strategy: check, check_cols: all}}]",
  });
  const names = async (command) => (await ingotOk(dir, command, "--json")).json.models.map(({ name }) => name);
  expect([await names("run"), await names("snapshot")]).toEqual([["m"], ["s"]]);
});

test("compile gives the SQL of the next run, and runs no hook", async () => {
  const dir = dbtProject({
    "models/a/m.sql": `{{ config(materialized='incremental', pre_hook="{{ run_query('select 1 / 0, nope') if var('bad', false) }}") -}}
      select {{ 2 if is_incremental() else 1 }} as n`,
  });
  expect((await ingotOk(dir, "compile")).stdout).toBe("-- m\nselect 1 as n\n");
  await ingotOk(dir, "run");
  expect((await ingotOk(dir, "compile", "--json", "--var", "bad=true")).json.models[0].sql).toBe("select 2 as n");
  expect(readFileSync(join(dir, "target/compiled/shop/models/a/m.sql"), "utf8")).toBe("select 2 as n");
});

test("an error in the SQL is shown at its line, and stops only the models below", async () => {
  const dir = dbtProject({
    "models/bad.sql": "{{ config(\n  materialized='table'\n) }}\nselect 1 as a,\n  nope\nfrom range(1)",
    "models/below.sql": "from {{ ref('bad') }}",
    "models/typed.sql": "select 1.5 as id",
    "models/s.yml":
      "models: [{name: typed, config: {contract: {enforced: true}}, columns: [{name: id, data_type: int}]}]",
    "models/fine.sql": "select 1 as a;",
  });
  const { code, stderr } = await ingot(dir, "run");
  expect(code).toBe(1);
  expect(stderr).toContain("models/bad.sql:5:3");
  expect(stderr).toContain("breaks its contract: it changes id from INTEGER to DECIMAL(2,1)");
  expect(await rows(dir, "show tables")).toEqual(["fine"]);
});

test("dbt_utils works without being installed", async () => {
  const models = {
    a: "from (values (1, 'x', 10), (2, null, 20), (3, 'x', 30)) t(id, kind, n)",
    b: "select 4 as id, true as extra",
    keyed: "select {{ dbt_utils.generate_surrogate_key(['id', 'kind']) }} from {{ ref('a') }} where id = 2",
    starred:
      "select {{ dbt_utils.star(ref('a'), except=['KIND'], relation_alias='t', prefix='p_') }} from {{ ref('a') }} t",
    pivoted: `select {{ dbt_utils.pivot('kind', dbt_utils.get_column_values(ref('a'), 'kind', where='kind is not null'), then_value='n') }},
      {{ dbt_utils.safe_divide(1, 0) }} as nothing from {{ ref('a') }}`,
    unpivoted: "{{ dbt_utils.unpivot(ref('b'), exclude=['id']) }}",
    united: "{{ dbt_utils.union_relations([ref('a'), ref('b')], exclude=['n']) }}",
    latest: "{{ dbt_utils.deduplicate(ref('a'), 'kind', 'n desc') }}",
    spine: `{{ dbt_utils.date_spine('day', "date '2026-02-27'", "date '2026-03-01'") }}`,
  };
  const dir = dbtProject(Object.fromEntries(Object.entries(models).map(([name, sql]) => [`models/${name}.sql`, sql])));
  await ingotOk(dir, "run");
  expect(await rows(dir, "from keyed")).toEqual([
    createHash("md5").update("2-_dbt_utils_surrogate_key_null_").digest("hex"),
  ]);
  expect(await rows(dir, "select column_name from (describe starred)")).toEqual(["p_id", "p_n"]);
  expect(await rows(dir, "select x, nothing from pivoted")).toEqual(["40,"]);
  expect(await rows(dir, "from unpivoted")).toEqual(["4,extra,true"]);
  expect(await rows(dir, "from united where id > 2 order by id")).toEqual([
    '"shop"."main"."a",3,x,',
    '"shop"."main"."b",4,,true',
  ]);
  expect(await rows(dir, "from latest where kind = 'x'")).toEqual(["3,x,30"]);
  expect(await rows(dir, "from spine order by 1")).toEqual(["2026-02-27 00:00:00", "2026-02-28 00:00:00"]);
});
