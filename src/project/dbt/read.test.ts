import { describe, expect, test } from "vitest";
import { dbtFiles } from "../../../tests/support/dbt.js";
import { brief, mistakeOf, optionsFor } from "../../../tests/support/read-project.js";
import { placeOf, textOf } from "../../core/diagnostic.js";
import { readDbtProject } from "./read.js";

const read = (files, settings = "", more = {}) => readDbtProject(optionsFor(dbtFiles(files, settings), more));
const node = (project, name) => project.nodes.find((each) => each.name === name);
const context = { incremental: false, fullRefresh: false, startedAt: 0, describe: async () => undefined, warn() {} };
const sqlOf = async (body, more = {}) => textOf((await body.render({ ...context, ...more })).sql).trim();

test("config() beats the schema file, which beats the deepest folder; tags add up", async () => {
  const project = await read(
    {
      "models/a/b/folder.sql": "select 1",
      "models/a/b/file.sql": "select 1",
      "models/a/b/inline.sql": "{{ config(schema='inline', tags='three') }} select 1",
      "models/top.sql": "select 1",
      "models/s.yml":
        "models: [{name: file, config: {schema: file}}, {name: inline, config: {schema: x, tags: [two]}}]",
    },
    "models: {shop: {a: {+schema: a, +tags: one, b: {schema: b}}}}",
  );
  expect(Object.fromEntries(project.nodes.map(({ name, table }) => [name, table.schema]))).toEqual({
    folder: "main_b",
    file: "main_file",
    inline: "main_inline",
    top: "main",
  });
  expect(node(project, "inline").tags).toEqual(["one", "two", "three"]);
});

test("a project's generate_schema_name and ref replace dbt's", async () => {
  const project = await read({
    "macros/m.sql": `{% macro generate_schema_name(custom, node) %}
      {{ custom or node.resource_type }}
    {% endmacro %}
    {% macro ref(name) %}{{ return(builtins.ref(name).include(database=false)) }}{% endmacro %}`,
    "seeds/s.csv": "a\n1",
    "models/m.sql": "{{ config(schema='mart') }} from {{ ref('s') }}",
  });
  const { table, body } = node(project, "m");
  expect([table.schema, body.dependsOn, await sqlOf(body)]).toEqual(["mart", ["s"], 'from "seed"."s"']);
});

test("a model waits for the seed behind a source", async () => {
  const project = await read({
    "seeds/orders.csv": "a\n1",
    "models/s.yml": "sources: [{name: raw, schema: main, tables: [{name: orders}]}]",
    "models/m.sql": "from {{ source('raw', 'orders') }}",
  });
  expect(node(project, "m").body.dependsOn).toEqual(["raw.orders", "orders"]);
});

test("--vars takes a map or name=value, and beats the project", async () => {
  const files = { "models/m.sql": "{{ var('a') + 1 }} {{ var('b') }} {{ var('c') }} {{ var('d', 4) }}" };
  const project = await read(files, "vars: {a: 0, b: x, c: 3.0}", { vars: ["a=1", "{b: [y]}"] });
  expect(await sqlOf(node(project, "m").body)).toBe("2 ['y'] 3.0 4");
});

test("files as editors save them, and YAML as loose as PyYAML takes it", async () => {
  const project = await read({
    "models/été 1/m.sql": "\uFEFF{{ config(\r\n materialized='table') }}\r\nselect 1\r\n",
    "models/empty.yml": "",
    "models/s.yml":
      '\uFEFFmodels:\r\n  - name: m\r\n    description: "one\r\n    two"\r\n    config:\r\n      tags: [\r\n  a\r\n]',
  });
  expect(node(project, "m")).toMatchObject({ strategy: { kind: "table" }, description: "one two", tags: ["a"] });
});

test("a place in rendered SQL is that of the template", async () => {
  const project = await read({
    "models/e.sql": "{{ config(materialized='ephemeral') }}\n\nselect inner_word",
    "models/m.sql":
      "{{ config(\n) }}\n{% if false %}\nx\n{% endif -%}\n  select outer_word,\n {{ 'from_tag' }} from {{ ref('e') }}",
  });
  const { sql } = await node(project, "m").body.render(context);
  const place = (word) => placeOf({ ...sql, start: sql.file.text.indexOf(word) });
  expect(["inner_word", "outer_word", "from_tag"].map(place)).toEqual([
    "models/e.sql:3:8",
    "models/m.sql:6:10",
    "models/m.sql:7:2",
  ]);
});

describe("a mistake that stops the project has its place", () => {
  test.each([
    [{ "models/m.sql": "select 1\nfrom {{ ref('nope') }}" }, "models/m.sql:2:6 unknown-model"],
    [{ "models/m.sql": "from {{ source('a', 'b') }}" }, "models/m.sql:1:6 unknown-source"],
    [
      { "models/m.sql": "{{ ref('n') }}", "models/n.sql": "{{ config(enabled=false) }}" },
      "models/m.sql:1:1 disabled-model",
    ],
    [{ "models/m.sql": "\n{% if x %}" }, "models/m.sql:2:1 template-syntax"],
    [{ "models/a/m.sql": "select 1", "models/b/m.sql": "select 2" }, "models/b/m.sql:1:1 duplicate-name"],
    [{ "models/s.yml": "models:\n  - description: x" }, "models/s.yml:2:5 bad-config"],
    [{ "models/s.yml": "a: 1\n b: 2" }, "models/s.yml:2:3 bad-yaml"],
    [{ "profiles.yml": "other: {}" }, "dbt_project.yml:2:10 unknown-profile"],
    [
      { "profiles.yml": "shop:\n  target: a\n  outputs: {a: {type: snowflake}}" },
      "profiles.yml:3:23 unsupported-feature",
    ],
  ])("%j", async (files, expected) => {
    expect((await mistakeOf(() => read(files))).diagnostics.map(brief)).toEqual([expected]);
  });
});

describe("a mistake that stops one model has its place", () => {
  const incremental = (settings) => `\n{{ config(materialized='incremental', ${settings}) }}`;
  test.each([
    ["m.sql", "\n{{ config(materialized='dynamic_table') }}", "2:1 unsupported-feature"],
    ["m.sql", incremental("incremental_strategy='mine'"), "2:1 unsupported-feature"],
    ["m.sql", incremental("incremental_strategy='microbatch', event_time='t', begin='soon'"), "2:1 bad-config"],

    ["m.py", "def model(dbt, session): return dbt.ref(name)", "1:41 python-not-literal"],
    ["m.sql", "\n{{ adapter.parse_index(this) }}", "2:1 unsupported-feature"],
    ["m.sql", "\n{{ dbt_date.today() }}", "2:1 package-not-installed"],
    ["m.sql", "\n{{ dbt_utils.width_bucket() }}", "2:1 package-not-installed"],
    ["m.sql", "\n{{ var('nope') }}", "2:1 unset-variable"],
    ["m.sql", "\n{{ env_var('DBT_ENV_SECRET_KEY', '') }}", "2:1 template-error"],
    ["m.sql", "\n{{ nope() }}", "2:1 template-undefined"],
    ["m.sql", "{% if execute %}\n{{ ref('fine') }}{% endif %}", "2:1 hidden-dependency"],
  ])("%s %j", async (file, text, expected) => {
    const packages = "packages: [{package: calogica/dbt_date}]";
    const project = await read({ [`models/${file}`]: text, "models/fine.sql": "select 1", "packages.yml": packages });
    const { diagnostics } = await mistakeOf(() => sqlOf(node(project, "m").body));
    expect(diagnostics.map(brief)).toEqual([`models/${file}:${expected}`]);
    expect(await sqlOf(node(project, "fine").body)).toBe("select 1");
  });
});

test("what is left out is named", async () => {
  const project = await read({
    "models/m.sql": "select 1",
    "models/s.yml":
      "models:\n- name: m\n  tests:\n  - dbt_expectations.expect_much\n  - relationships: {to: ref('gone')}",
  });
  expect(project.checks).toEqual([]);
  expect(project.warnings.map(brief)).toEqual([
    "models/s.yml:4:5 package-not-installed",
    "models/s.yml:5:25 unknown-model",
  ]);
});

test("a password in the profile reaches no diagnostic", async () => {
  const profile = "shop:\n  target: a\n  outputs:\n    a: {type: duckdb, path: 'postgres://me:hunter2@db/x'}";
  const [{ span, message }] = (await mistakeOf(() => read({ "profiles.yml": profile }))).diagnostics;
  expect(`${message} ${span?.file.text}`).not.toContain("hunter2");
});

test("a unit test names its inputs as tables and applies its overrides", async () => {
  const project = await read({
    "models/e.sql": "{{ config(materialized='ephemeral') }} select 1",
    "models/m.sql":
      "{{ ref('e') }} {{ is_incremental() }} {{ var('v') }} {{ env_var('E', '') }} {{ dbt.current_timestamp() }}",
    "models/s.yml": `unit_tests:
      - name: t
        model: m
        overrides: {macros: {is_incremental: true, dbt.current_timestamp: then}, vars: {v: 1}, env_vars: {E: e}}
        given: [{input: ref('e'), format: csv, rows: "a,b\\n\\"x,y\\","}, {input: this, rows: [{n: 1, l: [1.0]}]}]
        expect: {rows: []}`,
  });
  const [{ mocks, body }] = project.tests;
  expect(mocks.map(({ input, rows }) => [input, rows])).toEqual([
    ["e", [{ a: "x,y", b: null }]],
    ["m", [{ n: 1n, l: { sql: "[1.0]" } }]],
  ]);
  expect(await sqlOf(body)).toBe('"shop"."main"."e" True 1 e then');
});
