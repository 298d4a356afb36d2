import { expect, test } from "vitest";
import { lineageOf, valuesOf } from "../../src/core/algebra/lineage.js";
import { keepingNullClocks } from "../../src/core/algebra/never-null.js";
import { filteredScans } from "../../src/core/algebra/pushdown.js";
import { clocks, tables } from "../support/reach.js";
import { database, resolveSql } from "../support/sql.js";

const connection = await database(tables(1, 1));
const resolved = (sql: string) => resolveSql(connection, sql, { clocks });

test.each([
  ["SELECT x FROM (SELECT n + k AS x FROM a WHERE id > 0)", "a.n a.k"],
  ["WITH u AS (SELECT n FROM a UNION SELECT k FROM b) SELECT n FROM u", "a.n b.k"],
  ["SELECT (SELECT max(b.n) + a.k FROM b WHERE b.id = a.id) FROM a", "b.n a.k"],
  ["SELECT v FROM a, LATERAL (VALUES (a.n, a.k)) AS t(v, w)", "a.n"],
  ["WITH RECURSIVE r AS (SELECT n, k FROM a UNION SELECT k, n FROM r) SELECT n FROM r", "a.n a.k"],
])("the first column of %s comes from %s", async (sql, expected) => {
  const query = await resolved(sql);
  const { originsOf, ownerOf } = lineageOf(query);
  const stored = originsOf(valuesOf(query, 0)).flatMap((expr) => {
    const owner = expr.kind === "column" ? ownerOf(expr.column) : undefined;
    return owner?.kind === "scan" ? `${owner.input}.${expr.column.name}` : [];
  });
  expect(stored.join(" ")).toBe(expected);
});

test.each([
  ["FROM (SELECT k, count(*) FROM a GROUP BY k) WHERE k = 1", { a: 1 }],
  ["FROM (SELECT k FROM a GROUP BY ROLLUP (k)) WHERE k = 1", { a: 0 }],
  ["FROM (SELECT k FROM a WHERE n > 0 LIMIT 5) WHERE k = 1", { a: 1 }],
  ["FROM (SELECT k, count(*) OVER () FROM a) WHERE k = 1", { a: 0 }],
  ["FROM (SELECT k FROM a UNION SELECT n FROM b) WHERE k = 1", { a: 1, b: 1 }],
  ["SELECT 1 FROM a LEFT JOIN b ON a.n = 1 AND b.n = 1 WHERE b.k IS NULL", { a: 0, b: 1 }],
  ["SELECT 1 FROM a ASOF JOIN b ON a.ts >= b.ts WHERE a.k = 1 AND b.k = 1", { a: 1, b: 0 }],
])("so many conditions of %s reach each scan", async (sql, expected) => {
  const filtered = filteredScans(await resolved(sql));
  expect(Object.fromEntries(filtered.map(({ scan, conditions }) => [scan.input, conditions.length]))).toEqual(expected);
});

test.each([
  ["SELECT 1 FROM a LEFT JOIN c ON a.d = c.d", ["a"]],
  ["SELECT 1 FROM a FULL JOIN c USING (k) WHERE a.d = c.d", []],
  ["FROM (SELECT d + 1 AS p FROM a) WHERE p > '2024-01-01'", []],
  ["SELECT 1 FROM a, unnest((SELECT list(n) FROM c WHERE c.d = a.d OR c.d IS NULL))", ["a", "c"]],
])("rows with a NULL clock may show in %s", async (sql, expected) => {
  expect(keepingNullClocks(await resolved(sql)).map(({ input }) => input)).toEqual(expected);
});
