import { expect, test } from "vitest";
import { ingot, ingotOk, writeFiles } from "../support/cli.js";
import { comparable, keyed, keyedProject } from "../support/key-grain.js";

const lastDay = ["--start", "2026-04-02", "--end", "2026-04-03"];
const daily = (sql, more = "") =>
  `---\nrefresh: incremental\ngrain: partition\ntimeseries: {partition_column: day, granularity: day}\n${more}\n---\n${sql}`;
const select = (items) => `SELECT day, id, ${items} FROM events`;

async function built(items) {
  const { dir, sql } = await keyedProject({});
  const edit = (next, more) => writeFiles(dir, { "models/m.sql": daily(select(next), more) });
  const holds = async (query) => {
    expect(comparable(await sql("FROM m"))).toEqual(comparable(await sql(query)));
    expect(await sql("SELECT column_type FROM (DESCRIBE m)")).toEqual(
      await sql(`SELECT column_type FROM (DESCRIBE ${query})`),
    );
  };
  edit(items);
  await ingotOk(dir, "run");
  return { dir, sql, edit, holds };
}

test("added columns have NULL, a default or a backfill as history, until a run with no window", async () => {
  const { dir, edit, holds } = await built("bits");
  const items = `tag AS "group", bits, ratio AS "two words", bits + 1 AS "a""b"`;
  edit(items, `columns: {two words: {default: -1}, 'a"b': {backfill: bits * 2}}`);
  await ingotOk(dir, "run", ...lastDay);
  const recent = (now, before) => `CASE WHEN day = '2026-04-02' THEN ${now} ELSE ${before} END`;
  await holds(
    select(
      `${recent("tag", "NULL")} AS "group", bits, ${recent("ratio", "-1")} AS "two words", ${recent("bits + 1", "bits * 2")} AS "a""b"`,
    ),
  );
  await ingotOk(dir, "run");
  await holds(select(items));
});

test("types widen in place, nested ones too", async () => {
  const { dir, edit, holds } = await built(`bits AS "order", amount, [bits] AS list, {'a': bits} AS struct`);
  const items = `bits::BIGINT AS "order", amount::DECIMAL(12,3) AS amount, [bits::BIGINT] AS list, {'a': bits::BIGINT, 'b': NULL::VARCHAR} AS struct`;
  edit(items);
  expect((await ingotOk(dir, "run", "--json", ...lastDay)).json.models[0].partitions_computed).toBe(1);
  await holds(select(items));
});

test("a column is removed only behind the flag, and a backfill can carry it over", async () => {
  const { dir, edit, holds } = await built(`tag AS "old name"`);
  edit(`tag AS "new name"`, `columns: {new name: {backfill: '"old name"'}}`);
  expect(await ingot(dir, "run")).toMatchObject({ code: 1, stderr: expect.stringContaining("--allow-column-removal") });
  await holds(select(`tag AS "old name"`));
  await ingotOk(dir, "run", "--allow-column-removal", ...lastDay);
  await holds(select(`tag AS "new name"`));
});

test("a change that fails leaves the old table", async () => {
  const { dir, edit, holds } = await built("bits");
  const failing = "CASE WHEN day = '2026-04-02' THEN error('no') ELSE tag END";
  edit(`bits, ${failing} AS added`);
  expect((await ingot(dir, "run", ...lastDay)).code).toBe(1);
  edit("bits, tag", "columns: {tag: {default: none}}");
  expect((await ingot(dir, "run", "--json")).json.diagnostics).toMatchObject([{ code: "bad-backfill", line: 5 }]);
  edit(`${failing} AS bits`);
  expect((await ingot(dir, "run", ...lastDay)).stderr).toContain("needs-rebuild");
  expect((await ingot(dir, "run", "--per-partition")).code).toBe(1);
  await holds(select("bits"));

  edit("tag AS bits");
  await ingotOk(dir, "run", "--per-partition", "--allow-full-refresh", ...lastDay);
  await holds(select("tag AS bits"));
});

test("diff previews the columns, the statements and the work downstream, and changes nothing", async () => {
  const { dir, sql, edit, holds } = await built("bits, tag");
  writeFiles(dir, {
    "models/below.sql": daily("SELECT day, count(*) AS n FROM m GROUP BY day"),
    "models/aside.sql": keyed("SELECT tag, count(*) AS n FROM events GROUP BY tag"),
  });
  const diff = async (...args) => {
    const { code, json } = await ingot(dir, "diff", "--json", ...args);
    return { code, ...Object.fromEntries(json.models.map((model) => [model.name, model])), removed: json.removed };
  };
  expect(await diff()).toMatchObject({ code: 1, m: { status: "unchanged" }, below: { status: "new" } });
  await ingotOk(dir, "run");
  await sql("DELETE FROM events WHERE id = 1");
  edit("bits, /* only a comment */ tag");
  expect((await diff()).code).toBe(0);
  await ingotOk(dir, "run");

  const items = `bits::BIGINT AS bits, flag AS "from"`;
  edit(items);
  const found = await diff();
  const written = [["2026-03-30", "2026-04-03"]];
  expect(found).toMatchObject({
    code: 1,
    m: {
      status: "changed",
      columns: [
        { name: "bits", from: "INTEGER", to: "BIGINT" },
        { name: "from", from: null, to: "BOOLEAN" },
        { name: "tag", from: "VARCHAR", to: null },
      ],
      needs: ["--allow-column-removal"],
      written,
    },
    below: { status: "unchanged", recomputed: true, written },
    aside: { status: "unchanged", recomputed: false },
  });
  expect((await diff("--select", "aside")).code).toBe(0);
  await holds(select("bits, tag"));
  await sql(found.m.statements.join(";"));
  await holds(select(`bits::BIGINT AS bits, NULL::BOOLEAN AS "from"`));
  await ingotOk(dir, "run");
  expect((await diff()).code).toBe(0);

  writeFiles(dir, { "models/aside.sql": "-- gone" });
  const { code, removed } = await diff();
  expect([code, removed[0].table]).toEqual([1, "main.aside"]);
});

test("a key-grain table follows its columns, and loses one only behind the flag", async () => {
  const query = (items) => `SELECT tag AS "group by", ${items} FROM events GROUP BY tag`;
  const { dir, sql } = await keyedProject({ k: query("count(*) AS n") });
  await ingotOk(dir, "run");
  writeFiles(dir, { "models/k.sql": keyed(query("max(bits) AS high")) });
  expect((await ingot(dir, "run")).stderr).toContain("column-removal");
  await ingotOk(dir, "run", "--allow-column-removal", ...lastDay);
  expect(comparable(await sql("FROM k"))).toEqual(comparable(await sql(query("max(bits) AS high"))));
});

test("merge and scd2 keep their history through changes of columns", async () => {
  const { dir, sql } = await keyedProject({});
  const edit = (items, more = "") =>
    writeFiles(
      dir,
      Object.fromEntries(
        ["merge", "scd2"].map((strategy) => [
          `models/by_${strategy}.sql`,
          `---\nstrategy: ${strategy}\nunique_key: user id\n${more}\n---\nSELECT user_id AS "user id", ${items} FROM users`,
        ]),
      ),
    );
  const rows = async (query) => (await sql(`${query} ORDER BY ALL`)).map((row) => Object.values(row).join());
  await sql("INSERT INTO users VALUES (NULL, 'free')");
  edit("plan");
  await ingotOk(dir, "run");
  await sql("DELETE FROM users WHERE user_id = 0; UPDATE users SET plan = 'gold' WHERE user_id IS NULL");
  edit(`upper(plan) AS "order"`, "columns: {order: {backfill: upper(plan)}}");
  expect((await ingot(dir, "diff")).stdout).toContain("needs --allow-column-removal");
  expect((await ingot(dir, "run", "--json")).json.diagnostics).toMatchObject([
    { code: "column-removal" },
    { code: "column-removal" },
  ]);
  await ingotOk(dir, "run", "--allow-column-removal");
  const current = await rows(`SELECT user_id, upper(plan) FROM users`);
  expect(await rows("FROM by_merge")).toEqual(["0,FREE", ...current]);
  expect(await rows(`SELECT "user id", "order" FROM by_scd2 WHERE _is_current`)).toEqual(current);
  expect(await rows(`SELECT "user id", "order" FROM by_scd2 WHERE NOT _is_current`)).toEqual(["0,FREE", ",FREE"]);
  expect((await ingot(dir, "diff")).code).toBe(0);

  edit(`lower(plan) AS "order"`);
  expect((await ingot(dir, "diff")).code).toBe(1);
  await sql("INSERT INTO users VALUES (1, 'twice')");
  expect((await ingot(dir, "run")).stderr).toContain("user id = 1 (2 rows)");
});
