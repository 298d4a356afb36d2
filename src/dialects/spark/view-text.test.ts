import { expect, test } from "vitest";
import { tablesIn } from "./view-text.js";

test.each([
  ["SELECT a, b FROM s.t x, `s`.`u``v` JOIN c.s.w ON x.a = w.a ORDER BY a, b", ["s.t", "s.u`v", "c.s.w"]],
  ["WITH c AS (SELECT * FROM t) SELECT * FROM (c JOIN u), (SELECT a, b FROM v), range(3)", ["t", "u", "v"]],
  ["SELECT extract(day FROM a), a IS DISTINCT FROM b, 'FROM x' /* FROM y */ FROM t -- JOIN z", ["t"]],
])("%s", (sql, tables) => {
  expect(tablesIn(sql).map((path) => path.join("."))).toEqual(tables);
});
