/** ingot and real dbt get the same command lines, and must select the same nodes and leave the same rows. */
import { execFile } from "node:child_process";
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { load } from "js-yaml";
import { expect, test } from "vitest";
import { duck, editFile, ingot, ingotOk, tempProject, writeFiles } from "../support/cli.js";
import { gitRepository } from "../support/git-package.js";
import { program } from "../support/real-dbt.js";

// One process serves many commands, and `ls` reuses the manifest, since starting dbt is most of its cost.
const runner = `
import json, sys
from dbt.cli.main import dbtRunner
manifest, answers = None, []
for words in json.loads(sys.argv[1]):
    done = dbtRunner(manifest=manifest if words[0] == "ls" else None).invoke([*words, "--log-level", "none", "--log-level-file", "none"])
    if words[0] == "parse": manifest = done.result
    answers.append({"ok": done.success, "lines": done.result if words[0] == "ls" else None})
print(json.dumps(answers))`;

async function dbtAll(cwd: string, commands: string[][]) {
  const env = { ...process.env, DO_NOT_TRACK: "1", DBT_SEND_ANONYMOUS_USAGE_STATS: "false", TZ: "UTC" };
  const { stdout } = await promisify(execFile)(program("python"), ["-c", runner, JSON.stringify(commands)], {
    cwd,
    env,
  });
  return JSON.parse(stdout.trim().split("\n").at(-1) ?? "");
}

const words = (line: string): string[] => [...line.matchAll(/'([^']*)'|\S+/g)].map(([word, quoted]) => quoted ?? word);

const profiles = `shop:
  target: dev
  outputs:
    dev: {type: duckdb, path: shop.duckdb}
    prod: {type: duckdb, path: shop.duckdb, schema: prod}
    thin: {type: duckdb, path: shop.duckdb, schema: thin}
    some: {type: duckdb, path: shop.duckdb, schema: sampled}`;

const selectable = {
  "dbt_project.yml": "name: shop\nprofile: shop\nmodels: {shop: {marts: {+materialized: table, +tags: nightly}}}",
  "profiles.yml": profiles,
  "seeds/rates.csv": "id,rate\n1,2\n",
  "vendor/kit/dbt_project.yml": "name: kit",
  "vendor/kit/models/tools/extra.sql": "select 1 as id",
  "macros/twice.sql": "{% macro twice(x) %}{{ x }} * 2{% endmacro %}",
  "models/staging/stg_orders.sql": "select * from {{ source('raw', 'orders') }}",
  "models/staging/stg_users.sql":
    "{{ config(tags=['pii'], meta={'owner': 'ann'}) }} select * from {{ source('raw', 'users') }}",
  "models/staging/bridge.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('stg_orders') }}",
  "models/marts/orders.sql": "select b.id, {{ twice('rate') }} as rate from {{ ref('bridge') }} b, {{ ref('rates') }}",
  "models/marts/users.sql": "{{ config(materialized='incremental', unique_key=['id']) }} from {{ ref('stg_users') }}",
  "models/marts/deep/report.sql": "select o.id from {{ ref('orders') }} o, {{ ref('users') }}, {{ ref('extra') }}",
  "models/dim_v1.sql": "select 1 as id",
  "models/dim_v2.sql": "select 2 as id",
  "models/dim_v3.sql": "select 3 as id",
  "models/off.sql": "{{ config(enabled=false) }} select 1",
  "analyses/peek.sql": "from {{ ref('orders') }}",
  "snapshots/history.sql":
    "{% snapshot user_history %}{{ config(unique_key='id', strategy='check', check_cols='all') }} from {{ ref('users') }}{% endsnapshot %}",
  "tests/agree.sql": "{{ config(severity='warn') }} select o.id from {{ ref('orders') }} o, {{ ref('stg_orders') }}",
  "models/schema.yml": `
sources:
  - name: raw
    tags: [landing]
    tables:
      - {name: orders, config: {loaded_at_field: seen, freshness: {warn_after: {count: 1, period: day}}}, columns: [{name: id, data_tests: [not_null]}]}
      - {name: users, config: {loaded_at_field: seen, freshness: {warn_after: {count: 1, period: day}}}}
groups: [{name: sales, owner: {name: ann}}]
models:
  - name: orders
    config: {group: sales, access: public}
    columns:
      - name: id
        data_tests: [unique, {relationships: {arguments: {to: "ref('users')", field: id}, config: {tags: slow}}}]
  - {name: users, columns: [{name: id, data_tests: [not_null]}]}
  - {name: dim, latest_version: 2, versions: [{v: 1}, {v: 2}, {v: 3}]}
exposures: [{name: board, type: dashboard, owner: {name: ann}, depends_on: ["ref('report')"]}]
unit_tests:
  - {name: passes_on, model: stg_users, given: [{input: "source('raw', 'users')", rows: [{id: 1}]}], expect: {rows: [{id: 1}]}}`,
  "selectors.yml": `
selectors:
  - {name: plain, definition: "tag:nightly"}
  - {name: short, definition: {package: kit}}
  - {name: near, definition: {method: fqn, value: orders, parents: true, parents_depth: 1, children: true, children_depth: 1}}
  - {name: careful, definition: {method: fqn, value: orders, indirect_selection: cautious}}
  - {name: needed, definition: {method: fqn, value: users, childrens_parents: true, exclude: ["resource_type:source"]}}
  - name: mixed
    definition:
      union:
        - {method: selector, value: short}
        - intersection: [{method: selector, value: plain}, "+report", {exclude: [users]}]
        - exclude: [{method: test_name, value: unique}]`,
};

const selections = [
  "",
  ...`orders|+orders|orders+|1+report|stg_orders+2|@users|staging|marts.*|shop.marts.deep|kit.tools|stg_*|*rders|stg_[ou]???s
    |models/marts|path:models/*/stg_*.sql|path:models/schema.yml|orders.sql|file:rates|tag:nightly|tag:landing+1|tag:sl*
    |source:raw+|source:raw.users|source:shop.raw.*|+exposure:board|package:kit+|package:this,resource_type:model
    |group:sales|access:public|version:latest|version:old|version:prerelease|version:none|dim|dim.v1|dim_v3|off
    |config.materialized:incremental|config.unique_key:id|config.meta.owner:ann|config.severity:WARN|config.enabled:true
    |resource_type:snapshot|test_type:generic|test_type:singular|test_type:unit|test_name:not_null|unit_test:*
    |tag:nightly,+report|orders users|state:modified|state:modified+|state:new|state:modified.macros|state:modified.body
    |result:warn|result:success,tag:nightly|source_status:fresher+1`
    .split(/\s*\|/)
    .map((selector) => `-s '${selector}'`),
  ...["cautious", "buildable", "empty"].flatMap((mode) =>
    ["-s orders", "-s orders users", "-s +orders --exclude stg_orders"].map(
      (rest) => `${rest} --indirect-selection ${mode}`,
    ),
  ),
  ...["plain", "short", "near", "careful", "needed", "mixed"].map((name) => `--selector ${name}`),
  ...[
    "--exclude users+",
    "--resource-type all",
    "--resource-types seed test",
    "--exclude-resource-type test",
    "-m +report",
  ],
  ...["--output name", "--output path", "--output json --output-keys unique_id config.materialized depends_on.nodes"],
].map((line) => ["ls", ...words(line), "--state", "saved", "--no-write-json"]);

test("deps pins and installs as dbt does, and each selection lists the same nodes", async () => {
  const repository = gitRepository();
  repository.commit(
    { "inner/dbt_project.yml": "name: far", "inner/macros/m.sql": "{% macro m() %}1{% endmacro %}" },
    "v1",
  );
  const packages = `packages: [{local: vendor/kit}, {git: "${repository.url}", revision: v1, subdirectory: inner}]`;
  const [ours, theirs] = [0, 1].map(() => tempProject({ ...selectable, "packages.yml": packages })) as [string, string];
  const database = join(theirs, "shop.duckdb");
  const table = (name) => `CREATE TABLE raw.${name} AS SELECT 1 AS id, TIMESTAMP '2026-03-01' AS seen`;
  await duck(database, `CREATE SCHEMA raw; ${table("orders")}; ${table("users")}`);
  await ingotOk(ours, "deps");
  expect(await dbtAll(theirs, [["deps"], ["source", "freshness"], ["build"]])).toMatchObject([
    { ok: true },
    { ok: true },
    { ok: true },
  ]);
  const lock = (dir) => load(readFileSync(join(dir, "package-lock.yml"), "utf8"));
  expect(lock(ours)).toEqual(lock(theirs));

  cpSync(join(theirs, "target"), join(theirs, "saved"), { recursive: true });
  await duck(database, "UPDATE raw.users SET seen = '2026-03-02'");
  editFile(theirs, "macros/twice.sql", (text) => text.replace("2", "3"));
  writeFiles(theirs, {
    "models/staging/stg_orders.sql": "from {{ source('raw', 'orders') }}",
    "models/late.sql": "select 1",
  });
  const [, , ...expected] = await dbtAll(theirs, [["source", "freshness"], ["parse"], ...selections]);
  for (const [at, line] of selections.entries()) {
    const { stdout, stderr, code } = await ingot(theirs, ...line);
    const found = { ok: code === 0, lines: stdout.split("\n").filter(Boolean) };
    expect.soft(found, `${line.join(" ")}\n${stderr}`).toEqual(expected[at]);
  }
});

test("--defer, --empty, --sample, run-operation and retry leave dbt's rows", async () => {
  const files = {
    "dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+materialized: table}",
    "profiles.yml": profiles,
    "macros/stamp.sql":
      "{% macro stamp(n) %}{% do run_query('create table stamped as select ' ~ n ~ ' as n, ' ~ var('m') ~ ' as m') %}{% endmacro %}",
    "models/base.sql": `{{ config(event_time='day') }}
      select '{{ target.name }}' as made, date '2026-03-01' + n::int as day from range(4) t(n)`,
    "models/mid.sql":
      "select *, '{{ flags.WHICH }} {{ flags.EMPTY }} {{ selected_resources | sort | join }}' as how from {{ ref('base') }}",
    "models/top.sql": "select count(*) as n, max(made) as made from {{ ref('mid') }}, {{ var('also', '(select 1)') }}",
  };
  const [ours, theirs] = [tempProject(files), tempProject(files)];
  const commands = [
    "build --target prod --target-path saved",
    "run -s mid --defer --state saved",
    "run -s base",
    "run -s top --defer --favor-state --defer-state saved",
    "--no-partial-parse run --empty --target thin",
    'run --sample \'{start: "2026-03-02", end: "2026-03-04"}\' --target some',
    "run-operation stamp --args '{n: 7}' --vars '{m: 8}'",
  ].map(words);
  const failing = words("run --target prod --vars '{also: missing}'");
  const answers = await dbtAll(theirs, [...commands, failing]);
  expect(answers.map(({ ok }) => ok)).toEqual([...commands.map(() => true), false]);
  for (const command of commands) await ingotOk(ours, ...command);
  expect((await ingot(ours, ...failing)).code).toBe(1);
  const rowsIn = async (dir) => {
    const database = join(dir, "shop.duckdb");
    const tables = await duck(
      database,
      "SELECT schema_name || '.' || table_name AS name FROM duckdb_tables() WHERE NOT suffix(schema_name, '_ingot') ORDER BY 1",
    );
    const all = {};
    for (const { name } of tables) all[String(name)] = await duck(database, `FROM ${name} ORDER BY ALL`);
    return all;
  };
  expect(await rowsIn(ours)).toEqual(await rowsIn(theirs));

  // Each tool takes up the run that the other left.
  for (const dir of [ours, theirs])
    await duck(join(dir, "shop.duckdb"), "CREATE TABLE missing AS FROM range(3); DELETE FROM prod.base");
  cpSync(join(ours, "target"), join(theirs, "other"), { recursive: true });
  rmSync(join(ours, "target"), { recursive: true });
  cpSync(join(theirs, "target"), join(ours, "target"), { recursive: true });
  await ingotOk(ours, "retry");
  expect(await dbtAll(theirs, [["retry", "--state", "other"]])).toMatchObject([{ ok: true }]);
  const after = await rowsIn(ours);
  expect(after).toEqual(await rowsIn(theirs));
  expect(after).toMatchObject({ "prod.top": [{ n: "12" }], "prod.base": [] });
});
