import { expect, test } from "vitest";
import { brief, classifySql, mistakeOf } from "../../../tests/support/read-project.js";
import { textOf, wholeFile } from "../../core/diagnostic.js";

const classify = (sql) => classifySql(wholeFile("f.sql", sql));
const declared = async (sql) => (await classify(sql)).declarations;

test.each([
  ["/* a /* nested */ one */ -- more\n(SELECT 1);\n-- end", "query"],
  ["SELECT ';', 'smelt.define x' FROM smelt.tests.a, smelt.check c JOIN smelt.test t ON true", "query"],
  ["PIVOT t ON a", "query"],
  ["SELEKT 1", "query"],
  ["", "other"],
  ["-- smelt.define f() AS (1)\n;", "other"],
  ["create table t as select 1", "other"],
  ["SELECT 1; DROP TABLE t", "other"],
  [".mode csv\nSELECT 1", "other"],
])("%j is %s", async (sql, kind) => {
  expect(await classify(sql)).toEqual({ kind });
});

test("functions, with types, defaults and frontmatter", async () => {
  const [net, ext, line] = await declared(`-- é🦆
smelt.define net(gross: Expr<Decimal(9, 2)>, rate: Expr<Struct<{a: Text, b: Text}>>=-0.2, t: TableExpr<{x: Numeric, ..r}>, l = [1, 2],)->Expr<Double> AS (gross * (1 - rate));
---
deterministic: true # it's so
---
smelt.extern f(x: Expr<Text>) -> Expr<Text>
---
INGOT.DEFINE "Line"() AS (
  SELECT ')' -- )
)`);
  expect(net.params.map((param) => [param.name, param.type, param.default && textOf(param.default)])).toEqual([
    ["gross", "Expr<Decimal(9, 2)>", undefined],
    ["rate", "Expr<Struct<{a: Text, b: Text}>>", "-0.2"],
    ["t", "TableExpr<{x: Numeric, ..r}>", undefined],
    ["l", undefined, "[1, 2]"],
  ]);
  expect(textOf(net.body)).toBe("gross * (1 - rate)");
  expect([ext.kind, textOf(ext.settings).trim()]).toEqual(["extern", "deterministic: true # it's so"]);
  expect([line.name, line.settings, textOf(line.body)]).toEqual(["Line", undefined, "\n  SELECT ')' -- )\n"]);
});

test("tests, with rows of literals or SQL", async () => {
  const [declaration] = await declared(`smelt.test t AS (FROM smelt.a.b#c)
PASSING smelt.a.in AS ({i: -9007199254740993, f: 1.5, s: 'it''s', n: NULL, b: True}, -- why
  {"q r": DATE '2030-01-01', 'l': [1, 2]},)
PASSING other AS (SELECT 1 AS x)
EXPECT ()`);
  expect(textOf(declaration.sql)).toBe("FROM smelt.a.b#c");
  expect(declaration.expected).toEqual([]);
  expect(declaration.mocks.map(({ input, rows }) => [input, rows])).toEqual([
    [
      "a.in",
      [
        { i: -9007199254740993n, f: 1.5, s: "it's", n: null, b: true },
        { "q r": { sql: "DATE '2030-01-01'" }, l: { sql: "[1, 2]" } },
      ],
    ],
    ["other", { sql: "SELECT 1 AS x" }],
  ]);
});

test.each([
  ["smelt.define f(x) (x)", "1:19"],
  ["smelt.define f(x, X) AS (x)", "1:19"],
  ["smelt.define f(x) AS (x", "1:22"],
  ["smelt.define f(x) AS ()", "1:23"],
  ["smelt.define f() AS (smelt.define g() AS (1))", "1:21"],
  ["smelt.check c AS (SELECT 1) SELECT 2", "1:29"],
  ["SELECT 1;\nsmelt.check c AS (SELECT 1)", "1:1"],
  ["smelt.test t AS (SELECT 1)", "1:27"],
  ["smelt.test t AS (SELECT 1) EXPECT ({a: 1} {a: 2})", "1:43"],
])("%j is refused at %s", async (sql, place) => {
  expect((await mistakeOf(() => classify(sql))).diagnostics.map(brief)).toEqual([`f.sql:${place} bad-declaration`]);
});
