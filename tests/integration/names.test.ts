import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { duck, ingot, ingotOk, tempProject } from "../support/cli.js";
import {
  byDay,
  cutShortSuite,
  daily,
  model,
  namesSuite,
  onDuckDb,
  project,
  seen,
  totals,
} from "../support/names-suite.js";

namesSuite(onDuckDb);
cutShortSuite(onDuckDb, [2, 3, 9, 16, 19]);

const start = async (files: Record<string, string>) => {
  const p = await project(onDuckDb, files);
  const database = join(p.dir, "dev.duckdb");
  const tables = async () =>
    (await duck(database, "SELECT table_schema || '.' || table_name AS t FROM information_schema.tables ORDER BY 1"))
      .map(({ t }) => t)
      .filter((name) => !/^_ingot|sources_events/.test(name));
  return { ...p, database, tables, sql: (sql: string) => duck(database, sql) };
};

const one = (frontmatter: string) => model(frontmatter, "SELECT 1 AS n");

describe("settings", () => {
  test("a deeper folder wins, then the model's entry, then its frontmatter", async () => {
    const p = await start({
      "models/marts/a.sql": "SELECT 1 AS n",
      "models/marts/deep/b.sql": "SELECT 1 AS n",
      "models/marts/deep/c.sql": "SELECT 1 AS n",
      "models/marts/deep/d.sql": one("schema: {dev: own}\nalias: Big D"),
      "models/shop/e.sql": one("schema: {other: elsewhere}"),
      "models/x/shop.sql": "SELECT 1 AS n",
    });
    const entries = "marts.deep: {schema: deep}, marts: {schema: marts, tags: m}, c: {schema: entry}, shop: {alias: x}";
    p.edit("ingot.yml", /$/, `models: {${entries}}\n`);
    expect((await p.ok("run")).stderr).toContain("for the model x.shop, and not for the folder shop");
    expect(await p.tables()).toEqual(["deep.b", "entry.c", "marts.a", "own.Big D", "s.shop_e", "s.x"]);
    expect(Object.keys(await p.statuses("--select", "tag:m"))).toHaveLength(4);
    p.edit("ingot.yml", "tags: m", "alias: m");
    await p.refused(/marts is a folder, and alias is for one model/, "run");
  });

  test.each([
    ["schema: ../up", /cannot name a schema/],
    ["alias: a/b", /cannot name a table/],
    ["schema: S__Ingot", /ingot keeps such schemas/],
    ["schema: s__env_x", /ingot keeps such schemas/],
    ["schema: {prod: x}", /no target named prod/],
    ["alias: B", /would both be the table/],
    ["renamed_from: b", /still a model/],
    ["renamed_from: gone", /both renamed from gone/],
    ["renamed_from: models/old.sql", /not an address/],
    ["post_hook: FROM {{ ref('b') }}", /Only \{\{ this \}\}/],
  ])("%s is refused at its place", async (frontmatter, says) => {
    const dir = tempProject({
      "ingot.yml": "targets: {dev: {type: duckdb, database: dev.duckdb}}",
      "models/b.sql": one("renamed_from: gone"),
      "models/c.sql": one(frontmatter),
    });
    const { code, stderr } = await ingot(dir, "run");
    expect([code > 0, stderr]).toEqual([true, expect.stringMatching(says)]);
    expect(stderr).toMatch(/models\/c\.sql:\d/);
  });
});

describe("moves", () => {
  test("a dry run shows a move and changes nothing, and its SQL does what the run does", async () => {
    const p = await start({ "models/daily.sql": daily, "models/totals.sql": totals, "models/v.sql": "FROM daily" });
    await p.ok("run");
    await p.expire();
    p.edit("models/daily.sql", "---\n", "---\nalias: days\n");
    p.edit("models/totals.sql", "---\n", "---\nschema: marts\n");
    const before = readFileSync(p.database);
    for (const args of [["status"], ["run", "--dry-run"]])
      expect((await p.ok(...args)).stdout).toContain("s.daily moves to s.days");
    const { stdout } = await p.ok("run", "--dry-run", "--show-sql");
    expect(before.equals(readFileSync(p.database))).toBe(true);
    const copy = join(tempProject(), "dev.duckdb");
    copyFileSync(p.database, copy);
    await duck(copy, stdout);

    // The view is not selected, and must not break. The helpers of the other table wait for it.
    await p.ok("run", "--select", "daily");
    expect(await p.column("SELECT total FROM v ORDER BY day")).toEqual([10, 30, 40]);
    expect(await p.statuses()).toEqual({ daily: "fresh", totals: "fresh", v: "fresh" });
    for (const sql of [
      "FROM s.v ORDER BY ALL",
      "FROM marts.totals ORDER BY ALL",
      "SELECT schema, name FROM (SHOW ALL TABLES)",
    ])
      expect(await duck(copy, sql)).toEqual(await p.sql(sql));
  });

  test("what would lose history, or take a stranger's table, is refused", async () => {
    const p = await start({ "models/seen.sql": seen.replace("---\n", "---\nschema: marts\n") });
    await p.ok("run");
    await p.expire();
    p.move("models/seen.sql", "models/known.sql");
    await p.refused(/would start from nothing.*renamed_from: seen/s, "run");
    p.write({ "models/known.sql": model("renamed_from: seen", "SELECT day, amount FROM sources.events") });
    await p.refused(/marts.seen holds what earlier runs have gathered/, "run");
    p.write({
      "models/known.sql": seen.replace("---\n", "---\nrenamed_from: seen\n"),
      "models/new.sql": one("schema: marts\nalias: seen"),
    });
    await p.refused(/but the model new has that table now/, "run", "--select", "new");
    await p.sql("CREATE TABLE s.theirs AS SELECT 1 AS n");
    p.write({ "models/known.sql": seen, "models/new.sql": one("renamed_from: theirs") });
    await p.refused(/s.theirs, which ingot did not build/, "run", "--select", "new");
    p.remove("models/new.sql");
    await p.ok("run", "--discard-history", "known");
    p.edit("models/known.sql", "---\n", "---\nrenamed_from: [never, seen]\n");
    await p.refused(/both hold history/, "run");
    await p.sql("DROP TABLE s.known");
    await p.ok("run");
    await p.sql("CREATE TABLE s.seen AS SELECT 1 AS n");
    await p.ok("run");
    expect(await p.column("SELECT amount FROM known ORDER BY day")).toEqual([10, 30, 40]);
    expect(await p.tables()).toEqual(["s.known", "s.seen", "s.theirs"]);
  });

  test("a view is not left broken by a move whose model then fails", async () => {
    const p = await start({ "models/seen.sql": seen, "models/v.sql": "FROM seen" });
    await p.ok("run");
    p.edit("models/seen.sql", "---\n", "---\nalias: known\npost_hook: SELECT error('no')\n");
    await p.refused(/post_hook of seen failed/, "run");
    expect(await p.sql("SELECT count(*)::INT AS n FROM s.v")).toEqual([{ n: 3 }]);
  });

  test("a table from before there was a roster, or a claim, follows its model to a schema", async () => {
    const p = await start({ "models/seen.sql": seen });
    await p.ok("run");
    await p.expire();
    await p.sql("DELETE FROM _ingot.state WHERE key LIKE 'tables:%' OR key LIKE 'owner:%'");
    p.edit("models/seen.sql", "---\n", "---\nschema: marts\n");
    await p.ok("run");
    expect(await p.column("SELECT amount FROM marts.seen ORDER BY day")).toEqual([10, 30, 40]);
  });

  test("expired days that a move left behind are named, and a later renamed_from brings them over", async () => {
    const carried = (name: string) =>
      model(
        byDay,
        `SELECT day, sum(n)::INT AS n FROM (SELECT day, amount AS n FROM sources.events UNION ALL SELECT day + 1, n // 4 FROM ${name}) GROUP BY day`,
      );
    const p = await start({ "models/stock.sql": carried("stock") });
    await p.ok("run");
    const rows = await p.sql("FROM s.stock ORDER BY day");
    await p.expire();
    p.remove("models/stock.sql");
    p.write({ "models/level.sql": carried("level") });
    expect((await p.ok("run")).stderr).toMatch(/level starts from nothing.*renamed_from: stock/s);
    p.edit("models/level.sql", "---\n", "---\nrenamed_from: stock\n");
    expect(await p.statuses()).toEqual({ level: "fresh" });
    expect(await p.sql("FROM s.level ORDER BY day")).toEqual(rows);
    expect(await p.tables()).toEqual(["s.level"]);
  });

  test("a rename is tried in an environment, and production moves when that is promoted", async () => {
    const p = await start({ "models/daily.sql": daily, "models/totals.sql": totals, "models/seen.sql": seen });
    await p.ok("run");
    await p.expire();
    const before = await p.tables();
    p.move("models/daily.sql", "models/days.sql", "renamed_from: daily\nschema: early");
    p.move(
      "models/seen.sql",
      "models/known.sql",
      "renamed_from: seen\npost_hook: CREATE TABLE IF NOT EXISTS s.log (n INT)",
    );
    p.edit("models/totals.sql", "FROM daily", "FROM days");
    expect(await p.statuses("--env", "trial")).toMatchObject({ days: "fresh", totals: "fresh" });
    p.edit("models/days.sql", "early", "marts");
    expect((await p.ok("run", "--env", "trial")).stderr).toContain("so it is left out");
    expect((await p.ok("prune", "--json")).json.tables).toEqual([]);
    await p.ok("promote", "trial", "--dry-run");
    expect((await p.tables()).filter((name) => !name.includes("__env_"))).toEqual(before);
    await p.ok("promote", "trial");
    const helpers = before.filter((name) => name.includes("__ingot"));
    expect(await p.tables()).toEqual(["marts.days", "s.known", "s.log", "s.totals", ...helpers]);
    expect(await p.statuses()).toMatchObject({ days: "fresh", totals: "fresh" });
    expect(await p.column("SELECT amount FROM known ORDER BY day")).toEqual([10, 30, 40]);
    expect(await p.column("SELECT total FROM totals ORDER BY id")).toEqual([40, 40]);
  });
});

describe("hooks", () => {
  const logging = `
models:
  "*":
    pre_hook: CREATE TABLE IF NOT EXISTS log (model VARCHAR, n INT)
    post_hook: ["INSERT INTO log SELECT '{{ this }}', count(*) FROM {{this}}"]
`;

  test("they run once for each kind of model that is written, and for no other", async () => {
    const p = await start({
      "models/daily.sql": daily,
      "models/totals.sql": totals,
      "models/seen.sql": seen,
      "models/shown.sql": "FROM daily",
      "models/plain.sql": model(
        "materialization: table",
        "SELECT id, max(amount) AS most FROM sources.events GROUP BY id",
      ),
    });
    p.edit("ingot.yml", /$/, logging);
    const logged = async () =>
      (await p.sql("DELETE FROM log RETURNING model || n AS line")).map(({ line }) => line).sort();
    expect((await p.ok("run", "--dry-run", "--show-sql")).stdout).toMatch(/count\(\*\) FROM s.daily;\nCOMMIT/);
    await p.ok("build", "--per-partition");
    expect(await logged()).toEqual(["s.daily3", "s.plain2", "s.seen3", "s.shown3", "s.totals2"]);
    await p.ok("run");
    await p.ok("verify", "--repeat");
    expect(await logged()).toEqual(["s.seen3"]);
    await p.load("INSERT INTO sources_events VALUES ('2026-03-22', 3, 1)");
    await p.ok("run", "--prefer-increments");
    expect(await logged()).toEqual(["s.daily4", "s.plain3", "s.seen4", "s.totals3"]);
  });

  test("one makes an index in a schema with the database's name, and the table can still be renamed", async () => {
    const keys = "materialization: table\nschema: dev\npost_hook: CREATE INDEX IF NOT EXISTS by_n ON {{ this }} (n)";
    const p = await start({ "models/m.sql": one(keys) });
    await p.ok("run");
    expect(await p.sql("SELECT table_name FROM duckdb_indexes()")).toEqual([{ table_name: "m" }]);
    p.edit("models/m.sql", "---\n", "---\nalias: renamed\n");
    expect(await p.statuses()).toEqual({ m: "fresh" });
    expect(await p.tables()).toEqual(["dev.renamed"]);
  });

  test("one that fails undoes the write, and is tried again", async () => {
    const hook = "post_hook: SELECT error('too many') FROM {{ this }} HAVING count(*) > 3";
    const p = await start({ "models/daily.sql": daily.replace("---\n", `---\n${hook}\n`) });
    await p.ok("run");
    await p.load("INSERT INTO sources_events VALUES ('2026-03-22', 3, 1)");
    for (const command of ["run", "build"])
      await p.refused(/post_hook of daily failed: .*too many.*daily\.sql:2/s, command);
    expect(await p.column("SELECT count(*)::INT FROM daily")).toEqual([3]);
  });

  test("rows that one changes are never taken for fresh, and their readers and history are right", async () => {
    const p = await start({
      "models/daily.sql": daily.replace("---\n", "---\npost_hook: DELETE FROM {{ this }} WHERE id = 2\n"),
      "models/copied.sql": model(byDay, "FROM daily"),
    });
    expect((await p.ok("run")).stderr).toContain("A hook has changed rows of daily");
    expect(await p.column("SELECT total FROM copied ORDER BY day")).toEqual([10, 30]);
    await p.expire();
    expect(await p.statuses()).toEqual({ daily: "ran", copied: "fresh" });
    p.write({ "models/daily.sql": daily });
    await p.ok("run");
    expect(await p.column("SELECT total FROM copied ORDER BY day")).toEqual([10, 30, 40]);
  });

  test("what would make a table differ from its rebuild is refused before anything is written", async () => {
    const p = await start({ "models/daily.sql": daily });
    for (const [hook, says] of [
      ["pre_hook: DELETE FROM {{ this }}", /changes its table/],
      ["post_hook: WITH x AS (FROM s.daily) INSERT INTO s.daily FROM x", /the table of daily/],
      ["pre_hook: TRUNCATE s.sources_events", /which the model rests on/],
      ["pre_hook: SET default_null_order = NULLS_FIRST", /changes a setting/],
      ["post_hook: BEGIN; SELECT 1; ROLLBACK", /would undo the model's write/],
      ["post_hook: DROP SCHEMA IF EXISTS s CASCADE", /changes the schema s/],
      ["pre_hook: CREATE TEMP MACRO abs(x) AS 0", /defines abs, which the model calls/],
    ] as const) {
      p.write({ "models/m.sql": model(hook, "SELECT abs(total) AS n FROM daily") });
      await p.refused(says, "run", "--select", "m");
    }
    expect(await p.tables()).toEqual([]);
  });
});

test("prune leaves all that is not this project's orphan", async () => {
  const names = ["gone", "read", "behind", "declared", "remade", "typo"];
  const p = await start(Object.fromEntries(names.map((name) => [`models/${name}.sql`, one("materialization: table")])));
  await p.ok("run");
  const other = tempProject({
    "ingot.yml": `targets: {dev: {type: duckdb, database: "${p.database}", schema: s}}`,
    "models/neighbour.sql": "SELECT 1 AS n",
  });
  expect((await ingot(other, "run")).code).toBe(0);
  expect((await ingot(other, "prune")).stdout).toContain("Nothing to prune");
  await p.sql("CREATE VIEW s.theirs AS FROM s.behind; CREATE OR REPLACE TABLE s.remade AS SELECT 'mine' AS note");
  p.remove(...names.map((name) => `models/${name}.sql`));
  p.write({
    "models/sources/d.yml": "name: s.declared",
    "models/m.sql": "SELECT FROM FROM",
    "models/typo.sql": "SELCT 1",
  });
  await p.refused(/models\/m\.sql/, "prune", "--yes");
  p.write({ "models/m.sql": "FROM s.read, s.theirs" });
  await p.refused(/models\/typo\.sql/, "prune", "--yes");
  p.write({ "models/typo.sql": "SELECT 1" });
  await p.refused(/not among the tables/, "prune", "--yes", "--discard-history", "gome");
  const [before, bytes] = [await p.tables(), readFileSync(p.database)];
  expect((await p.ok("prune")).stderr).toContain("s.behind has no model, but the project still reads it");
  expect(bytes.equals(readFileSync(p.database))).toBe(true);
  await p.ok("prune", "--yes");
  expect(await p.tables()).toEqual(before.filter((name) => name !== "s.gone"));
  expect(await p.sql("FROM _ingot.state WHERE key LIKE '%s.gone%' OR document LIKE '%gone%'")).toEqual([]);
});

describe("history is not lost, mixed or started again in silence", () => {
  const keyed = (keys: string) => seen.replace("---\n", `---\n${keys}\n`);

  test("a table from before there was a roster is not handed to another model", async () => {
    const p = await start({ "models/seen.sql": seen });
    await p.ok("run");
    await p.sql("DELETE FROM _ingot.state WHERE key LIKE 'tables:%'");
    p.write({ "models/seen.sql": keyed("alias: old"), "models/other.sql": keyed("alias: seen") });
    await p.refused(/but the model other has that table now/, "run");
  });

  test("a move with a new column, or a slip in renamed_from, is refused", async () => {
    const p = await start({ "models/seen.sql": seen });
    await p.ok("run");
    p.remove("models/seen.sql");
    p.write({ "models/known.sql": seen.replace("amount FROM", "amount, id FROM") });
    await p.refused(/renamed_from: seen/, "run");
    p.write({ "models/known.sql": keyed("renamed_from: sen").replace("amount FROM", "id FROM") });
    await p.refused(/write `renamed_from: seen`/, "run");
  });

  test("prune asks before it drops days of an expiring source that is gone", async () => {
    const p = await start({ "models/daily.sql": daily, "models/m.sql": "SELECT 1 AS n" });
    await p.ok("run");
    await p.expire();
    p.remove("models/daily.sql", "models/sources/events.yml");
    await p.refused(/s.daily holds history/, "prune", "--yes");
  });

  test("a project without a name is known in another folder and under a new name, and is not its neighbour", async () => {
    const database = join(tempProject(), "shared.duckdb");
    const checkout = (files: Record<string, string>, name = "") =>
      tempProject({ "ingot.yml": `${name}\ntargets: {dev: {type: duckdb, database: "${database}"}}`, ...files });
    const merged = (keys: string, id: number) =>
      model(`strategy: merge\nunique_key: id\n${keys}`, `SELECT ${id} AS id`);
    const stays = { "models/stays.sql": "SELECT 1 AS n" };
    await ingotOk(
      checkout({ ...stays, "models/h.sql": merged("schema: one", 1), "models/gone.sql": "SELECT 1 AS n" }),
      "run",
    );

    const neighbour = await ingot(checkout({ "models/g.sql": merged("renamed_from: h", 9) }), "run");
    expect([neighbour.code, neighbour.stderr]).toEqual([1, expect.stringContaining("--adopt g")]);
    const named = checkout({ ...stays, "models/h.sql": merged("schema: two", 2) }, "name: shop");
    await ingotOk(named, "run");
    expect(await duck(database, "FROM two.h ORDER BY id")).toEqual([{ id: 1 }, { id: 2 }]);
    expect((await ingotOk(named, "prune", "--json")).json.tables).toMatchObject([{ table: "main.gone" }]);
  });

  test("a hook changes promoted rows once, and its model's edits reach an environment", async () => {
    const tenfold = (n: number) =>
      model("materialization: table\npost_hook: UPDATE {{ this }} SET n = n * 10", `SELECT ${n} AS n`);
    const p = await start({ "models/m.sql": tenfold(1) });
    await p.ok("run");
    p.write({ "models/m.sql": tenfold(2) });
    await p.ok("run", "--env", "trial");
    await p.ok("promote", "trial");
    expect(await p.sql("FROM s.m")).toEqual([{ n: 20 }]);
  });

  test("a hook adds a unique index to a table whose rows the same run replaces", async () => {
    const p = await start({ "models/seen.sql": seen });
    await p.ok("run");
    await p.load("UPDATE sources_events SET amount = amount + 1");
    p.write({ "models/seen.sql": keyed("post_hook: CREATE UNIQUE INDEX IF NOT EXISTS by_day ON {{ this }} (day)") });
    await p.ok("run");
    expect(await p.column("SELECT amount FROM seen ORDER BY day")).toEqual([11, 31, 41]);
    expect(await p.sql("SELECT index_name FROM duckdb_indexes()")).toEqual([{ index_name: "by_day" }]);
  });

  test("the runs of a renamed model are one history, and freshness follows a model to its sources", async () => {
    const p = await start({ "models/daily.sql": daily });
    await p.ok("run");
    p.move("models/daily.sql", "models/days.sql", "renamed_from: daily");
    await p.ok("run");
    expect((await p.ok("history", "days", "--json")).json.models).toMatchObject([{ name: "days", runs: 2 }]);
    p.edit("models/sources/events.yml", /$/, "freshness: {error_after: 1 day}\n");
    await p.refused(/newest row of sources.events/, "freshness", "--select", "days");
  });
});
