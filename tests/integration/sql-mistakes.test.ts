/** A query's mistakes are reported together, in source order, and none follows from another. */
import { expect, test } from "vitest";
import { textOf, wholeFile } from "../../src/core/diagnostic.js";
import type { SqlFunction } from "../../src/core/model/project.js";
import { database, resolveSql, type SqlOptions } from "../support/sql.js";

const connection = await database(`
  CREATE TABLE orders AS SELECT 1 AS id, 2 AS shop_id, 9.5 AS total, DATE '2030-01-01' AS day, {city: 'x'} AS place;
  CREATE TABLE shops AS SELECT 2 AS id, 'a' AS name;
  CREATE MACRO twice(x) AS 2 * x;
  CREATE MACRO summed(x) AS sum(x);
  CREATE TYPE mood AS ENUM ('ok');`);

/** Each as `code: text`, without the `unknown-` of a code. */
async function mistakes(sql: string, options?: SqlOptions): Promise<string> {
  const error = await resolveSql(connection, sql, options).catch((thrown) => thrown);
  return error.diagnostics.map(({ code, span }) => `${code.replace("unknown-", "")}: ${textOf(span)}`).join("; ");
}

test.for([
  [
    "SELECT a, b + c FROM orders WHERE d ORDER BY e LIMIT f",
    "column: a; column: b; column: c; column: d; column: e; column: f",
  ],
  ["SELECT totl, totl + 1 FROM orders", "column: totl; column: totl"],
  ["SELECT count(a) FROM orders GROUP BY b, c HAVING d > 1", "column: a; column: b; column: c; column: d"],
  ["SELECT uper(nme), id::integr FROM shops", "function: uper(nme); column: nme; type: id::integr"],
  [
    "SELECT upper(id), s.nme FROM shops s WHERE name < id",
    "type-mismatch: upper(id); column: s.nme; type-mismatch: name < id",
  ],
  ["SELECT o.a FROM orders o JOIN x ON o.b = x.c JOIN y USING (k)", "column: o.a; table: x; column: o.b; table: y"],
  ["SELECT id, day, id + 1, sum(totl) FROM orders", "ungrouped-column: id; ungrouped-column: day; column: totl"],
  ["SELECT id, sum(name) FROM shops", "ungrouped-column: id; type-mismatch: sum(name)"],
  [
    "SELECT a FROM orders WHERE sum(id) > max(id)",
    "column: a; misplaced-aggregate: sum(id); misplaced-aggregate: max(id)",
  ],
  ["SELECT id FROM orders, shops ORDER BY shops.a", "ambiguous-column: id; column: shops.a"],
  ["SELECT 1 AS n FROM orders GROUP BY 2 ORDER BY 3", "bad-position: 2; bad-position: 3"],
  [
    "WITH b AS (SELECT x AS k FROM shops), a AS (SELECT y AS k FROM shops) SELECT a.k + b.k, a.z FROM a, b",
    "column: x; column: y; column: a.z",
  ],
  [
    "SELECT (SELECT a FROM shops), EXISTS (FROM x) FROM orders WHERE id IN (SELECT b FROM shops)",
    "column: a; table: x; column: b",
  ],
  ["SELECT a FROM orders UNION SELECT b FROM shops UNION FROM x", "column: a; column: b; table: x"],
  [
    "SELECT a AS n FROM orders UNION ALL SELECT 1, 2 UNION ALL SELECT 3, 4",
    "column: a; column-count: 1, 2; column-count: 3, 4",
  ],
  ["SELECT CASE WHEN a THEN b ELSE place.c END FROM orders", "column: a; column: b; column: place.c"],
  [
    "SELECT sum(a) FILTER (b) OVER (PARTITION BY c ORDER BY d) FROM orders",
    "column: a; column: b; column: c; column: d",
  ],
  ["SELECT rnk() OVER (ORDER BY a) FROM orders", "function: rnk() OVER (ORDER BY a); column: a"],
  ["SELECT list_transform([1], x -> x + a), {k: b}, struct_pack(c, d)", "column: a; column: b; column: c; column: d"],
  ["FROM (VALUES (a, 1), (b, 2)), range(c)", "column: a; column: b; column: c"],
  ["SELECT * EXCLUDE (a, b) FROM shops", "column: * EXCLUDE (a, b); column: * EXCLUDE (a, b)"],
  ["WITH RECURSIVE r AS (SELECT a AS n UNION ALL SELECT n + b FROM r) FROM r", "column: a; column: b"],
  ["FROM x, y USING SAMPLE 1", "table: x; table: y"],
  ["SELECT smelt.f(1), a, smelt.g(2) FROM shops", "function: smelt.f; column: a; function: smelt.g"],
])("all of: %s", async ([sql = "", expected]) => {
  expect(await mistakes(sql)).toBe(expected);
});

test.for([
  "SELECT upper(bad + 1) || 'a' > DATE '2030-01-01' FROM orders",
  "SELECT bad AS n, n + 1, upper(n), n.field, n[1] FROM orders WHERE n > day ORDER BY n",
  "SELECT day, total FROM orders GROUP BY bad",
  "SELECT bad, count(*) FROM orders GROUP BY 1 ORDER BY 2",
  "SELECT id + bad, count(*) FROM orders GROUP BY id + total",
  "SELECT sum(bad) AS total FROM orders GROUP BY ALL HAVING total > 1",
  "SELECT count(*) AS name, bad AS n FROM shops GROUP BY id HAVING name > id",
  "SELECT bad(total) FROM orders GROUP BY day",
  "SELECT 1 FROM orders QUALIFY bad() OVER () = 1",
  "SELECT a, bad.b, s.c.d, * EXCLUDE (e), #7, min(COLUMNS('f')) FROM bad GROUP BY ALL ORDER BY 9",
  "SELECT a, o.b FROM (SELECT * FROM bad) o NATURAL JOIN shops WHERE EXISTS (FROM shops WHERE id = o.c AND d)",
  "SELECT a, b FROM (SELECT * FROM bad) t(a, b)",
  "WITH c AS (SELECT bad FROM orders) SELECT total FROM c JOIN c d USING (total)",
  "WITH c AS (SELECT unnest(bad) FROM orders) SELECT city FROM c",
  "WITH c AS (SELECT bad AS s FROM orders) SELECT s.*, s.city FROM c",
  "SELECT 1, 2 UNION SELECT * FROM bad ORDER BY 2",
  "SELECT * FROM bad UNION SELECT 1, 2",
  "SELECT a FROM (SELECT 1 AS b UNION BY NAME FROM bad)",
  "SELECT (FROM bad) + 1, (1, 2) IN (FROM (SELECT 1, 2))",
  "SELECT (id, bad) IN (SELECT 1, 2) FROM shops",
  "SELECT id FROM orders JOIN shops USING (bad)",
  "SELECT list_transform(bad, x -> upper(x)) FROM shops",
  "SELECT x FROM orders, unnest(bad) u(x)",
  "SELECT a FROM bad PIVOT (sum(b) FOR c IN ('a'))",
  "SELECT a FROM orders PIVOT (sum(bad) FOR id IN (1 AS a))",
  "SELECT twice(id), main.twice(id), summed(total), 'ok'::mood, bad FROM orders GROUP BY id",
  "SELECT a, b FROM smelt.bad(1)",
])("only one of: %s", async (sql) => {
  const error = await resolveSql(connection, sql).catch((thrown) => thrown);
  expect(error.diagnostics.map(({ message }) => message)).toEqual([expect.stringContaining("bad")]);
});

test("a target's macro that is misused is not called unknown", async () => {
  expect(await mistakes("SELECT twice(1, 2)")).toBe("sql-error: SELECT twice(1, 2)");
});

test("a function's body is reported once, and not for an argument of the wrong type", async () => {
  const define = (name: string, sql: string): SqlFunction => {
    const body = wholeFile(`${name}.sql`, sql);
    return { name, span: body, body, params: [{ name: "x", type: "Expr<Text>", span: body }] };
  };
  const functions = [define("loud", "upper(x)"), define("typo", "uper(x)")];
  const sql = "SELECT smelt.loud(id), smelt.loud(day), smelt.typo('a'), smelt.typo('b'), a FROM orders";
  expect(await mistakes(sql, { functions })).toBe(
    "function: uper(x); argument-type: id; argument-type: day; column: a",
  );
});
