/** A dbt project that renders each template of fixtures/dbt-context.jsonl into a row. Each `text` there is real dbt's. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { duck, repoRoot, tempProject } from "./cli.js";

const cases: { template: string; text: string }[] = readFileSync(
  join(repoRoot, "tests/fixtures/dbt-context.jsonl"),
  "utf8",
)
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

const macros = `
{% macro m(a, b=a) %}{{ a }}{{ b }}{{ varargs }}{{ kwargs }}{% endmacro %}
{% macro wrap(n) %}{{ caller(n) if caller is defined else 'none' }}{% endmacro %}
{% macro early() %}a{% do return(1) %}{% endmacro %}
{% macro from_caller() %}{% call(n) wrap(1) %}{{ return('inner') }}{% endcall %}outer{% endmacro %}
{% macro default__local() %}L{% endmacro %}`;

const base = `{{ config(materialized='table') }}
select 1 as id, 'a' as name, 12.25::decimal(10,2) as price, 1.5::double as ratio, date '2020-01-02' as day,
  timestamptz '2020-01-02 03:04:05+00' as seen, true as ok, [1,2] as list, {'name': 'x', 'n': {'m': 1}} as s
union all select 2, null, null, null, null, null, null, null, null`;

/** A template is replayed for each of its queries, so the cases are spread over several models. */
const size = 20;
const models = Array.from({ length: Math.ceil(cases.length / size) }, (_, at) => {
  const templates = cases.slice(at * size, (at + 1) * size).map(({ template }) => template);
  const sql = `-- depends_on: {{ ref('base') }}
{% if execute %}values {% for template in ${JSON.stringify(templates)} -%}
  (${at * size} + {{ loop.index0 }}, $text$ {{ tojson(render(template)) }} $text$),
{% endfor %}{% endif %}`;
  return { name: `rendered_${at}`, sql };
});

export const contextProject = (): string =>
  tempProject({
    "dbt_project.yml": "name: shop\nprofile: shop\nvars: {n: 1}\n",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: dev.duckdb}}}",
    "macros/some.sql": macros,
    "models/base.sql": base,
    ...Object.fromEntries(models.map(({ name, sql }) => [`models/${name}.sql`, sql])),
  });

export async function expectRendered(dir: string): Promise<void> {
  const all = models.map(({ name }) => `FROM ${name}`).join(" UNION ALL ");
  const rows = await duck(join(dir, "dev.duckdb"), `SELECT col1 AS text FROM (${all}) ORDER BY col0`);
  expect(rows.map(({ text }, at) => ({ template: cases[at]?.template, text: JSON.parse(String(text)) }))).toEqual(
    cases,
  );
}
