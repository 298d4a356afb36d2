import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openWorkspace, query, run } from "../../../src/index.js";
import { duck, exceptAllBothWays, ingot, ingotOk, repoRoot, tempProject, writeFiles } from "../../support/cli.js";
import { writtenBy } from "../../support/delta.js";
import { byDay, dailyModel, rowsBy, statuses, tableModel } from "../../support/remote.js";

const models = {
  daily: "SELECT day, sum(n) AS total FROM orders GROUP BY day",
  names:
    "SELECT lower(name) AS name, sum(n) AS total FROM (SELECT name, sum(n) AS n FROM orders GROUP BY name) GROUP BY ALL",
  groups: "SELECT sum(n) AS total FROM orders GROUP BY name",
  staged: "SELECT n, span, big, mood FROM orders",
};

const config = (database = "old/dev.duckdb") => `targets:
  dev: {type: duckdb, database: dev.duckdb}
  other: {type: duckdb, database: other.duckdb}
connections:
  legacy: {type: duckdb, database: ${database}}
`;

/** The other file has the name of the target's. */
async function project() {
  const dir = tempProject({
    "old/.keep": "",
    "ingot.yml": config(),
    "models/orders.yml": `connection: legacy\nname: shop.orders\n${byDay}`,
    "models/daily.sql": dailyModel(models.daily),
    "models/names.sql": tableModel(models.names),
    "models/groups.sql": tableModel(models.groups),
    "models/staged.sql": models.staged,
  });
  const [own, legacy] = [join(dir, "dev.duckdb"), join(dir, "old/dev.duckdb")];
  await duck(
    legacy,
    `CREATE SCHEMA shop; CREATE TYPE mood AS ENUM ('sad', 'glad');
     CREATE TABLE shop.orders (day DATE, n INT, name VARCHAR COLLATE nocase, span INTERVAL, big HUGEINT, mood mood);
     INSERT INTO shop.orders SELECT DATE '2026-04-01' + n % 3, n, ['ann', 'ANN', 'bo'][n % 3 + 1], to_microseconds(n), 2::HUGEINT << 100, 'glad'
     FROM (SELECT range::INT AS n FROM range(30))`,
  );
  async function expectEqual() {
    for (const [name, sql] of Object.entries(models)) {
      const attach = `ATTACH '${legacy}' AS l (READ_ONLY)`;
      expect(
        await exceptAllBothWays(own, `FROM ${name}`, sql.replace("orders", "l.shop.orders"), attach),
        name,
      ).toEqual([]);
    }
  }
  return { dir, own, legacy, expectEqual };
}

test("a table of another file is followed, with its types and collations, and the file is never written", async () => {
  const { dir, own, legacy, expectEqual } = await project();
  const bytes = readFileSync(legacy);
  await ingotOk(dir, "build");
  expect(readFileSync(legacy).equals(bytes)).toBe(true);
  await expectEqual();
  expect(new Set(Object.values(statuses(await ingotOk(dir, "run", "--json"))))).toEqual(new Set(["fresh"]));

  await duck(legacy, "UPDATE shop.orders SET n = 100 WHERE n = 1; DELETE FROM shop.orders WHERE n = 4");
  expect(writtenBy(await ingotOk(dir, "run", "--json"))).toEqual({ daily: [["2026-04-02", "2026-04-03"]] });
  await expectEqual();
  await ingotOk(dir, "verify");
  await ingotOk(dir, "copy", "--from", "dev", "--to", "other");
  expect(await duck(join(dir, "other.duckdb"), "SELECT count(*) AS n FROM orders")).toEqual([{ n: "29" }]);
  // What was declared as a view needs no other file to be read.
  expect(await duck(own, "SELECT count(*) AS n FROM staged")).toEqual([{ n: "29" }]);
});

test("a change that is only in the write-ahead log, or in a file behind a view, is found", async () => {
  const { dir, legacy, expectEqual } = await project();
  writeFiles(dir, {
    "n.csv": "n\n1\n",
    "models/v.yml": "connection: legacy\nname: v",
    "models/m.sql": tableModel("FROM v"),
  });
  await duck(legacy, `CREATE VIEW v AS FROM '${join(dir, "n.csv")}'`);
  await ingotOk(dir, "run");
  writeFiles(dir, { "n.csv": "n\n2\n" });
  await ingotOk(dir, "run");
  expect(await rowsBy(dir, "FROM m")).toEqual([["2"]]);
  await duck(legacy, "PRAGMA disable_checkpoint_on_shutdown; DELETE FROM shop.orders WHERE n < 9");
  await ingotOk(dir, "run");
  await expectEqual();
});

test.each([
  [
    "a file that is gone",
    /no file .*old.dev\.duckdb, the database of connection legacy/,
    ({ legacy }) => rmSync(legacy),
  ],
  [
    "a table that is gone",
    /no table shop\.orders of connection legacy.*shop\.order\?/s,
    ({ legacy }) => duck(legacy, 'ALTER TABLE shop.orders RENAME TO "order"'),
  ],
  [
    "a file that is no database",
    /Cannot open .*old.dev\.duckdb/,
    ({ dir }) => writeFiles(dir, { "old/dev.duckdb": "a,b\n1,2\n" }),
  ],
  ["an empty file", /Cannot open .*old.dev\.duckdb/, ({ dir }) => writeFiles(dir, { "old/dev.duckdb": "" })],
])("%s is an error, and changes nothing", async (_, message, spoil) => {
  const made = await project();
  await ingotOk(made.dir, "run");
  const before = await duck(made.own, "FROM daily ORDER BY day");
  await spoil(made);
  const { code, stderr } = await ingot(made.dir, "run");
  expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
  expect(await duck(made.own, "FROM daily ORDER BY day")).toEqual(before);
});

test("a view whose table is gone does not read the target's table of that name", async () => {
  const { dir, legacy } = await project();
  await ingotOk(dir, "run");
  await duck(legacy, "CREATE TABLE staged (n INT); CREATE VIEW v AS SELECT n FROM staged; DROP TABLE staged");
  writeFiles(dir, { "models/v.yml": "connection: legacy\nname: v", "models/m.sql": tableModel("FROM v") });
  const ran = await ingot(dir, "run", "--json");
  expect([statuses(ran), ran.json.diagnostics[0].message]).toMatchObject([
    { m: "failed", daily: "fresh" },
    expect.stringContaining("staged"),
  ]);
});

test("a model that is run alone gets the new rows through the views that are stored as tables", async () => {
  const { dir, legacy, own } = await project();
  writeFiles(dir, {
    "models/clocked.sql": `---\n${byDay}---\nSELECT day, n FROM orders`,
    "models/above.sql": "FROM clocked",
    "models/total.sql": tableModel("SELECT sum(n) AS n FROM above"),
  });
  await ingotOk(dir, "run");
  await duck(legacy, "UPDATE shop.orders SET n = 100 WHERE n = 1");
  expect(statuses(await ingotOk(dir, "run", "-s", "total", "--json"))).toEqual({ clocked: "ran", total: "ran" });
  expect(await duck(own, "FROM total")).toEqual(await duck(legacy, "SELECT sum(n) AS n FROM shop.orders"));
});

test("a file that another program is writing is waited for, and named", async () => {
  const { dir, legacy } = await project();
  const script = `require("@duckdb/node-api").DuckDBInstance.create(process.argv[1]).then((held) => {
    console.log("open"); setInterval(() => held, 1000) })`;
  const writer = spawn(process.execPath, ["--eval", script, legacy], { cwd: repoRoot });
  onTestFinished(() => void writer.kill());
  await once(writer.stdout, "data");
  const { code, stderr } = await ingot(dir, "run", "--lock-timeout", "0");
  expect([code, stderr]).toEqual([1, expect.stringContaining(`${legacy} is in use by`)]);
  const waiting = ingotOk(dir, "run");
  setTimeout(() => writer.kill(), 500);
  await waiting;
});

test("each call of the library opens the file anew", async () => {
  const { dir, legacy } = await project();
  const workspace = await openWorkspace({ access: "write", projectDir: dir });
  try {
    await run(workspace);
    await duck(
      `${legacy}.next`,
      `ATTACH '${legacy}' AS l (READ_ONLY); CREATE SCHEMA shop; CREATE TABLE shop.orders AS FROM l.shop.orders LIMIT 2`,
    );
    renameSync(`${legacy}.next`, legacy);
    await run(workspace);
    expect(await query(workspace, "SELECT count(*) AS n FROM staged")).toEqual([{ n: "2" }]);
  } finally {
    await workspace.close();
  }
});

test("the target's own file is refused as a connection, through a link too", async () => {
  const { dir, own } = await project();
  await ingotOk(dir, "run");
  symlinkSync(own, join(dir, "link.duckdb"));
  writeFiles(dir, { "ingot.yml": config("link.duckdb") });
  const { code, stderr } = await ingot(dir, "run");
  expect([code, stderr]).toEqual([1, expect.stringContaining("is the database of target dev")]);
});

test("the printed run does the same in a fresh connection", async () => {
  const { dir, own, expectEqual } = await project();
  await duck(own, (await ingotOk(dir, "run", "--dry-run", "--show-sql")).stdout);
  await expectEqual();
});
