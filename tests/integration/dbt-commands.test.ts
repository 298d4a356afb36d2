/** dbt's command line. commands.dbt.test.ts compares it with real dbt; these need Node alone. */
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { duck, ingot, ingotOk, ingotWith, tempProject, writeFiles } from "../support/cli.js";
import { dbtProject } from "../support/dbt.js";

const table = (sql: string): string => `{{ config(materialized='table') }}\n${sql}`;
const chain = {
  "profiles.yml": `shop:
    target: dev
    outputs: {dev: {type: duckdb, path: shop.duckdb}, prod: {type: duckdb, path: shop.duckdb, schema: prod}}`,
  "models/base.sql": table("select 1 as id"),
  "models/mid.sql": table("select id + 1 as id from {{ ref('base') }}"),
  "models/other.sql": table("select 9 as id"),
};
const rows = async (dir, sql) => (await duck(join(dir, "shop.duckdb"), sql)).map((row) => Object.values(row).join());
const built = (dir) =>
  rows(dir, "select table_name from information_schema.tables where table_schema = 'main' order by 1");
const listed = async (dir, ...args) =>
  (await ingotOk(dir, "ls", "--output", "name", ...args)).stdout.split("\n").filter(Boolean);
const outcome = async (dir, ...args) => {
  const { code, json } = await ingot(dir, ...args, "--json");
  return [code, ...json.diagnostics.map((each) => each.code)];
};

describe("flags", () => {
  test("stand before or after the command, and templates see them", async () => {
    const model = "select '{{ flags.WHICH }} {{ flags.FAIL_FAST }} {{ invocation_args_dict.select[0] }}' as seen";
    const dir = dbtProject({ "models/m.sql": model });
    await ingotOk(dir, "-x", "--no-use-colors", "--log-level", "warn", "build", "-m", "m", "--target-path", "out");
    expect(await rows(dir, "from m")).toEqual(["build True m"]);
    expect([existsSync(join(dir, "out/manifest.json")), existsSync(join(dir, "target"))]).toEqual([true, false]);
  });

  test("come from the command line, then DBT_ENGINE_, then DBT_, then the project", async () => {
    const dir = dbtProject({}, "flags: {indirect_selection: empty}");
    const seen = async (env, ...args) =>
      (await ingotWith({ env }, dir, "compile", "--inline", "{{ flags.INDIRECT_SELECTION }}", ...args)).stdout.trim();
    const both = { DBT_INDIRECT_SELECTION: "cautious", DBT_ENGINE_INDIRECT_SELECTION: "buildable" };
    expect(await seen({})).toBe("empty");
    expect(await seen({ DBT_INDIRECT_SELECTION: "cautious" })).toBe("cautious");
    expect(await seen(both)).toBe("buildable");
    expect(await seen(both, "--indirect-selection", "eager")).toBe("eager");
  });

  test("DBT_ variables act in a dbt project, and in no other", async () => {
    const dir = dbtProject({ "models/m.sql": "{{ config(materialized='incremental') }} select 1 as id" });
    await ingotOk(dir, "run");
    const env = { DBT_FULL_REFRESH: "true", DBT_EMPTY: "0", DBT_PROJECT_DIR: dir };
    expect((await ingotWith({ env }, tempProject(), "run")).code).toBe(0);
    expect(await rows(dir, "from m")).toEqual(["1"]);
    expect((await ingotWith({ env: { DBT_EMPTY: "maybe" } }, dir, "run")).stderr).toContain('DBT_EMPTY is "maybe"');
    const native = tempProject({
      "ingot.yml": "targets: {dev: {type: duckdb, database: d.duckdb}}",
      "models/n.sql": "select 1",
    });
    expect((await ingotWith({ env }, native, "ls", "-q")).stdout).toBe("n\n");
    expect(await outcome(native, "run", "--empty")).toEqual([2, "bad-arguments"]);
  });

  test("--fail-fast starts nothing after a failure", async () => {
    const dir = dbtProject({ "models/a.sql": "select nope", "models/b.sql": "select 1" });
    const statuses = async (...args) =>
      (await ingot(dir, "run", "--json", ...args)).json.models.map(({ status }) => status);
    expect(await statuses("--fail-fast")).toEqual(["failed", "skipped"]);
    expect(await statuses()).toEqual(["failed", "ran"]);
  });

  test("--empty and --sample narrow what a ref reads, and a plain run gives all rows back", async () => {
    const dir = dbtProject({
      "models/days.sql": "{{ config(event_time='day') }} select date '2026-03-01' + n::int as day from range(4) t(n)",
      "models/m.sql": table("from {{ ref('days') }}"),
    });
    const counts: string[] = [];
    for (const flags of [[], ["--empty"], ["--sample", "{start: 2026-03-02, end: 2026-03-04}"], []]) {
      await ingotOk(dir, "run", ...flags);
      counts.push(...(await rows(dir, "select count(*) from m")));
    }
    expect(counts).toEqual(["4", "0", "2", "4"]);
  });

  test("warnings fail or are silenced by name", async () => {
    const dir = dbtProject({ "models/m.sql": "{% do exceptions.warn('odd') %} select 1" });
    const options = (text) => outcome(dir, "run", "--warn-error-options", text);
    expect(await outcome(dir, "run", "--warn-error")).toEqual([1, "template-warning"]);
    expect(await options("{error: all, warn: [JinjaLogWarning]}")).toEqual([0, "template-warning"]);
    expect(await options("{silence: [JinjaLogWarning]}")).toEqual([0]);
    expect((await ingot(dir, "run", "-s", "tag:none", "--warn-error")).code).toBe(2);
  });
});

test.each([
  [["clone"], {}, "", 2, "bad-arguments"],
  [["run", "--record-timing-info", "x"], {}, "", 2, "bad-arguments"],
  [["run", "--defer"], {}, "", 2, "bad-arguments"],
  [["run", "--sample", "soon"], {}, "", 2, "bad-arguments"],
  [["ls", "-s", "state:modified"], {}, "", 2, "bad-selector"],
  [["ls", "-s", "state:new", "--state", "old"], { "old/manifest.json": "[" }, "", 2, "bad-state"],
  [["ls", "--selector", "nope"], {}, "", 2, "bad-selector"],
  [["ls", "-s", "bsae"], {}, "", 2, "unknown-model"],
  [["ls", "--exclude", "gone"], {}, "", 0, "unmatched-selector"],
  [["retry"], {}, "", 2, "bad-state"],
  [["run-operation", "nope"], {}, "", 1, "unknown-macro"],
  [["parse"], { "models/bad.sql": "{{ exceptions.raise_compiler_error('no') }}" }, "", 2, "template-raised"],
  [["parse"], {}, "require-dbt-version: ['>=0.20.0', '<1.0.0']", 2, "dbt-version"],
  [["parse", "--no-version-check"], {}, "require-dbt-version: '<1.0.0'\nmodel_paths: [x]", 0, "unknown-key"],
  [["parse"], {}, "models: {shop: {mart: {+tags: x}}}", 0, "unused-config"],
  [["parse"], {}, "models: {shop: {base: {+access: private}}}", 2, "no-access"],
  [["parse"], { "functions/f.sql": "1" }, "", 0, "unsupported-feature"],
  [["parse"], { "packages.yml": "packages: [{package: acme/kit, version: 1.0.0}]" }, "", 2, "package-not-installed"],
  [["parse"], { "packages.yml": "packages: [{local: gone}]" }, "", 2, "package-not-installed"],
  [
    ["parse"],
    { "packages.yml": "packages: [{package: dbt-labs/dbt_utils, version: 1.3.0}]" },
    "",
    0,
    "stand-in-package",
  ],
])("%j with %j and %j is named", async (args, files, settings, exitCode, code) => {
  expect(await outcome(dbtProject({ ...chain, ...files }, settings), ...args)).toEqual([exitCode, code]);
});

test("quoting decides how a relation is written, and a flag whose model a package's ref finds", async () => {
  const files = {
    ...{ "models/base.sql": "select 1", "packages.yml": "packages: [local: kit]", "kit/dbt_project.yml": "name: kit" },
    "kit/models/base.sql": "{{ config(alias='kit_base') }} select 2",
    "kit/models/reader.sql": "{{ this }} {{ ref('base') }}",
  };
  const compiled = async (settings) =>
    (await ingotOk(dbtProject(files, settings), "compile", "-s", "reader", "--json")).json.models[0].sql;
  expect(await compiled("quoting: {database: false, identifier: false}")).toBe('shop."main".reader shop."main".base');
  expect(await compiled("flags: {require_ref_searches_node_package_before_root: true}")).toContain("kit_base");
});

describe("selection", () => {
  test("a name is also a folder", async () => {
    const paths = ["staging/stripe/pay", "marts/staging", "marts/orders"];
    const dir = dbtProject(Object.fromEntries(paths.map((path) => [`models/${path}.sql`, "select 1"])));
    const found: string[] = [];
    for (const text of ["staging", "staging.stripe", "shop.marts.*", "path:models/marts/o*"])
      found.push((await listed(dir, "-s", text)).join(" "));
    expect(found).toEqual(["pay staging", "pay", "orders staging", "orders"]);
  });

  test("a default selector decides what a bare command does, and --select overrides it", async () => {
    const selectors = "selectors: [{name: usual, default: true, definition: {union: ['fqn:*', {exclude: [other]}]}}]";
    const dir = dbtProject({ ...chain, "selectors.yml": selectors });
    await ingotOk(dir, "build");
    expect(await built(dir)).toEqual(["base", "mid"]);
    const named = (value) => ({ method: "fqn", value });
    expect(JSON.parse(readFileSync(join(dir, "target/manifest.json"), "utf8")).selectors).toEqual({
      usual: { name: "usual", default: true, definition: { union: [named("*"), { exclude: [named("other")] }] } },
    });
    expect(await listed(dir, "-s", "other", "--exclude", "")).toEqual(["other"]);
  });

  test("tests come with their models as --indirect-selection says", async () => {
    const dir = dbtProject({ ...chain, "tests/both.sql": "from {{ ref('base') }}, {{ ref('mid') }}" });
    const withMid = (mode) => listed(dir, "-s", "mid", "--indirect-selection", mode);
    expect([await withMid("eager"), await withMid("cautious"), await withMid("buildable")]).toEqual([
      ["mid", "both"],
      ["mid"],
      ["mid", "both"],
    ]);
    await ingotOk(dir, "build", "--exclude-resource-type", "test");
    expect((await ingot(dir, "test", "-s", "package:this")).code).toBe(1);
  });

  test("state:modified+ with --defer builds only the change, over production's parents", async () => {
    const dir = dbtProject(chain);
    await ingotOk(dir, "build", "--target", "prod");
    cpSync(join(dir, "target"), join(dir, "saved"), { recursive: true });
    const slim = ["build", "-s", "state:modified+", "--defer", "--state", "saved"];
    expect(await outcome(dir, ...slim)).toEqual([0, "unmatched-selector", "nothing-selected"]);
    writeFiles(dir, {
      "models/mid.sql": table("select id + 2 as id from {{ ref('base') }}"),
      "models/s.yml":
        "models: [{name: mid, columns: [{name: id, tests: [relationships: {to: ref('other'), field: id - 6}]}]}]",
    });
    await ingotOk(dir, ...slim);
    expect([await built(dir), await rows(dir, "from mid")]).toEqual([["mid"], ["3"]]);
    await rows(dir, "update prod.base set id = 5");
    expect((await ingot(dir, ...slim)).code).toBe(1);
    expect(await rows(dir, "from mid")).toEqual(["7"]);
  });
});

describe("retry", () => {
  const late = { ...chain, "models/base.sql": table("select id + {{ var('n') }} as id from main.late") };

  test("repeats what failed or was skipped, with the flags of that run", async () => {
    const dir = dbtProject(late);
    expect((await ingot(dir, "run", "--target", "prod", "--vars", "{n: 10}")).code).toBe(1);
    await rows(dir, "create table late as select 1 as id; update prod.other set id = 0");
    await ingotOk(dir, "retry");
    expect(await rows(dir, "from prod.mid union all from prod.other")).toEqual(["12", "0"]);
    expect((await ingotOk(dir, "retry")).stdout).toBe("Nothing failed in the last run.\n");
  });

  test("repeats all of a run that stopped in on-run-start, and asks again for a credential", async () => {
    const dir = dbtProject(late, "on-run-start: from main.late");
    const secret = "{n: 1, api_key: s3cr3t-Zq81xv}";
    expect((await ingot(dir, "run", "--vars", secret)).code).toBe(1);
    await rows(dir, "create table late as select 1 as id");
    expect((await ingot(dir, "retry")).stderr).toContain("api_key");
    await ingotOk(dir, "retry", "--vars", secret);
    expect(await built(dir)).toEqual(["base", "late", "mid", "other"]);
  });
});

test("run-operation calls a macro, and --quiet leaves only what it prints", async () => {
  const macro = `{% macro stamp(n) %}{% do run_query('create or replace table stamped as select ' ~ n) %}
    {{ log('logged', info=true) }}{{ print('printed ' ~ ref('base').name) }}{% endmacro %}`;
  const dir = dbtProject({ ...chain, "macros/stamp.sql": macro });
  expect((await ingotOk(dir, "run-operation", "stamp", "--args", "{n: 7}")).stdout).toBe("logged\nprinted base\n");
  expect((await ingotOk(dir, "-q", "run-operation", "shop.stamp", "--args", "{n: 8}")).stdout).toBe("printed base\n");
  expect(await rows(dir, "from stamped")).toEqual(["8"]);
});

test("show previews a model, a seed, an analysis or a query, and stores nothing", async () => {
  const dir = dbtProject({ ...chain, "seeds/s.csv": "a\n4\n", "analyses/peek.sql": "from {{ ref('base') }}" });
  await ingotOk(dir, "run", "-s", "base");
  const shown = async (...args) => JSON.parse((await ingotOk(dir, "show", "--output", "json", ...args)).stdout);
  expect(await shown("-s", "mid")).toEqual({ node: "mid", show: [{ id: 2 }] });
  expect(await shown("-s", "s")).toEqual({ node: "s", show: [{ a: 4 }] });
  expect(await shown("-s", "peek")).toEqual({ node: "peek", show: [{ id: 1 }] });
  const inline = ["--inline", "select id + n::int as n from {{ ref('base') }}, range(9) t(n) order by 1 desc;"];
  expect(await shown(...inline, "--limit", "2")).toEqual({ show: [{ n: 9 }, { n: 8 }] });
  expect((await shown(...inline, "--limit", "-1")).show).toHaveLength(9);
  expect(await built(dir)).toEqual(["base"]);
});

describe("clean", () => {
  test("keeps databases, the files of sources and what a link leads to", async () => {
    const outside = tempProject({ "keep.txt": "mine" });
    const dir = dbtProject({
      "profiles.yml": "shop: {target: a, outputs: {a: {type: duckdb, path: target/shop.duckdb}}}",
      "models/s.yml": "sources: [{name: s, tables: [{name: t, meta: {external_location: target/in/t.csv}}]}]",
      "models/m.sql": "select 1",
      "target/in/t.csv": "a\n1\n",
    });
    await ingotOk(dir, "run");
    symlinkSync(outside, join(dir, "target/link"), "junction");
    expect(await outcome(dir, "clean")).toEqual([0, "not-cleaned", "not-cleaned"]);
    expect(readdirSync(join(dir, "target")).filter((name) => !name.startsWith("shop.duckdb."))).toEqual([
      "in",
      "shop.duckdb",
    ]);
    expect(readFileSync(join(outside, "keep.txt"), "utf8")).toBe("mine");
  });

  test.each(["models", "models/marts", ".", "../beside", "link/inner", "vendor"])(
    "refuses %s, and removes nothing",
    async (path) => {
      const files = { "target/a.txt": "", "packages.yml": "packages: [local: vendor/kit]" };
      const dir = dbtProject(files, `clean-targets: [target, ${path}]`);
      symlinkSync(tempProject({ "inner/a.txt": "" }), join(dir, "link"), "junction");
      expect(await outcome(dir, "clean")).toEqual([2, "bad-config"]);
      expect(existsSync(join(dir, "target/a.txt"))).toBe(true);
    },
  );
});
