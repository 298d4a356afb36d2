import { afterAll, expect, test } from "vitest";
import type { Backend } from "../../backends/backend.js";
import { openDuckDb } from "../../backends/duckdb/backend.js";
import { duckdbQuery } from "../../compiler/duckdb-query.js";
import { type DiffOptions, diffRows, isSame } from "./row-diff.js";

const inMemory = () =>
  openDuckDb(
    { type: "duckdb", name: "dev", schema: "main", database: ":memory:" },
    { root: ".", access: "read", holder: "test", lockTimeoutSeconds: 0, onWait() {} },
  );
const [here, there] = await Promise.all([inMemory(), inMemory()]);
afterAll(() => Promise.all([here.close(), there.close()]));

async function side(backend: Backend, sql: string) {
  const { columns = [] } = (await backend.describe({ kind: "external", sql: `(${sql})` })) ?? {};
  return { backend, query: duckdbQuery(columns)`${sql}` };
}
const diff = async (left: string, right: string, options?: DiffOptions, other = there) =>
  diffRows({ local: async () => here }, await side(here, left), await side(other, right), options);
const values = (rows: string) => `FROM (VALUES ${rows})`;

test.each([
  ["order", "(1), (2), (NULL)", "(NULL), (2), (1)", 0, 0],
  ["repeats", "(1), (1), (1), (2)", "(1), (2), (2)", 2, 1],
  ["NULL and empty text", "('')", "(NULL::VARCHAR)", 1, 1],
  ["HUGEINT as a decimal", "(5::HUGEINT)", "(5::DECIMAL(38,0))", 0, 0],
  ["integers past 2^53", "(9007199254740993)", "(9007199254740992)", 1, 1],
  ["a month and 30 days", "(INTERVAL 1 MONTH)", "(INTERVAL 30 DAY)", 1, 1],
  ["rounding", "('a', 0.1e0 + 0.2e0), ('b', 1e0)", "('a', 0.3e0), ('b', 1.00000001e0)", 1, 1],
  ["floats of other keys", "('a', 1e0)", "('b', 1.0000000001e0)", 1, 1],
  ["rounding that changes the order", "(1e0, 5e0), (1.0000000001e0, 3e0)", "(1.0000000001e0, 5e0), (1e0, 3e0)", 0, 0],
  ["an extra row among rounded ones", "(0e0), (1e0), (2e0)", "(1.0000000001e0), (2.0000000001e0)", 1, 0],
  ["a chain of small steps", "(1e0), (1.0000000008e0)", "(1.0000000016e0), (1.0000000024e0)", 2, 2],
  ["what is not finite", "('nan'::DOUBLE), ('inf'), (NULL), (0)", "('nan'::DOUBLE), ('-inf'), (0), (0)", 2, 2],
  [
    "nested rounding",
    "([{a: 1e0, m: map {'k': [2e0]}}, NULL])",
    "([{a: 1e0, m: map {'k': [2.0000000001e0]}}, NULL])",
    0,
    0,
  ],
  ["nested NULLs", "([1e0, NULL])", "([NULL, 1e0])", 1, 1],
])("%s", async (_, left, right, onlyLeft, onlyRight) => {
  const found = await diff(values(left), values(right));
  expect([found.left.unmatched, found.right.unmatched, found.columns]).toEqual([onlyLeft, onlyRight, []]);
});

test("counts by partition and shows rows, on one backend as on two", async () => {
  const rows = "SELECT DATE '2026-04-01' + (i // 10)::INT AS day, i FROM range(40) r(i)";
  for (const other of [here, there]) {
    const options = { clock: { column: "day", grain: "day" }, samples: 2 } as const;
    const found = await diff(`${rows} WHERE i <> 35`, `${rows} WHERE i NOT BETWEEN 11 AND 13`, options, other);
    expect(found.partitions).toEqual([
      { start: Date.UTC(2026, 3, 2), left: 3, right: 0 },
      { start: Date.UTC(2026, 3, 4), left: 0, right: 1 },
    ]);
    expect([found.left.rows, found.right.rows]).toEqual([39, 37]);
    expect(found.left.sample.rows.map(([, i]) => i)).toEqual(["11", "12"]);
  }
});

test("matches columns by name, and reports those that differ", async () => {
  const found = await diff("SELECT 1 AS a, 2.5 AS b, 3 AS gone", "SELECT 2.50 AS B, 1 AS a");
  expect(found.columns.map(({ name }) => name)).toEqual(["b", "gone"]);
  expect([found.left.unmatched, isSame(found)]).toEqual([0, false]);
  expect(isSame(await diff("SELECT 1 AS a WHERE false", "SELECT 2 AS a WHERE false"))).toBe(true);
  expect((await diff("SELECT 1 AS a", "SELECT 1 AS b")).left.unmatched).toBe(1);
});
