/** Each mistake in a query gives one diagnostic, at the text that is wrong. */
import { describe, expect, test } from "vitest";
import { placeOf, textOf, wholeFile } from "../../src/core/diagnostic.js";
import { nodesOf } from "../../src/core/ir/walk.js";
import { typeText } from "../../src/core/types.js";
import { expectSameResult } from "../support/round-trip.js";
import { catalogOf, database, frontEnd, resolveSql } from "../support/sql.js";

const connection = await database(`
  CREATE TABLE orders AS SELECT 1 AS id, 2 AS shop_id, 9.5 AS total, DATE '2030-01-01' AS day, {city: 'x'} AS place;
  CREATE TABLE shops AS SELECT 2 AS id, 'a' AS name;`);

async function diagnose(sql, options) {
  const error = await resolveSql(connection, sql, options).catch((thrown) => thrown);
  expect(error.diagnostics).toHaveLength(1);
  return error.diagnostics[0];
}

test.for([
  ["SELECT totl + 1 FROM orders", "unknown-column", "totl", "Did you mean total?"],
  ["SELECT 'é😀', o.nam FROM shops o", "unknown-column", "o.nam", "Did you mean name?"],
  ["SELECT id FROM orders GROUP id", "syntax-error", "id", "DuckDB"],
  ["SELECT ordes.id FROM orders", "unknown-column", "ordes.id", "Did you mean orders?"],
  ["SELECT place.cty FROM orders", "unknown-column", "place.cty", "Did you mean city?"],
  ["SELECT * EXCLUDE (dya) FROM orders", "unknown-column", "* EXCLUDE (dya)", "Did you mean day?"],
  ["WITH c AS (SELECT id FROM orders) SELECT total FROM c", "unknown-column", "total", "The columns here are id."],
  ["SELECT totl FROM orders USING SAMPLE 1", "unknown-column", "totl", "Did you mean total?"],
  ["SELECT id FROM orders, shops", "ambiguous-column", "id", "Write orders.id or shops.id."],
  ["SELECT 1 FROM order_s", "unknown-table", "order_s", ""],
  ["SELECT uper(name) FROM shops", "unknown-function", "uper(name)", "Did you mean upper?"],
  ["SELECT id::integr FROM shops", "unknown-type", "id::integr", "Did you mean INTEGER?"],
  ["SELECT upper(id) FROM shops", "type-mismatch", "upper(id)", "VARCHAR"],
  ["SELECT (name || 'a') + 1 FROM shops", "type-mismatch", "(name || 'a') + 1", "cast"],
  ["SELECT 1 FROM shops WHERE name < id", "type-mismatch", "name < id", "Cast"],
  ["SELECT day, total + 1 FROM orders GROUP BY day", "ungrouped-column", "total", "GROUP BY"],
  ["SELECT id, count(*) FROM orders", "ungrouped-column", "id", "GROUP BY"],
  ["SELECT 1 FROM orders WHERE sum(total) > 1", "misplaced-aggregate", "sum(total)", "HAVING"],
  ["SELECT sum(max(total)) FROM orders", "misplaced-aggregate", "max(total)", "subquery"],
  ["SELECT rank() OVER () r FROM orders WHERE r = 1", "misplaced-window", "rank() OVER ()", "QUALIFY"],
  ["SELECT 1 FROM orders WHERE rank() OVER w = 1 WINDOW w AS (ORDER BY id)", "misplaced-window", "rank() OVER w", ""],
  ["SELECT id FROM orders ORDER BY 2", "bad-position", "2", "from 1 to 1"],
  ["SELECT (SELECT 1, 2)", "column-count", "(SELECT 1, 2)", "one"],
  ["SELECT 1 UNION SELECT id, name FROM shops", "column-count", "id, name FROM shops", "each branch"],
  ["SELECT 'é', FROM WHERE x", "syntax-error", "WHERE", ""],
  ["SELECT 1; SELECT 2", "not-a-query", ";", "one SELECT"],
  ["DELETE FROM orders", "not-a-query", "DELETE FROM orders", "one SELECT"],
  ["-- nothing", "not-a-query", "-- nothing", "one SELECT"],
])("%s", async ([sql, code, text, help]) => {
  const found = await diagnose(sql);
  expect([found.code, textOf(found.span)]).toEqual([code, text]);
  expect(found.help).toContain(help);
});

test("a place counts from the start of the file, not of the query", async () => {
  const file = wholeFile("a.sql", "---\r\nname: é\r\n---\r\nSELECT\r\n  totl FROM orders;\r\n");
  const sql = { ...file, start: file.file.text.indexOf("SELECT") };
  const error = await (await frontEnd()).resolve(sql, catalogOf(connection)).catch((thrown) => thrown);
  expect(placeOf(error.diagnostics[0].span)).toBe("a.sql:5:3");
});

test.for([
  ["calls", (depth) => `SELECT ${"abs(".repeat(depth)}id${")".repeat(depth)} AS n FROM orders`],
  ["operators", (depth) => `SELECT id${" + 1".repeat(depth)} AS n FROM orders`],
  ["subqueries", (depth) => `${"FROM (".repeat(depth / 2)}SELECT 1 AS n${")".repeat(depth / 2)}`],
])("nested %s resolve up to the limit and are refused past it", async ([, nested]) => {
  expect((await resolveSql(connection, nested(480))).kind).toBe("select");
  expect((await diagnose(nested(520))).code).toBe("too-large");
  expect((await diagnose(nested(3000))).code).toBe("too-large");
});

test("deeply nested calls are tokenized", async () => {
  const tokens = await (await frontEnd()).tokenize(wholeFile("a.sql", `SELECT ${"f(".repeat(200)}1${")".repeat(200)}`));
  expect(tokens).toHaveLength(602);
});

describe("one CTE of a query", () => {
  const sql = "WITH a AS (FROM orders), b(n) AS MATERIALIZED (SELECT id + 1 FROM a), c AS (FROM missing) FROM c";

  test("takes the place of its result", async () => {
    await expectSameResult(connection, await resolveSql(connection, sql, { cte: "B" }), "SELECT 2 AS n");
  });

  test("must exist", async () => {
    expect(await diagnose(sql, { cte: "total" })).toMatchObject({ code: "unknown-cte", help: "Its CTEs are a, b, c." });
  });
});

test("calls whose result differs between runs are marked", async () => {
  const sql =
    "SELECT random(), current_date, localtimestamp, age(day), age(day, day), upper('a'), ago(INTERVAL 1 DAY) FROM orders";
  const { items } = await resolveSql(connection, sql);
  expect(items.map(({ expr }) => expr.volatile === true)).toEqual([true, true, true, true, false, false, true]);
});

test("every function that DuckDB does not call consistent is marked", async () => {
  const result = await connection.runAndReadAll(
    "SELECT DISTINCT function_name FROM duckdb_functions() WHERE stability <> 'CONSISTENT' AND len(parameters) = 0",
  );
  const calls = result.getRows().map(([name]) => `"${name}"()`);
  const { items } = await resolveSql(connection, `SELECT ${calls.join(", ")}`);
  expect(items.length).toBeGreaterThan(10);
  expect(items.filter(({ expr }) => !expr.volatile)).toEqual([]);
});

test("the operands of a comparison have the type in which DuckDB compares them", async () => {
  const sql = `SELECT day = '2030-01-01', day < now(), id = total, name = id, name = day, 1::DECIMAL(38,0) = 1::DECIMAL(38,9)
    FROM (SELECT *, 'a' AS name FROM orders)`;
  const compared = nodesOf(await resolveSql(connection, sql)).exprs.filter(({ kind }) => kind === "compare");
  const expected = ["DATE", "TIMESTAMPTZ", "DECIMAL(11,1)", "INTEGER", "DATE", "DECIMAL(38,9)"];
  expect(compared.map(({ left }) => typeText(left.type))).toEqual(expected);
  expect(compared.map(({ right }) => typeText(right.type))).toEqual(expected);
});

test("a type is read as DuckDB reads it", async () => {
  const { parseType } = await frontEnd();
  expect(typeText(await parseType("numeric(10, 2)[]"))).toBe("DECIMAL(10,2)[]");
  for (const text of ["", "integr", "int), CAST(1 AS int", "int); SELECT (1"])
    expect(await parseType(text)).toBeUndefined();
});
