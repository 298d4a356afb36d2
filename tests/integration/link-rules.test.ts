/** For each rule of src/core/links, a query and a change on which breaking that rule leaves a wrong row. */
import { expect, test } from "vitest";
import { methodsOf, plainProject } from "../support/by-key.js";

const tables = `
  CREATE TABLE raw.a AS FROM (VALUES (1, 1, 10), (2, 1, 20), (3, 2, 30), (4, 3, 40), (5, NULL, 50), (6, 4, 60)) t(id, k, v);
  CREATE TABLE raw.b AS FROM (VALUES (11, 1, 5), (12, 2, 25), (13, 5, 35)) t(b_id, k, w);
  CREATE TABLE raw.c (k INT)`;

const byKey = {
  padded: "SELECT a.id, a.k, b.b_id FROM raw.a LEFT JOIN raw.b ON b.k = a.k",
  preserved: "SELECT b.b_id, a.id FROM raw.a RIGHT JOIN raw.b ON b.k = a.k",
  displaced: "SELECT a.id, b.b_id FROM raw.a ASOF JOIN raw.b ON b.k = a.k AND a.v >= b.w",
  both_padded: "SELECT a.id, b.b_id FROM raw.a FULL JOIN raw.b ON b.k = a.k",
  kept_whole:
    "SELECT a.id, x.b_id, y.w FROM raw.a CROSS JOIN raw.b x LEFT JOIN raw.b y ON y.k = a.k AND y.b_id = x.b_id",
  unmatched: "SELECT id, k FROM raw.a ANTI JOIN raw.b USING (k)",
  excluded: "SELECT id, k FROM raw.a WHERE k NOT IN (FROM raw.c)",
  banded: "SELECT v, (SELECT count(*) FROM raw.b WHERE b.w < a.v) AS n FROM raw.a",
  running: "SELECT id, k, sum(v) OVER (PARTITION BY k ORDER BY id) AS total FROM raw.a",
  two_windows:
    "SELECT id, k, count(*) OVER (PARTITION BY k, id) AS one, count(*) OVER (PARTITION BY k) AS n FROM raw.a",
  rolled_up: "SELECT k, id, sum(v) AS total FROM raw.a GROUP BY k, ROLLUP (id)",
  chosen: "SELECT DISTINCT ON (k) id, k FROM raw.a ORDER BY k, v DESC",
  mixed: "SELECT a.id * 100 + b.b_id AS pair_id FROM raw.a JOIN raw.b ON b.k = a.k",
  two_links: "SELECT a.id, b.b_id FROM raw.a, raw.b",
  subtracted: "SELECT k FROM raw.a EXCEPT SELECT k FROM raw.b",
  self_joined: "WITH x AS (FROM raw.a) SELECT l.id, r.id AS other_id FROM x l JOIN x r ON l.k = r.id",
};

const whole = {
  limited: "SELECT id, count(*) AS n FROM (FROM raw.a ORDER BY v DESC LIMIT 2) GROUP BY 1",
  either: "SELECT id, k, (SELECT count(*) FROM raw.b WHERE b.k = a.k OR b.w < 30) AS n FROM raw.a",
};

test("each link finds all the rows that a change touches", async () => {
  const { follow } = await plainProject(tables, { ...byKey, ...whole });
  const prefer = "--prefer-increments";
  const outcomes = await follow(
    `INSERT INTO raw.a VALUES (7, 1, 70), (8, NULL, 5); DELETE FROM raw.a WHERE id = 3; UPDATE raw.a SET k = 5 WHERE id = 6;
     INSERT INTO raw.b VALUES (14, 1, 15), (15, 3, 1); DELETE FROM raw.b WHERE b_id = 12; INSERT INTO raw.c VALUES (3)`,
    prefer,
  );
  const expected = [
    ...Object.keys(byKey).map((name) => [name, "keys"]),
    ...Object.keys(whole).map((name) => [name, "whole"]),
  ];
  expect(methodsOf(outcomes)).toEqual(Object.fromEntries(expected));
  await follow("INSERT INTO raw.b VALUES (16, 1, 18); DELETE FROM raw.b WHERE b_id = 15; DELETE FROM raw.c", prefer);
  await follow("DELETE FROM raw.a WHERE id IN (6, 7); INSERT INTO raw.c VALUES (NULL)", prefer);
});
