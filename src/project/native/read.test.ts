import { spawnSync } from "node:child_process";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { brief, mistakeOf, optionsFor } from "../../../tests/support/read-project.js";
import { locate, textOf } from "../../core/diagnostic.js";
import { DAY_MICROS } from "../../core/interval.js";
import { tableLabel } from "../../core/relation.js";
import { readNativeProject } from "./read.js";

const config = "name: shop\ntargets:\n  dev: {type: duckdb, database: dev.duckdb}\n";
const daily = "timeseries: {event_time_column: at, partition_column: day, granularity: day}";
const model = (settings, sql = "SELECT 1 AS x") => `---\n${settings}\n---\n${sql}\n`;
const read = (files, more = {}) => readNativeProject(optionsFor({ "ingot.yml": config, ...files }, more));
const only = async (files, more = {}) => (await read(files, more)).nodes[0];
const sqlOf = (node) => textOf(node.body.sql).trim();

describe("a smelt project", () => {
  const files = {
    "smelt.yml": `name: shop
version: 1
paths: [models]
targets:
  dev: {type: duckdb, database: target/dev.duckdb, schema: main}
  cluster: {type: spark, connect_url: "sc://spark:15002", schema: x, password: "\${NOT_SET}"}
default_materialization: view
state: {mode: intervals}
models:
  orders: {materialization: table, tags: [core], timeseries: {partition_column: day, granularity: week}}
vars: {currency: EUR, code: 007, rate: 1.50}
`,
    "setup_sources.sql": "-- load\nCREATE SCHEMA raw; CREATE TABLE raw.events AS SELECT 1;",
    "load.sql": "SELECT 'loading';\nINSERT INTO raw.events VALUES (1);",
    "datagen.yaml": "seed: 42\ndatasets: []",
    "deploy/pods.yaml": "kind: Pod\n---\nkind: Service",
    "environment.yml": "name: shop\ndependencies: [python]",
    "helper.py": "def model(): pass",
    "target/old.sql": "SELECT 1",
    ".cache/old.sql": "SELECT 1",
    "node_modules/x/data.csv": "a\n1",
    "venv/pyvenv.cfg": "",
    "venv/lib/data.csv": "a\n1",
    "models/shop/orders.sql": model("tags: [daily]\ntimeseries: {granularity: day} # it's daily"),
    "models/shop/many.sql":
      "-- two\n--- name: a ---\nmaterialization: ephemeral\n---\nSELECT 1\n--- name: b ---\n---\nSELECT 2;",
    "models/sources/raw/events.yml": `name: raw.events\ncolumns: [{name: day, type: VARCHAR}]\n${daily}\nmutation_profile: append_only`,
    "models/sources/raw/users.yml": "columns: [{name: id, type: INTEGER}]",
    "seeds/geo/zones.csv": "id\n1",
    "seeds/geo/zones.yml": "materialization: ephemeral\ncolumns: [{name: id, type: VARCHAR, nullable: false}]",
    "functions/tax/misc.sql": "smelt.define vat(x) AS (x * 0.2)",
    "checks/c.sql": model("severity: warn", "smelt.check none AS (SELECT 1 WHERE false)"),
    "tests/a.test.sql": model("test: {check_order: true}", "smelt.test totals AS (SELECT 1 AS x) EXPECT ({x: 1})"),
  };

  test("reads unchanged", async () => {
    const project = await readNativeProject(optionsFor(files));
    expect(project.nodes.map(({ kind, name, table }) => `${kind} ${name} ${tableLabel(table)}`)).toEqual([
      "source sources.raw.events raw.events",
      "source sources.raw.users main.sources_raw_users",
      "seed seeds.geo.zones main.seeds_geo_zones",
      "model shop.a main.shop_a",
      "model shop.b main.shop_b",
      "model shop.orders main.shop_orders",
    ]);
    expect(project.nodes).toMatchObject([
      { appendOnly: true, clock: { column: "day", eventTime: "at" } },
      { appendOnly: false },
      { ephemeral: true, columns: [{ name: "id", type: "VARCHAR" }] },
      { strategy: { kind: "ephemeral" } },
      { strategy: { kind: "view" } },
      { strategy: { kind: "table" }, tags: ["core", "daily"], clock: { column: "day", grain: "day" } },
    ]);
    expect(project.nodes.slice(3).map(sqlOf)).toEqual(["SELECT 1", "SELECT 2;", "SELECT 1 AS x"]);
    expect(project.functions.map(({ name }) => name)).toEqual(["functions.tax.vat"]);
    expect(project.checks).toMatchObject([
      { name: "seeds.geo.zones.id.not_null" },
      { name: "checks.none", severity: "warn" },
    ]);
    expect(project.tests).toMatchObject([{ name: "tests.totals", checkOrder: true, omitted: { cases: 10 } }]);
    expect(project.vars).toEqual({ currency: "EUR", code: "007", rate: "1.50" });
    expect(project.warnings).toEqual([]);
  });

  test("reads the same with a byte-order mark and CRLF", async () => {
    const saved = Object.entries(files).map(([path, text]) => [path, `\ufeff${text.replaceAll("\n", "\r\n")}`]);
    const shown = async (options) =>
      JSON.stringify(await readNativeProject(options), (_, v) => (typeof v === "bigint" ? `${v}` : v)).replaceAll(
        options.root,
        "",
      );
    expect(await shown(optionsFor(Object.fromEntries(saved)))).toBe(await shown(optionsFor(files)));
  });
});

describe("models", () => {
  test.each([
    [`refresh: incremental\ngrain: partition\n${daily}`, { kind: "partition" }],
    ["refresh: incremental\ngrain: key\nunique_key: id", { kind: "key", uniqueKey: ["id"] }],
    ["strategy: merge\nunique_key: [a, b]", { kind: "load", method: { kind: "merge", keys: ["a", "b"] } }],
    ["strategy: scd2\nunique_key: id", { method: { kind: "scd2", detect: "columns", missing: "close" } }],
    ["strategy: scd2\nunique_key: id\nupdated_at: at", { method: { detect: "time", time: "at" } }],
  ])("%s", async (settings, strategy) => {
    expect(await only({ "models/m.sql": model(settings) })).toMatchObject({ strategy });
  });

  test("assumptions name inputs as the project does", async () => {
    const settings = `refresh: incremental\n${daily}
assume: {determines: {id: day}}
ignore_changes: [smelt.Other, raw.rates]
batched: {safety_overrides: {allow_limit: true, allow_having: false}, nondeterministic_columns: [a]}
safety_overrides: {allow_window_functions: true}
maintenance: {scan_bounds: {per_source: {events: {allow_full_scan: true}}}}
columns: {b: {contract: plausible, tests: [unique, {relationships: {to: smelt.other, field: x}}]}, c: }`;
    const project = await read({
      "models/m.sql": model(settings),
      "models/other.sql": "FROM x",
      "sources/events.yml": "name: a.b",
    });
    expect(project.nodes[1].assumptions).toMatchObject({
      determines: [{ key: "id", column: "day" }],
      waivers: ["window-functions", "limit"],
      plausibleColumns: ["a", "b"],
      fullScan: ["sources.events"],
      ignoreChanges: ["other", "raw.rates"],
    });
    expect(project.checks.map(({ rule }) => rule.rule)).toEqual([
      { kind: "unique" },
      { kind: "relationships", to: "other", field: "x" },
    ]);
  });

  test.each([
    ["-- about\n\n---\nmaterialization: table\n---\nSELECT 1", "table"],
    ["---\n-- a banner\n---\nSELECT 1", "view"],
    ["---\nSELECT 1", "view"],
    ["SELEC 1", "view"],
    ["SELECT 1 AS x\n---\nFROM smelt.test t\n---\n", "view"],
  ])("%j is a %s", async (sql, kind) => {
    expect(await only({ "models/m.sql": sql })).toMatchObject({ name: "m", strategy: { kind } });
  });

  test("follows links, but not in circles", async () => {
    const options = optionsFor({
      "ingot.yml": config,
      ".shared/café menu.SQL": "SELECT 1",
      "models/a.sql": "SELECT 1",
    });
    symlinkSync(join(options.root, ".shared"), join(options.root, "models/shared"), "junction");
    symlinkSync(options.root, join(options.root, "models/loop"), "junction");
    expect((await readNativeProject(options)).nodes.map(({ name }) => name)).toEqual(["a", "shared.café menu"]);
  });

  test("warns once of each key that is not used, and of a script among the models", async () => {
    const hinted = model("backend_hints: {}");
    const { warnings } = await read({
      "ingot.yml": `${config}colour: red\nmodels: {nope: {}}`,
      ...{ "models/a.sql": hinted, "models/b.sql": hinted, "models/c.sql": "CREATE TABLE c AS SELECT 1" },
    });
    expect(warnings.map(brief)).toEqual([
      "ingot.yml:4:1 unknown-key",
      "models/c.sql:1:1 not-a-query",
      "ingot.yml:5:10 unknown-model",
      "models/a.sql:2:1 unused-key",
    ]);
  });
});

describe("sources and targets", () => {
  test("the files of a source are no seeds", async () => {
    const project = await read({
      "sources/e.yml": `path: data/**/*.csv\n${daily}\nchanges_within: 7 days\nappend_only: true`,
      "data/day=1/e.csv": "a\n1",
      "seeds/s.csv": "a\n1",
    });
    expect(project.nodes).toMatchObject([
      {
        files: { format: "csv", path: join(project.root, "data/**/*.csv") },
        changesWithin: { micros: 7 * DAY_MICROS },
      },
      { name: "seeds.s" },
    ]);
  });

  test("a source may have another table on each target", async () => {
    const node = await only({ "sources/e.yml": `name: {dev: 'lake."a.b".c', prod: x.y}` });
    expect(node.table).toEqual({ kind: "table", catalog: "lake", schema: "a.b", name: "c" });
  });

  test("the environment and --var fill values in", async () => {
    const yaml = `targets:\n  c: {type: spark, host: h, port: "\${P}", password: "a$$\${P}"}\nvars: {a: 1, b: "\${P}"}`;
    const project = await read({ "ingot.yml": yaml }, { env: { P: "12" }, vars: ["a=x=y"] });
    expect(project).toMatchObject({ target: { name: "c", port: 12, password: "a$12" }, vars: { a: "x=y", b: "12" } });
  });

  test.each([
    "{type: spark, host: h, prot: 1, password: hunter2}",
    "\n    password: hunter2: x",
    "\n    password: *hunter2",
    "\n    password: !hunter2",
    "{connect_url: 'sc://h/;token=hunter2'}",
  ])("a diagnostic shows no secret of %j", async (target) => {
    const [diagnostic] = (await mistakeOf(() => read({ "ingot.yml": `targets:\n  dev: ${target}` }))).diagnostics;
    expect(locate(diagnostic.span).lineText).toContain("*******");
    expect(JSON.stringify(diagnostic)).not.toContain("hunter2");
  });
});

const bomb = `a0: &a0 [x, x]\n${Array.from({ length: 50 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join("\n")}`;

test.each([
  ["models/m.sql:3:1 unknown-key", model("tags: [é]\nmaterialisation: table")],
  ["models/m.sql:2:22 bad-value", model("{tags: [🦆], refresh: batched}")],
  ["models/m.sql:2:15 bad-yaml", model("description: a: b")],
  ["models/m.sql:3:1 bad-yaml", model("tags: a\ntags: b")],
  ["models/m.sql:2:9 bad-yaml", model("tags: *a")],
  ["models/m.sql:1:4 yaml-too-complex", model(bomb)],
  ["models/m.sql:1:4 yaml-too-complex", model("tags: &a [*a]")],
  ["models/m.sql:1:4 yaml-too-complex", model(`tags: ${"[".repeat(600)}${"]".repeat(600)}`)],
  ["models/m.sql:1:1 bad-frontmatter", "---\ntags: a\nSELECT 1"],
  ["models/m.sql:1:1 bad-settings", model("tags: a", "-- later")],
  ["models/m.sql:3:1 bad-settings", model("refresh: incremental\ngrain: partition")],
  ["models/m.sql:3:1 bad-settings", model(`materialization: ephemeral\n${daily}`)],
  ["models/m.sql:2:1 bad-settings", model("strategy: merge")],
  ["models/m.sql:2:12 bad-settings", model("contract: {frozen_horizon: 1 day}")],
  ["models/m.sql:2:18 bad-value", model("horizon_ceiling: soon")],
  ["models/m.sql:2:19 unknown-input", model("allow_full_scan: [nope]")],
  ["models/m.sql:3:1 duplicate-address", "--- name: a ---\nSELECT 1\n--- name: A ---\nSELECT 2"],
  ["models/m.sql:1:1 bad-encoding", Buffer.from("\ufeffSELECT 1", "utf16le")],
  ["models/m.sql:1:1 file-too-large", Buffer.alloc(4 * 2 ** 20 + 1, " ")],
])("%s", async (expected, text) => {
  expect((await mistakeOf(() => read({ "models/m.sql": text }))).diagnostics.map(brief)).toEqual([expected]);
});

test.each([
  ["models/a_b.sql:1:1 duplicate-table", { "models/a/b.sql": "SELECT 1", "models/a_b.sql": "SELECT 1" }],
  ["models/m.sql:1:1 duplicate-table", { "sources/s.yml": "name: main.m", "models/m.sql": "SELECT 1" }],
  ["sources/s.yml:1:1 unknown-key", { "sources/s.yml": "materialization: table" }],
  ["sources/s.yml:1:7 bad-settings", { "sources/s.yml": "path: data/*" }],
  ["sources/s.yml:2:12 bad-value", { "sources/s.yml": `name: a.b\nretention: for ever\n${daily}` }],
  ["seeds/s.yml:1:1 unknown-key", { "seeds/s.csv": "a", "seeds/s.yml": "name: x" }],
  ["ingot.yml:4:10 bad-value", { "ingot.yml": `${config}version: "1"` }],
  ["ingot.yml:4:11 unset-variable", { "ingot.yml": `${config}vars: {a: "\${NOT_SET}"}` }],
  ["ingot.yml:1:1 unknown-target", { "ingot.yml": "" }],
])("%s", async (expected, files) => {
  expect((await mistakeOf(() => read(files))).diagnostics.map(brief)).toEqual([expected]);
});

describe("generated models", () => {
  const tagged = { "models/in/a.sql": model("tags: [part]"), "models/b.sql": model("tags: [part]") };

  test("from JavaScript, which can find each other", async () => {
    const project = await read({
      ...tagged,
      "models/gen/all.model.mjs": `console.log("noise");
export default (project) => project.findModels({ tag: "part" }).map((m) => \`FROM \${m.name}\`).join(" UNION ALL ");
export const c = \`
  ---
  tags: [part]
  ---
  SELECT 3\`;`,
    });
    expect(project.nodes.slice(2).map((node) => [node.name, sqlOf(node)])).toEqual([
      ["gen.c", "SELECT 3"],
      ["gen.all", "FROM b UNION ALL FROM gen.c UNION ALL FROM in.a"],
    ]);
  });

  test.each([
    ["\nexport const a = () => null.x;", "models/g.model.mjs:2:1 generator-failed"],
    ["\n\nexport const a = (;", "models/g.model.mjs:3:1 generator-failed"],
    ["export const a = 1;", "models/g.model.mjs:1:1 generator-failed"],
    ["process.exit(0);", "models/g.model.mjs:1:1 generator-failed"],
    ["export const a = (p) => 'SELECT ' + p.findModels().length;", "models/g.model.mjs:1:1 generator-cycle"],
  ])("%j", async (code, expected) => {
    expect((await mistakeOf(() => read({ "models/g.model.mjs": code }))).diagnostics.map(brief)).toEqual([expected]);
  });

  const python = (body) => `from smelt import model\n\n@model\ndef every(project):\n    ${body}\n`;

  test("say so when there is no Python", async () => {
    const { diagnostics } = await mistakeOf(() =>
      read({ "models/g.py": python("pass") }, { env: { SMELT_PYTHON: "./none" } }),
    );
    expect(diagnostics.map(brief)).toEqual(["models/g.py:1:1 no-python"]);
  });

  test("say why the interpreter did not start", async () => {
    const files = { "models/g.py": python("pass"), plain: "" };
    const { diagnostics } = await mistakeOf(() => read(files, { env: { SMELT_PYTHON: "./plain" } }));
    expect(diagnostics[0]?.message).toMatch(/it did not start: spawn .*plain EACCES/);
  });

  describe.skipIf(spawnSync("python3", ["--version"]).status !== 0)("from Python", () => {
    test("with a helper module and frontmatter", async () => {
      const project = await read({
        ...tagged,
        "models/words.py": "UNION = ' UNION ALL '",
        "models/g.py": `from words import UNION\n${python(`print("noise")
    parts = UNION.join(f"FROM smelt.{m.name}" for m in project.find_models(tag="part", directory="in"))
    return f"""
    --- name: every ---
    materialization: table
    ---
    {parts}{chr(10)}-- é"""`)}`,
      });
      expect(project.nodes[2]).toMatchObject({ name: "every", strategy: { kind: "table" } });
      expect(sqlOf(project.nodes[2])).toBe("FROM smelt.in.a\n-- é");
      expect(readdirSync(join(project.root, "models"))).not.toContain("__pycache__");
    });

    test.each([
      ["return 1 / 0", "models/g.py:5:1 generator-failed"],
      ["return input()", "models/g.py:5:1 generator-failed"],
      ["return (", "models/g.py:5:1 generator-failed"],
      ["return '--- name: other ---\\nSELECT 1'", "models/g.py:3:1 generator-failed"],
    ])("%s", async (body, expected) => {
      expect((await mistakeOf(() => read({ "models/g.py": python(body) }))).diagnostics.map(brief)).toEqual([expected]);
    });
  });
});
