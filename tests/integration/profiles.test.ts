import { appendFileSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readProfilesProject } from "../../src/project/profiles/read.js";
import { copyExample, duck, ingot, ingotOk, repoRoot, tempProject, writeFiles } from "../support/cli.js";
import { comparable } from "../support/key-grain.js";
import { brief, mistakeOf, optionsFor } from "../support/read-project.js";

const targets = { "ingot.yml": "targets: {dev: {type: duckdb, database: dev.duckdb}}" };
const sqlIn = (dir) => (statements) => duck(join(dir, "dev.duckdb"), statements);

describe("features equal one plain query over the stitched rows", async () => {
  const dir = tempProject(targets);
  cpSync(join(repoRoot, "tests/fixtures/profiles-shop"), dir, { recursive: true });
  const sql = sqlIn(dir);
  await sql(`
    CREATE TABLE orders AS SELECT TIMESTAMP '2026-04-01' + to_hours(n * 3) AS timestamp, nullif(n % 9, 0) AS user_id,
      ['A@x', 'o''no@shop', 'broken', NULL, 'm' || n % 4 || '@x', NULL, NULL][1 + n % 7] AS email,
      (n * 11 % 31 - 2)::INTEGER AS value, ['fi', NULL, 'de', 'at'][1 + n % 4] AS country FROM range(26) AS r(n);
    CREATE TABLE visits AS SELECT TIMESTAMP '2026-04-01' + to_hours(n * 5) AS timestamp, (n % 8)::VARCHAR AS device,
      CASE WHEN n % 5 = 0 THEN n END AS user_id FROM range(18) AS r(n)`);
  const end = "2026-04-06 12:00:00";

  async function runAndCompare() {
    const { json } = await ingotOk(dir, "run", "--json", "--end_time", end);
    const kept = ["orders", "visits"].map(
      (name) => `CREATE TEMP VIEW kept_${name} AS FROM ${name} WHERE coalesce(timestamp <= '${end}', true);`,
    );
    const plain = readFileSync(join(dir, "expected.sql"), "utf8").replaceAll("$end", `TIMESTAMP '${end}'`);
    expect(comparable(await sql("FROM user_features"))).toEqual(comparable(await sql(kept.join("") + plain)));
    return Object.fromEntries(json.models.map((model) => [model.name, model]));
  }

  test("on the first build", async () => {
    await runAndCompare();
    expect(await sql("SELECT email FROM by_email ORDER BY 1")).toEqual(
      await sql("SELECT DISTINCT lower(email) AS email FROM orders WHERE email LIKE '%@x' AND value >= 0 ORDER BY 1"),
    );
  });

  test("when a new row joins two groups, and only its day is read", async () => {
    const groups = async () => (await sql("FROM user_features")).length;
    const before = await groups();
    await sql("INSERT INTO visits VALUES ('2026-04-05 01:00', '3', 2), ('2026-04-05 02:00', '3', 3)");
    await sql("INSERT INTO orders VALUES ('2026-04-05 03:00', 3, NULL, 30, 'se'), ('2026-04-09', 3, NULL, 1, 'no')");
    const models = await runAndCompare();
    expect(await groups()).toBeLessThan(before - 1);
    expect(models["user.vars.orders"].written.flat()).toEqual(["2026-04-05", "2026-04-06", "2026-04-09", "2026-04-10"]);
  });

  test("after a late row, a row with no time, and a deleted link", async () => {
    await sql(`INSERT INTO orders VALUES ('2026-04-01 00:30', 77, 'late@x', 4, 'pl');
      INSERT INTO visits VALUES (NULL, 'x:y', NULL); DELETE FROM visits WHERE device = '3' AND user_id = 2`);
    await runAndCompare();
    await ingotOk(dir, "verify", "user.links", "user.vars.orders", "--end_time", end);
  });
});

const small = (files) => ({
  ...targets,
  "pb_project.yaml": "name: p\nentities: [{name: user, id_types: [user_id]}]",
  "models/inputs.yaml":
    "inputs: [{name: orders, table: orders, occurred_at_col: placed, contract: {is_append_only: true}}]",
  ...files,
});

const sqlModel = (name, text) =>
  `models:\n- name: ${name}\n  model_type: sql_template\n  model_spec:\n    single_sql: |\n      ${text.replaceAll("\n", "\n      ")}`;

async function withOrders(files) {
  const dir = tempProject(small(files));
  const sql = sqlIn(dir);
  await sql(`CREATE TABLE orders AS
    SELECT n % 3 AS user_id, n AS value, TIMESTAMP '2026-04-01' + to_hours(n * 7) AS placed FROM range(9) AS r(n)`);
  const holds = async (table, query) =>
    expect(comparable(await sql(`FROM ${table}`))).toEqual(comparable(await sql(query)));
  return { dir, sql, holds };
}

test("a long chain of ids is one group", async () => {
  const { dir, sql } = await withOrders({
    "models/inputs.yaml":
      "inputs: [{name: links, table: links, ids: [{select: a, type: user_id}, {select: b, type: user_id}]}]",
  });
  await sql(
    "CREATE TABLE links AS SELECT md5(n::TEXT) AS a, md5((n + 1)::TEXT) AS b FROM range(3000) AS r(n) WHERE n <> 999",
  );
  await ingotOk(dir, "run");
  expect(await sql("SELECT user_main_id AS main, count(*) AS ids FROM user_id_graph GROUP BY 1 ORDER BY 2")).toEqual(
    await sql("SELECT min(md5(n::TEXT)) AS main, count(*) AS ids FROM range(3001) AS r(n) GROUP BY n > 999 ORDER BY 2"),
  );
});

test("a bare list of vars needs no from, ids or quotes", async () => {
  const { dir, holds } = await withOrders({
    "models/vars.yaml": `
- entity_var:
    name: total
    select: SUM({{orders.value}})
    merge: SUM({{rowset.total}})  # a comment
- entity_var:
    name: n
    select: COUNT(*)
    merge: SUM({{rowset.n}})
- entity_var:
    name: mean
    select: {{user.total}} / NULLIF({{user.n}}, 0)`,
  });
  await ingotOk(dir, "run");
  await holds(
    "user_features",
    "SELECT user_id::TEXT AS user_main_id, sum(value) AS total, count(*) AS n, avg(value) AS mean FROM orders GROUP BY 1",
  );
});

test("a SQL model adds its delta to its previous output, and starts over for a late row", async () => {
  const text = (factor) => `
{%- set last = this.DeRef(pre_existing=true, dependency="optional", checkpoint_name="baseline") -%}
{% set delta = this.DeRef("inputs/orders/incr_delta_tbl", dependency="coercive", prereqs=[last]) %}
{% set full = this.DeRef("inputs/orders", prereqs=[delta.Except()]) %}
{% if last.IsEnabled() && !full.IsEnabled() %}
  SELECT user_id, sum(total) AS total, 'added' AS how
  FROM (SELECT user_id, total FROM {{last}} UNION ALL SELECT user_id, value * ${factor} FROM {{delta}}) GROUP BY 1
{% else %}
  SELECT user_id, sum(value * ${factor}) AS total, 'whole' AS how FROM {{full}} GROUP BY 1
{% endif %}`;
  const { dir, sql, holds } = await withOrders({
    "models/m.yaml": sqlModel("totals", `{% exec %} {{ this.ReadFile("models/totals.sql") }} {% endexec %}`),
    "models/totals.sql": text(1),
  });
  async function step(change, how, factor = 1, ...args) {
    await sql(change);
    const { stderr } = await ingotOk(dir, "run", "--select", "totals", ...args);
    await holds("totals", `SELECT user_id, sum(value * ${factor}) AS total, '${how}' AS how FROM orders GROUP BY 1`);
    return stderr;
  }
  const order = (time) => `INSERT INTO orders VALUES (1, 100, '2026-04-${time}')`;
  await step("SELECT 1", "whole");
  expect(await step(order("03 09:00"), "added")).toContain("checkpoint 2 adds to checkpoint 1");
  await step("SELECT 1", "added");
  expect(await step(order("03 09:00"), "whole")).toContain("inputs/orders has late or changed rows");
  await step(order("05"), "whole", 1, "--rebase_incremental");
  writeFiles(dir, { "models/totals.sql": text(2) });
  await step(order("06"), "whole", 2);
});

test("a Handlebars block reads the previous output, and leaves whole SQL without one", async () => {
  const { dir, sql, holds } = await withOrders({
    "models/log.yaml": sqlModel(
      "log",
      "-- Before\n{{#with this.DeRef()}}\nSELECT * FROM {{this}} -- all\n{{/with}}\nUNION ALL\n-- Now\nSELECT * FROM new_data",
    ),
    "models/balances.yaml": sqlModel(
      "balances",
      `SELECT user_id, sum(balance) AS balance FROM (
{{#with this.DeRef()}} SELECT user_id, balance FROM {{this}} {{/with}} UNION ALL SELECT user_id, value FROM new_data) GROUP BY 1`,
    ),
    "models/newest.yaml": sqlModel(
      "newest",
      `SELECT * FROM {{this.DeRef("inputs/orders")}}
{{#with this.DeRef()}} WHERE placed > (SELECT max(placed) FROM {{this}}) UNION ALL SELECT * FROM {{this}} {{/with}}`,
    ),
  });
  const run = (...args) => ingotOk(dir, "run", "--select", "log", "balances", "newest", ...args);
  const allOf = async (rows) => {
    await holds("log", `FROM ${rows}`);
    await holds("balances", `SELECT user_id, sum(value) AS balance FROM ${rows} GROUP BY 1`);
    await holds("newest", "FROM orders");
  };
  await sql("CREATE TABLE new_data AS FROM orders");
  await run();
  await sql(`CREATE OR REPLACE TABLE new_data AS SELECT * REPLACE (placed + INTERVAL 9 DAY AS placed) FROM orders LIMIT 4;
    INSERT INTO orders FROM new_data`);
  await run();
  await run();
  await allOf("orders");
  await run("--rebase_incremental");
  await allOf("new_data");
});

const withVar = (keys) =>
  optionsFor(
    small({
      "models/v.yaml": `- entity_var: {name: t, from: inputs/orders, select: min(placed)}\n- entity_var:\n    name: v\n    ${keys.join("\n    ")}`,
    }),
  );

test.each([
  ["max(value)", "sum({{rowset.v}})", "merge: max({{rowset.v}})"],
  ["count(*)", "count({{rowset.v}})", "merge: sum({{rowset.v}})"],
  ["coalesce(sum(value), 0)", "max(rowset.v)", "merge: sum({{rowset.v}})"],
  ["sum(value)", "sum({{rowset.t}})", "merge: sum({{rowset.v}})"],
  ["sum(value)", "sum({{rowset.v}}) + 1", "merge: sum({{rowset.v}})"],
  ["boolor_agg(value > 1)", "booland_agg({{rowset.v}})", "merge: boolor_agg({{rowset.v}})"],
  ["max_by(value, placed)", "max_by({{rowset.v}}, {{rowset.t}})", "{{rowset.v_by_param}}"],
  ["avg(value)", "avg({{rowset.v}})", "sum(value) and count(value)"],
  ["count(distinct value)", "sum({{rowset.v}})", "Leave merge out"],
  ["sum(value) / count(*)", "sum({{rowset.v}})", "Leave merge out"],
])("%s is not merged by %s", async (select, merge, advice) => {
  const { diagnostics } = await mistakeOf(() => readProfilesProject(withVar([`select: ${select}`, `merge: ${merge}`])));
  expect(diagnostics.map(brief)).toEqual(["models/v.yaml:5:12 wrong-merge"]);
  expect(diagnostics[0].help).toContain(advice);
});

test.each([
  ["sum(value) - count(*)", "sum({{rowset.v}})"],
  ["case when count(*) > 0 then 1 else 0 end", "max({{rowset.v}})"],
  ["min_by(value, placed)", "min_by({{rowset.v}}, {{rowset.t}})"],
  ["array_agg(value)", "array_union_agg({{rowset.v}})"],
])("%s is merged by %s", async (select, merge) => {
  const { nodes } = await readProfilesProject(withVar([`select: ${select}`, `merge: ${merge}`]));
  expect(nodes.filter(({ name }) => name.startsWith("user.var")).map(({ name }) => name)).toEqual(["user.vars.orders"]);
});

test.each([
  [["select: count(*)", "from: inputs/order"], "5:11 unknown-input"],
  [["select: count(*)", "from: inputs/orders/incr_delta_tbl"], "5:11 delta-in-var"],
  [["select: 1 + {{user.tt}}"], "4:17 unknown-var"],
  [["select: 1 + {{user.v}}"], "3:11 cycle"],
  [["select: count(*)", "wehre: value > 1"], "5:5 unknown-key"],
])("%j is a mistake at its place", async (keys, expected) => {
  const { diagnostics } = await mistakeOf(() => readProfilesProject(withVar(keys)));
  expect(diagnostics.map(brief)).toEqual([`models/v.yaml:${expected}`]);
});

test("a wrong column is shown where it was written", async () => {
  const { dir } = await withOrders({ "models/v.yaml": "- entity_var:\n    name: v\n    select: sum(1 + valeu)" });
  const { json } = await ingot(dir, "run", "--json");
  expect(json.diagnostics).toMatchObject([{ code: "unknown-column", file: "models/v.yaml", line: 3, column: 21 }]);
});

test("the example builds, and merges two readers when a loan links them", async () => {
  const dir = copyExample("profiles");
  const readers = async () => (await duck(join(dir, "library.duckdb"), "FROM reader_features")).length;
  await ingotOk(dir, "run");
  const before = await readers();
  appendFileSync(join(dir, "csv/loans.csv"), "2026-04-05 10:00:00,C200,four@mail.example,Hill,crime,200\n");
  await ingotOk(dir, "run");
  expect(await readers()).toBe(before - 1);
});
