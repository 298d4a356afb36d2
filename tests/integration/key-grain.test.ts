import { describe, expect, test } from "vitest";
import { ingot, ingotOk, writeFiles } from "../support/cli.js";
import { comparable, eventRows, keyed, keyedProject, keyedQueries } from "../support/key-grain.js";

const day = (start, end) => ["--start", start, "--end", end];
const totals = "SELECT user_id, count(*) AS n, max(amount) AS high FROM events GROUP BY user_id";

async function expectRebuilt(sql, models) {
  const sides = Object.entries(models).flatMap(([name, query]) => [`FROM ${name}`, query]);
  // One statement, since opening the file costs more than the queries do.
  const [found] = await sql(`SELECT ${sides.map((side, at) => `(SELECT list(t) FROM (${side}) AS t) AS c${at}`)}`);
  const results = Object.values(found).map((rows) => comparable(rows ?? []));
  for (const [at, name] of Object.keys(models).entries()) expect(results[2 * at], name).toEqual(results[2 * at + 1]);
}

describe("every combiner equals the plain query", async () => {
  const { dir, sql } = await keyedProject(keyedQueries);
  const run = async (...args) => (await ingotOk(dir, "run", "--json", ...args)).json.models;

  test("on the first build, in its types too", async () => {
    await run();
    await expectRebuilt(sql, keyedQueries);
    const types = (queries) =>
      sql(queries.map((query) => `SELECT column_type FROM (DESCRIBE ${query})`).join(" UNION ALL "));
    expect(await types(Object.keys(keyedQueries))).toEqual(await types(Object.values(keyedQueries)));
  });

  test("after a new day, which is all that is read", async () => {
    await sql(`INSERT INTO events ${eventRows(4, 5)}`);
    for (const model of await run())
      expect(model).toMatchObject({ partitions_computed: 1, read: { events: [["2026-04-03", "2026-04-04"]] } });
    await expectRebuilt(sql, keyedQueries);
  });

  test("after late, corrected and deleted rows, a vanished key and an emptied day", async () => {
    await sql(`INSERT INTO events SELECT * REPLACE (id + 1000 AS id, 9 AS user_id, seen_at + INTERVAL 1 HOUR AS seen_at)
        FROM events WHERE id IN (1, 2);
      DELETE FROM events WHERE amount = (SELECT max(amount) FROM events) OR user_id = 2 OR day = '2026-04-02';
      UPDATE events SET user_id = NULL, tag = 'z' WHERE id = 13;
      UPDATE users SET plan = 'gold' WHERE user_id = 1`);
    await run();
    await expectRebuilt(sql, keyedQueries);
  });

  test("after a window that is run again", async () => {
    for (const model of await run(...day("2026-03-31", "2026-04-02"))) expect(model.partitions_computed).toBe(2);
    await expectRebuilt(sql, keyedQueries);
    expect((await run()).filter(({ status }) => status !== "fresh")).toEqual([]);
  });
});

test("days folded out of order, and then all removed, equal the plain query", async () => {
  const { dir, sql } = await keyedProject({ totals });
  await ingotOk(dir, "run", ...day("2026-04-01", "2026-04-03"));
  await expectRebuilt(sql, { totals: totals.replace("GROUP", "WHERE day >= '2026-04-01' GROUP") });
  await ingotOk(dir, "run", "--per-partition");
  await expectRebuilt(sql, { totals });
  await sql("DELETE FROM events");
  await ingotOk(dir, "run");
  expect(await sql("FROM totals")).toEqual([]);
});

test("a dropped or edited table, of the model or of its states, is made good", async () => {
  const { dir, sql } = await keyedProject({ totals });
  await ingotOk(dir, "run");
  const damages = [
    "DROP TABLE totals",
    "DELETE FROM main__ingot.totals__totals WHERE key_1 = 1",
    "DROP TABLE main__ingot.totals__partials; DELETE FROM events WHERE user_id = 0",
  ];
  for (const [at, damage] of damages.entries()) {
    await sql(`${damage}; INSERT INTO events ${eventRows(4 + at, 5 + at)}`);
    await ingotOk(dir, "run");
    await expectRebuilt(sql, { totals });
  }
});

test("an edit above the aggregates reads no input, and one below folds all of history", async () => {
  const { dir, sql } = await keyedProject({ totals });
  await ingotOk(dir, "run");
  const edited = async (query, ...args) => {
    writeFiles(dir, { "models/totals.sql": keyed(query) });
    const { json } = await ingotOk(dir, "run", "--json", ...args);
    await expectRebuilt(sql, { totals: query });
    return json.models[0].partitions_computed;
  };
  expect(await edited(`${totals} HAVING count(*) > 9`)).toBe(0);
  expect(await edited(totals.replace("max(", "min("), ...day("2026-04-01", "2026-04-02"))).toBe(4);
});

test("a distinct list with no order is sorted", async () => {
  const { dir, sql } = await keyedProject({
    tags: "SELECT user_id, list(DISTINCT tag) AS tags FROM events GROUP BY 1",
  });
  await ingotOk(dir, "run", "--per-partition");
  await expectRebuilt(sql, { tags: "SELECT user_id, list(DISTINCT tag ORDER BY tag) AS tags FROM events GROUP BY 1" });
  await ingotOk(dir, "verify");
});

test("--as-of reads a model, and the views over it, as they stood", async () => {
  const { dir } = await keyedProject({ totals: `${totals} HAVING count(*) > 2` });
  writeFiles(dir, { "models/busy.sql": "SELECT * FROM totals" });
  const query = async (text, ...args) => comparable((await ingotOk(dir, "query", text, "--json", ...args)).json);
  expect((await ingot(dir, "query", "FROM totals", "--as-of", "2026-03-31")).stderr).toContain("no-history");
  await ingotOk(dir, "run");
  for (const date of ["2026-03-01", "2026-03-30", "2026-04-01"]) {
    const then = `${totals.replace("GROUP", `WHERE day <= '${date}' GROUP`)} HAVING count(*) > 2`;
    expect(await query("FROM busy", "--as-of", date)).toEqual(await query(then));
  }
  expect((await ingot(dir, "query", "FROM events", "--as-of", "2026-03-31")).code).toBe(2);
});

test("what cannot be folded is refused by name, at its place, before anything runs", async () => {
  const over = (item, rest = "FROM events GROUP BY user_id") => `SELECT user_id, ${item} AS v ${rest}`;
  const cases = {
    a_median: [over("median(amount)"), "no-combiner", "MEDIAN"],
    b_deviation: [over("stddev(amount)"), "no-combiner", "STDDEV"],
    c_text: [over("string_agg(tag, ',')"), "no-combiner", "STRING_AGG"],
    d_clock: [over("now() - max(seen_at)"), "key-outer-expression", "now()"],
    e_rollup: [over("count(*)", "FROM events GROUP BY ROLLUP (user_id)"), "key-needs-group-by", "GROUP BY"],
    f_snapshot: [over("count(*)", "FROM users GROUP BY user_id"), "key-needs-clock", "clock"],
  };
  const { dir, sql } = await keyedProject(
    Object.fromEntries(Object.entries(cases).map(([name, [query]]) => [name, query])),
  );
  const { code, json } = await ingot(dir, "run", "--json");
  expect(code).toBe(1);
  expect(json.diagnostics).toMatchObject(
    Object.entries(cases).map(([model, [, code, word]]) => ({
      model,
      code,
      line: 5,
      message: expect.stringContaining(word),
    })),
  );
  await ingotOk(dir, "run", "--allow-downgrade", "--select", "a_median");
  await expectRebuilt(sql, { a_median: cases.a_median[0] });
});

test("a row with no time stops the run, and is not dropped", async () => {
  const { dir, sql } = await keyedProject({ totals });
  await sql("UPDATE events SET day = NULL WHERE id = 3");
  expect((await ingot(dir, "run")).stderr).toContain("null-partition");
});
