import { expect, test } from "vitest";
import { digestsOf } from "../../src/core/algebra/digests.js";
import { outputsOf } from "../../src/core/ir/build.js";
import { database, resolveSql } from "../support/sql.js";

const connection = await database(`
  CREATE TABLE a AS SELECT i AS id, i % 3 AS k, i * 7 % 5 AS n FROM range(9) AS t(i);
  CREATE TABLE b AS SELECT i AS id, i % 2 AS k, i * 3 % 4 AS n FROM range(6) AS t(i)`);

async function digests(sql: string, changed = "") {
  const query = await resolveSql(connection, sql);
  const names = outputsOf(query).map(({ name }) => name);
  const { rows, columns } = digestsOf(query, names.length, (input, column) => `${input}.${column}` === changed);
  return { rows, columns: new Map(names.map((name, at) => [name, columns[at]])) };
}

const differing = (before, after): string =>
  before.rows !== after.rows
    ? "rows"
    : [...after.columns]
        .flatMap(([name, digest]) => ((before.columns.get(name) ?? digest) === digest ? [] : name))
        .join();

// `{old|new}` is the edit.
test.each([
  ["SELECT id, n + {1|2} AS m FROM a", "m"],
  ["SELECT {a.id, a.n FROM a WHERE a.k|t.id, t.n FROM a t WHERE t.k} > 0", ""],
  ["WITH c AS (SELECT id, {|k AS extra, }n * {2|3} AS m FROM a) SELECT id, m FROM c", "m"],
  ["SELECT id FROM (SELECT id, n * {2|3} AS m FROM a) WHERE m > 5", "rows"],
  ["SELECT k, {sum|max}(n) AS m, count(*) AS c FROM a GROUP BY k", "m"],
  ["SELECT count(*) AS c FROM (SELECT DISTINCT k{|, n} FROM a)", "rows"],
  ["SELECT id, {n|k} AS m FROM a UNION ALL SELECT id, n FROM b", "m"],
  ["SELECT id, {n|k} AS m FROM a UNION SELECT id, n FROM b", "rows"],
  ["SELECT x.id, {x|y}.n FROM a x JOIN a y ON x.k = y.id", "n"],
  ["SELECT x.n FROM a {x|y}, b {y|x}", "n"],
  ["SELECT id, (SELECT max(n) FROM b WHERE b.id {<|>} a.id) AS m FROM a", "m"],
  ["SELECT id FROM a WHERE k IN (SELECT {k|n} FROM b)", "rows"],
  ["SELECT id, unnest([1{|, 2}]) AS u FROM a", "rows"],
  ["SELECT id, rank() OVER (ORDER BY {n|k}) AS r FROM a", "r"],
  ["SELECT v FROM (VALUES ({1|2})) AS t(v)", "rows"],
  ["WITH RECURSIVE r(x, y) AS (SELECT 1, 5 UNION SELECT x + 1, y FROM r WHERE x < 3) SELECT {x|y} AS v FROM r", "v"],
])("the edit %s reaches: %s", async (edit, expected) => {
  const [before, after] = ["$1", "$2"].map((side) => edit.replace(/\{(.*?)\|(.*?)\}/g, side));
  const [old, now] = [await digests(before), await digests(after)];
  expect(differing(old, now)).toBe(expected);
  // DuckDB must agree that the other columns are as they were.
  const same = [...now.columns.keys()].filter((name) => old.columns.get(name) === now.columns.get(name));
  const rows = async (sql) =>
    (await connection.runAndReadAll(`SELECT ${["1", ...same]} FROM (${sql}) ORDER BY ALL`)).getRowsJson();
  if (expected !== "rows") expect(await rows(after)).toEqual(await rows(before));
});

test.each([
  ["SELECT id, n + 1 AS m FROM a", "m"],
  ["SELECT id, k FROM (SELECT * FROM a)", ""],
  ["SELECT id FROM a WHERE EXISTS (SELECT * FROM a t WHERE t.id = a.k)", ""],
  ["SELECT a.id FROM a JOIN b ON a.n = b.id", "rows"],
  ["SELECT to_json(a) AS j, id FROM a", "j"],
])("other values of a.n in %s reach: %s", async (sql, expected) => {
  expect(differing(await digests(sql), await digests(sql, "a.n"))).toBe(expected);
});
