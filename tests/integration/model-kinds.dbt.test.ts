/** Models that are no plain SQL: those in Python, of dbt and of Bruin, and those that a project's own macros write. */
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { duck, ingotWith, repoRoot, spawnIngot, tempProject, writeFiles } from "../support/cli.js";
import { dbtProject } from "../support/dbt.js";
import { dbt, dbtPython } from "../support/real-dbt.js";

const env = { INGOT_PYTHON: dbtPython };
const ingot = (dir, ...args) => ingotWith({ env }, dir, ...args);

async function ok(dir, ...args) {
  const result = await ingot(dir, ...args);
  expect(result.code, result.stderr + result.stdout).toBe(0);
  return result;
}

async function contentOf(database) {
  const listed = await duck(
    database,
    `SELECT table_name AS name, list((column_name, data_type, comment) ORDER BY column_index)::VARCHAR AS columns
     FROM duckdb_columns() WHERE schema_name = 'main' AND NOT internal GROUP BY ALL ORDER BY name`,
  );
  const texts = listed.map(({ name }) => `SELECT '${name}' AS name, _row::VARCHAR AS row FROM ${name} AS _row`);
  const indexed = "SELECT table_name, 'index' FROM duckdb_indexes() WHERE schema_name = 'main'";
  return [listed, await duck(database, `${[...texts, indexed].join(" UNION ALL ")} ORDER BY ALL`)];
}

const stamping = `{% macro create_table_as(temporary, relation, compiled_code, language='sql') %}
  {% set code = "select *, 'stamped' as stamp from (" ~ compiled_code ~ ")" if config.meta_get('stamp') else compiled_code %}
  {{ return(dbt.duckdb__create_table_as(temporary, relation, code, language, **kwargs)) }}
{% endmacro %}`;

test("they leave the tables that dbt does, also once create_table_as is the project's", async () => {
  const [theirs, ours] = [tempProject(), tempProject()];
  for (const dir of [theirs, ours]) cpSync(join(repoRoot, "tests/fixtures/dbt-models"), dir, { recursive: true });
  for (const [step, ...flags] of [["1"], ["2"], ["3"], ["2", "--full-refresh"]]) {
    if (step === "3") for (const dir of [theirs, ours]) writeFiles(dir, { "macros/stamping.sql": stamping });
    const args = ["run", "--vars", `{step: ${step}}`, ...flags];
    await Promise.all([dbt(theirs, ...args), ok(ours, ...args)]);
    const expected = await contentOf(join(theirs, "kinds.duckdb"));
    expect(expected[0].length).toBe(18);
    expect(await contentOf(join(ours, "kinds.duckdb"))).toEqual(expected);
  }
});

describe("a Python model of dbt", () => {
  const model = (...lines) => `def model(dbt, session):\n${lines.map((line) => `    ${line}\n`).join("")}`;
  const rowsOf = (dir, table) => duck(join(dir, "shop.duckdb"), `SELECT n::VARCHAR AS n FROM ${table}`);

  test("that fails shows its line, and leaves the old tables", async () => {
    const dir = dbtProject({
      "models/inlined.sql": "{{ config(materialized='ephemeral') }} select 1 as n",
      "models/m.py": model(
        "session.execute('create table log as select 0 as n')",
        "session.execute('create view seen as from log')",
        "return dbt.ref('inlined')",
      ),
      "models/reader.sql": "select * from {{ ref('m') }}",
    });
    expect((await ok(dir, "build")).stderr).toContain("made shop.main.seen in its session");
    const failing = model("session.execute('delete from log')", "print('so far')", "return ratio(0)");
    writeFiles(dir, { "models/m.py": `${failing}\ndef ratio(n):\n    return 1 / n\n` });
    const { code, stdout, stderr } = await ingot(dir, "build");
    expect(code).toBe(1);
    expect(stderr + stdout).toMatch(/m: so far/);
    expect(stderr).toMatch(/ZeroDivisionError.*m\.py", line 4, in model.*models\/m\.py:7:5/s);
    expect([await rowsOf(dir, "m"), await rowsOf(dir, "log")]).toEqual([[{ n: "1" }], [{ n: "0" }]]);
  });

  test("in an environment reads and writes the environment's tables", async () => {
    const dir = dbtProject({
      "models/base.sql": "select {{ var('n', 1) }} as n",
      "models/m.py": model(
        "base = dbt.ref('base')",
        "return base.union(session.table('main.base')).sum('n').project('#1 as n')",
      ),
    });
    await ok(dir, "run");
    await ok(dir, "run", "--env", "trial", "--vars", "{n: 5}");
    expect([await rowsOf(dir, "m"), await rowsOf(dir, "main__env_trial.m")]).toEqual([[{ n: "2" }], [{ n: "10" }]]);
  });

  test("says what it lacks, and a dry run starts none", async () => {
    const dir = dbtProject({
      "models/imports.py": `import no_such_package\n${model("return None")}`,
      "models/nothing.py": model("open('started', 'w')", "return None"),
      "models/quits.py": model("import os", "os._exit(3)"),
    });
    await ok(dir, "run", "--dry-run");
    expect(existsSync(join(dir, "started"))).toBe(false);
    const { stderr } = await ingot(dir, "run");
    for (const text of ["Install the package of no_such_package", "model() returned None", "ended with status 3"])
      expect(stderr).toContain(text);
  });

  test("ends with a run that is cancelled", async () => {
    const waits = model(
      "import os, time",
      "open('pid', 'w').write(str(os.getpid()))",
      "print('asleep')",
      "time.sleep(600)",
    );
    const dir = dbtProject({ "models/m.py": waits });
    const { child, done, waitFor } = await spawnIngot(dir, ["run"], { env });
    await waitFor("asleep");
    child.kill("SIGINT");
    expect((await done).code).toBe(130);
    expect(() => process.kill(Number(readFileSync(join(dir, "pid"), "utf8")), 0)).toThrow(/ESRCH/);
  });
});

describe("a Python asset of Bruin", () => {
  const asset = (header, code) => `"""@bruin\n${header}\n@bruin"""\n${code}\n`;
  const pipeline = (files) =>
    tempProject({
      ".bruin.yml": `environments:
  default:
    connections:
      duckdb: [{name: local, path: shop.duckdb}]
      generic: [{name: till, value: "hunter2-and-then-some"}]`,
      "shop/pipeline.yml":
        "name: shop\ndefault_connections: {duckdb: local}\nvariables: {day: {type: integer, default: 1}}",
      ...files,
    });

  test("that is a script has the database's file, its variables and its secrets", async () => {
    const dir = pipeline({
      "shop/assets/first.sql":
        "/* @bruin\nname: main.first\nmaterialization: {type: table}\n@bruin */ SELECT {{ var.day }} AS n",
      "shop/assets/helper.py": "FACTOR = 10",
      "shop/assets/load.py": asset(
        // The check joins the two assets in one batch, whose transaction must end for the script.
        `name: main.loaded\ndepends: [main.first]\nconnection: local\nsecrets: [{key: till, inject_as: TILL}]
custom_checks: [{name: both, query: "SELECT count(*) FROM main.first, main.loaded", value: 1}]
columns: [{name: day, foreign_key: {table: main.first, column: n}, checks: [{name: relationships}]}]`,
        `import duckdb, json, os
from .helper import FACTOR
print("using", os.environ["TILL"])
facts = [FACTOR, os.environ["BRUIN_START_DATE"], len(os.environ["TILL"])]
with duckdb.connect(json.loads(os.environ["local"])["path"]) as db:
    db.execute("create or replace table loaded as select n as day, n * ? as n, ? as start, ? as size from first", facts)`,
      ),
      "shop/assets/last.sql":
        "/* @bruin\nname: main.last\ndepends: [main.loaded]\nmaterialization: {type: table}\n@bruin */ FROM main.loaded",
    });
    for (const day of [1, 2]) {
      const { stdout, stderr } = await ok(dir, "build", "--var", `day=${day}`, "--start-date", "2026-03-01");
      expect(stdout + stderr).toMatch(/main\.loaded: using (?!hunter2)/);
      expect(await duck(join(dir, "shop.duckdb"), "SELECT concat_ws(' ', n, start, size) AS row FROM last")).toEqual([
        { row: `${day * 10} 2026-03-01 21` },
      ]);
    }
  });

  test("that returns rows is written by its strategy", async () => {
    const code = `import datetime, json, os
def materialize():
    day = json.loads(os.environ["BRUIN_VARS"])["day"]
    if day < 3:
        yield {"OrderID": day, "placed": datetime.date(2026, 3, 1), "amount": None}
        yield [{"OrderID": day + 1, "placed": datetime.date(2026, 3, day), "amount": day / 2, **({"late": True} if day > 1 else {})}]`;
    const strategies = {
      replaced: "create+replace",
      appended: "append",
      merged: "merge",
      by_day: "delete+insert, incremental_key: placed",
    };
    const header = (name, strategy) =>
      `name: main.${name}\nmaterialization: {type: table, strategy: ${strategy}}\ncolumns: [{name: OrderID, primary_key: true}]`;
    const dir = pipeline(
      Object.fromEntries(
        Object.entries(strategies).map(([name, how]) => [`shop/assets/${name}.py`, asset(header(name, how), code)]),
      ),
    );
    for (const day of [1, 2]) await ok(dir, "run", "--var", `day=${day}`);
    expect((await ok(dir, "run", "--var", "day=3", "--select", "main.replaced")).stderr).toContain("gave no rows");
    const rowsOf = async (table) => {
      const sql = `SELECT concat_ws(' ', order_id, day(placed), amount, late) AS row FROM ${table} ORDER BY 1`;
      return (await duck(join(dir, "shop.duckdb"), sql)).map(({ row }) => row);
    };
    expect(await rowsOf("replaced")).toEqual(["2 1", "3 2 1.0 true"]);
    expect(await rowsOf("appended")).toEqual(["1 1", "2 1", "2 1 0.5", "3 2 1.0 true"]);
    expect(await rowsOf("merged")).toEqual(["1 1", "2 1", "3 2 1.0 true"]);
    expect(await rowsOf("by_day")).toEqual(["2 1", "3 2 1.0 true"]);
  });
});
