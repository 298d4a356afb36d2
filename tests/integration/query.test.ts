import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { tableFromIPC } from "apache-arrow";
import { beforeAll, describe, expect, test } from "vitest";
import { duck, ingot, ingotOk, spawnIngot, tempProject, writeFiles } from "../support/cli.js";

const dir = join(tempProject(), "my démo");
const query = (sql: string, ...flags: string[]) => ingotOk(dir, "query", sql, ...flags);

beforeAll(async () => {
  await ingotOk(join(dir, ".."), "init", dir);
  await ingotOk(dir, "build");
});

describe("init", () => {
  test("writes a project that builds and passes its test", async () => {
    const { json } = await query("FROM weekly_trend ORDER BY order_date DESC LIMIT 1;", "--json");
    expect(json).toEqual([{ order_date: "2026-01-09", revenue_7d: "71.99" }]);
    await ingotOk(dir, "test");
  });

  test("writes nothing where a file is in the way", async () => {
    const taken = tempProject({ "models/daily_sales.sql": "mine" });
    expect((await ingot(taken, "init")).code).toBe(2);
    expect(readdirSync(taken, { recursive: true })).toHaveLength(2);
  });
});

test("ls lists in dependency order, and table gives columns", async () => {
  expect((await ingotOk(dir, "ls", "--quiet")).stdout).toBe("sources.orders\ndaily_sales\nweekly_trend\n");
  const { json } = await ingotOk(dir, "ls", "--select", "+daily_sales", "--kind", "model", "--json");
  expect(json.nodes).toMatchObject([{ name: "daily_sales", strategy: "partition", depends_on: ["sources.orders"] }]);
  expect((await ingotOk(dir, "table", "daily_sales")).stdout).toMatch(/revenue +DECIMAL\(38,2\)/);
  const unknown = await ingot(dir, "table", "daily_sale");
  expect([unknown.code, unknown.stderr]).toEqual([2, expect.stringContaining("Did you mean daily_sales?")]);
});

describe("query", () => {
  test("keeps every value exact in JSON", async () => {
    const { json } = await query(
      `SELECT 9007199254740993 AS id, 1 AS id, 1.50 AS price, 0.1::FLOAT AS f, 'nan'::DOUBLE AS nan, NULL AS nothing,
         TIMESTAMP '2026-04-10 08:00:00.25' AS "it's", 'a"\\' || chr(10) AS text,
         [{n: 1::BIGINT, ok: true}, NULL] AS list, map {1: 2.5} AS m`,
      "--format=json",
    );
    expect(json).toEqual([
      {
        ...{ id: "9007199254740993", id_1: 1, price: "1.50", f: 0.1, nan: "nan", nothing: null },
        ...{ "it's": "2026-04-10 08:00:00.25", text: 'a"\\\n', list: [{ n: "1", ok: true }, null], m: { 1: "2.5" } },
      },
    ]);
    expect((await query("FROM daily_sales WHERE false", "--json")).json).toEqual([]);
  });

  test("writes CSV that keeps NULL apart from empty text, and that a spreadsheet does not run", async () => {
    const { stdout } = await query(
      `SELECT '' AS "=a", NULL AS "b,c", 'x"' || chr(10) AS d, '=1+1' AS e, '@x,y' AS f, -1 AS g, '-2' AS h`,
      "--format=csv",
    );
    expect(stdout).toBe(`'=a,"b,c",d,e,f,g,h\n"",,"x""\n",'=1+1,"'@x,y",-1,-2\n`);
  });

  const many = "SELECT i, i::HUGEINT << 70 AS huge FROM range(30000) AS r(i) ORDER BY i DESC";

  test.each(["json", "csv", "parquet"])("writes many rows in order to a .%s file", async (format) => {
    await query(many, "--output", `out/rows.${format}`);
    const reader = format === "csv" ? "read_csv($, all_varchar = true)" : "$";
    const read = `SELECT i::INT AS i, huge::VARCHAR AS huge FROM ${reader.replace("$", `'${dir}/out/rows.${format}'`)}`;
    const rows = await duck(":memory:", read);
    expect(rows.map(({ i }) => i)).toEqual(Array.from({ length: 30_000 }, (_, index) => 29_999 - index));
    expect(rows[0]?.huge).toBe(String(29_999n << 70n));
  });

  test("streams Arrow, with its schema even when there are no rows", async () => {
    const rows = tableFromIPC((await query(many, "--format=arrow")).bytes);
    expect([rows.numRows, rows.getChild("i")?.get(29_999)]).toEqual([30_000, 0n]);
    const none = tableFromIPC((await query("SELECT 1 AS a WHERE false", "--format=arrow")).bytes);
    expect([none.numRows, none.schema.names]).toEqual([0, ["a"]]);
  });

  test("prints a table", async () => {
    expect((await query("SELECT 'é' AS name, 12 AS n, NULL AS x")).stdout).toBe(
      "name   n  x\n----  --  ----\né     12  NULL\n",
    );
  });

  test("leaves one JSON document, and the old output file, when it fails part of the way", async () => {
    const failing = "SELECT CASE WHEN i < 500000 THEN i ELSE error('late') END AS i FROM range(600000) AS r(i)";
    expect((await ingot(dir, "query", failing, "--json")).json.status).toBe("error");
    writeFiles(dir, { "kept/rows.txt": "old" });
    expect((await ingot(dir, "query", failing, "--format=csv", "-o", "kept/rows.txt")).code).toBe(1);
    expect([readdirSync(join(dir, "kept")), readFileSync(join(dir, "kept/rows.txt"), "utf8")]).toEqual([
      ["rows.txt"],
      "old",
    ]);
  });

  test("points at a mistake, and changes nothing", async () => {
    expect((await ingot(dir, "query", "SELECT revenu FROM daily_sales")).stderr).toContain("<query>:1:8");
    expect((await ingot(dir, "query", "DELETE FROM main.daily_sales")).code).not.toBe(0);
    expect((await query("SELECT count(*)::INT AS n FROM daily_sales", "--json")).json).toEqual([{ n: 5 }]);
  });

  test("stops when its reader does", async () => {
    const { child, done, waitFor } = await spawnIngot(dir, ["query", "FROM range(1000000000000)", "--format=csv"]);
    await waitFor("range\n0\n");
    child.stdout?.destroy();
    expect(await done).toMatchObject({ code: 0, stderr: "" });
  });
});
