/** State format 2: a commit writes only what it changed, and a run reads only what it needs. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { duck, exceptAllBothWays, ingot, ingotOk, tempProject, writeFiles } from "../../support/cli.js";
import { clockOn, devTarget, incremental } from "../../support/shop.js";

const queries = {
  hourly: "SELECT h, sum(v) OVER (ORDER BY h RANGE INTERVAL 2 HOUR PRECEDING) AS v FROM ticks",
  daily: "SELECT h::DATE AS d, sum(v) AS v FROM hourly GROUP BY 1",
  totals: "SELECT v % 3 AS k, count(*) AS n FROM hourly GROUP BY 1",
};

/** A row for each of 2,000 hours. */
async function ticking() {
  const dir = tempProject({
    "ingot.yml": devTarget,
    "models/ticks.yml": `name: main.ticks\nappend_only: true\n${clockOn("h", "hour")}\n`,
    "models/hourly.sql": incremental(queries.hourly, "h", "hour"),
    "models/daily.sql": incremental(queries.daily),
    "models/totals.sql": `---\nrefresh: incremental\ngrain: key\n---\n${queries.totals}`,
  });
  const database = join(dir, "dev.duckdb");
  const sql = (text: string) => duck(database, text);
  const tick = (hour: string) => `SELECT TIMESTAMP '2026-01-01' + to_hours(${hour}) AS h, ${hour} % 7 AS v`;
  await sql(`CREATE TABLE ticks AS ${tick("i")} FROM range(2000) AS r(i)`);
  await ingotOk(dir, "run");
  return {
    dir,
    sql,
    add: (hour: number) => sql(`INSERT INTO ticks ${tick(String(hour))}`),
    pages: async () => (await sql("SELECT key FROM _ingot.state WHERE key LIKE '%#%'")).map(({ key }) => key),
    async expectRebuild() {
      for (const [name, query] of Object.entries(queries))
        expect(await exceptAllBothWays(database, `FROM ${name}`, query), name).toEqual([]);
    },
  };
}

test("a late hour rewrites only the pages that hold it, and leaves none behind", async () => {
  const { dir, add, pages, expectRebuild } = await ticking();
  const before = await pages();
  await add(700);
  const { json } = await ingotOk(dir, "run", "--json");
  expect(json.models[0].partitions_computed).toBe(3);
  await expectRebuild();
  const after = await pages();
  expect(after).toHaveLength(before.length);
  expect(after.filter((key) => !before.includes(key) && key.startsWith("table:main.hourly"))).toHaveLength(2);
});

test("a new hour reads no old page, and a page that is lost is named", async () => {
  const { dir, sql, add, expectRebuild } = await ticking();
  const isOld = `key LIKE 'table:main.hourly#%' AND regexp_extract(document, '\\[(\\d{13}),', 1)::BIGINT < epoch_ms(TIMESTAMP '2026-01-10')`;
  await sql(
    `DELETE FROM _ingot.state WHERE key IN (SELECT key FROM _ingot.state WHERE key LIKE 'table:%#%' AND ${isOld} AND document LIKE '{%')`,
  );
  await add(2000);
  await ingotOk(dir, "run");
  await expectRebuild();

  await add(10);
  const { code, json } = await ingot(dir, "run", "--json");
  expect([code, json.diagnostics[0].code]).toEqual([1, "damaged-state"]);
  await ingotOk(dir, "run", "--rescan");
  await expectRebuild();
  expect((await ingotOk(dir, "run")).stdout).toContain("3 fresh");
});

test("a table that is no longer kept by partition leaves no page", async () => {
  const { dir, pages } = await ticking();
  writeFiles(dir, {
    "models/hourly.sql": queries.hourly,
    "models/daily.sql": queries.daily,
    "models/totals.sql": queries.totals,
  });
  await ingotOk(dir, "run");
  expect((await pages()).filter((key) => !key.startsWith("source:"))).toEqual([]);
});

test("rows that carry themselves into the next page do so after a run that stopped there", async () => {
  const query =
    "SELECT d, sum(v)::BIGINT AS v FROM (SELECT d, v::BIGINT AS v FROM moves UNION ALL SELECT d + 7, v FROM held) GROUP BY d";
  const dir = tempProject({
    "ingot.yml": devTarget,
    "models/moves.yml": `name: main.moves\n${clockOn("d")}\n`,
    "models/held.sql": incremental(query),
  });
  const sql = (text: string) => duck(join(dir, "dev.duckdb"), text);
  // A page starts on 23 February.
  await sql(
    `CREATE TABLE moves AS SELECT d::DATE AS d, v FROM (VALUES ('2024-02-16', '1'), ('2024-02-20', '2'), ('2024-02-24', 'x'), ('2024-05-01', '5')) AS t(d, v)`,
  );
  expect((await ingot(dir, "run")).code).toBe(1);
  await sql("DELETE FROM moves WHERE v = 'x'");
  await ingotOk(dir, "run");
  expect(await sql("SELECT count(*)::INT AS n FROM held WHERE v = 2")).toEqual([{ n: 11 }]);
});

test("a reach that grows with no edit of the model unsettles its pages", async () => {
  const source = (days: number) =>
    `name: main.events\n${clockOn("d")}\nmutation_profile: {kind: append_only, key_recurrence: {key: [id], window: ${days} days}}\n`;
  const dir = tempProject({
    "ingot.yml": devTarget,
    "models/events.yml": source(3),
    "models/first.sql": incremental(
      "SELECT id, d FROM events QUALIFY row_number() OVER (PARTITION BY id ORDER BY d) = 1",
    ),
  });
  await duck(
    join(dir, "dev.duckdb"),
    "CREATE TABLE events AS SELECT i AS id, DATE '2024-03-10' + i::INT AS d FROM range(8) AS r(i)",
  );
  await ingotOk(dir, "run");
  writeFiles(dir, { "models/events.yml": source(6) });
  await ingotOk(dir, "run");
  expect((await ingotOk(dir, "status")).stdout).toContain("Nothing is known to be stale");
});
