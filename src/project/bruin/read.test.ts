import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { brief, mistakeOf, optionsFor } from "../../../tests/support/read-project.js";
import { textOf } from "../../core/diagnostic.js";
import { tableLabel } from "../../core/relation.js";
import { readBruinProject } from "./read.js";

const base = {
  ".bruin.yml": `default_environment: dev
environments:
  dev: {connections: {duckdb: [{name: other, path: other.db}, {name: local, path: dev.db}], s3: [{key: "\${NOT_SET}"}]}}
  prod: {connections: {duckdb: [{name: local, path: "\${WHERE}/prod.db"}]}}`,
  "pipeline.yml": `name: rides
default_connections: {duckdb: local}
variables:
  cap: {type: integer, default: 5, minimum: 1}
  city: {type: string, default: ""}
  kinds: {type: array, default: [a, b]}`,
};
const asset = (header, sql = "SELECT 1") => `/* @bruin\n${header}\n@bruin */\n${sql}`;
const table = (settings, rest = "") => asset(`materialization: {type: table, ${settings}}\n${rest}`);
const read = (files, more = {}) => readBruinProject(optionsFor({ ...base, ...files }, more));
const render = async (text, more = {}, context = {}, files = {}) =>
  (await read({ "assets/m/a.sql": text, ...files }, more)).nodes[0].body.render({
    fullRefresh: false,
    warn() {},
    ...context,
  });
const rendered = async (...args) => textOf((await render(...args)).sql).trim();

describe("templates", () => {
  test.each([
    ["start_date", "2026-04-10"],
    ["end_date_nodash", "20260410"],
    ["end_datetime", "2026-04-10T23:59:59"],
    ["end_timestamp", "2026-04-10T23:59:59.999999Z"],
    ["execution_datetime", "2026-04-11T09:30:00"],
    ["[this, pipeline, var.cap] | join(' ')", "m.a rides 5"],
    ["start_date | add_days(-10)", "2026-03-31"],
    ["start_date_nodash | date_add('21')", "20260501"],
    ["end_timestamp | add_milliseconds(1)", "2026-04-11T00:00:00.000999Z"],
    ["start_datetime | add_hours(-1) | add_minutes(5) | add_seconds(7)", "2026-04-09T23:05:07"],
    ["'2025-01-31' | add_months(1)", "2025-03-03"],
    ["'2024-02-29 10:00' | add_years(1)", "2025-03-01 10:00"],
    ["'2024-05-05T10:20:30.5+02:00' | truncate_hour", "2024-05-05T10:00:00.0+02:00"],
    ["end_datetime | truncate_month", "2026-04-01T00:00:00"],
    ["end_date | truncate_year | date_format('%d/%m/%Y')", "01/01/2026"],
  ])("%s", async (expression, expected) => {
    expect(await rendered(asset("", `{{ ${expression} }}`))).toBe(expected);
  });

  test("the helpers of Bruin's own are SQL, and the others are named", async () => {
    expect(await rendered(asset("", "{{ bruin.safe_add('a', 'b') }} {{ bruin.group_by(2) }}"))).toBe(
      "coalesce(a, 0) + coalesce(b, 0) group by 1,2",
    );
    expect((await mistakeOf(() => render(asset("", "{{ bruin.unpivot() }}")))).diagnostics.map(brief)).toEqual([
      "assets/m/a.sql:4:1 template-error",
    ]);
  });

  test("macros see each other and the variables, which --var sets", async () => {
    const macros = {
      "macros/m.sql": "{% macro a(x) %}{{ b() }} {{ x }}{% endmacro %}{% macro b() %}{{ var.cap }}{% endmacro %}",
    };
    const vars = ["city=0150", '{"cap": 9, "kinds": ["c"]}'];
    expect(await rendered(asset("", "{{ a(var.city) }} {{ var.kinds[0] }}"), { vars }, {}, macros)).toBe("9 0150 c");
  });

  const window = asset(
    `materialization: {type: table, strategy: time_interval, incremental_key: at, time_granularity: timestamp}
interval_modifiers: {start: "{% if start_date > '2026' %}-2h{% else %}0{% endif %}", end: -1ns}
hooks: {post: [{query: "-- {{ full_refresh }}"}]}`,
    "{{ start_datetime }} {{ end_datetime }}",
  );
  const interval = { start: "2026-03-01T02:00:00+02:00", end: "2026-03-02" };

  test.each([
    [{}, {}, "2026-03-01T00:00:00 2026-03-02T00:00:00"],
    [{ applyIntervalModifiers: true }, {}, "2026-02-28T22:00:00 2026-03-01T23:59:59"],
    [{ applyIntervalModifiers: true }, { fullRefresh: true }, "2026-03-01T00:00:00 2026-03-02T00:00:00"],
    [{}, { wholeHistory: true }, "1900-01-01T00:00:00 2999-12-31T23:59:59"],
  ])("the interval under %j and %j", async (more, context, expected) => {
    expect(await rendered(window, { interval, ...more }, context)).toBe(expected);
  });

  test("what is replaced is what the query was given", async () => {
    const result = await render(window, { interval, applyIntervalModifiers: true });
    expect(result.interval).toEqual({ low: "2026-02-28 22:00:00.000000", high: "2026-03-01 23:59:59.999999" });
    expect([await result.hooks("before"), await result.hooks("after")]).toEqual([[], ["-- False"]]);
  });

  test.each([
    "{{ strat_date }}",
    "{{ var.nope }}",
    "{{ 'x' | add_days(1) }}",
    "{{ end_date | add_days(999999999999) }}",
  ])("%s is reported at its line", async (text) => {
    const { diagnostics } = await mistakeOf(() => render(asset("name: a", `SELECT\n${text}`)));
    expect(diagnostics.map(brief)).toEqual([expect.stringMatching(/^assets\/m\/a.sql:5:1 template-/)]);
  });
});

const columns = `columns:
  - {name: id, type: int, primary_key: yes}
  - {name: hi, type: int, merge_sql: "greatest(target.hi, source.hi)"}
  - {name: at, type: date, update_on_merge: true}
  - {name: first, type: date}`;

test.each([
  ["strategy: TRUNCATE+insert", { kind: "truncate-insert" }],
  ["strategy: delete+insert, incremental_key: at", { kind: "delete-insert", keys: ["at"] }],
  [
    `strategy: merge, incremental_predicate: "target.at >= '{{ start_date }}'"`,
    {
      keys: ["id"],
      update: ["hi", "at"],
      expressions: { hi: "greatest(target.hi, source.hi)" },
      predicates: ["target.at >= '2026-04-10'"],
    },
  ],
  ["strategy: scd2_by_column", { detect: "columns", compared: ["hi", "at", "first"], time: undefined }],
  ["strategy: scd2_by_time, incremental_key: at", { detect: "time", time: "at" }],
  ["strategy: ddl", { kind: "ddl" }],
])("%s", async (settings, method) => {
  expect((await read({ "assets/a.sql": table(settings, columns) })).nodes[0].strategy).toMatchObject({ method });
});

test("an asset that ingot cannot run fails, and one that runs nothing still orders the others", async () => {
  const { nodes } = await read({
    "assets/raw/zones.asset.yml": "type: duckdb.seed\nparameters: {path: ./zones.csv}\ndepends:",
    "assets/gap.asset.yml": "name: raw.trips\ntype: pg.source\ndepends: [raw.zones]",
    "assets/helper.py": "x = 1",
    "assets/there.sql": asset("connection: other"),
    "assets/bq.sql": asset("type: bq.sql"),
    "assets/z.sql": asset("name: mart.z\ndepends: [raw.trips, {asset: nope, mode: symbolic}, {uri: 'x://y'}]"),
  });
  expect(nodes.map((node) => [node.kind, tableLabel(node.table), node.body?.dependsOn])).toEqual([
    ["model", "main.bq", []],
    ["seed", "raw.zones", undefined],
    ["model", "main.there", []],
    ["model", "mart.z", ["raw.zones"]],
  ]);
  for (const { name, body } of [nodes[0], nodes[2]])
    expect((await mistakeOf(() => body.render({}))).diagnostics.map(brief)).toEqual([
      `assets/${name}.sql:1:1 unsupported-asset`,
    ]);
});

test("Python that returns rows is refused where the target is no DuckDB database", async () => {
  const files = {
    "assets/a.py": `"""@bruin\nmaterialization: {type: table}\n@bruin"""`,
    "ingot.yml": "targets: {lake: {type: delta, path: lake}}",
  };
  const { perform } = await (await read(files, { target: "lake" })).nodes[0].body.render({});
  expect((await mistakeOf(() => perform({}))).diagnostics.map(brief)).toEqual(["assets/a.py:1:1 unsupported-feature"]);
});

test("the target is an environment's connection, or one of ingot.yml", async () => {
  const files = { "assets/a.sql": asset(""), "ingot.yml": "targets: {lake: {type: delta, path: lake}}" };
  const targetOf = async (more) => {
    const { root, target } = await read(files, more);
    return (target.database ?? target.path).replace(root, "");
  };
  const targets = [{}, { target: "prod", env: { WHERE: "data" } }, { target: "lake" }];
  expect(await Promise.all(targets.map(targetOf))).toEqual([join("/dev.db"), join("/data/prod.db"), join("/lake")]);
});

test("a repository's pipelines are read together, or one from its own folder", async () => {
  const options = optionsFor({
    ".bruin.yml": base[".bruin.yml"],
    ...{ "p/pipeline.yml": base["pipeline.yml"], "p/assets/a.sql": asset("") },
    ...{ "q/pipeline.yml": "default: {materialization: {type: view}}", "q/assets/b.sql": asset("") },
  });
  expect((await readBruinProject(options)).nodes.map(({ name, strategy }) => `${name} ${strategy.kind}`)).toEqual([
    "a load",
    "b view",
  ]);
  expect((await readBruinProject({ ...options, root: join(options.root, "p") })).target.database).toBe(
    join(options.root, "dev.db"),
  );
});

test.each([
  ["assets/a.sql:2:42 bad-settings", table("strategy: upsert")],
  ["assets/a.sql:2:42 bad-settings", table("strategy: merge")],
  ["assets/a.sql:2:42 bad-settings", table("strategy: time_interval, incremental_key: at")],
  ["assets/a.sql:2:11 unknown-input", asset("depends: [nope]")],
  ["assets/a.sql:2:30 missing-key", asset("columns: [{name: a, checks: [{name: min}]}]")],
  ["assets/a.sql:1:1 bad-settings", "/* @bruin\nname: a\n*/ SELECT 1"],
  ["bad-window", asset(""), { interval: { start: "2026-02-30" } }],
  ["bad-window", asset(""), { interval: { start: "2026-02-03", end: "2026-02-02" } }],
  ["bad-variable", asset(""), { vars: ["cap=1; DROP TABLE t"] }],
  ["bad-variable", asset(""), { vars: ["cap=0"] }],
  ["unknown-variable", asset(""), { vars: ["cop=1"] }],
  [".bruin.yml:2:1 unknown-target", asset(""), { target: "staging" }],
])("%s", async (expected, text, more = {}) => {
  expect((await mistakeOf(() => read({ "assets/a.sql": text }, more))).diagnostics.map(brief)).toEqual([expected]);
});
