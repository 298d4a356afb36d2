/** What a mistake, a secret or a failing disk may and may not do. */
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { commands } from "../../src/cli/table.js";
import { duck, ingot, ingotBin, ingotOk, ingotWith, tempProject, writeFiles } from "../support/cli.js";

const config = "targets: {dev: {type: duckdb, database: dev.duckdb}}\n";
const table = "---\nmaterialization: table\n---\n";
const sql = (dir: string, text: string) => duck(join(dir, "dev.duckdb"), text);

describe("one mistake gives one diagnostic at its place, and changes nothing", () => {
  const good = { "ingot.yml": config, "models/a.sql": `${table}SELECT 1 AS n`, "models/b.sql": `${table}FROM a` };
  const dir = tempProject(good);
  beforeAll(() => ingotOk(dir, "build"));

  test.each([
    ["bad-yaml", "ingot.yml:2:8", { "ingot.yml": `${config}name: a: b\n` }],
    ["unknown-key", "models/a.sql:2:1", { "models/a.sql": "---\nmaterialisation: table\n---\nSELECT 2 AS n" }],
    ["unknown-column", "models/b.sql:4:14", { "models/b.sql": `${table}SELECT 'é🦆', m FROM a` }],
    ["cycle", "models/a.sql:4:15", { "models/a.sql": `${table}SELECT n FROM b` }],
  ])("%s", async (code, place, edit) => {
    writeFiles(dir, { ...good, ...edit });
    const { json, stderr } = await ingot(dir, "build", "--json");
    expect(json.diagnostics.map((each) => `${each.code} ${each.file}:${each.line}:${each.column}`)).toEqual([
      `${code} ${place}`,
    ]);
    expect(stderr).toContain(`--> ${place}`);
    expect(await sql(dir, "FROM a UNION ALL FROM b")).toEqual([{ n: 1 }, { n: 1 }]);
  });
});

describe.each(["explain", "run"])("%s reports in one go", (command) => {
  async function places(models: Record<string, string>): Promise<string[]> {
    const files = Object.entries(models).map(([name, text]) => [`models/${name}.sql`, text]);
    const { code, stderr } = await ingot(tempProject({ "ingot.yml": config, ...Object.fromEntries(files) }), command);
    expect(code).not.toBe(0);
    return [...stderr.matchAll(/--> models\/(\S+)/g)].map(([, place = ""]) => place);
  }

  test("the mistakes of every model, and those of a broken model's reader", async () => {
    const found = await places({
      a: "SELECT x, uper('a')",
      b: "SELECT n, s.y FROM a, (SELECT 1 AS k) s",
      c: "SELECT 1 1",
      d: "SELECT FROM WHERE",
    });
    expect(found.sort()).toEqual(["a.sql:1:11", "a.sql:1:8", "b.sql:1:11", "c.sql:1:10", "d.sql:1:13"]);
  });

  test("the mistakes in settings, with those of syntax", async () => {
    const found = await places({
      a: "---\nmaterialisation: table\nrefresh: often\ntag: [x]\n---\nSELECT 1",
      b: "---\ngrain: key\nupdated_at: t\n---\nSELECT 1 1",
    });
    expect(found).toEqual(["a.sql:2:1", "a.sql:3:10", "a.sql:4:1", "b.sql:2:1", "b.sql:3:1", "b.sql:5:10"]);
  });

  test("a broken model once, however many paths lead to it", async () => {
    const levels = Array.from({ length: 24 }, (_, at) => `SELECT l.n FROM l${at} l, r${at} r`);
    const readers = levels.flatMap((text, at) => ["l", "r"].map((side) => [`${side}${at + 1}`, text]));
    const found = await places({ l0: "SELECT x AS n", r0: "SELECT 1 AS n", ...Object.fromEntries(readers) });
    expect(found).toEqual(["l0.sql:1:8"]);
  });
});

test("a reversed window exits 2 and quotes both bounds", async () => {
  const { code, stderr } = await ingot(tempProject(), "run", "--start", "2026-04-11", "--end", "2026-04-10 08:00");
  expect([code, stderr]).toEqual([2, expect.stringContaining('"2026-04-11" to "2026-04-10 08:00"')]);
});

describe("with --json, a failure is one JSON document", () => {
  const dir = tempProject({ "ingot.yml": "targets: [", "datagen.yaml": "datasets: [" });
  const needed = { backbuild: ["--start", "2026-01-01", "--end", "2026-01-02"], copy: ["--from", "a", "--to", "b"] };

  test.each(Object.entries(commands))("%s", async (name, { args }) => {
    const values = Object.values(args).flatMap(({ syntax }) => (syntax.startsWith("<") ? ["x"] : []));
    const line = [...name.split(" "), ...values, ...(needed[name] ?? []), "--json"];
    const [badFlag, badProject] = [await ingot(dir, ...line, "--no-such-flag"), await ingot(dir, ...line)];
    expect([badFlag.code, badFlag.json]).toMatchObject([2, { diagnostics: [{ code: "bad-arguments" }] }]);
    expect([badProject.code, badProject.json]).toMatchObject([
      2,
      { status: "error", diagnostics: [{ code: { init: "file-exists", lsp: "bad-arguments" }[name] ?? "bad-yaml" }] },
    ]);
  });
});

describe("no secret is printed or stored", () => {
  const env = { SPARK_PASSWORD: "hunter2", DBT_ENV_SECRET_KEY: "hunter2" };
  const dbt = (output: string) => ({
    "dbt_project.yml": "name: t\nprofile: t\n",
    "profiles.yml": `t:\n  target: dev\n  outputs:\n    dev: ${output}\n`,
  });
  const native = (target: string) => ({ "ingot.yml": `targets:\n  dev: ${target}\n` });

  test.each([
    ["beside a mistake", native("{type: spark, password: 'literal9', host: h, prot: 1}")],
    ["with a comma", native("{type: spark, host: h, password: a,literal9}")],
    ["below its key", native("\n    password:\n      'literal9' x")],
    ["in a URL", native("{type: delta, path: 's3://user:literal9@bucket'}")],
    ["in a setting", native(`{type: duckdb, database: d.duckdb, settings: {threads: "$\{SPARK_PASSWORD}"}}`)],
    ["in a profile", dbt(`{type: duckdb, path: d.duckdb, settings: {threads: "{{ env_var('DBT_ENV_SECRET_KEY') }}"}}`)],
    ["in a model", { ...dbt("{type: duckdb}"), "models/m.sql": "SELECT '{{ env_var('DBT_ENV_SECRET_KEY') }}'" }],
  ])("%s", async (_, files) => {
    const dir = tempProject({ "models/m.sql": "SELECT 1 AS n", ...files });
    const { code, stdout, stderr } = await ingotWith({ env }, dir, "build", "--json", "--verbose");
    const written = readdirSync(dir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && !entry.name.endsWith(".yml"))
      .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"));
    expect(code).not.toBe(0);
    expect([stdout, stderr, ...written].join()).not.toMatch(/hunter2|literal9/);
  });
});

test.skipIf(process.platform === "win32")("a full disk loses nothing, and the next run finishes the work", async () => {
  const rows = (count: number) => ({ "models/m.sql": `${table}SELECT md5(range::TEXT) AS h FROM range(${count})` });
  const dir = tempProject({ "ingot.yml": config, ...rows(3) });
  await ingotOk(dir, "build");
  writeFiles(dir, rows(200_000));
  const limited = ["-c", 'ulimit -f 2000 && exec "$@"', "sh", process.execPath, await ingotBin(), "build", "--json"];
  const { status, stdout } = spawnSync("sh", limited, { cwd: dir, encoding: "utf8" });
  expect([status, JSON.parse(stdout).diagnostics]).toMatchObject([1, [{ code: "disk-full" }]]);
  expect(await sql(dir, "SELECT count(*) AS n FROM m")).toEqual([{ n: "3" }]);
  await ingotOk(dir, "run");
  expect(await sql(dir, "SELECT count(*) AS n FROM m")).toEqual([{ n: "200000" }]);
});
